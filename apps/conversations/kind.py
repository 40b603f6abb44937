from collections.abc import Collection, Sequence
from uuid import UUID

from apps.conversations import naming, summaries
from apps.conversations.models import KIND, Item, Session
from apps.core.encoding import Document
from apps.records import writing
from apps.records.contents import Opened
from apps.records.kinds import Kind
from apps.records.models import Record, Tombstone


class SessionKind(Kind):
    """Items and summaries. A document has one of the two text fields."""

    name = KIND
    text_fields = ("item", "summary")
    plain_documents = True

    def export(self, opened: Opened) -> Document:
        item = Item.objects.select_related("session").filter(record=opened.record).first()
        if item is None:
            return opened.document
        details = naming.open_details(opened.key, item.session)
        place = {"session": details["name"], "category": details["category"], "seq": item.seq}
        return place | opened.document

    def rewrite(self, opened: Opened, document: Document) -> None:
        document = {name: document[name] for name in opened.document}
        super().rewrite(opened, document)
        Record.objects.filter(id=opened.record.id).update(labels=writing.labels_in(document))
        summaries.withdraw_for([opened.record.id])

    def hidden_changed(self, record_ids: Collection[UUID]) -> None:
        summaries.withdraw_for(record_ids)

    def destroy(self, record_ids: Sequence[UUID]) -> None:
        summaries.withdraw_for(record_ids)

    def destroy_subject(self, subject_id: UUID) -> None:
        """Only the ids stay, so that a late write is refused."""
        sessions = Session.objects.filter(subject=subject_id)
        ids = sessions.values_list("id", flat=True)
        Tombstone.objects.bulk_create((Tombstone(id=each) for each in ids), ignore_conflicts=True)
        sessions.filter(items=None, summaries=None).delete()
