from typing import Any

from apps.console import extensions
from apps.console.pages import Page
from apps.console.permissions import Permission
from apps.console.sites import site
from apps.records.models import Run


@site.page("runs/<uuid:run_id>/", name="run")
class RunPage(Page):
    permission = Permission.VIEW_RECORDS
    title = "Run"
    parent = "people"
    template_name = "console/thing.html"

    def context(self) -> dict[str, Any]:
        run = self.find(Run.objects.all(), "run_id")
        return {
            "run": run,
            "links": extensions.actions(self.visit, run),
            "sections": extensions.sections(self.visit, run),
        }
