"""The one place that decides which records exist for an agent."""

from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from apps.access.callers import Caller
from apps.core.errors import Forbidden, NotFound
from apps.records import subjects
from apps.records.models import Record, Subject
from apps.vault.tenant_keys import category_code


def live() -> QuerySet[Record]:
    """What is served to an agent that is denied nothing. Expiry does not wait for the sweep."""
    unexpired = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
    return Record.objects.filter(
        unexpired, hidden=0, subject__state=Subject.State.ACTIVE, subject__restricted=False
    )


def visible(caller: Caller) -> QuerySet[Record]:
    records = live()
    if caller.denied:
        records = records.exclude(categories__overlap=list(caller.denied))
    if caller.confined_to is not None:
        records = records.filter(subject__in=[caller.confined_to, subjects.shared_id()])
    return records


def has_expired(record: Record) -> bool:
    return record.expires_at is not None and record.expires_at <= timezone.now()


def is_visible(caller: Caller, record: Record) -> bool:
    """As `visible`, for a loaded record of a subject that the caller has locked for writing."""
    return not (has_expired(record) or record.hidden or caller.denied.intersection(record.categories))


def get(caller: Caller, record_id: UUID, kind: str) -> Record:
    for record in visible(caller).filter(id=record_id, kind=kind):
        return record
    raise NotFound(f"There is no such {kind}.")


def writable_category(caller: Caller, name: str) -> int:
    code = category_code(name)
    if code in caller.denied:
        raise Forbidden("This key may not write to this category.", code="category_denied", field="category")
    return code
