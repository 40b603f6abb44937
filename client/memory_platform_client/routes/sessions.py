from collections.abc import Sequence

from memory_platform_client.binding import Pages, listing, operation
from memory_platform_client.replies import Item, Json, SessionInfo
from memory_platform_client.routes.requests import at, change, given
from memory_platform_client.steps import Request, Steps


class Sessions:
    """A session that carry-on mode could not open has an empty id, no items, and takes none."""

    @operation
    def open_session(
        self,
        name: str,
        *,
        subject: str | None = None,
        category: str | None = None,
        ttl_seconds: int | None = None,
    ) -> Steps[SessionInfo]:
        """Starts a session, or continues the subject's live one of this name."""
        body = given(name=name, subject=subject, category=category, ttl_seconds=ttl_seconds)
        reply = yield Request("POST", "sessions", body, dispensable=True)
        return SessionInfo.read(reply or {"id": "", **body})

    @listing
    def sessions(self, *, subject: str | None = None, page_size: int = 100) -> Pages[SessionInfo]:
        first = Request("POST", "sessions/search", given(subject=subject, limit=page_size))
        return Pages(first, "sessions", SessionInfo.read)

    @operation
    def append(
        self, session: str, items: Sequence[Json], *, idempotency_key: str | None = None
    ) -> Steps[list[Item]]:
        """Adds up to 500 items, adjacent and in order: all of them, or none."""
        reply = None
        if items and session != "":
            path = at("sessions", session, "/items")
            reply = yield change("POST", path, {"items": list(items)}, key=idempotency_key, dispensable=True)
        places = reply["items"] if reply else [{"id": "", "seq": 0}] * len(items)
        return [Item.read(place | {"item": item}) for place, item in zip(places, items, strict=True)]

    @operation
    def items(self, session: str, *, last: int | None = None, page_size: int = 500) -> Steps[list[Item]]:
        """All of a session's items, or the `last` so many, oldest first."""
        found: list[Item] = []
        cursor = None
        while session != "" and (last is None or len(found) < last):
            params = {
                "limit": page_size if last is None else min(page_size, last - len(found)),
                "cursor": cursor,
            }
            reply = yield Request("GET", at("sessions", session, "/items"), params=params, dispensable=True)
            if reply is None:
                return []
            found[:0] = map(Item.read, reply["items"])
            if not (cursor := reply["next_cursor"]):
                break
        return found

    @operation
    def pop(self, session: str, *, idempotency_key: str | None = None) -> Steps[Json | None]:
        """Takes off the last item, if there is one."""
        reply = yield change("POST", at("sessions", session, "/pop"), key=idempotency_key)
        item: Json | None = reply["item"]
        return item

    @operation
    def clear_session(self, session: str) -> Steps[None]:
        yield change("DELETE", at("sessions", session, "/items"))

    @operation
    def end_session(self, session: str) -> Steps[None]:
        yield change("DELETE", at("sessions", session))
