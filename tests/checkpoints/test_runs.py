import random

import pytest

from apps.checkpoints.models import Chunk
from apps.records.models import Record
from tests.support.agents import at_once
from tests.support.background import run_pass
from tests.support.checkpoints import latest, prose, save, save_all


@pytest.mark.parametrize("state", [None, 0, "", [], {"a": "\0 é 🙂", "n": 10**30}, {"text": prose(200_000)}])
def test_any_json_comes_back_as_it_was_sent(agent, state):
    run = agent.start_run()
    saved = save(agent, run, state, status=201)
    assert latest(agent, run) == state
    assert agent.get(f"runs/{run}/checkpoints/{saved}")["state"] == state


def test_only_the_latest_checkpoint_can_be_continued_unless_by_a_fork(agent):
    run = agent.start_run()
    first, second = save_all(agent, run, [1, 2])
    for stale in (first, None):
        refusal = agent.post(f"runs/{run}/checkpoints", {"state": 3, "parent": stale}, status=409)
        assert refusal["code"] == "not_latest"
    fork = save(agent, run, "other", first, fork=True)
    listed = agent.get(f"runs/{run}/checkpoints")["checkpoints"]
    assert [(each["id"], each["parent"]) for each in listed] == [
        (fork, first),
        (second, first),
        (first, None),
    ]
    save(agent, agent.start_run(), 1, first, fork=True, status=404)


def test_history_pages_by_count_and_by_size(agent, configure):
    run = agent.start_run()
    states = [f"{n}{'x' * 600}" for n in range(5)]
    save_all(agent, run, states)
    configure(MAX_REQUEST_BYTES=1000)
    for limit, sizes in ((1, [1] * 5), (5, [2, 2, 1])):
        pages = [agent.get(f"runs/{run}/checkpoints?limit={limit}")]
        while cursor := pages[-1]["next_cursor"]:
            pages.append(agent.get(f"runs/{run}/checkpoints?limit={limit}&cursor={cursor}"))
        assert [len(page["checkpoints"]) for page in pages] == sizes
        assert [each["state"] for page in pages for each in page["checkpoints"]] == states[::-1]


def test_eight_workers_advance_one_run_without_losing_or_repeating_a_step(agent):
    run = agent.start_run()
    save(agent, run, [])

    def work(worker):
        for step in range(3):
            status = 409
            while status == 409:
                now = agent.get(f"runs/{run}/checkpoints/latest")
                body = {"state": [*now["state"], [worker, step]], "parent": now["id"]}
                status = agent.send("POST", f"runs/{run}/checkpoints", body).status_code
            assert status == 201

    at_once(*(lambda worker=worker: work(worker) for worker in range(8)))
    assert sorted(latest(agent, run)) == [[worker, step] for worker in range(8) for step in range(3)]
    assert Record.objects.count() == 25


def test_a_retried_checkpoint_lands_once(agent):
    run, retry = agent.start_run(), {"Idempotency-Key": "step-1"}
    body = {"state": 1, "parent": None}
    replies = [agent.post(f"runs/{run}/checkpoints", body, headers=retry, status=201) for _ in range(2)]
    assert replies[0] == replies[1]
    assert Record.objects.count() == 1


def test_a_silent_run_is_marked_abandoned_and_goes_on_days_later(agent, later):
    waiting = agent.start_run(name="refund")
    asked = save(agent, waiting, "waiting for approval")
    later(days=5)
    busy = agent.start_run()
    assert run_pass("abandonment") == {"abandoned": 1}
    assert [agent.get(f"runs/{run}")["status"] for run in (waiting, busy)] == ["abandoned", "running"]
    assert agent.start_run(name="refund") == waiting
    assert latest(agent, waiting) == "waiting for approval"
    save(agent, waiting, "approved", asked)
    assert agent.get(f"runs/{waiting}")["status"] == "running"


def test_bad_checkpoints_are_refused_with_their_cause(agent, configure):
    run = agent.start_run()
    configure(MAX_CHECKPOINT_BYTES=10)
    path = f"runs/{run}/checkpoints"
    assert agent.post(path, {"state": "x" * 9, "parent": None}, status=413)["field"] == "state"
    assert agent.post(path, {"state": 1}, status=400)["field"] == "parent"
    assert agent.post(path, {"parent": None}, status=400)["field"] == "state"
    agent.get(f"{path}/latest", status=404)
    save(agent, agent.post("runs", {})["id"], 1, status=400)
    agent.post(f"runs/{run}/finish", {"status": "failed"})
    save(agent, run, 1, status=409)


def test_checkpoints_do_not_exist_for_another_tenant_or_another_subjects_key(agent, outsider, make_agent):
    run = agent.start_run("ada")
    saved = save(agent, run, "private")
    for stranger in (outsider, make_agent(subject="bob")):
        save(stranger, run, 2, saved, status=404)
        for path in ("", "/latest", f"/{saved}"):
            stranger.get(f"runs/{run}/checkpoints{path}", status=404)


def test_storage_follows_what_changed(agent):
    run, notes, chance = agent.start_run(), [prose(1000, seed) for seed in range(300)], random.Random(1)
    parent = save(agent, run, notes)
    first = sum(len(each.data or b"") for each in Chunk.objects.all())
    for step in range(20):
        notes.insert(chance.randrange(len(notes)), f"step {step}")
        parent = save(agent, run, notes, parent)
    assert latest(agent, run) == notes
    assert sum(Record.objects.values_list("size", flat=True)) < 1.6 * first
