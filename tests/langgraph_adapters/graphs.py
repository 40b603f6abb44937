"""Graphs for the tests. Run as a module with a URL and a key, it resumes the refund in a new process."""

import operator
import sys
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage
from langgraph.channels import DeltaChannel
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from memory_platform_client import Client
from memory_platform_client.langgraph import Checkpointer


def thread(name="chat", **more):
    return {"configurable": {"thread_id": name, **more}}


class Log(TypedDict):
    log: Annotated[list, operator.add]


def line(schema, *nodes):
    return StateGraph(schema).add_sequence(nodes).add_edge(START, nodes[0][0])


def noting(text):
    return text, lambda state: {"log": [text]}


def refund(checkpointer):
    """It waits for a person inside a subgraph."""

    def approve(state):
        return {"log": [f"approved by {interrupt('Who approves?')}"]}

    review = line(Log, noting("checked"), ("approve", approve)).compile()
    return line(Log, ("review", review), noting("paid")).compile(checkpointer=checkpointer)


def echo(checkpointer, store=None, then=lambda: None):
    def answer(state):
        then()
        return {"messages": [AIMessage(f"You said: {state['messages'][-1].content}")]}

    return line(MessagesState, ("answer", answer)).compile(checkpointer=checkpointer, store=store)


def deltas(checkpointer, snapshot_frequency):
    def extend(log, writes):
        return [*log, *(entry for write in writes for entry in write)]

    class State(TypedDict):
        log: Annotated[list, DeltaChannel(extend, snapshot_frequency=snapshot_frequency)]

    graph = StateGraph(State).add_node("idle", lambda state: {})
    for name in ("left", "right"):
        graph.add_node(*noting(name)).add_edge(START, name).add_edge(name, "idle")
    return graph.compile(checkpointer=checkpointer)


if __name__ == "__main__":
    saver = Checkpointer(Client(*sys.argv[1:]), subject=lambda config: config["configurable"]["user_id"])
    refund(saver).invoke(Command(resume="Grace"), thread())
