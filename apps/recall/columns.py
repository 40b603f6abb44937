"""Append-only arrays behind an index. They know rows by number, and nothing of memories."""

from collections.abc import Sequence
from typing import Any

import numkong
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from apps.text.terms import DIGEST_BYTES

Rows = NDArray[np.intp]
Scores = NDArray[np.float32]
Mask = NDArray[np.bool_]

_ROW_BITS = 64 - 8 * DIGEST_BYTES
_ROW_MASK = (1 << _ROW_BITS) - 1


class Column:
    """An array that keeps room to grow, so that appending does not copy it."""

    def __init__(self, dtype: DTypeLike, *width: int) -> None:
        self._buffer: NDArray[Any] = np.empty((0, *width), dtype)
        self.values = self._buffer

    def extend(self, more: ArrayLike) -> None:
        more = np.asarray(more, self._buffer.dtype)
        start, end = len(self.values), len(self.values) + len(more)
        if end > len(self._buffer):
            self._buffer = np.empty((end + end // 4 + 8, *self._buffer.shape[1:]), self._buffer.dtype)
            self._buffer[:start] = self.values
        self._buffer[start:end] = more
        self.values = self._buffer[:end]

    @property
    def nbytes(self) -> int:
        return self._buffer.nbytes


class Postings:
    """Which rows hold a term: sorted numbers, each a term's digest above a row's number."""

    def __init__(self) -> None:
        self._settled = self._recent = np.empty(0, np.uint64)

    def add(self, rows: Rows, terms: Sequence[bytes]) -> None:
        counts = np.fromiter(map(len, terms), np.intp, len(terms)) // DIGEST_BYTES
        added = _shifted(b"".join(terms)) | np.repeat(rows.astype(np.uint64), counts)
        added.sort()
        self._recent = _merged(self._recent, added)
        # A write re-sorts the small array only; the large one is rewritten once in many writes.
        if len(self._recent) ** 2 > 1000 * len(self._settled):
            self._settled, self._recent = _merged(self._settled, self._recent), np.empty(0, np.uint64)

    def find(self, digests: bytes) -> list[Rows]:
        """For each term its rows in order, a row once for each time that it holds the term."""
        lowest = _shifted(digests)
        highest = lowest | _ROW_MASK
        found = [
            [keys[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
            for keys in (self._settled, self._recent)
            for starts, ends in [(keys.searchsorted(lowest), keys.searchsorted(highest, "right"))]
        ]
        return [np.concatenate(parts).view(np.int64) & _ROW_MASK for parts in zip(*found, strict=True)]

    @property
    def nbytes(self) -> int:
        return self._settled.nbytes + self._recent.nbytes


def _shifted(digests: bytes) -> NDArray[np.uint64]:
    # Read eight bytes at each digest; the shift drops those that belong to the next one.
    count = len(digests) // DIGEST_BYTES
    words = np.ndarray((count,), "<u8", digests + bytes(8), strides=(DIGEST_BYTES,))
    return np.asarray(words << _ROW_BITS, np.uint64)


def _merged(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.uint64]:
    # The stable sort finds the two sorted stretches and merges them in linear time.
    return np.sort(np.concatenate((first, second)), kind="stable") if len(first) else second


def dots(left: NDArray[np.int8], right: NDArray[np.int8]) -> Scores:
    """Row by row. Whole numbers add up exactly, so equal vectors tie wherever they lie."""
    if not len(left):
        return np.empty(0, np.float32)
    return np.asarray(numkong.dot(left, right), np.float32).reshape(-1)


class Vectors:
    """The passages that one model embedded. A row has one, or several if its text is long."""

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self.matrix = Column(np.int8, dimensions)
        self.scale = Column(np.float32)  # What makes each vector a unit vector.
        self._further = Column(np.intp, 2)  # Each passage but a text's first, with that first one.

    def add(self, packed: Sequence[bytes]) -> Rows:
        """Store the vectors of some texts, and return the place of the first of each."""
        counts = np.fromiter(map(len, packed), np.intp, len(packed)) // self.dimensions
        added = np.frombuffer(b"".join(packed), np.int8).reshape(-1, self.dimensions)
        start = len(self.scale.values)
        firsts = start + np.cumsum(counts) - counts
        if len(added) > len(packed):
            pairs = np.stack((np.arange(start, start + len(added)), np.repeat(firsts, counts)), axis=1)
            self._further.extend(pairs[pairs[:, 0] != pairs[:, 1]])
        self.matrix.extend(added)
        self.scale.extend(1 / np.sqrt(np.maximum(dots(added, added), 1)))
        return firsts

    def cosines(self, direction: NDArray[np.int8]) -> Scores:
        """By place. A text's first passage gets the best of all its passages."""
        length = max(float(dots(direction[None], direction[None])[0]), 1) ** 0.5
        products = numkong.cdist(direction[None], self.matrix.values, metric="dot")
        cosines: Scores = np.asarray(products, np.float32).reshape(-1) * self.scale.values
        cosines /= length
        if len(self._further.values):
            places, firsts = self._further.values.T
            np.maximum.at(cosines, firsts, cosines[places])
        return cosines

    @property
    def nbytes(self) -> int:
        return self.matrix.nbytes + self.scale.nbytes + self._further.nbytes
