"""The text inside a JSON value, as numbered passages that can be searched and masked.

A passage is a string, a number or an object's key, numbered in the order of a depth-first walk. Masking
keeps every passage's number and length, so a redaction is just numbers and can be applied twice.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

MASK = "█"


@dataclass(frozen=True, order=True)
class Span:
    """Characters `start` to `end` of one passage of one version."""

    version: int
    passage: int
    start: int
    end: int


def texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield name
            yield from texts(member)
    elif isinstance(value, list):
        for member in value:
            yield from texts(member)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def rewritten(value: Any, change: Callable[[str], str]) -> Any:
    """A copy in which each passage, in order, has gone through `change`."""
    if isinstance(value, dict):
        copy: dict[str, Any] = {}
        for name, member in value.items():
            new_name = change(name)
            while new_name in copy:  # Two masked keys must not become one.
                new_name += MASK
            copy[new_name] = rewritten(member, change)
        return copy
    if isinstance(value, list):
        return [rewritten(member, change) for member in value]
    if value is None or isinstance(value, bool):
        return value
    changed = change(str(value))
    return value if changed == str(value) else changed


def mask(text: str, ranges: Iterable[tuple[int, int]]) -> str:
    characters = list(text)
    for start, end in ranges:
        characters[start:end] = MASK * len(characters[start:end])
    return "".join(characters)


def masked(value: Any, spans: Iterable[Span]) -> Any:
    ranges: dict[int, list[tuple[int, int]]] = {}
    for span in spans:
        ranges.setdefault(span.passage, []).append((span.start, span.end))
    numbers = count()

    def change(text: str) -> str:
        here = ranges.get(next(numbers))
        return mask(text, here) if here else text

    return rewritten(value, change)
