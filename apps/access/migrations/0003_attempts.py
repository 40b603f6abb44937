from django.db import migrations


class Migration(migrations.Migration):
    """The table of Django's database cache. `createcachetable` would skip it, as it belongs to no app."""

    dependencies = [("access", "0002_apikey_rate_limit")]

    operations = [
        migrations.RunSQL(
            """
            CREATE TABLE access_attempt (cache_key varchar(255) PRIMARY KEY, value text NOT NULL, expires timestamptz NOT NULL);
            CREATE INDEX access_attempt_expiry ON access_attempt (expires)
            """,
            "DROP TABLE access_attempt",
        )
    ]
