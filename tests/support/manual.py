"""The manual's examples, as they are printed."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def printed(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)


def run_example(page):
    [source] = printed(page)
    exec(compile(source, page, "exec"), {"__name__": "example"})


@pytest.fixture
def example_environment(agent, live_server, monkeypatch):
    monkeypatch.setenv("MEMORY_URL", live_server)
    monkeypatch.setenv("MEMORY_KEY", agent.key)
