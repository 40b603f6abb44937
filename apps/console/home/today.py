from typing import Any

from apps.console import extensions
from apps.console.extensions import Group, Nav
from apps.console.pages import Page
from apps.console.permissions import Permission
from apps.console.sites import site


@site.page("", name="index")
class Home(Page):
    permission = Permission.ENTER
    title = "Today"
    nav = Nav(Group.TOP, 0, "Home")
    template_name = "console/home/today.html"

    def context(self) -> dict[str, Any]:
        return {"cards": extensions.cards(self.visit)}
