from apps.audit.models import Event
from apps.incidents.models import Quarantine
from tests.incidents.steps import GOOD, POISON, follower, place
from tests.support.retention import policy
from tests.support.staff import words


def test_one_person_quarantines_a_poisoned_run_and_rolls_it_back(agent, staff, story):
    for number, run in enumerate([follower(agent, story.id) for _ in range(14)]):
        if number < 9:
            agent.remember(f"Paid invoice {number} to Shadybank", run=run)
    officer = staff("privacy-officer")
    assert officer.url("quarantine-run", story.run) in officer.get("run", story.run).content.decode()

    preview = officer.get("quarantine-run", story.run)
    assert "This one and 14 that followed" in words(preview)
    assert "Memory: 10" in words(preview)
    assert len(agent.recall()) == 10
    placed = officer.post("quarantine-run", story.run, cause="poisoned")
    assert "10 records and 15 runs" in words(placed)
    assert agent.recall() == []
    assert "Open quarantines" in officer.read("/admin/")

    quarantine_id = Quarantine.objects.get().id
    plan = officer.get("roll-back", quarantine_id)
    assert "Of 10 records, 1 will be restored and 9 will be withdrawn." in words(plan)
    assert f"{POISON} {GOOD} Restore" in words(plan)
    assert "preview has changed" in officer.submit("roll-back", quarantine_id, digest="old", status=409)
    digest = plan.context_data["confirmation"].initial["digest"]
    done = officer.post("roll-back", quarantine_id, digest=digest)

    assert "1 restored, 9 withdrawn" in words(done)
    assert agent.recall("supplier") == [GOOD]
    for page in (preview, placed, plan, done):
        assert POISON in words(page)
        assert b"<script>alert" not in page.content
    assert f"{POISON} {GOOD} Restored" in words(done)
    assert "Rolled back" in officer.read("quarantines")
    shown = officer.read("record", story.id)
    assert "Version 2 Withdrawn by a rollback" in shown and "Correction by staff" not in shown


def test_the_preview_of_a_rollback_counts_and_explains_conflicts(agent, staff, story):
    agent.remember("Pay at Southbank", key="bank")
    shown = staff("privacy-officer").read("roll-back", place(story.run).id)
    assert "Of 1 record, 1 is a conflict." in shown and "That later version stays" in shown


def test_a_quarantine_is_named_after_its_run_for_those_who_see_content(agent, staff):
    run = agent.start_run(name="Read the mail")
    placed, reviewer, auditor = place(run), staff("reviewer"), staff("auditor")
    assert "Read the mail" in reviewer.read("quarantines")
    assert Event.objects.get(action="names.viewed").detail["runs"] == [run]
    assert "Quarantine: Read the mail" in reviewer.read("quarantine", placed.id)
    assert f"Quarantine: Run {run[:8]}" in auditor.read("quarantine", placed.id)


def test_a_reviewer_releases_but_does_not_roll_back_and_an_auditor_sees_no_text(agent, staff, story):
    placed, reviewer, auditor = place(story.run), staff("reviewer"), staff("auditor")
    assert "Shadybank" not in auditor.read("quarantine", placed.id)
    auditor.post("release-quarantine", placed.id, status=403)
    reviewer.post("roll-back", placed.id, status=403)
    assert "Shadybank" in reviewer.submit("release-quarantine", placed.id)
    assert agent.recall() == [POISON]


def test_staff_release_what_a_policy_quarantined_on_write(agent, staff):
    policy(on_email="quarantine")
    memory, reviewer = agent.remember("Write to ada@example.org"), staff("reviewer")
    assert "ada@example.org" in reviewer.read("screened")
    assert "Release to agents" in reviewer.read("record", memory["id"])
    assert "No record is waiting" in reviewer.submit("release-record", memory["id"])
    assert agent.recall() == ["Write to ada@example.org"]
    reviewer.post("release-record", memory["id"], status=409)
