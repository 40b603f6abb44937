"""A fact that the person disputes: restricting it, correcting it, and lifting the restriction."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from django import forms
from django.conf import settings
from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.http import HttpResponse
from django.urls import reverse

from apps.console import extensions, paging
from apps.console.extensions import Group, Link, Nav, Section
from apps.console.names import short
from apps.console.pages import FormPage, Page
from apps.console.permissions import Permission
from apps.console.sites import site
from apps.console.visits import Visit
from apps.console.wording import kind_name
from apps.memories import corrections, documents
from apps.privacy import restriction
from apps.records import contents, lineage
from apps.records.models import Hidden, Record, Subject

#: Of the derived records that a page lists. It counts them all.
MOST_LINKS = 50


class OfRecord(FormPage):
    permission = Permission.REVIEW
    parent = "people"

    @cached_property
    def record(self) -> Record:
        return self.find(Record.objects.all(), "record_id")

    def crumbs(self) -> list[Link]:
        return [Link(f"{kind_name(self.record.kind)} {short(self.record.id)}", self.cancel_url())]

    def cancel_url(self) -> str:
        return reverse("console:record", args=[self.record.id])


@site.page("records/<uuid:record_id>/restrict/", name="record-restrict")
class Restrict(OfRecord):
    title = submit_label = "Restrict this record"

    def consequences(self) -> Sequence[str]:
        return [
            "Agents lose it at once, on every route. It does not expire until the restriction is lifted.",
            f"Derived records, which are restricted too: {len(lineage.descendants([self.record.id]))}.",
        ]

    def act(self, data: dict[str, Any]) -> HttpResponse:
        restriction.restrict_record(actor=self.visit.actor, record_id=self.record.id)
        return self.done("The record is restricted.", self.cancel_url())


class CorrectionForm(forms.Form):
    content = forms.CharField(label="It should say", widget=forms.Textarea)
    expected_version = forms.IntegerField(widget=forms.HiddenInput)

    def clean_content(self) -> str:
        content: str = self.cleaned_data["content"].replace("\r\n", "\n")
        if len(content.encode()) > settings.MAX_CONTENT_BYTES:
            raise forms.ValidationError(f"A memory takes at most {settings.MAX_CONTENT_BYTES} bytes.")
        return content


@site.page("records/<uuid:record_id>/correct/", name="record-correct")
class Correct(OfRecord):
    title = "Correct this memory"
    template_name = "console/requests/correct.html"
    form_class = CorrectionForm
    submit_label = "Save the correction"

    @cached_property
    def before(self) -> str:
        memory = self.find(Record.objects.filter(kind=documents.KIND), "record_id")
        self.visit.log_view(subject=memory.subject_id, records=[memory.id])
        return str(contents.open_current([memory])[0].document["content"])

    def form_options(self) -> dict[str, Any]:
        return {"initial": {"content": self.before, "expected_version": self.record.version}}

    def consequences(self) -> Sequence[str]:
        return [
            "The correction becomes the memory's next version, which no agent can overwrite.",
            f"Records derived from it, which go to review: {len(lineage.descendants([self.record.id]))}.",
        ]

    def act(self, data: dict[str, Any]) -> HttpResponse:
        corrections.correct(actor=self.visit.actor, memory_id=self.record.id, **data)
        return self.done("The memory is corrected.", self.cancel_url())


@site.page("restrictions/", name="restrictions")
class Restrictions(Page):
    permission = Permission.VIEW_REQUESTS
    title = "Restrictions"
    intro = "What agents may not use for now. Restrict a record on its page, or a person by a request."
    nav = Nav(Group.REQUESTS, 40)
    template_name = "console/requests/restrictions.html"

    def context(self) -> dict[str, Any]:
        owner = Subquery(Record.objects.filter(id=OuterRef("records__0")).values("subject"))
        listed: QuerySet[Any] = restriction.in_force().annotate(owner=owner)
        page = paging.page(self.request, listed, "-placed_at")
        self.visit.names.load(subject for each in page for subject in each.subjects or [each.owner])
        return {"restrictions": page}


@site.page("restrictions/<uuid:restriction_id>/lift/", name="restriction-lift")
class Lift(FormPage):
    permission = Permission.HANDLE_REQUESTS
    parent = "restrictions"
    title = submit_label = "Lift the restriction"

    def consequences(self) -> Sequence[str]:
        self.find(restriction.in_force(), "restriction_id")
        return [
            "Tell the person first. Agents get the data back, with what was derived from it.",
            "Whatever passed its expiry meanwhile is destroyed by the next sweep.",
        ]

    def cancel_url(self) -> str:
        return reverse("console:restrictions")

    def act(self, data: dict[str, Any]) -> HttpResponse:
        restriction.lift(actor=self.visit.actor, restriction_id=self.kwargs["restriction_id"])
        return self.done("The restriction is lifted.", self.cancel_url())


def _is_alive(record: Record) -> bool:
    return (
        not record.hidden & (Hidden.DELETED | Hidden.ERASURE) and record.subject.state == Subject.State.ACTIVE
    )


@extensions.action(Record, Permission.REVIEW)
def restrict(visit: Visit, record: Record) -> Link | None:
    offered = _is_alive(record) and not restriction.is_contested(record.id)
    return Link("Restrict", reverse("console:record-restrict", args=[record.id])) if offered else None


@extensions.action(Record, Permission.REVIEW)
def correct(visit: Visit, record: Record) -> Link | None:
    offered = _is_alive(record) and record.kind == documents.KIND
    return Link("Correct", reverse("console:record-correct", args=[record.id])) if offered else None


@extensions.section(Record, Permission.VIEW_REQUESTS, order=10)
def restrictions_on_record(visit: Visit, record: Record) -> Section | None:
    return _section(Q(records__contains=[record.id]) | Q(subjects__contains=[record.subject_id]))


@extensions.section(Subject, Permission.VIEW_REQUESTS, order=10)
def restrictions_on_subject(visit: Visit, subject: Subject) -> Section | None:
    return _section(Q(subjects__contains=[subject.id]))


def _section(covers: Q) -> Section | None:
    if found := restriction.in_force().filter(covers):
        return Section("Restrictions", "console/requests/restriction_table.html", {"restrictions": found})
    return None


@extensions.section(Record, Permission.VIEW_CONTENT, order=11)
def correction(visit: Visit, record: Record) -> Section | None:
    """The record's page has logged the view."""
    if not record.versions.filter(number=record.version, agent=corrections.STAFF).exists():
        return None
    if record.memberships.filter(restored_as=record.version).exists():
        return None  # A rollback writes as staff too, and corrects nothing.
    latest = contents.versions_of([record]).filter(number__gte=F("record__version") - 1).order_by("number")
    before, after = (each.document["content"] for each in contents.open_versions(latest))
    derived = Record.objects.filter(id__in=lineage.descendants([record.id])).order_by("created_at")
    context = {
        "before": before,
        "after": after,
        "flagged": derived[:MOST_LINKS],
        "flagged_count": derived.count(),
    }
    return Section("Correction by staff", "console/requests/correction.html", context)
