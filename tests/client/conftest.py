import pytest

from memory_platform_client import connection
from tests.client.relay import Relay


@pytest.fixture
def relay(live_server, monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PAUSE_SECONDS", 0.001)
    with Relay(live_server) as running:
        yield running


@pytest.fixture
def erase(desk):
    return lambda subject: desk.erase(id=subject)
