from django.db import connection

from apps.audit.actors import COMMAND_LINE
from apps.audit.models import Event
from apps.records import changes
from apps.records.models import Hidden, Record, Run, Version
from apps.retention import expiry
from apps.tenants.context import entered
from tests.support.background import run_pass
from tests.support.commands import command
from tests.support.retention import assert_usage_is_exact, hold, id_of, places, policy, sealed, subject_of


def test_the_sweep_destroys_all_that_is_due_and_nothing_else(
    agent, outsider, other_tenant, later, monkeypatch
):
    monkeypatch.setattr(expiry, "CHUNKS_AHEAD", 2)
    doomed = [
        agent.remember(f"Fact {n}", subject, key=str(n), ttl_seconds=60) for n, subject in enumerate("aabbc")
    ]
    agent.remember("Again", "a", key="0", ttl_seconds=60)
    agent.remember("Just short of due", "a", ttl_seconds=600)
    outsider.remember("Theirs", ttl_seconds=60)
    documents = [sealed(each) for each in doomed]
    assert all(places(each) == ["redis", "postgres"] for each in documents)
    later(minutes=5)
    assert command("jobs", "run", "expiry", "--tenant", "acme", "--dry-run") == "acme: 5 due\n"
    assert command("jobs", "run", "expiry", "--tenant", "acme") == "acme: 5 destroyed\n"
    assert not any(places(each) for each in documents)
    assert run_pass("runs") == {"dropped": 6}
    assert (Record.objects.count(), Version.objects.count(), Run.objects.count()) == (1, 1, 1)
    batches = Event.objects.filter(action="records.destroyed", actor="job:expiry", detail__reason="expired")
    assert sorted(len(each.records) for each in batches) == [1, 2, 2]
    assert_usage_is_exact()
    with entered(other_tenant):
        assert Record.objects.count() == 1


def test_reads_do_not_renew_a_record(agent, later):
    policy(expire_after="3d")
    memory = agent.remember("Likes tea")
    for _ in range(2):
        later(days=1)
        assert agent.recall("tea") and agent.get(f"memories/{memory['id']}")
        run_pass("tiers")
    later(days=1, seconds=1)
    assert (agent.recall("tea"), run_pass("expiry")) == ([], {"destroyed": 1})


def test_expiry_keeps_the_lineage_of_what_lives(agent, later):
    named = agent.start_run()
    source, unrelated = agent.remember("Source", ttl_seconds=60), agent.remember("Unrelated", ttl_seconds=60)
    agent.remember("Through a named run", run=named, ttl_seconds=60)
    derived = agent.remember("Derived", derived_from=[source["id"]])
    lineage = agent.get(f"memories/{derived['id']}/lineage")
    later(minutes=2)
    assert run_pass("expiry") == {"destroyed": 3}
    assert run_pass("runs") == {"dropped": 1}
    assert agent.get(f"memories/{derived['id']}/lineage") == lineage
    assert {str(run.id) for run in Run.objects.all()} == {named, source["run"], derived["run"]}
    agent.get(f"runs/{unrelated['run']}", status=404)
    agent.delete(f"memories/{derived['id']}")
    assert run_pass("runs") == {"dropped": 3}
    assert [str(run.id) for run in Run.objects.all()] == [named]


def test_a_restriction_suspends_expiry(agent, later):
    memories = [agent.remember(f"Fact {number}", ttl_seconds=60) for number in range(4)]
    contested = [id_of(each) for each in memories[:3]]
    changes.hide(actor=COMMAND_LINE, record_ids=contested, why=Hidden.RESTRICTED)
    later(minutes=2)
    assert run_pass("expiry") == {"destroyed": 1}
    changes.reveal(actor=COMMAND_LINE, record_ids=contested, why=Hidden.RESTRICTED)
    assert run_pass("expiry") == {"destroyed": 3}


def test_later_sweeps_read_neither_what_is_held_nor_what_is_under_a_minimum(agent, later):
    policy(category="tax", keep_for="10d")
    for number in range(3):
        held = agent.remember(f"Held {number}", ttl_seconds=60)
        agent.remember(f"Invoice {number}", "bob", category="tax", ttl_seconds=60)
    hold(subject=subject_of(held))
    later(minutes=2)
    assert run_pass("expiry") == {"held": 3}
    agent.remember("Due", "cy", ttl_seconds=1)
    later(minutes=2)
    with connection.cursor() as cursor:
        cursor.execute("SET enable_seqscan = off")  # So small a table would be read whole.
        plan = expiry.due().explain(analyze=True)
        cursor.execute("RESET enable_seqscan")
    assert "record_expiry" in plan and "Rows Removed by Filter" not in plan.split("SubPlan")[0]
    assert (expiry.due().count(), Record.objects.count()) == (1, 7)
