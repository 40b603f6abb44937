"""The conversations, written to all three systems turn by turn, and their questions put to all three."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from benchmarks.comparison.stage import Stage
from benchmarks.comparison.systems import LangGraph, Mem0, System
from benchmarks.comparison.table import Row, Times, interleaved, ratio
from benchmarks.locomo import Question, Turn

OURS = "Memory Platform"
LEAST_RECALL = 0.78


@dataclass(frozen=True)
class Outcome:
    writes: dict[str, Times]
    searches: dict[str, Times]
    recalls: dict[str, float]


@cache
def _outcome(stage: Stage) -> Outcome:
    systems: dict[str, System] = {
        OURS: stage.ours(stage.new_key("side-by-side")),
        "LangGraph": LangGraph(stage.new_database("langgraph"), stage.closing),
        "mem0": Mem0(stage.new_database("mem0"), stage.up.scratch),
    }
    conversations = stage.conversations[: max(round(len(stage.conversations) * stage.scale), 1)]
    recalls = defaultdict(list)

    def turns() -> Iterator[tuple[str, Turn]]:
        for conversation in conversations:
            for session in conversation.sessions:
                for system in systems.values():
                    system.begin(conversation.name)
                yield from ((conversation.name, turn) for turn in session)

    def ask(name: str, subject: str, question: Question) -> None:
        recalls[name].append(question.recall(systems[name].search(subject, question.text)))

    writes = interleaved({name: lambda each, to=to: to.write(*each) for name, to in systems.items()}, turns())
    for database in ("langgraph", "mem0"):
        stage.settle(database)
    stage.settle()
    asked = [(each.name, question) for each in conversations for question in each.questions]
    searches = interleaved({name: lambda each, name=name: ask(name, *each) for name in systems}, asked)
    return Outcome(writes, searches, {name: statistics.mean(each) for name, each in recalls.items()})


def recall(stage: Stage) -> Iterator[Row]:
    recalls = dict(_outcome(stage).recalls)
    ours, peers = recalls.pop(OURS), ", ".join(f"{name}: {value:.3f}" for name, value in recalls.items())
    yield Row(
        "Evidence recall@10", f"{ours:.3f}", peers, f"{ours:.3f}", f"≥ {LEAST_RECALL}", ours >= LEAST_RECALL
    )


def search(stage: Stage) -> Iterator[Row]:
    times = _outcome(stage).searches
    for peer, at_most in (("LangGraph", 1.25), ("mem0", 0.33)):
        yield ratio("Search", times[OURS], peer, times[peer], at_most=at_most)


def write(stage: Stage) -> Iterator[Row]:
    times = _outcome(stage).writes
    for peer, at_most in (("LangGraph", 1.25), ("mem0", 0.7)):
        yield ratio("Write, searchable on return", times[OURS], peer, times[peer], at_most=at_most)
