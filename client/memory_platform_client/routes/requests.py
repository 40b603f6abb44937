"""Building the requests of typed methods."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from memory_platform_client import ambient
from memory_platform_client.errors import Invalid
from memory_platform_client.steps import Request

#: In `degraded`, when carry-on mode has answered in the server's place.
UNAVAILABLE = "server_unavailable"


def given(**members: Any) -> dict[str, Any]:
    return {name: value for name, value in members.items() if value is not None}


def at(collection: str, id: str, rest: str = "") -> str:
    """Only an id goes into a URL: anything else might be personal, or lead to another route."""
    try:
        return f"{collection}/{UUID(str(id))}{rest}"
    except ValueError:
        raise Invalid("id: Must be a UUID.", code="invalid", field="id") from None


def change(
    method: str,
    path: str,
    body: Mapping[str, Any] | None = None,
    *,
    key: str | None = None,
    dispensable: bool = False,
    in_run: bool = True,
) -> Request:
    """A request that would not be harmless to repeat, and so takes its key from `Client.once`."""
    key = key or ambient.next_key(f"{method} {path}")
    return Request(method, path, body, idempotency_key=key, dispensable=dispensable, in_run=in_run)
