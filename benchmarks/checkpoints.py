"""A LangGraph chat on Memory Platform over HTTP, and on PostgresSaver in process: bytes and time per turn.

    python -m benchmarks.checkpoints [--turns 200]

It starts a real `up` in a temporary folder. Both use its PostgreSQL, and take their turns alternately.
No job runs meanwhile, so nothing is pruned. It needs the package `langgraph-checkpoint-postgres`.
"""

import argparse
import os
import random
import statistics
import time
from pathlib import Path
from typing import Any

import psycopg
from langchain_core.messages import AIMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, MessagesState, StateGraph

from memory_platform_client import Client
from memory_platform_client.langgraph import Checkpointer
from tests.e2e.harness import Platform

#: 400 messages of this length are 63 kB.
MESSAGE_LENGTH = 158
WORDS = [
    word for path in sorted(Path("docs").glob("*.md")) for word in path.read_text().split() if word.isalpha()
]
SIZES = """
    SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables
    WHERE (schemaname = 'peer') = %s
"""


def sentence(seed: str) -> str:
    return " ".join(random.Random(seed).choices(WORDS, k=MESSAGE_LENGTH))[:MESSAGE_LENGTH]


def chat(checkpointer: Any) -> Any:
    def answer(state: MessagesState) -> dict[str, Any]:
        return {"messages": [AIMessage(sentence(f"answer {len(state['messages'])}"))]}

    graph = StateGraph(MessagesState).add_node("answer", answer).add_edge(START, "answer")
    return graph.compile(checkpointer=checkpointer)


def sizes(database: psycopg.Connection[Any], *, peer: bool) -> dict[str, int]:
    """Of every table, with its indexes and TOAST, and with no vacuum."""
    return dict(database.execute(SIZES, [peer]).fetchall())


def measure(platform: Platform, turns: int) -> None:
    url = platform.status()["database_url"]
    with psycopg.connect(url, autocommit=True) as database:
        database.execute("CREATE SCHEMA peer")
        with PostgresSaver.from_conn_string(url) as peer:
            peer.conn.execute("SET search_path = peer")
            peer.setup()
            ours = Checkpointer(Client(platform.url, platform.key), subject="ada")
            graphs = {"PostgresSaver": chat(peer), "Memory Platform": chat(ours)}
            before = {name: sizes(database, peer=name == "PostgresSaver") for name in graphs}
            seconds: dict[str, list[float]] = {name: [] for name in graphs}
            for turn in range(turns):
                for name, graph in graphs.items():
                    message, started = ("user", sentence(f"question {turn}")), time.perf_counter()
                    state = graph.invoke({"messages": [message]}, {"configurable": {"thread_id": "chat"}})
                    seconds[name].append(time.perf_counter() - started)
                    assert len(state["messages"]) == 2 * turn + 2
        grown = {
            name: {
                table: size - start[table]
                for table, size in sizes(database, peer=name == "PostgresSaver").items()
            }
            for name, start in before.items()
        }
    report(grown, seconds)


def report(grown: dict[str, dict[str, int]], seconds: dict[str, list[float]]) -> None:
    stored = {name: sum(tables.values()) for name, tables in grown.items()}
    for name, times in seconds.items():
        low, median, high = (1000 * each for each in statistics.quantiles(times))
        print(
            f"{name}: {stored[name] / 1e6:.2f} MB, {median:.1f} ms a turn (quartiles {low:.1f}, {high:.1f})"
        )
        print("   ", ", ".join(f"{table} {size // 1000} kB" for table, size in grown[name].items() if size))
    (peer_bytes, our_bytes), (peer_time, our_time) = stored.values(), map(statistics.median, seconds.values())
    print(f"Ratios: bytes {our_bytes / peer_bytes:.3f}, time {our_time / peer_time:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=200)
    turns = parser.parse_args().turns
    os.environ["LANGSMITH_TRACING"] = "false"
    with Platform(env={"MEMORY_PLATFORM_BEAT_SECONDS": "3600"}) as platform:
        measure(platform.start(), turns)


if __name__ == "__main__":
    main()
