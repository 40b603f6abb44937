from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models

from apps.core.declarations import Declared


class Event(Declared):
    """Ids, codes and counts only. A trigger refuses every change."""

    at = models.DateTimeField(db_index=True)
    action = models.CharField(max_length=48)
    actor = models.CharField(max_length=128)
    subject_id = models.UUIDField(null=True)
    run_id = models.UUIDField(null=True)
    records = ArrayField(models.UUIDField(), default=list)
    detail = models.JSONField(default=dict)

    impersonal = "at action actor subject_id run_id records detail"

    class Meta:
        indexes = [
            GinIndex(fields=["records"], name="event_records"),
            models.Index(fields=["subject_id", "id"], name="event_subject"),
        ]
