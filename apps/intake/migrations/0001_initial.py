import django.db.models.deletion
from django.db import migrations, models

import apps.core.declarations


class Migration(migrations.Migration):
    initial = True

    dependencies = [("privacy", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="Filed",
            fields=[
                (
                    "fingerprint",
                    apps.core.declarations.DigestField(
                        help_text="Of its type, its date and its identifiers.",
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="privacy.request"
                    ),
                ),
            ],
            options={"abstract": False},
        ),
    ]
