"""How well each slot of a view matches a query's terms: BM25, and what turns lend their neighbours."""

import math

import numpy as np

from apps.recall.columns import Mask, Scores
from apps.recall.query import Query
from apps.recall.view import View
from apps.text import traits

SATURATION = 1.2  # BM25's k1.
LENGTH_SHARE = 0.5  # BM25's b: below the usual 0.75, since a longer memory mostly says more.

# The share of a term's weight that a turn lends to the one so many slots on. An answer gets more.
LENT = {-2: 0.4, -1: 0.6, 1: 0.6, 2: 0.6}
LENT_TO_ANSWER = 0.95
# A term that more of the memories hold tells nothing about their neighbours.
COMMON_SHARE = 0.1
MOST_TERMS_LENT = 12


class Keywords:
    def __init__(self, view: View, query: Query) -> None:
        self._view, self._query = view, query
        self._term, self._slot, count = view.matches(query.terms)
        self._holders = np.bincount(self._term, minlength=len(query.terms))
        self.rarity = np.log1p((view.size - self._holders + 0.5) / (self._holders + 0.5)).astype(np.float32)
        self.greatest_rarity = math.log1p((view.size + 0.5) / 0.5)

        length, repeats = view.slots.length, count.astype(np.float32)
        damping = length[self._slot] * (SATURATION * LENGTH_SHARE / max(float(length.mean()), 1))
        damping += SATURATION * (1 - LENGTH_SHARE)
        self._weight = (self.rarity * (1 + SATURATION))[self._term] * repeats / (repeats + damping)
        own = np.bincount(self._slot, self._weight, minlength=view.size).astype(np.float32)
        # The best match scores 1, unless it is weaker than one term that only it holds.
        self._unit = max(float(own.max()), math.log1p((view.size - 0.5) / 1.5))
        self.own: Scores = own / self._unit

    def complete(self) -> Mask:
        """The slots that hold every term."""
        if not len(self._holders) or not self._holders.all():
            return np.zeros(self._view.size, np.bool_)
        return np.asarray(np.bincount(self._slot, minlength=self._view.size) == len(self._holders))

    def borrowed(self) -> Scores:
        """What each slot gains from terms that it lacks and a turn nearby holds."""
        slots, size = self._view.slots, self._view.size
        lendable = (self._holders > 0) & (self._holders <= max(COMMON_SHARE * size, 2)) & ~self._query.codes
        lent = np.flatnonzero(lendable)
        lent = lent[np.argsort(self._holders[lent], kind="stable")[:MOST_TERMS_LENT]]
        line_of = np.full(len(lendable), -1)
        line_of[lent] = np.arange(len(lent))
        chosen = np.flatnonzero((line_of >= 0)[self._term])
        line, slot, weight = line_of[self._term[chosen]], self._slot[chosen], self._weight[chosen]

        # Slot 0 opens a run, so a step past either end meets a link of 0 before it wraps round.
        before, here, after, later = (slots.link.take(slot + step, mode="wrap") for step in (-1, 0, 1, 2))
        asks = slots.traits[slot] >> traits.QUESTIONS_SHIFT > 0
        shares = (
            LENT[-2] * np.minimum(before, here),
            LENT[-1] * here,
            np.ones_like(here),
            np.where(asks, LENT_TO_ANSWER, LENT[1]) * after,
            LENT[2] * np.minimum(after, later),
        )
        cells = line * size + (slot + np.arange(-2, 3)[:, None]) % size
        best = np.zeros((len(lent), size), np.float32)
        np.maximum.at(best.reshape(-1), cells.ravel(), (np.array(shares, np.float32) * weight).ravel())
        best[line, slot] -= weight
        return np.asarray(best.sum(axis=0) / self._unit, np.float32)
