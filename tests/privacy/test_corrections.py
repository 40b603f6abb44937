from uuid import UUID

import pytest

from apps.audit.actors import COMMAND_LINE
from apps.core.errors import Conflict
from apps.memories import corrections
from apps.privacy import restriction
from tests.support.databases import Snapshot


def correct(memory, content="Pays on time", **options):
    return corrections.correct(actor=COMMAND_LINE, memory_id=UUID(memory["id"]), content=content, **options)


def test_a_correction_replaces_the_text_and_its_vector_and_flags_what_was_derived(agent):
    wrong = agent.remember("Has missed payments", key="credit")
    summary = agent.remember("A risky customer", derived_from=[wrong["id"]])
    advice = agent.remember("Offer no loan", derived_from=[summary["id"]])
    assert agent.recall("missed", mode="keyword") == ["Has missed payments"]

    done = correct(wrong)

    assert (done.before, done.after, done.version) == ("Has missed payments", "Pays on time", 2)
    assert agent.recall("missed", mode="keyword") == []
    assert agent.recall("Has missed payments", mode="semantic", min_similarity=0.9) == []
    assert [agent.get(f"memories/{each['id']}")["stale"] for each in (wrong, summary, advice)] == [
        False,
        True,
        True,
    ]


def test_no_agent_overwrites_a_correction(agent):
    wrong = agent.remember("Has missed payments", key="credit")
    correct(wrong)
    agent.remember("Has missed payments", key="credit", status=409)
    agent.patch(f"memories/{wrong['id']}", {"content": "Has missed payments"}, status=409)
    assert agent.recall() == ["Pays on time"]


def test_a_correction_of_a_version_that_is_no_longer_current_is_refused(agent):
    wrong = agent.remember("Has missed payments")
    agent.patch(f"memories/{wrong['id']}", {"content": "Missed one payment"})
    with pytest.raises(Conflict):
        correct(wrong, expected_version=1)


def test_a_memory_whose_correction_a_restore_lost_is_not_served(agent):
    wrong = agent.remember("Has missed payments")
    backup = Snapshot("default")
    correct(wrong)
    backup.restore()
    agent.get(f"memories/{wrong['id']}", status=404)


def lift_the_only_restriction():
    restriction.lift(actor=COMMAND_LINE, restriction_id=restriction.in_force().get().id)


def test_a_lost_correction_outlasts_the_restriction_that_was_lifted_after_it(agent):
    wrong = agent.remember("Has missed payments")
    older = Snapshot("default")
    restriction.restrict_record(actor=COMMAND_LINE, record_id=UUID(wrong["id"]))
    correct(wrong)
    lift_the_only_restriction()
    newer = Snapshot("default")

    older.restore()

    assert agent.recall() == []
    correct(wrong)
    lift_the_only_restriction()
    assert agent.recall() == ["Pays on time"]

    newer.restore()  # It never had the restriction that was lifted last, and lacks the second correction.

    assert agent.recall() == []
    lift_the_only_restriction()
    assert agent.recall() == ["Pays on time"]
