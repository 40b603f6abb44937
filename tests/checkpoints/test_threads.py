"""The routes under /v1/langgraph, in the cases that a graph cannot be made to produce on demand."""

from uuid import uuid4

import pytest

from apps.checkpoints.models import Thread
from apps.records.models import Record, Version
from apps.vault import keys
from tests.checkpoints.threads import ident, listed, send, state, texts, value, writes
from tests.support.agents import at_once
from tests.support.background import run_pass


def test_pending_writes_may_arrive_before_their_checkpoint(agent):
    send(agent, writes(1))
    assert listed(agent) == []
    send(agent, state(1))
    assert texts(listed(agent)[0]["writes"]) == ["pending"]


def test_a_repeated_part_lands_once_and_only_a_special_write_is_replaced(agent):
    for _ in range(2):
        send(agent, state(1), writes(1, "first"), writes(1, "first error", index=-1))
    assert Version.objects.count() == 3
    send(agent, writes(1, "second"), writes(1, "second error", index=-1))
    assert texts(listed(agent)[0]["writes"]) == ["second error", "first"]


def test_a_thread_is_bound_to_the_subject_of_its_first_write(agent, make_agent, outsider):
    assert send(agent, state(1), subject=None, status=400)["field"] == "subject"
    send(agent, state(1))
    send(agent, state(2, 1), subject=None)
    assert send(agent, state(3, 2), subject="bob", status=409)["code"] == "other_subject"
    assert keys.find_subject("bob") is None
    agent.post("langgraph/checkpoints/search", {"thread": "chat", "subject": "bob"}, status=409)
    bobs = make_agent(subject="bob")
    send(bobs, state(3, 2), subject=None, status=409)
    for stranger in (bobs, outsider):
        assert listed(stranger) == []
        stranger.post("langgraph/threads/copy", {"thread": "chat", "target": "mine"})
        stranger.post("langgraph/threads/delete", {"thread": "chat"})
    assert len(listed(agent)) == Record.objects.count() == 2


def test_of_two_subjects_that_start_one_thread_at_once_one_is_refused(agent):
    def start(subject, number):
        body = {"thread": "chat", "subject": subject, "checkpoints": [state(number)]}
        return lambda: agent.send("POST", "langgraph/checkpoints", body).status_code

    assert sorted(at_once(start("ada", 1), start("bob", 2))) == [204, 409]


def test_eight_tasks_write_to_one_checkpoint_at_once(agent):
    tasks = [f"task {n}" for n in range(8)]
    calls = [lambda task=task: send(agent, writes(1, task, task)) for task in tasks]
    at_once(*calls, lambda: send(agent, state(1)))
    assert texts(listed(agent)[0]["writes"]) == tasks


def test_a_late_write_does_not_revive_a_deleted_thread(agent):
    invocation = str(uuid4())
    send(agent, state(1), invocation=invocation)
    agent.post("langgraph/threads/delete", {"thread": "chat"})
    send(agent, state(2, 1), status=410)
    send(agent, writes(1), status=410)
    send(agent, writes(2), invocation=invocation, status=410)
    send(agent, state(3, namespace="child:1"), invocation=invocation, status=410)
    assert not Thread.objects.exists()
    send(agent, state(4), subject="bob")
    send(agent, writes(1), subject="bob", status=410)
    assert [each["id"] for each in listed(agent)] == [ident(4)]


def test_writes_whose_checkpoint_never_comes_are_pruned(agent, later):
    send(agent, state(1), writes(2))
    assert not run_pass("pruning").get("pruned")
    later(days=2)
    assert run_pass("pruning") == {"pruned": 1}
    assert Record.objects.count() == len(listed(agent)) == 1


def test_a_value_is_inherited_only_at_the_parents_version(agent):
    send(agent, state(1, text="kept"), state(2, 1, values=[], unchanged=["notes"]))
    assert texts(listed(agent)[0]["values"]) == ["kept"]
    moved_on = state(3, 2, values=[], unchanged=["notes"], header={"channel_versions": {"notes": 2}})
    assert send(agent, moved_on, status=409)["code"] == "value_needed"


def test_ids_that_are_not_uuids_keep_their_order_of_arrival(agent):
    for name in ("zebra", "ant", "moth"):
        send(agent, state(1, id=name))
    assert [each["id"] for each in listed(agent)] == ["moth", "ant", "zebra"]
    assert [each["id"] for each in listed(agent, before="ant")] == ["zebra"]


@pytest.mark.parametrize(
    "part",
    [
        state(1, values=[value("x") | {"data": "not base64"}]),
        state(1, values=[value("x") | {"type": "$history"}]),
        state(1, values=[{"channel": "notes"}]),
        state(1, header={"channel_versions": []}),
        writes(1) | {"indexes": []},
    ],
)
def test_a_malformed_part_is_refused_with_the_rest_of_its_request(agent, part):
    send(agent, state(2), part, status=400)
    assert not Record.objects.exists()
