"""Records in which the detectors found something, until a person has looked at them."""

from collections.abc import Mapping
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from apps.audit import events
from apps.audit.actors import Actor
from apps.records import changes
from apps.records.models import Record
from apps.records.models.records import FLAGGED


def flagged() -> QuerySet[Record]:
    return Record.objects.filter(FLAGGED)


@transaction.atomic
def accept(*, actor: Actor, versions: Mapping[UUID, int]) -> int:
    """Takes the version that was looked at, so that a record stays flagged if it has changed since."""
    changes.lock_owners(list(versions))
    accepted = [
        record_id
        for record_id, version in versions.items()
        if flagged().filter(id=record_id, version=version).update(accepted_version=version)
    ]
    if accepted:
        events.log("flags.accepted", actor=actor, records=accepted)
    return len(accepted)
