"""What every kind of record goes through on its way in."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from apps.records import passages
from apps.records.models import Record, Subject
from apps.text import detectors

# A position is the subject's revision, then the place within that one write.
_PLACE_BITS = 20


def labels_in(value: Any) -> list[str]:
    """What the detectors find in a JSON value. Call it before taking a lock."""
    return sorted({str(finding.label) for finding in detectors.detect("\n".join(passages.texts(value)))})


def new_record(
    kind: str, subject: Subject, *, place: int, category: int, inherited: Iterable[int] = ()
) -> Record:
    """An unsaved record of a locked subject. `place` orders the records of one transaction."""
    now = timezone.now()
    return Record(
        kind=kind,
        subject_id=subject.id,
        category=category,
        categories=sorted({category, *inherited}),
        position=(subject.revision << _PLACE_BITS) + place,
        revision=subject.revision,
        created_at=now,
        renewed_at=now,
    )


def deadline(ttl_seconds: int | None) -> datetime | None:
    return None if ttl_seconds is None else timezone.now() + timedelta(seconds=ttl_seconds)


def admit(records: Sequence[Record]) -> None:
    """Sets the lifetimes of records that are about to be saved: new, changed or confirmed."""
    for record in records:
        record.expires_at = record.ttl_at
        record.stale_at = None
