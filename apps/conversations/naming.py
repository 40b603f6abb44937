"""A session's name: found by keyed hash, stored sealed, and redacted like any other text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from uuid import UUID

from apps.conversations.models import Session
from apps.core.encoding import Document
from apps.records import passages
from apps.records.models import DeferredRedaction
from apps.records.passages import Span
from apps.vault.keys import Key

#: Governance acts on records, so the name is shown to it as the first passage of each item.
PASSAGE = 0


def digest(key: Key, name: str) -> bytes:
    return key.digest("session", name)


def seal_details(key: Key, session: Session, details: Document) -> None:
    session.details = key.seal_json(details, b"session" + session.id.bytes)


def open_details(key: Key, session: Session) -> Document:
    """`name` and `category`."""
    return key.open_json(session.details, b"session" + session.id.bytes)


def redact(key: Key, session: Session, ranges: Iterable[tuple[int, int]]) -> None:
    details = open_details(key, session)
    seal_details(key, session, details | {"name": passages.mask(details["name"], ranges)})
    session.name = None  # The hash would confirm a guess, and two masked names may look alike.
    session.save(update_fields=["name", "details"])


def served_details(key: Key, sessions: Sequence[Session]) -> list[Document]:
    """A redaction that waits for a hold already shows, or agents would read the name and notice the hold."""
    waiting = DeferredRedaction.objects.filter(record__item__session__in=sessions)
    ranges: dict[UUID, list[tuple[int, int]]] = defaultdict(list)
    for session_id, stored in waiting.values_list("record__item__session", "spans"):
        spans = (Span(*each) for each in stored)
        ranges[session_id] += [(span.start, span.end) for span in spans if span.passage == PASSAGE]
    opened = [(open_details(key, session), ranges[session.id]) for session in sessions]
    return [details | {"name": passages.mask(details["name"], masked)} for details, masked in opened]
