from uuid import UUID

from apps.vault import keys
from tests.operations.support import request_erasure
from tests.support.background import run_pass
from tests.support.retention import hold


def test_only_a_subject_that_nothing_has_needed_for_the_backup_age_is_retired(
    agent, make_agent, later, configure
):
    configure(MAX_BACKUP_AGE_DAYS=10, JOB_CHUNK=2)
    names = ["idle", "returned", "held", "requested", "source", "mentioned", "confined", "running"]
    written = {name: agent.remember("Once", name) for name in names}
    agent.remember("Stays", "owner", derived_from=[written["source"]["id"]], about=["mentioned"])
    for memory in written.values():
        agent.delete(f"memories/{memory['id']}")
    keys.subject("lost in a restore")
    hold(subject=UUID(written["held"]["subject_id"]))
    request_erasure("requested")
    make_agent(subject="confined")

    assert run_pass("retirement") == {}
    later(days=9)
    assert run_pass("retirement") == {}
    agent.delete(f"memories/{agent.remember('Briefly', 'returned')['id']}")
    agent.start_run("running")
    later(days=2)
    assert run_pass("retirement") == {"retired": 2}

    gone = [name for name in [*names, "owner", "lost in a restore"] if keys.find_subject(name) is None]
    assert gone == ["idle", "lost in a restore"]
    assert agent.remember("Back again", "idle")["subject_id"] != written["idle"]["subject_id"]
    assert agent.recall(subject="owner") == ["Stays"]
