from typing import Any

from django.http import HttpResponse
from django.urls import reverse

from apps.console import extensions, paging
from apps.console.extensions import Card, Link
from apps.console.pages import Page
from apps.console.permissions import Permission
from apps.console.records import listing
from apps.console.records.base import OfRecord
from apps.console.sites import site
from apps.console.visits import Visit
from apps.incidents import screening
from apps.records.models import Hidden, Record


@site.page("quarantines/on-write/", name="screened")
class Screened(Page):
    permission = Permission.VIEW_RECORDS
    title = "Quarantined on write"
    intro = "A policy hides these from agents, for what was found in them. Open one to redact or release it."
    parent = "quarantines"
    template_name = "console/incidents/screened.html"

    def context(self) -> dict[str, Any]:
        page = paging.page(self.request, screening.waiting(), "-created_at")
        return {"page": page, "rows": listing.rows(self.visit, page)}


@site.page("records/<uuid:record_id>/release/", name="release-record")
class ReleaseRecord(OfRecord):
    permission = Permission.QUARANTINE
    title = "Release this record"
    submit_label = "Release"

    def consequences(self) -> list[str]:
        return ["Agents get the record as it is now, unless it is also hidden for another reason."]

    def act(self, data: dict[str, Any]) -> HttpResponse:
        screening.release(actor=self.visit.actor, record_id=self.kwargs["record_id"])
        return self.done("The record is released.", reverse("console:screened"))


@extensions.action(Record, Permission.QUARANTINE)
def release_action(visit: Visit, record: Record) -> Link | None:
    if record.hidden & Hidden.SCREENED:
        return Link("Release to agents", reverse("console:release-record", args=[record.id]))
    return None


@extensions.card(Permission.QUARANTINE, order=41)
def screened_records(visit: Visit) -> Card | None:
    if count := screening.waiting().count():
        text = "A policy hides these from agents until someone releases them."
        return Card("Quarantined on write", count, text, reverse("console:screened"), "warning")
    return None
