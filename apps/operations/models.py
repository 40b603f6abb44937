from django.db import models

from apps.core.declarations import Declared


class EmptySubject(Declared):
    """A subject that was seen to have no records, and has not changed since."""

    id = models.UUIDField(primary_key=True)
    revision = models.BigIntegerField(help_text="Any write makes the subject's own differ from this.")
    since = models.DateTimeField()

    impersonal = "id revision since"
