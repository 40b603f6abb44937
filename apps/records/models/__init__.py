from apps.records.models.holds import DeferredRedaction, HeldRecord, Hold
from apps.records.models.lineage import Confirmation, Mention, PendingRead, Read, Source
from apps.records.models.records import Hidden, Record, Removal, Tier, Tombstone, Version
from apps.records.models.subjects import Run, Subject

__all__ = [
    "Confirmation",
    "DeferredRedaction",
    "HeldRecord",
    "Hidden",
    "Hold",
    "Mention",
    "PendingRead",
    "Read",
    "Record",
    "Removal",
    "Run",
    "Source",
    "Subject",
    "Tier",
    "Tombstone",
    "Version",
]
