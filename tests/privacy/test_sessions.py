from apps.conversations.models import Session, Summary
from apps.vault import keys
from tests.support.background import run_pass
from tests.support.desk import identify
from tests.support.inspection import stored
from tests.support.talking import Chat, names

ADDRESS = "ada@example.com"


def test_an_erasure_reaches_summaries_names_popped_items_and_tokens(agent, desk):
    identify(agent, "ada", email=ADDRESS)
    own, others, token = Chat(agent), Chat(agent, subject="bob"), agent.token()
    Chat(agent, f"about {ADDRESS}", subject="bob")
    own.append(*["My code is Zanzibar."] * 31)
    own.pop("key")
    others.append(f"My sister is {ADDRESS} in Leeds.", *["Yes."] * 29)
    assert run_pass("consolidation") == {"extracted": 2}
    assert stored("user: My code is Zanzibar") and stored(f"user: My sister is {ADDRESS}")

    desk.erase(id="ada")

    assert (stored("Zanzibar"), stored(ADDRESS), Session.objects.count()) == (0, 0, 2)
    assert names(agent, "bob") == ["about " + "█" * len(ADDRESS), "chat"]
    own.append("late", status=410)
    own.pop("key", status=410)
    token.post("sessions/search", {}, status=401)
    assert run_pass("consolidation") == {"extracted": 1}
    assert (Summary.objects.count(), stored("user: My sister is █")) == (1, 1)
    assert Chat(agent).texts() == []


def test_a_call_through_an_erased_run_does_not_store_the_user_id_again(agent, desk):
    run, others = agent.start_run(), agent.start_run("bob")
    calls = {
        "sessions": {"name": "late"},
        "subjects/identifiers": {"identifiers": [{"kind": "email", "value": ADDRESS}]},
        "tokens": {"ttl_seconds": 60},
    }
    for path, body in calls.items():
        agent.post(path, {"subject": "ada", "run": run, **body})
        agent.post(path, {"subject": "ada", "run": others, **body}, status=409)
    desk.erase(id="ada")
    for path, body in calls.items():
        agent.post(path, {"subject": "ada", "run": run, **body}, status=410)
    assert keys.find_subject("ada") is None
