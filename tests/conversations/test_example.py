import os
import signal
import subprocess
import sys
from pathlib import Path

from tests.conversations.talking import Chat

EXAMPLE = [sys.executable, Path(__file__).parents[2] / "docs/examples/travel_agent.py"]
STEPS = ["note the preference", "find a flight", "reserve a seat", "confirm"]


def test_the_example_agent_resumes_after_a_kill_and_recalls_in_a_new_session(agent, live_server):
    options = {"env": os.environ | {"MEMORY_URL": live_server, "MEMORY_KEY": agent.key}, "text": True}
    book = [*EXAMPLE, "book", "ada", "trip-1", "I prefer window seats."]
    with subprocess.Popen(book, stdout=subprocess.PIPE, **options) as first:
        before = [first.stdout.readline().strip() for _ in range(2)]
        first.kill()
        before += first.stdout.read().splitlines()
    assert first.returncode == -signal.SIGKILL

    after = subprocess.check_output(book, **options).splitlines()
    assert after
    assert before + after == STEPS
    assert Chat(agent, "trip-1").texts() == [f"Done: {step}." for step in STEPS]

    answer = subprocess.check_output([*EXAMPLE, "ask", "ada", "Where do I like to sit?"], **options)
    assert answer.count("I prefer window seats.") == 1
