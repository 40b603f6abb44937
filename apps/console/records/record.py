from typing import Any

from apps.console import extensions
from apps.console.pages import Page
from apps.console.permissions import Permission
from apps.console.sites import site
from apps.records.models import Record


@site.page("records/<uuid:record_id>/", name="record")
class RecordPage(Page):
    permission = Permission.VIEW_RECORDS
    title = "Record"
    parent = "people"
    template_name = "console/thing.html"

    def context(self) -> dict[str, Any]:
        record = self.find(Record.objects.all(), "record_id")
        return {
            "record": record,
            "links": extensions.actions(self.visit, record),
            "sections": extensions.sections(self.visit, record),
        }
