"""What to call subjects and actors on a page, fetched in batches and kept for one request."""

from collections.abc import Iterable
from functools import cached_property
from uuid import UUID

from apps.access.models import User
from apps.jobs import registry
from apps.records.subjects import shared_id
from apps.vault import keys


class Names:
    def __init__(self, *, reveal: bool) -> None:
        self.reveal = reveal
        #: Subjects whose user id has been given out.
        self.shown: set[UUID] = set()
        self._subjects: dict[UUID, str | None] = {}

    def load(self, subject_ids: Iterable[UUID | None]) -> None:
        wanted = {each for each in subject_ids if each} - self._subjects.keys()
        if wanted and self.reveal:
            found = keys.fetch_many(wanted)
            self._subjects |= {each: found[each].name if each in found else None for each in wanted}

    def subject(self, subject_id: UUID) -> str:
        if subject_id == shared_id():
            return "Shared memory"
        self.load([subject_id])
        if name := self._subjects.get(subject_id):
            self.shown.add(subject_id)
            return name
        return f"Person {short(subject_id)}"

    def actor(self, actor: str) -> str:
        kind, _, name = actor.partition(":")
        if kind == "staff":
            return self._staff.get(name, "A former member of staff")
        if kind == "job":
            return f"{registry.title_of(name)} (job)"
        if kind == "operator":
            return "The operator"
        return f"{name} ({kind})" if name else actor

    @cached_property
    def _staff(self) -> dict[str, str]:
        # Not only today's members: the log also names those who have left.
        return {str(pk): email for pk, email in User.objects.values_list("id", "email")}


def short(identifier: object) -> str:
    """Enough of an id to tell two things apart, and to quote on the phone."""
    return str(identifier)[:8]
