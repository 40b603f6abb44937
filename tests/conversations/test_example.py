import signal
import subprocess
import sys

from tests.support.manual import ROOT
from tests.support.talking import Chat

EXAMPLE = [sys.executable, ROOT / "docs/examples/travel_agent.py"]
STEPS = ["note the preference", "find a flight", "reserve a seat", "confirm"]


def test_the_example_agent_resumes_after_a_kill_and_recalls_in_a_new_session(agent, example_environment):
    book = [*EXAMPLE, "book", "ada", "trip-1", "I prefer window seats."]
    with subprocess.Popen(book, stdout=subprocess.PIPE, text=True) as first:
        before = [first.stdout.readline().strip() for _ in range(2)]
        first.kill()
        before += first.stdout.read().splitlines()
    assert first.returncode == -signal.SIGKILL

    after = subprocess.check_output(book, text=True).splitlines()
    assert after
    assert before + after == STEPS
    assert Chat(agent, "trip-1").texts() == [f"Done: {step}." for step in STEPS]

    answer = subprocess.check_output([*EXAMPLE, "ask", "ada", "Where do I like to sit?"], text=True)
    assert answer.count("I prefer window seats.") == 1
