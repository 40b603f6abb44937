"""The entries of some indexes that one reader may see, as arrays that lie run by run in written order.

Scoring sees nothing but a view. So an expired or denied entry has no effect on any score: the result is
that of an index which never held it. A position in a view's arrays is called a slot.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from apps.recall.columns import Mask, Matches, Rows, Scores
from apps.recall.flow import flow_of_runs
from apps.recall.index import Entry, Index
from apps.text import traits
from apps.text.embedders import Vectors
from apps.text.features import quantise


class Slots(NamedTuple):
    """What is known of each slot before any query."""

    opens_run: Mask
    flow: Scores  # How surely its run is a conversation, from 0 to 1.
    link: Scores  # The same, but 0 for a run's first: how surely it continues the slot before.
    embedded: Mask
    length: Scores
    traits: NDArray[np.uint8]
    speaker: NDArray[np.uint64]
    stale_at: NDArray[np.float64]


class _Part:
    """One index's share of a view. It is kept, and used again while the same rows are visible."""

    def __init__(self, index: Index, rows: Rows, model: tuple[str, int]) -> None:
        self.rows, self.model = rows, model
        self.slot_of = np.full(len(index.entries), -1)
        self.slot_of[rows] = np.arange(len(rows))
        self.vectors = index.vectors.get(model)
        number = list(index.vectors).index(model) if self.vectors else len(index.vectors)
        embedded = index.model.values[rows] == number
        self.places = np.where(embedded, index.place.values[rows], -1)

        runs, bits = index.run.values[rows], index.traits.values[rows]
        opens_run = np.ones(len(rows), np.bool_)
        opens_run[1:] = runs[1:] != runs[:-1]
        flow = np.zeros(len(rows), np.float32)
        if self.vectors and not opens_run.all():
            flow = flow_of_runs(self.vectors, self.places, opens_run, spoken=bits & traits.SPOKEN != 0)
        self.slots = Slots(
            opens_run=opens_run,
            flow=flow,
            link=flow * ~opens_run,
            embedded=embedded,
            length=index.length.values[rows],
            traits=bits,
            speaker=index.speaker.values[rows],
            stale_at=index.stale_at.values[rows],
        )

    @classmethod
    def of(cls, index: Index, rows: Rows, model: tuple[str, int]) -> "_Part":
        last = index.last_view
        if isinstance(last, cls) and last.model == model and np.array_equal(last.rows, rows):
            return last
        index.last_view = part = cls(index, rows, model)
        return part


def _joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


class View:
    def __init__(
        self, indexes: Sequence[Index], *, now: datetime, denied: frozenset[int], model: tuple[str, int]
    ) -> None:
        self._parts: list[tuple[Index, _Part, int]] = []  # Each with its first slot.
        self.size = 0
        for index in indexes:
            if len(rows := index.visible_rows(now, denied)):
                self._parts.append((index, _Part.of(index, rows, model), self.size))
                self.size += len(rows)
        if self.size:
            self.slots = Slots(*map(_joined, zip(*(part.slots for _, part, _ in self._parts), strict=True)))

    def entry(self, slot: int) -> Entry:
        for index, part, first in self._parts:
            if slot < first + len(part.rows):
                return cast(Entry, index.entries[part.rows[slot - first]])
        raise IndexError(slot)

    def positions(self, slots: Rows) -> NDArray[np.int64]:
        found = np.empty(len(slots), np.int64)
        for index, part, first in self._parts:
            own = (slots >= first) & (slots < first + len(part.rows))
            found[own] = index.position.values[part.rows[slots[own] - first]]
        return found

    def observed_at(self) -> NDArray[np.float64]:
        return _joined([index.observed_at.values[part.rows] for index, part, _ in self._parts])

    def matches(self, terms: NDArray[np.uint64]) -> Matches:
        """With slots in the place of rows."""
        found = []
        for index, part, first in self._parts:
            term, row, count = index.postings.find(terms)
            slot = part.slot_of[row]
            if len(part.rows) < len(part.slot_of):
                term, slot, count = term[visible := slot >= 0], slot[visible], count[visible]
            found.append((term, slot + first, count))
        return Matches(*map(_joined, zip(*found, strict=True)))

    def cosines(self, vector: Vectors) -> Scores:
        """Meaningless where a slot is not `embedded`."""
        direction = quantise(vector)
        return _joined(
            [
                part.vectors.cosines(direction)[part.places]
                if part.vectors
                else np.zeros(len(part.rows), np.float32)
                for _, part, _ in self._parts
            ]
        )
