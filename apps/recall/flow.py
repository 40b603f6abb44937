"""Tells a run that wrote a conversation from one that wrote unrelated facts.

In a conversation a memory is usually more like the one before it than like one some turns away. Among
unrelated facts that is a toss of a coin. Counting the tosses needs no threshold on cosines, so it holds
for any model.
"""

import numpy as np

from apps.recall.columns import Mask, Rows, Scores, Vectors

FAR = 7  # Odd, so that in a dialogue both the near and the far turn are the other speaker's.
LEAST_FAR = 3
# A short run proves little alone, so it borrows this many votes from the subject's runs of its kind,
BORROWED_VOTES = 15
# which start with this many abstentions.
ABSTENTIONS = 40
# Conversations reach a mean vote of about 0.5, and unrelated facts about 0.
UNRELATED, CONVERSATION = 0.17, 0.37


def flow_of_runs(vectors: Vectors, places: Rows, opens_run: Mask, spoken: Mask) -> Scores:
    """For each slot how surely its run is a conversation, from 0 to 1. A place of -1 has no vector."""
    starts = np.flatnonzero(opens_run)
    sizes = np.diff(starts, append=len(places))
    slots = np.arange(len(places), dtype=np.int32)
    behind = slots - np.repeat(starts.astype(np.int32), sizes)
    ahead = np.minimum(np.repeat(sizes.astype(np.int32), sizes) - 1 - behind, FAR)
    behind = np.minimum(behind, FAR)
    step = np.where(behind >= ahead, -behind, ahead)
    near, far = places[slots - 1], places[slots + step]
    votes = ~opens_run & (np.abs(step) >= LEAST_FAR) & ((places | near | far) >= 0)

    vote = np.zeros(len(places), np.int8)
    vote[votes] = vectors.nearer(places[votes], near[votes], far[votes])
    balance, voters = (np.add.reduceat(counted, starts, dtype=np.int32) for counted in (vote, votes))
    kind = spoken[starts].astype(np.intp)
    usual = np.bincount(kind, balance) / (np.bincount(kind, voters) + ABSTENTIONS)
    mean_vote = (balance + BORROWED_VOTES * usual[kind]) / (voters + BORROWED_VOTES)
    return np.repeat(np.interp(mean_vote, (UNRELATED, CONVERSATION), (0, 1)).astype(np.float32), sizes)
