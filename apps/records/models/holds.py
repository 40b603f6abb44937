import uuid

from django.db import models

from apps.core.declarations import Declared, SealedField
from apps.records.models.records import Record


class Hold(Declared):
    """A legal hold on a subject, on what a run wrote, or on chosen records."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    subject_id = models.UUIDField(null=True, db_index=True)
    run_id = models.UUIDField(null=True, db_index=True)
    placed_by = models.CharField(max_length=128)
    placed_at = models.DateTimeField()
    review_on = models.DateField(null=True)
    released_by = models.CharField(max_length=128, blank=True)
    released_at = models.DateTimeField(null=True)
    notes_key_id = models.UUIDField(
        help_text="The subject's key if the hold concerns one, else the shared key."
    )
    notes = SealedField(null=True, help_text="Matter, owner and reasons. Empty if a restore lost them.")

    impersonal = "id subject_id run_id placed_by placed_at review_on released_by released_at notes_key_id"


class HeldRecord(Declared):
    hold = models.ForeignKey(Hold, models.CASCADE, related_name="chosen")
    record_id = models.UUIDField(db_index=True)

    impersonal = "hold record_id"


class DeferredRedaction(Declared):
    """A redaction that waits until its record may be altered."""

    record = models.ForeignKey(Record, models.CASCADE, related_name="deferred_redactions")
    entry = models.BigIntegerField(help_text="The journal entry that deferred it.")
    actor = models.CharField(max_length=128)
    spans = models.JSONField()
    reason = models.CharField(max_length=48)

    impersonal = "record entry actor spans reason"
