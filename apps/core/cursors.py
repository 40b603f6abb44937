"""Paging cursors: a few whole numbers, tagged with the kind of list that they belong to."""

import base64
import re
from datetime import UTC, datetime, timedelta

from apps.core.errors import Invalid

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
# Seventeen digits fit a bigint, and as microseconds they fit a datetime.
_NUMBER = re.compile(r"[0-9]{1,17}")


def write(kind: str, *numbers: int) -> str:
    return base64.urlsafe_b64encode(".".join([kind, *map(str, numbers)]).encode()).decode().rstrip("=")


def read(cursor: str | None, kind: str, *, default: list[int]) -> list[int]:
    if cursor is None:
        return default
    try:
        found, *parts = base64.urlsafe_b64decode(cursor + "==").decode().split(".")
    except ValueError:
        found, parts = "", []
    if found != kind or len(parts) != len(default) or not all(map(_NUMBER.fullmatch, parts)):
        raise Invalid("This is not a cursor that this list returned.", field="cursor")
    return [int(part) for part in parts]


def from_time(at: datetime) -> int:
    return (at - _EPOCH) // _MICROSECOND


def to_time(number: int) -> datetime:
    return _EPOCH + number * _MICROSECOND
