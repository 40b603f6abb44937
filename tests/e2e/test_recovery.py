"""Stopping and killing an installation, in a folder whose path is awkward and too long for a socket."""

import signal
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import psutil
import pytest

from memory_platform import installation
from tests.e2e.harness import Platform, eventually, is_alive

PARTS = ["postgres", "redis", "web", "worker", "worker-2", "beat"]


@pytest.fixture(scope="module")
def victim():
    env = {"MEMORY_PLATFORM_WORKERS": "2", "MEMORY_PLATFORM_WORKER_CONCURRENCY": "1"}
    with Platform(env=env, folder_name="données d'été, 100% " + "long" * 30) as own:
        yield own


@pytest.fixture
def running(victim):
    return victim if victim.process else victim.start()


def remember(platform):
    with platform.client() as client:
        reply = client.post("/v1/memories", json={"subject": "ada", "content": f"Ticket {uuid4()}"})
    assert reply.status_code == 201, reply.text
    return reply.json()


def assert_remembered(platform, memory):
    with platform.client() as client:
        assert client.get(f"/v1/memories/{memory['id']}").json()["content"] == memory["content"]


def assert_all_end(processes):
    eventually(lambda: not any(map(is_alive, processes)), seconds=20)


def test_every_child_that_dies_is_restarted(running):
    memory = remember(running)
    before = {part: running.pid(part) for part in PARTS}
    forked_by_web = psutil.Process(before["web"]).children()
    for part in PARTS:
        running.kill(part)
    eventually(lambda: all(running.pid(part) not in (None, before[part]) for part in PARTS))
    running.wait_until_healthy()
    assert_remembered(running, memory)
    assert forked_by_web
    assert_all_end(forked_by_web)


def test_children_end_when_up_is_killed(running):
    processes = running.processes()
    running.kill("up")
    assert_all_end(processes)


def test_the_next_start_recovers_after_every_process_is_killed(running):
    memory = remember(running)
    running.kill_everything()
    assert (running.data_dir / "postgres/postmaster.pid").exists()
    running.start()
    assert_remembered(running, memory)
    assert running.key not in running.greeting


def test_the_next_start_ends_orphans_that_no_janitor_did(running):
    processes = running.processes()
    (janitor,) = [child for child in processes[0].children() if child.pid not in map(running.pid, PARTS)]
    janitor.kill()
    running.kill("up")
    assert is_alive(psutil.Process(running.pid("web")))
    running.start()
    assert_all_end(processes)


def test_ctrl_c_stops_everything(running):
    processes = running.processes()
    logged = len(running.log)
    assert running.stop(signal.SIGINT) == 0
    assert_all_end(processes)
    assert "Traceback" not in running.log[logged:]
    assert not (running.data_dir / "postgres/postmaster.pid").exists()
    assert not installation.socket_dir(running.data_dir).exists()


def test_commands_start_the_databases_for_themselves_when_up_is_stopped(victim):
    if not victim.first_greeting:
        victim.start()
    victim.stop()
    with ThreadPoolExecutor() as pool:
        create = ["key", "create", "--tenant", "default", "--agent"]
        keys = set(pool.map(lambda agent: victim.run(*create, agent).stdout, ["first", "second"]))
    assert [len(key.split()) for key in keys] == [1, 1]
    done = victim.run("status", check=False)
    assert done.returncode == 1
    assert done.stdout.count("DOWN") == 6
