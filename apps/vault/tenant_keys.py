"""The upper half of the key hierarchy: the master key wraps each tenant's key."""

import base64
import os
from functools import lru_cache
from uuid import UUID

from django.conf import settings

from apps.core.errors import Unavailable
from apps.tenants.context import current_tenant
from apps.vault.models import TenantKey
from apps.vault.sealing import KEY_BYTES, CannotOpen, Cipher, keyed_hash


class VaultMissing(Unavailable):
    code = "vault_missing"

    def __init__(self) -> None:
        super().__init__(
            "The vault has no key for an existing tenant: restore the vault, or correct its URL."
        )


def _master(tenant_id: UUID) -> Cipher:
    try:
        secret = base64.urlsafe_b64decode(settings.MASTER_KEY)
    except ValueError:
        secret = b""
    if len(secret) != KEY_BYTES:
        raise Unavailable(f"MEMORY_PLATFORM_MASTER_KEY must be {KEY_BYTES} random bytes in base64.")
    return Cipher(secret, tenant_id)


def create(tenant_id: UUID) -> None:
    secret = os.urandom(KEY_BYTES)
    wrapped = _master(tenant_id).seal(secret, b"tenant key")
    lookup = Cipher(secret, tenant_id).seal(os.urandom(KEY_BYTES), b"lookup key")
    TenantKey.objects.get_or_create(id=tenant_id, defaults={"wrapped": wrapped, "lookup": lookup})


def unwrap(tenant_id: UUID, wrapped: bytes) -> Cipher:
    try:
        return Cipher(_master(tenant_id).open(wrapped, b"tenant key"), tenant_id)
    except CannotOpen:
        raise Unavailable("The master key is not the one that this vault was sealed with.") from None


def row(tenant_id: UUID) -> TenantKey:
    found = TenantKey.objects.filter(id=tenant_id).first()
    if found is None:
        raise VaultMissing
    return found


@lru_cache(maxsize=4096)
def _lookup_secret(tenant_id: UUID) -> bytes:
    # The only key that outlives a request: it never changes, and it opens nothing.
    found = row(tenant_id)
    return unwrap(tenant_id, found.wrapped).open(found.lookup, b"lookup key")


def lookup_hash(purpose: str, value: str | bytes) -> bytes:
    """Finds a name within the current tenant without storing it."""
    data = value.encode() if isinstance(value, str) else value
    return keyed_hash(_lookup_secret(current_tenant().id), purpose, data)


def category_code(name: str) -> int:
    """How a category appears outside sealed bytes."""
    return int.from_bytes(lookup_hash("category", name)[:8], signed=True)
