"""Summaries as stored: one record for each block of a session's items. Its document is `{"summary": ...}`.

Invariant: a summary is served only while every item that it came from is. Whatever takes away, hides or
redacts an item withdraws its block's summary in the same transaction, and serving checks the sources again,
because an expiry has no transaction.
"""

from collections.abc import Collection
from functools import reduce
from operator import or_
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from apps.conversations.models import Item, Session, Summary
from apps.records import changes, visibility
from apps.records.models import Hidden, Record, Source

#: Blocks bound what a model is sent at once, and what one pop or redaction makes void.
BLOCK = 20
#: The latest items are served as they are, and are the ones that get popped.
FRESH = 10


def block_of(seq: int) -> int:
    return (seq - 1) // BLOCK


def seqs_of(block: int) -> tuple[int, int]:
    return block * BLOCK + 1, (block + 1) * BLOCK


def ripe_blocks(last_seq: int) -> int:
    """How many blocks, from the first, are old enough for a summary."""
    return max(last_seq - FRESH, 0) // BLOCK


def lost_a_source() -> Exists:
    """Matches the records of summaries that must not be served."""
    still_served = visibility.live().filter(id=OuterRef("source_id"))
    return Exists(Source.objects.filter(~Exists(still_served), record=OuterRef("pk")))


def of(session: Session) -> QuerySet[Record]:
    """The summaries that agents may see, newest first."""
    current = visibility.live().filter(summary__session=session, summary__block__isnull=False)
    return current.filter(~lost_a_source()).select_related("summary").order_by("-summary__block")


def withdrawn(session: Session) -> QuerySet[Record]:
    """Those that are still to be destroyed. What an erasure had to keep is the erasure's to finish."""
    found = Record.objects.filter(summary__session=session, summary__block=None)
    return found.alias(erasure=F("hidden").bitand(Hidden.ERASURE)).filter(erasure=0)


def withdraw_for(record_ids: Collection[UUID]) -> None:
    """These records have changed: the summaries of those that are items no longer hold."""
    summarised = Item.objects.filter(record__in=record_ids, session__last_seq__gte=BLOCK + FRESH)
    blocks: dict[UUID, set[int]] = {}
    for session_id, seq in summarised.values_list("session", "seq"):
        blocks.setdefault(session_id, set()).add(block_of(seq))
    if blocks:
        Session.objects.filter(id__in=blocks, ended_at=None).update(consolidate_at=timezone.now())
        places = reduce(or_, (Q(session=session_id, block__in=own) for session_id, own in blocks.items()))
        withdraw(list(Summary.objects.filter(places).values_list("record", flat=True)))


def withdraw(record_ids: Collection[UUID]) -> None:
    """Hides summaries and lets them expire now. A journal handler may not destroy: a hold could forbid it."""
    if record_ids:
        now = timezone.now()
        Summary.objects.filter(record__in=record_ids).update(block=None)
        changes.update(record_ids, hidden=F("hidden").bitor(int(Hidden.DELETED)), ttl_at=now, expires_at=now)
