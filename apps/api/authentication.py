import hashlib

from django.http import HttpRequest
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from apps.access import api_keys
from apps.access.callers import Caller
from apps.api import rate_limits
from apps.core.errors import Unauthenticated

_MOST_REMEMBERED = 10_000
_admitted: set[bytes] = set()


def was_admitted(request: HttpRequest) -> bool:
    """Whether this process let in the key's last request. A hint only, which grants nothing."""
    return _fingerprint(request) in _admitted


def _fingerprint(request: HttpRequest) -> bytes:
    return hashlib.sha256(request.META.get("HTTP_AUTHORIZATION", "").encode(errors="replace")).digest()


def bearer(request: Request) -> str:
    scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Unauthenticated("Send the header `Authorization: Bearer KEY`.")
    return str(secret.strip())


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Caller]:
        fingerprint = _fingerprint(request)
        try:
            caller = api_keys.authenticate(bearer(request))
            rate_limits.admit(caller)
        except Exception:
            _admitted.discard(fingerprint)
            raise
        if len(_admitted) >= _MOST_REMEMBERED:
            _admitted.clear()
        _admitted.add(fingerprint)
        return None, caller
