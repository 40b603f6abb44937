"""Signing in with a password and an authenticator app."""

import base64
import time

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from tests.support.staff import Staff

EMAIL, PASSWORD = "dana@staff.example", "seven pale herons"


def sign_in(password=PASSWORD, host="acme.localhost", email=EMAIL):
    visitor = Staff(None, host)
    return visitor, visitor.submit("/admin/login/", login=email, password=password)


def code_for(secret):
    return TOTP(base64.b32decode(secret), 6, SHA1(), 30).generate(int(time.time())).decode()
