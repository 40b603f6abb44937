"""Orders the entries of some indexes by how well they answer a query."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from apps.recall.filters import Filter
from apps.recall.index import Entry, Index
from apps.text import embedding, terms
from apps.text.embedders import Vectors
from apps.text.features import quantise

MODES = ("hybrid", "semantic", "keyword")
EMBEDDER_UNAVAILABLE = "embedder_unavailable"
VECTORS_MISSING = "vectors_missing"


@dataclass(frozen=True, slots=True)
class Query:
    mode: str
    terms: bytes
    model: str
    vector: Vectors | None


class Hit(NamedTuple):
    entry: Entry
    score: float


class Ranking(NamedTuple):
    hits: list[Hit]
    degraded: list[str]


def prepare(text: str, mode: str = "hybrid") -> Query:
    try:
        vector = None if mode == "keyword" else embedding.current().embed([text[:2000]])[0].mean(axis=0)
    except embedding.EmbedderUnavailable:
        vector = None
    return Query(mode, b"".join(map(terms.digest, terms.of_query(text))), embedding.model_name(), vector)


def rank(
    indexes: Sequence[Index],
    query: Query,
    *,
    now: datetime,
    denied: frozenset[int] = frozenset(),
    condition: Filter | None = None,
    min_similarity: float | None = None,
    limit: int,
) -> Ranking:
    hits = []
    degraded = {EMBEDDER_UNAVAILABLE} if query.vector is None and query.mode != "keyword" else set()
    for index in indexes:
        rows = index.visible_rows(now, denied)
        words, meaning = np.zeros(len(index.entries)), np.full(len(index.entries), np.nan)
        for found in index.postings.find(query.terms):
            counts = np.bincount(found, minlength=len(words))
            words += np.log(1 + len(rows) / (1 + np.count_nonzero(counts[rows]))) * counts / (counts + 1)
        for number, (model, vectors) in enumerate(index.vectors.items()):
            if query.vector is not None and model == (query.model, len(query.vector)):
                own = index.model.values == number
                meaning[own] = vectors.cosines(quantise(query.vector))[index.place.values[own]]
        for row in rows:
            entry, known = index.entries[row], not np.isnan(meaning[row])
            if query.vector is not None and not known:
                degraded.add(VECTORS_MISSING)
            if not entry or not (known or words[row]) or (condition and not condition.matches(entry)):
                continue
            if known and min_similarity is not None and meaning[row] < min_similarity:
                continue
            score = 1 + meaning[row] if known else 1
            score += 0 if known and query.mode == "semantic" else words[row] / 8
            hits.append(
                Hit(entry, float(score * (0.8 if index.stale_at.values[row] <= now.timestamp() else 1)))
            )
    hits.sort(key=lambda hit: (-hit.score, -hit.entry.position, hit.entry.id))
    return Ranking(hits[:limit], sorted(degraded))
