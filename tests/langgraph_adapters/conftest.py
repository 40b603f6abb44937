import pytest

from memory_platform_client import Client
from memory_platform_client.langgraph import Checkpointer


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")


@pytest.fixture
def client(live_server, agent):
    return Client(live_server, agent.key)


@pytest.fixture
def saver(client):
    return Checkpointer(client, subject="ada")
