from typing import Any

from apps.console import extensions
from apps.console.pages import Page
from apps.console.permissions import Permission
from apps.console.sites import site
from apps.records.models import Subject


@site.page("people/<uuid:subject_id>/", name="subject")
class SubjectPage(Page):
    permission = Permission.VIEW_RECORDS
    title = "Person"
    parent = "people"
    template_name = "console/thing.html"

    def context(self) -> dict[str, Any]:
        subject = self.find(Subject.objects.all(), "subject_id")
        return {
            "subject": subject,
            "links": extensions.actions(self.visit, subject),
            "sections": extensions.sections(self.visit, subject),
        }
