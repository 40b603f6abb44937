"""Passages cut into pieces for `console/records/marked.html`, which highlights every second piece."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from apps.records.kinds import Text

_AROUND = 80


def pieces(passage: str, ranges: Sequence[tuple[int, int]], *, shorten: bool = True) -> list[str]:
    """Plain and marked text in turn. Long stretches of plain text lose their middle."""
    cuts = [0, *(edge for each in ranges for edge in each), len(passage)]
    parts = [passage[start:end] for start, end in pairwise(cuts)]
    for number in range(0, len(parts) if shorten else 0, 2):
        if len(parts[number]) > 2 * _AROUND + 20:
            head = parts[number][:_AROUND] if number > 0 else ""
            tail = parts[number][-_AROUND:] if number < len(parts) - 1 else ""
            parts[number] = f"{head} … {tail}"
    return parts


def distinct(texts: Iterable[Text]) -> dict[str, list[int]]:
    """Each passage once, newest version first, with the versions that have it."""
    found: dict[str, list[int]] = {}
    for text in sorted(texts, key=lambda each: -each.version):
        for passage in dict.fromkeys(text.passages):
            found.setdefault(passage, []).insert(0, text.version)
    return found
