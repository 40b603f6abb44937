from apps.audit.actors import COMMAND_LINE
from apps.records import changes
from apps.records.models import Hidden, Record
from tests.support.inspection import stored
from tests.support.retention import converse, id_of, policy, transcript

CARD = "4111 1111 1111 1111"


def test_masking_leaves_no_trace_in_text_metadata_or_terms(agent):
    assert agent.remember("Before: zed@example.com", "bob")["content"] == "Before: zed@example.com"
    policy(on_email="mask")
    memory = agent.remember(
        f"Mail quux@example.com, card {CARD}", metadata={"to": ["x", "quux@example.com"], "n": 1}
    )
    assert memory["content"] == f"Mail {'█' * 16}, card {CARD}"
    assert (memory["metadata"], memory["labels"]) == ({"to": ["x", "█" * 16], "n": 1}, ["card", "email"])
    assert agent.recall("quux", mode="keyword") == []
    edited = agent.patch(f"memories/{memory['id']}", {"content": "Now quux@example.org"})
    assert (edited["content"], agent.recall("quux", mode="keyword")) == (f"Now {'█' * 16}", [])
    assert not stored("quux")


def test_keys_that_look_alike_once_masked_stay_apart(agent):
    policy(on_email="mask")
    first, second = (
        agent.remember("Opted in", key=key, status=201) for key in ("a@x.example", "b@x.example")
    )
    assert first["key"] == second["key"] == "█" * 11
    assert agent.remember("Opted out", key="a@x.example", status=200)["id"] == first["id"]


def test_refusal_names_the_label_and_lands_nothing(agent):
    memory = agent.remember("Likes tea")
    for kind in ("memory", "session", "checkpoint"):
        policy(kind, on_card="refuse")
    batch = [{"subject": "ada", "content": text} for text in ("Likes jam", f"Pays with {CARD}")]
    session, run = agent.post("sessions", {"subject": "ada", "name": "chat"})["id"], agent.start_run()
    refusals = [
        agent.post("memories/batch", {"memories": batch}, status=400),
        agent.patch(f"memories/{memory['id']}", {"content": CARD}, status=400),
        agent.post(f"sessions/{session}/items", {"items": [{"content": CARD}]}, status=400),
        agent.post(f"runs/{run}/checkpoints", {"state": {"card": CARD}, "parent": None}, status=400),
    ]
    for each in refusals:
        assert (each["code"], "card" in each["detail"], "4111" in each["detail"]) == (
            "content_refused",
            True,
            False,
        )
    assert (agent.recall(), Record.objects.count()) == (["Likes tea"], 1)


def test_quarantine_hides_a_write_until_staff_release_it(agent):
    policy(category="support", on_card="quarantine")
    policy("session", on_card="quarantine")
    agent.remember(f"Elsewhere {CARD}")
    memory = agent.remember(f"Pays with {CARD}", category="support", status=201)
    session, _ = converse(agent, "Hello", CARD)
    assert (agent.recall("pays"), transcript(agent, session)) == ([f"Elsewhere {CARD}"], ["Hello"])
    changes.reveal(actor=COMMAND_LINE, record_ids=[id_of(memory)], why=Hidden.SCREENED)
    agent.post(f"memories/{memory['id']}/confirm")
    assert agent.get(f"memories/{memory['id']}")["content"] == f"Pays with {CARD}"
