"""Finding a person by an identifier, which travels by POST and is never stored."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect

from apps.audit import events
from apps.console import paging
from apps.console.extensions import Group, Nav
from apps.console.pages import FormPage
from apps.console.permissions import Permission
from apps.console.sites import site
from apps.core.errors import Invalid
from apps.records.models import Record, Run, Subject
from apps.vault import identifiers


class FindForm(forms.Form):
    identifier = forms.CharField(
        label="User id, e-mail address, phone number or name",
        help_text="Give it in full. The id of a record or a run works too.",
        max_length=255,
        strip=False,
        widget=forms.TextInput({"autocomplete": "off"}),
    )


@site.page("people/", name="people")
class FindPerson(FormPage):
    permission = Permission.VIEW_CONTENT
    title = "Find a person"
    nav = Nav(Group.PEOPLE, 10)
    template_name = "console/people/find.html"
    form_class = FindForm

    def context(self) -> dict[str, Any]:
        if self.request.method == "POST":
            return {}
        present = Subject.objects.exclude(state=Subject.State.ERASED)
        return {"people": paging.page(self.request, present, "-created_at", size=25)}

    def act(self, data: dict[str, Any]) -> HttpResponse:
        if page := _page_of_id(data["identifier"]):
            return page
        found = list(Subject.objects.filter(id__in=_known_as(data["identifier"])).order_by("created_at"))
        events.log("subject.searched", actor=self.visit.actor, found=len(found))
        if len(found) == 1:
            return redirect("console:subject", found[0].id)
        return self.render(form=self.form, people=found, searched=True)


def _page_of_id(text: str) -> HttpResponse | None:
    """Engineers and the audit log quote the platform's own ids."""
    try:
        pk = UUID(text.strip())
    except ValueError:
        return None
    for page, model in (("subject", Subject), ("record", Record), ("run", Run)):
        if model._default_manager.filter(pk=pk).exists():
            return redirect(f"console:{page}", pk)
    return None


def _known_as(text: str) -> set[UUID]:
    """Staff need not say which kind of identifier they have: every kind that it could be is tried."""
    found: set[UUID] = set()
    for kind in identifiers.Kind:
        if kind is identifiers.Kind.PHONE and any(character.isalpha() for character in text):
            continue
        for spelling in {text, text.strip()}:
            try:
                found.update(identifiers.subjects_with(identifiers.Identifier(kind, spelling)))
            except Invalid:
                continue
    return found
