"""What every format turns a row into."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any
from uuid import UUID

from rest_framework.exceptions import ValidationError

from apps.api import fields, problems
from apps.api.routes import memory_shapes
from apps.core.encoding import Document
from apps.core.errors import Invalid, TooLarge
from apps.memories.documents import Draft


@dataclass(frozen=True, repr=False)
class Incoming:
    draft: Draft
    expires_at: datetime | None = None
    #: Its id where it was exported, by which other rows name it in `derived_from`.
    id: UUID | None = None
    #: Whose records it derives from. They stand in for a source that does not come along.
    source_subjects: tuple[str, ...] = ()


class Format:
    def __init__(self, *, zone: tzinfo | None = None) -> None:
        self.zone = zone
        self.ignored: Counter[str] = Counter()

    def read(self, row: Document) -> Incoming | None:
        """None for a row that the operator asked to leave out."""
        raise NotImplementedError

    def warnings(self, rows: int) -> list[str]:
        """Once the file has been read."""
        names = ", ".join(repr(name[:40]) for name, _ in self.ignored.most_common(10))
        return [f"These fields are not imported: {names}."] if names else []


def validated(shape: type[fields.Body], body: Document, **called: str) -> dict[str, Any]:
    """By the API's own rules. `called` gives the file's names of fields, for the message."""
    try:
        return shape.validated(body)
    except (ValidationError, TooLarge) as error:
        problem = problems.as_problem(error)
        raise Invalid(problem.detail, field=called.get(problem.field, problem.field)) from None


def draft(body: Document, **called: str) -> Draft:
    return memory_shapes.draft(validated(memory_shapes.NewMemory, body, **called), None)


def require(row: Document, *names: str) -> None:
    for name in names:
        if row.get(name) is None:
            raise Invalid("Missing or null.", field=name)


def as_name(value: Any) -> Any:
    """Ids that were whole numbers where they came from are text here."""
    return str(value) if type(value) is int else value
