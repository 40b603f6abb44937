"""How a search's time follows writes, the cache, the subject's size and the tenant's."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import cycle

from benchmarks.comparison.stage import Stage
from benchmarks.comparison.table import Row, Times, interleaved, ratio

USUAL = 600
SEARCHES = 300
#: Memories of each subject in the two tenants that differ in size alone.
EACH = 100


@cache
def _key(stage: Stage) -> str:
    return stage.new_key("subjects")


@cache
def crowd(stage: Stage, memories: int) -> tuple[str, list[str]]:
    """The key and the subjects of a tenant with this many memories."""
    slug = f"crowd-{memories}"
    key = stage.new_key(slug)
    subjects = stage.seed(slug, "person", subjects=stage.scaled(memories // EACH), each=EACH)
    stage.settle()
    return key, subjects


def after_write(stage: Stage) -> Iterator[Row]:
    ours, plain, after = stage.ours(_key(stage)), Times(), Times()
    subjects = stage.seed("subjects", "writing", subjects=5, each=USUAL)
    for subject in subjects:
        ours.begin(subject)
        ours.search(subject, "Hello")
    for question, subject, turn in zip(stage.questions(stage.scaled(SEARCHES)), cycle(subjects), stage.turns):
        plain.take(ours.search, subject, question)
        ours.write(subject, turn)
        after.take(ours.search, subject, question)
    yield ratio("Search straight after a write", after, "plain search", plain, at_most=1.3)


def uncached(stage: Stage) -> Iterator[Row]:
    ours, first, again = stage.ours(_key(stage)), Times(), Times()
    subjects = stage.seed("subjects", "unseen", subjects=stage.scaled(100), each=USUAL)
    stage.settle()
    for subject, question in zip(subjects, stage.questions(len(subjects)), strict=True):
        first.take(ours.search, subject, question)
        again.take(ours.search, subject, question)
    yield ratio(
        f"First search of an uncached subject with {USUAL} memories", first, "cached", again, at_most=2.5
    )


def large_subject(stage: Stage) -> Iterator[Row]:
    ours, size = stage.ours(_key(stage)), stage.scaled(100_000)
    subjects = [stage.seed("subjects", f"has-{each}", subjects=1, each=each)[0] for each in (size, USUAL)]
    stage.settle()
    first = Times()
    for subject in subjects:
        first.take(ours.search, subject, "Hello")
    searches = {subject: partial(ours.search, subject) for subject in subjects}
    large, usual = interleaved(searches, stage.questions(stage.scaled(SEARCHES))).values()
    measure = f"Cached search of a subject with {size:,} memories (the first takes {first[0] / 1000:.1f} s)"
    yield ratio(measure, large, f"with {USUAL}", usual, at_most=3)


def large_tenant(stage: Stage) -> Iterator[Row]:
    """Each subject is searched twice. Only the first search reads its memories from the tenant's tables."""
    (small_key, few), (large_key, many) = crowd(stage, 100_000), crowd(stage, 1_000_000)
    small, large, count = stage.ours(small_key), stage.ours(large_key), min(len(few), SEARCHES)
    questions = stage.questions(count)
    searches = {
        "large": lambda at: large.search(many[at * (len(many) // count)], questions[at]),
        "small": lambda at: small.search(few[at * (len(few) // count)], questions[at]),
    }
    for state in ("uncached", "cached"):
        times = interleaved(searches, range(count))
        measure = f"Search in a tenant of {len(many) * EACH:,} memories, {state}"
        yield ratio(measure, times["large"], f"of {len(few) * EACH:,}", times["small"], at_most=1.2)
