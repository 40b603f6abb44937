"""What the forms about one record share."""

from functools import cached_property
from typing import Any

from django.urls import reverse

from apps.console.extensions import Link
from apps.console.names import short
from apps.console.pages import FormPage
from apps.console.records import listing
from apps.console.visits import Visit
from apps.console.wording import kind_name
from apps.records.models import Record


def subject_crumb(visit: Visit, record: Record) -> Link:
    return Link(visit.names.subject(record.subject_id), reverse("console:subject", args=[record.subject_id]))


class OfRecord(FormPage):
    """Shows the record above the form, so that nobody confirms a step on an id alone."""

    parent = "people"
    template_name = "console/records/about.html"

    @cached_property
    def record(self) -> Record:
        return self.find(Record.objects.all(), "record_id")

    def context(self) -> dict[str, Any]:
        return {"rows": listing.rows(self.visit, [self.record], subject=self.record.subject_id)}

    def crumbs(self) -> list[Link]:
        label = f"{kind_name(self.record.kind)} {short(self.record.id)}"
        return [subject_crumb(self.visit, self.record), Link(label, self.cancel_url())]

    def cancel_url(self) -> str:
        return reverse("console:record", args=[self.record.id])
