from typing import Any

from apps.console import paging
from apps.console.extensions import Group, Nav
from apps.console.pages import Page
from apps.console.permissions import Permission
from apps.console.sites import operator_site
from apps.tenants.models import Tenant


@operator_site.page("", name="index")
class Tenants(Page):
    permission = Permission.OPERATE
    title = "Tenants"
    nav = Nav(Group.TOP)
    template_name = "console/operator/tenants.html"

    def context(self) -> dict[str, Any]:
        return {"tenants": paging.page(self.request, Tenant.objects.all(), "slug")}
