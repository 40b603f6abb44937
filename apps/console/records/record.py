from typing import Any

from django.urls import reverse

from apps.audit.models import Event
from apps.console import extensions, paging
from apps.console.extensions import Link
from apps.console.pages import Page
from apps.console.permissions import Permission
from apps.console.records import listing, reading
from apps.console.sites import site
from apps.console.visits import Visit
from apps.console.wording import kind_name
from apps.conversations.models import Item
from apps.records import contents, holds, reads
from apps.records.models import Record, Source

#: Of sources and of derived records. The lineage page goes further.
MOST_LINKS = 20


def subject_crumb(visit: Visit, record: Record) -> Link:
    return Link(visit.names.subject(record.subject_id), reverse("console:subject", args=[record.subject_id]))


@site.page("records/<uuid:record_id>/", name="record")
class RecordPage(Page):
    permission = Permission.VIEW_RECORDS
    parent = "people"
    template_name = "console/records/record.html"

    def context(self) -> dict[str, Any]:
        reads.fold()
        self.record = record = self.find(Record.objects.select_related("subject"), "record_id")
        versions = paging.page(self.request, contents.versions_of([record]), "-number", size=10)
        readings: list[reading.Reading | None] = [None] * len(versions)
        if self.visit.may(Permission.VIEW_CONTENT):
            self.visit.log_view(subject=record.subject_id, records=[record.id])
            readings = [reading.of(each) for each in contents.open_versions(versions)]
        derived = Source.objects.filter(source_id=record.id).values("record")
        trail = Event.objects.filter(Event.naming(record.id))
        return {
            "title": kind_name(record.kind),
            "record": record,
            "badges": listing.badges(record),
            "served": record.subject.is_open and not listing.hidden_because(record),
            "held": Record.objects.filter(holds.held(), id=record.id).exists(),
            "versions": versions,
            "readings": list(zip(versions, readings, strict=True)),
            "item": Item.objects.filter(record=record).first(),
            "sources": self._sources(record),
            "derived": Record.objects.filter(id__in=derived).order_by("created_at")[:MOST_LINKS],
            "reads": paging.page(self.request, record.reads.all(), "-last_at", size=10, parameter="reads"),
            "trail": paging.page(self.request, trail, "-id", size=10, parameter="trail"),
            "links": extensions.actions(self.visit, record),
            "sections": extensions.sections(self.visit, record),
        }

    def crumbs(self) -> list[Link]:
        return [subject_crumb(self.visit, self.record)]

    def _sources(self, record: Record) -> list[tuple[Source, bool]]:
        edges = list(record.sources.distinct("source_id")[:MOST_LINKS])
        stored = Record.objects.in_bulk([edge.source_id for edge in edges])
        return [(edge, edge.source_id in stored) for edge in edges]
