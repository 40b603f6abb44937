"""One long LangGraph chat, kept by the product's checkpointer and by PostgresSaver."""

from collections.abc import Callable, Iterator
from typing import Any

import psycopg
from langchain_core.messages import AIMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, MessagesState, StateGraph

from apps.tenants.context import tenant_named
from benchmarks.comparison.stage import Stage
from benchmarks.comparison.table import Row, interleaved, ratio
from memory_platform.installation import DATA_DATABASE
from memory_platform_client import Client
from memory_platform_client.langgraph import Checkpointer

TURNS = 200
MOST_BYTES = 0.2
# With indexes and TOAST, and before any vacuum. Ours includes records, runs and audit events.
_BYTES = "SELECT sum(pg_total_relation_size(relid))::bigint FROM pg_stat_user_tables WHERE schemaname = %s"


def _chat(checkpointer: Any, lines: list[str]) -> Callable[[int], None]:
    def answer(state: MessagesState) -> dict[str, Any]:
        return {"messages": [AIMessage(lines[len(state["messages"])])]}

    builder = StateGraph(MessagesState).add_node("answer", answer).add_edge(START, "answer")
    graph = builder.compile(checkpointer=checkpointer)

    def take_turn(turn: int) -> None:
        state = graph.invoke(
            {"messages": [("user", lines[2 * turn])]}, {"configurable": {"thread_id": "chat"}}
        )
        if len(state["messages"]) != 2 * turn + 2:
            raise SystemExit("A checkpointer lost messages.")

    return take_turn


def _bytes(database_url: str, schema: str) -> int:
    with psycopg.connect(database_url) as database:
        [(size,)] = database.execute(_BYTES, [schema])
    return size


def chat(stage: Stage) -> Iterator[Row]:
    lines, turns = [turn.content for turn in stage.turns], stage.scaled(TURNS)
    peer_url, key = stage.new_database("saver"), stage.new_key("chat")
    places = (stage.database_url(DATA_DATABASE), tenant_named("chat").schema_name), (peer_url, "public")
    with PostgresSaver.from_conn_string(peer_url) as peer, Client(stage.up.url, key) as client:
        peer.setup()
        before = [_bytes(*place) for place in places]
        chats = {"ours": _chat(Checkpointer(client, subject="ada"), lines), "peer": _chat(peer, lines)}
        times = interleaved(chats, range(turns))
    ours, theirs = (_bytes(*place) - empty for place, empty in zip(places, before, strict=True))
    yield Row(
        f"LangGraph chat of {turns} turns: bytes stored",
        f"{ours / 1e6:.2f} MB",
        f"PostgresSaver: {theirs / 1e6:.2f} MB",
        f"{ours / theirs:.3f}×",
        f"≤ {MOST_BYTES}×",
        ours / theirs <= MOST_BYTES,
    )
    yield ratio("The same chat: time per turn", times["ours"], "PostgresSaver", times["peer"], at_most=2)
