"""One person, known to two frameworks."""

import asyncio

import langsmith
import pytest
from agents import Agent, RunConfig, Runner, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from apps.records import kinds
from apps.records.models import Record
from memory_platform_client import Gone
from memory_platform_client.langgraph import Checkpointer, Store
from memory_platform_client.openai_agents import Session


@pytest.fixture
def graph(client):
    """Notes what it is told, and waits for an approval."""

    def note(state, config):
        said = state["messages"][-1]
        get_store().put(("facts", config["configurable"]["user_id"]), "latest", {"text": said.content})

    def book(state):
        return {"messages": [("ai", f"Booked, approved by {interrupt('Who approves?')}.")]}

    checkpointer = Checkpointer(client, subject=lambda config: config["configurable"]["user_id"])
    store = Store(client, subject=lambda namespace: namespace[1])
    builder = StateGraph(MessagesState).add_sequence([note, book]).add_edge(START, "note")
    with langsmith.tracing_context(enabled=False):
        yield builder.compile(checkpointer=checkpointer, store=store)


def thread_of(user):
    return {"configurable": {"thread_id": f"trip of {user}", "user_id": user}}


def talk_to_the_openai_agent(client, session):
    @function_tool
    async def note(fact: str) -> str:
        return (await client.aio.remember(fact, subject="ada")).id

    call = function_call("note", {"fact": "Allergic to quince"}, call_id="1")
    agent = Agent(name="Dining", model=ScriptedModel([[call], [assistant_message("Noted.")]]), tools=[note])
    untraced = RunConfig(tracing_disabled=True)
    asyncio.run(Runner.run(agent, "I am allergic to quince.", session=session, run_config=untraced))


def kinds_that_hold(words):
    """Opens every record, hidden or not. One whose key is gone would raise."""
    return {
        name
        for name, kind in kinds.registered.items()
        for text in kind.texts(Record.objects.filter(kind=name))
        if words in " ".join(text.passages)
    }


def test_erasing_a_person_empties_both_frameworks_and_leaves_anothers_thread_resumable(client, graph, desk):
    ada = client.identify("ada", email="ada@example.com")
    session = Session(client, subject="ada", name="dining")
    graph.invoke({"messages": ["Book Oslo, and no quince."]}, thread_of("ada"))
    talk_to_the_openai_agent(client, session)
    graph.invoke({"messages": ["Book Rome, and tell ada@example.com."]}, thread_of("bob"))
    assert kinds_that_hold("quince") == {"checkpoint", "session", "memory"}
    assert kinds_that_hold("ada@example.com") == {"checkpoint", "memory"}
    assert len(list(client.memories(subject="ada"))) == 2

    assert desk.erase(email="ada@example.com")["outcome"] == "full"

    assert kinds_that_hold("quince") == kinds_that_hold("ada@example.com") == set()
    assert not Record.objects.filter(subject=ada).exists()
    assert list(graph.get_state_history(thread_of("ada"))) == []
    assert graph.store.search(("facts", "ada")) == list(client.memories(subject="ada")) == []
    assert asyncio.run(session.get_items()) == list(client.sessions(subject="ada")) == []
    with pytest.raises(Gone):
        asyncio.run(session.add_items([{"role": "user", "content": "A late turn"}]))

    asked, answered = graph.invoke(Command(resume="Grace"), thread_of("bob"))["messages"]
    assert asked.content.startswith("Book Rome, and tell ")
    assert "ada@" not in asked.content
    assert answered.content == "Booked, approved by Grace."
