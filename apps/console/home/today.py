from typing import Any

from apps.console import extensions
from apps.console.extensions import Group, Nav
from apps.console.home import charts
from apps.console.pages import Page
from apps.console.permissions import Permission
from apps.console.sites import site
from apps.oversight import figures
from apps.oversight.models import Stock


@site.page("", name="index")
class Home(Page):
    permission = Permission.ENTER
    title = "Today"
    nav = Nav(Group.TOP, 0, "Home")
    template_name = "console/home/today.html"

    def context(self) -> dict[str, Any]:
        stock = list(Stock.objects.all())
        return {
            "cards": extensions.cards(self.visit),
            "counted_at": figures.counted_at(),
            "tiers": charts.by_tier(stock),
            "ages": charts.by_age(stock),
            "activity": charts.activity(figures.recent_days()),
        }
