"""The pages of django-allauth that staff need, and no others: there is no sign-up, and no e-mail is sent."""

from allauth.account import views as account
from allauth.mfa.base import views as second_factor
from allauth.mfa.totp import views as totp
from allauth.socialaccount import views as social
from allauth.socialaccount.providers.openid_connect import views as oidc
from csp.decorators import csp_replace, csp_update
from django.urls import include, path
from django.views.generic import RedirectView

from apps.console.account import single_sign_on

_account_page = RedirectView.as_view(url="/admin/account/")
# Browsers apply form-action to redirects too, and single sign-on leaves for the provider by one.
_login = csp_replace({"form-action": None})(account.login)
_with_qr_code = csp_update({"img-src": ["data:"]})(totp.activate_totp)

urlpatterns = [
    path("login/", _login, name="account_login"),
    path("logout/", account.logout, name="account_logout"),
    path("account/inactive/", account.account_inactive, name="account_inactive"),
    path("account/signup/", account.signup, name="account_signup"),
    path("account/confirm/", account.reauthenticate, name="account_reauthenticate"),
    path("account/password/", account.password_change, name="account_change_password"),
    # A password would let someone in after the provider has shut them out.
    path("account/password/set/", _account_page, name="account_set_password"),
    path("account/code/", second_factor.authenticate, name="mfa_authenticate"),
    path("account/code/confirm/", second_factor.reauthenticate, name="mfa_reauthenticate"),
    path("account/app/", _account_page, name="mfa_index"),
    path("account/app/add/", _with_qr_code, name="mfa_activate_totp"),
    path("account/app/remove/", totp.deactivate_totp, name="mfa_deactivate_totp"),
    path("account/recovery-codes/", include("allauth.mfa.recovery_codes.urls")),
    path("account/cancelled/", social.login_cancelled, name="socialaccount_login_cancelled"),
    path("sso/<slug:provider_id>/", single_sign_on.start, name="openid_connect_login"),
    path("sso/<slug:provider_id>/callback/", oidc.callback, name="openid_connect_callback"),
]
