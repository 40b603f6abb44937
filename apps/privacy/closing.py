"""Ending a request in any way but by an erasure."""

from apps.audit.actors import Actor
from apps.journal import entries, journal
from apps.privacy import exports
from apps.privacy.models import ExportItem, Request, State


def close(*, actor: Actor, request: Request, state: State, **facts: str) -> None:
    """Call it under the journal lock. A restore does not reopen what a person has withdrawn."""
    exports.release_holds(request)
    journal.commit("request.closed", actor=actor, request=request.id, state=state, facts=facts)
    request.refresh_from_db()


@entries.applies("request.closed")
def _closed(entry: entries.Entry) -> None:
    request_id, state = entry.detail["request"], entry.detail["state"]
    Request.objects.filter(id=request_id).update(
        state=state, step="", closed_at=entry.at, **entry.detail["facts"]
    )
    if state != State.COMPLETED:
        ExportItem.objects.filter(request=request_id).delete()
