"""Finding subjects by e-mail address, phone number, name or user id, none of which is stored in clear."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from apps.core import names
from apps.core.errors import Invalid
from apps.tenants.context import current_tenant
from apps.vault import keys, models
from apps.vault.tenant_keys import lookup_hash


class Kind(StrEnum):
    ID = "id"
    EMAIL = "email"
    PHONE = "phone"
    NAME = "name"


def fold(text: str) -> str:
    """Letter case and Unicode form removed."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", text).casefold())


@dataclass(frozen=True, repr=False)
class Identifier:
    kind: Kind
    value: str

    def __post_init__(self) -> None:
        names.checked(self.value, "identifiers")
        normal = self.normal
        if self.kind is Kind.EMAIL and "@" not in normal[1:-1]:
            raise Invalid("An e-mail address needs an @ between two parts.", field="identifiers")
        if self.kind is Kind.PHONE and not 5 <= len(normal) <= 17:
            raise Invalid("A phone number needs 5 to 17 digits.", field="identifiers")
        if not normal:
            raise Invalid(f"This {self.kind} is blank.", field="identifiers")

    @property
    def normal(self) -> str:
        """The form in which two spellings of one identifier are equal."""
        if self.kind is Kind.ID:
            return self.value
        if self.kind is Kind.PHONE:
            digits = (str(int(c)) for c in fold(self.value).replace("(0)", "") if c.isdecimal())
            return "".join(digits).removeprefix("00")
        return " ".join(fold(self.value).split())

    @property
    def lookup(self) -> bytes:
        return lookup_hash(f"identifier {self.kind}", self.normal)


def add(key: keys.Key, identifiers: Iterable[Identifier]) -> None:
    rows = [
        models.Identifier(
            key_id=key.id,
            kind=each.kind,
            lookup=each.lookup,
            value=key.seal(each.value.encode(), b"identifier"),
        )
        for each in identifiers
    ]
    models.Identifier.objects.bulk_create(rows, ignore_conflicts=True)


def of(key: keys.Key) -> list[Identifier]:
    own = [Identifier(Kind.ID, key.name)] if key.name else []
    rows = models.Identifier.objects.filter(key=key.id).order_by("id")
    return own + [Identifier(Kind(row.kind), key.open(row.value, b"identifier").decode()) for row in rows]


def subjects_with(identifier: Identifier) -> list[UUID]:
    if identifier.kind is Kind.ID:
        key = keys.find_subject(identifier.value)
        return [key.id] if key else []
    rows = models.Identifier.objects.filter(key__tenant=current_tenant().id, lookup=identifier.lookup)
    return list(rows.order_by("id").values_list("key", flat=True))


def unlink(subject_id: UUID) -> None:
    """Nothing finds the subject any more, and the same user id starts a new one."""
    tenant_id = current_tenant().id
    models.Identifier.objects.filter(key__tenant=tenant_id, key=subject_id).delete()
    models.DataKey.objects.filter(tenant=tenant_id, id=subject_id).update(lookup=None, name=None)
