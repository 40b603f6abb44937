from pathlib import Path

import pytest

import memory_platform_client
from memory_platform_client.langgraph import Checkpointer


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")


@pytest.fixture(autouse=True)
def client_for_new_processes(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(memory_platform_client.__file__).parents[1]))


@pytest.fixture
def saver(client):
    return Checkpointer(client, subject="ada")
