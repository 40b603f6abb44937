from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from apps.conversations import naming, summaries
from apps.conversations.models import KIND, Item, Session
from apps.core.encoding import Document
from apps.records import asides, holds, writing
from apps.records.contents import Opened
from apps.records.kinds import Kind, Text
from apps.records.models import Record, Tombstone
from apps.records.passages import Span
from apps.vault import keys
from apps.vault.keys import Key


class SessionKind(Kind):
    """Items and summaries. An item's passages start with the name of its session."""

    name = KIND
    text_fields = ("item", "summary")
    plain_documents = True

    def texts(self, records: QuerySet[Record] | Sequence[Record]) -> Iterator[Text]:
        places = dict(Item.objects.filter(record__in=records).values_list("record", "session"))
        sessions = Session.objects.in_bulk(set(places.values()))
        ring = keys.fetch_many(session.subject_id for session in sessions.values())
        names = {id_: naming.open_details(ring[s.subject_id], s)["name"] for id_, s in sessions.items()}
        for text in super().texts(records):
            session_id = places.get(text.record.id)
            yield replace(text, passages=[names[session_id], *text.passages]) if session_id else text

    def export(self, opened: Opened) -> Document:
        item = Item.objects.select_related("session").filter(record=opened.record).first()
        if item is None:
            return opened.document
        details = naming.open_details(opened.key, item.session)
        place = {"session": details["name"], "category": details["category"], "seq": item.seq}
        return place | opened.document

    def redact(self, record: Record, spans: Sequence[Span]) -> None:
        session = Session.objects.filter(items__record=record).first()
        if session is None:
            super().redact(record, spans)
            return
        if in_name := [(span.start, span.end) for span in spans if span.passage == naming.PASSAGE]:
            naming.redact(keys.fetch(record.subject_id), session, in_name)
        if rest := [replace(s, passage=s.passage - 1) for s in spans if s.passage != naming.PASSAGE]:
            super().redact(record, rest)
            summaries.withdraw_for([record.id])

    def rewrite(self, opened: Opened, document: Document) -> None:
        document = {name: document[name] for name in opened.document}
        super().rewrite(opened, document)
        Record.objects.filter(id=opened.record.id).update(labels=writing.labels_in(document))

    def hidden_changed(self, record_ids: Collection[UUID]) -> None:
        summaries.withdraw_for(record_ids)

    def destroy(self, record_ids: Sequence[UUID]) -> None:
        summaries.withdraw_for(record_ids)

    def destroy_subject(self, subject_id: UUID) -> None:
        """A session with held items stays, for its name is part of them. The others leave only their ids."""
        sessions = Session.objects.filter(subject=subject_id)
        ids = sessions.values_list("id", flat=True)
        Tombstone.objects.bulk_create((Tombstone(id=each) for each in ids), ignore_conflicts=True)
        sessions.filter(items=None, summaries=None).delete()
        sessions.update(name=None, ended_at=timezone.now(), idle_at=None, consolidate_at=None)


class SessionNames(asides.Aside[Session]):
    """So that a scan finds a name even when the session has no item, or none that is suspect."""

    name = "session name"

    def rows(self) -> QuerySet[Session]:
        return Session.objects.all()

    def key_id(self, row: Session) -> UUID:
        return row.subject_id

    def read(self, key: Key, row: Session) -> Any:
        details = naming.open_details(key, row)
        return [details["name"], details["category"]]

    def write(self, key: Key, row: Session, value: Any) -> None:
        if value[0] != self.read(key, row)[0]:
            row.name = None
        naming.seal_details(key, row, {"name": value[0], "category": value[1]})
        row.save(update_fields=["name", "details"])

    def is_held(self, row: Session) -> bool:
        return super().is_held(row) or Record.objects.filter(holds.held(), item__session=row).exists()
