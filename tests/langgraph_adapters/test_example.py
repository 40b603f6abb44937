import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs/langgraph.md"


def test_the_example_in_the_docs_prints_what_the_docs_say(live_server, agent):
    code, printed = re.findall(r"```(?:python|text)\n(.*?)```", PAGE.read_text(), re.DOTALL)
    env = os.environ | {"MEMORY_URL": live_server, "MEMORY_KEY": agent.key}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == printed
