from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from apps.access import api_keys
from apps.access.callers import Caller
from apps.api import rate_limits
from apps.core.errors import Unauthenticated


def bearer(request: Request) -> str:
    scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Unauthenticated("Send the header `Authorization: Bearer KEY`.")
    return str(secret.strip())


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Caller]:
        caller = api_keys.authenticate(bearer(request))
        rate_limits.admit(caller)
        return None, caller
