from uuid import UUID

from apps.audit.actors import COMMAND_LINE
from apps.privacy import restriction
from apps.records.models import Record
from tests.support.background import run_pass
from tests.support.databases import Snapshot


def restrict(memory):
    return restriction.restrict_record(actor=COMMAND_LINE, record_id=UUID(memory["id"]))


def lift(placed):
    restriction.lift(actor=COMMAND_LINE, restriction_id=placed.id)


def context(agent):
    return agent.post(
        "context", {"subject": "ada", "query": "payments", "max_tokens": 500, "include_shared": True}
    )["text"]


def test_a_restriction_hides_a_fact_and_its_summary_on_every_route_even_after_a_restore(agent):
    fact = agent.remember("Has missed payments", key="credit", origin="inferred")
    summary = agent.remember("Missed payments are common", shared=True, derived_from=[fact["id"]])
    assert context(agent).lower().count("missed") == 2
    backup = Snapshot("default")

    placed = restrict(fact)

    for _ in range(2):
        assert agent.recall("payments", include_shared=True) == []
        assert "missed" not in context(agent).lower()
        for path in (fact["id"], f"{fact['id']}/versions", f"{fact['id']}/lineage", summary["id"]):
            agent.get(f"memories/{path}", status=404)
        agent.remember("Has missed payments", key="credit", status=409)
        backup.restore()
    agent.recall()
    lift(placed)
    assert len(agent.recall("payments", include_shared=True)) == 2


def test_a_restriction_suspends_expiry(agent, later):
    placed = restrict(agent.remember("Has missed payments", ttl_seconds=60))
    later(hours=1)
    run_pass("expiry")
    assert Record.objects.exists()
    lift(placed)
    run_pass("expiry")
    assert not Record.objects.exists()


def test_lifting_one_of_two_restrictions_frees_only_what_the_other_does_not_cover(agent):
    first, second = agent.remember("First"), agent.remember("Second")
    agent.remember("Both", derived_from=[first["id"], second["id"]])
    placed = [restrict(first), restrict(second)]
    lift(placed[0])
    assert agent.recall() == ["First"]


def test_a_restriction_request_closes_a_person_to_agents_until_it_is_lifted(agent, desk):
    fact = agent.remember("Has missed payments")
    agent.remember("Missed payments are common", shared=True, derived_from=[fact["id"]])
    agent.remember("Likes tea", "bob")
    desk.scope("restriction", id="ada").carry_out()
    assert agent.recall(include_shared=True) == []
    assert agent.recall(subject="bob", include_shared=True) == ["Likes tea"]
    agent.remember("More", status=409)
    lift(restriction.in_force().get())
    assert len(agent.recall(include_shared=True)) == 2
