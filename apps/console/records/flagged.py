from typing import Any
from uuid import UUID

from django import forms
from django.urls import reverse

from apps.console import extensions, paging
from apps.console.extensions import Card, Group, Nav
from apps.console.pages import Action, Page
from apps.console.permissions import Permission
from apps.console.records import listing
from apps.console.sites import site
from apps.console.visits import Visit
from apps.console.wording import kind_name
from apps.core.errors import Invalid
from apps.oversight import flags
from apps.records import kinds

MOST_COUNTED = 1000


class Filter(forms.Form):
    label = forms.ChoiceField(
        label="Found", choices=[("", "Anything"), *listing.LABELS.items()], required=False
    )
    kind = forms.ChoiceField(
        label="In",
        choices=lambda: [("", "Any record"), *((name, kind_name(name)) for name in kinds.registered)],
        required=False,
    )


@site.page("flagged/", name="flagged")
class Flagged(Page):
    permission = Permission.REVIEW
    title = "Flagged content"
    intro = (
        "Records in which contact details, payment details or secrets were detected. Names are not detected. "
        "Redact what should not be there, and accept the rest."
    )
    nav = Nav(Group.PEOPLE, 30)
    template_name = "console/records/flagged.html"

    def context(self) -> dict[str, Any]:
        form, records = Filter(self.request.GET), flags.flagged()
        form.is_valid()
        if label := form.cleaned_data.get("label"):
            records = records.filter(labels__contains=[label])
        if kind := form.cleaned_data.get("kind"):
            records = records.filter(kind=kind)
        page = paging.page(self.request, records, "-created_at")
        return {"form": form, "page": page, "rows": listing.rows(self.visit, page)}


@site.page("flagged/accept/", name="accept-flags")
class Accept(Action):
    permission = Permission.REVIEW

    def act(self) -> str:
        ticked = (each.partition(":") for each in self.request.POST.getlist("records"))
        try:
            versions = {UUID(record): int(version) for record, _, version in ticked}
        except ValueError:
            versions = {}
        if not versions:
            raise Invalid("Tick the records to accept.")
        accepted = flags.accept(actor=self.visit.actor, versions=versions)
        return f"Accepted {accepted} of {len(versions)}. A record is flagged again when an agent changes it."

    def back_url(self) -> str:
        return reverse("console:flagged")


@extensions.card(Permission.REVIEW, order=45)
def flagged_content(visit: Visit) -> Card:
    count = flags.flagged()[: MOST_COUNTED + 1].count()
    return Card(
        "Flagged content",
        count if count <= MOST_COUNTED else f"{MOST_COUNTED:,}+",
        "Contact details, payment details or secrets to look at." if count else "Nothing to look at.",
        reverse("console:flagged"),
        "warning" if count else "neutral",
    )
