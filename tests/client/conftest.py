import pytest

from memory_platform_client import Client, connection
from tests.client.relay import Relay
from tests.privacy.desk import Desk


@pytest.fixture
def client(agent, live_server):
    with Client(live_server, agent.key) as made:
        yield made


@pytest.fixture
def relay(live_server, monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PAUSE_SECONDS", 0.001)
    with Relay(live_server) as running:
        yield running


@pytest.fixture
def desk(make_agent):
    return Desk(make_agent("helpdesk", ["privacy"]), make_agent("dpo", ["privacy:approve"]))


@pytest.fixture
def erase(desk):
    return lambda subject: desk.erase(id=subject)


@pytest.fixture
def example_environment(agent, live_server, monkeypatch):
    monkeypatch.setenv("MEMORY_URL", live_server)
    monkeypatch.setenv("MEMORY_KEY", agent.key)
