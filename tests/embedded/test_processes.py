import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from memory_platform import installation
from memory_platform.embedded.processes import Children, Identity, Member, Program, Roster
from tests.e2e.harness import CHECKOUT, eventually, is_alive

KILLED_TEST = """
import os, time

def test_waits():
    print("ready", os.environ["MEMORY_PLATFORM_DATA_DIR"], flush=True)
    time.sleep(60)
"""


@pytest.mark.parametrize(
    ("difference", "survives"),
    [({}, False), ({"seconds_after_boot": -1}, True), ({"booted_at": 0}, True)],
    ids=["the orphan itself", "a later process", "after a reboot"],
)
def test_recovery_ends_an_orphan_but_spares_a_process_that_inherited_its_id(tmp_path, difference, survives):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as process:
        recorded = replace(Identity.of(process.pid), **difference)
        Roster(recorded, {"web": Member(recorded, signal.SIGTERM)}).write(tmp_path / "roster.json")
        with Children(tmp_path / "roster.json"):
            assert (process.poll() is None) == survives


def test_a_child_started_while_the_disk_is_full_is_recorded_once_there_is_room(tmp_path):
    roster, draft = tmp_path / "roster.json", tmp_path / "roster.draft"
    with Children(roster) as children:
        draft.symlink_to("/dev/full")
        process = children.start(Program("web", ["sleep", "60"]))
        assert Roster.read(roster).members == {}
        draft.unlink()
        assert children.dead() == []
        assert Roster.read(roster).members["web"].identity.pid == process.pid


def test_a_killed_pytest_leaves_no_server_and_no_folder(tmp_path):
    (tmp_path / "test_killed.py").write_text(KILLED_TEST)
    command = [sys.executable, "-m", "pytest", "-qs", "-p", "tests.services", tmp_path]
    with subprocess.Popen(command, cwd=CHECKOUT, stdout=subprocess.PIPE, text=True) as run:
        data_dir = Path(next(line for line in run.stdout if "ready" in line).split(maxsplit=1)[1].strip())
        folders = [data_dir, installation.socket_dir(data_dir)]
        children = psutil.Process(run.pid).children()
        assert {"postgres", "redis-server"} <= {child.name() for child in children}
        assert all(folder.exists() for folder in folders)
        run.kill()
    eventually(lambda: not any(map(is_alive, children)), seconds=20)
    assert not any(folder.exists() for folder in folders)
