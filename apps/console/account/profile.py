from typing import Any

from allauth.mfa.utils import is_mfa_enabled

from apps.console.pages import Page
from apps.console.permissions import Permission
from apps.console.sites import operator_site, site


@site.page("account/", name="account")
@operator_site.page("account/", name="account")
class Account(Page):
    permission = Permission.ENTER
    title = "Your account"
    template_name = "console/account/profile.html"

    def context(self) -> dict[str, Any]:
        return {"enrolled": is_mfa_enabled(self.visit.user)}
