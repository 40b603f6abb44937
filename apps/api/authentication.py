from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from apps.access import api_keys
from apps.access.callers import Caller
from apps.core.errors import Unauthenticated


def bearer(request: Request) -> str:
    scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Unauthenticated("Send the header `Authorization: Bearer KEY`.")
    return str(secret.strip())


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Caller]:
        return None, api_keys.authenticate(bearer(request))
