"""Decisions that a restore must not reverse.

Invariant: an entry that is committed to the vault always rolls forward. It is committed first, then applied
in one data transaction together with a copy. Whoever finds either database behind the other brings it level
before serving anything.

Lock order: the journal lock, then subjects in id order.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import connection, connections, transaction
from django.utils import timezone

from apps.audit.actors import Actor
from apps.core.errors import Unavailable
from apps.journal import entries
from apps.journal.entries import Entry
from apps.journal.models import Applied
from apps.tenants.context import current_tenant
from apps.vault.models import JournalEntry, TenantKey
from apps.vault.routers import VAULT
from apps.vault.tenant_keys import VaultMissing

# A restore either rewrites the table's file or restarts the server, so together they tell one from none.
_DATA_POSITION = """
    SELECT coalesce(max(number), 0),
           pg_relation_filenode('journal_applied') || '.' || extract(epoch FROM pg_postmaster_start_time())
    FROM journal_applied
"""


@dataclass(frozen=True)
class Standing:
    #: Changes when the data may have gone back in time. Every cached copy carries it.
    epoch: str
    #: Whether entries had to be applied, so that what was read before may be out of date.
    replayed: bool


def catch_up() -> Standing:
    """Every request and job chunk starts with this."""
    data, vault, epoch = _positions()
    if data == vault or (data < vault and _in_flight(data + 1)):
        return Standing(epoch, replayed=False)
    with decision():
        return Standing(epoch, replayed=True)


@contextmanager
def decision() -> Iterator[None]:
    """A transaction under the tenant's journal lock. Check what must be checked, then `commit`."""
    with transaction.atomic():
        _query("SELECT pg_advisory_xact_lock(%s, 0)", _lock_space())
        data, vault, _ = _positions()
        if data < vault:
            _replay(data)
        elif vault < data:
            _refill_vault(vault)
        yield


def commit(
    action: str, *, actor: Actor, subject: UUID | None = None, records: Iterable[UUID] = (), **detail: Any
) -> Entry:
    """Commits a decision, applies it and writes its audit event. Call it inside `decision()`."""
    assert connection.in_atomic_block, "journal.commit() belongs inside journal.decision()"
    entries.require_handler(action)
    number = _query(_DATA_POSITION)[0] + 1
    # The handler gets now exactly what a replay would give it.
    stored = json.loads(json.dumps(detail, default=str))
    entry = Entry(number, timezone.now(), action, actor, subject, list(records), stored)
    _query("SELECT pg_advisory_xact_lock(%s, %s)", _lock_space(), _flight(number))
    _append(entry)
    entries.apply(entry, replayed=False)
    return entry


def _positions() -> tuple[int, int, str]:
    # The data is read first: an entry committed in between then cannot make the vault look behind.
    data, epoch = _query(_DATA_POSITION)
    with connections[VAULT].cursor() as cursor:
        cursor.execute("SELECT position FROM vault_tenantkey WHERE id = %s", [current_tenant().id])
        row = cursor.fetchone()
    if row is None:
        raise VaultMissing
    return data, row[0], epoch


def _in_flight(number: int) -> bool:
    """Whether the entry's author is still applying it: then nobody has been told yet that it holds."""
    return not _query("SELECT pg_try_advisory_xact_lock_shared(%s, %s)", _lock_space(), _flight(number))[0]


def _append(entry: Entry) -> None:
    tenant_id = current_tenant().id
    with transaction.atomic(using=VAULT):
        JournalEntry.objects.create(tenant_id=tenant_id, **entry.columns())
        TenantKey.objects.filter(id=tenant_id).update(position=entry.number)


def _replay(position: int) -> None:
    missing = JournalEntry.objects.filter(tenant=current_tenant().id, number__gt=position).order_by("number")
    for entry in _gapless(missing.iterator(chunk_size=100), position):
        entries.apply(entry, replayed=True)


def _refill_vault(position: int) -> None:
    missing = Applied.objects.filter(number__gt=position).order_by("number")
    for entry in _gapless(missing.iterator(chunk_size=100), position):
        entries.apply_to_vault(entry)
        _append(entry)


def _gapless(rows: Iterable[JournalEntry | Applied], position: int) -> Iterator[Entry]:
    for expected, row in enumerate(rows, position + 1):
        if row.number != expected:
            raise Unavailable(
                "The restored backup is older than the journal reaches back, so it cannot be made safe.",
                code="backup_too_old",
            )
        yield Entry.of(row)


def _lock_space() -> int:
    return int.from_bytes(current_tenant().id.bytes[:4], signed=True)


def _flight(number: int) -> int:
    return number % (2**31 - 1) + 1


def _query(sql: str, *parameters: Any) -> tuple[Any, ...]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        row: tuple[Any, ...] = cursor.fetchone()
    return row
