from django.utils import timezone

from apps.access import api_keys
from apps.access.models import ApiKey
from apps.audit.actors import COMMAND_LINE
from tests.support.background import run_pass
from tests.support.databases import Snapshot
from tests.support.talking import Chat

ASK = {"subject": "ada", "ttl_seconds": 60}


def test_a_token_acts_as_its_key_for_one_subject(agent):
    token = agent.token()
    written = token.post("memories", {"content": "Likes tea"})
    assert (written["subject"], written["agent"]) == ("ada", "assistant")
    assert token.post("sessions", {"name": "chat"})["id"] == Chat(agent).id
    assert "Likes tea" in token.post("context", {"max_tokens": 200})["text"]
    token.post("tokens", ASK, status=403)
    token.remember("For all", shared=True, status=403)


def test_a_token_is_refused_for_any_other_subject(agent):
    token, chat, run = agent.token(), Chat(agent, subject="bob"), agent.start_run("bob")
    memory = agent.remember("Likes coffee", "bob")["id"]
    naming = {
        "memories": {"content": "x"},
        "memories/search": {},
        "runs": {},
        "sessions": {"name": "chat"},
        "sessions/search": {},
        "context": {"max_tokens": 100},
    }
    for path, body in naming.items():
        token.post(path, body | {"subject": "bob"}, status=403)
    for path in (f"memories/{memory}", f"runs/{run}", f"{chat.path}/items"):
        token.get(path, status=404)
    for other in ({"session": chat.id}, {"run": run}):
        token.post("context", {"max_tokens": 100} | other, status=404)


def test_a_token_can_do_no_more_than_its_key(agent, make_agent):
    agent.remember("Has asthma", category="health")
    agent.remember("Likes tea")
    token = make_agent(scopes=["memory:read", "audit"], denied_categories=["health"]).token()
    assert token.recall() == ["Likes tea"]
    token.remember("New", status=403)
    assert ApiKey.objects.get(parent__isnull=False).scopes == ["memory:read"]
    make_agent(scopes=["privacy"]).post("tokens", ASK, status=403)
    assert agent.post("tokens", ASK | {"ttl_seconds": 10**6}, status=400)["field"] == "ttl_seconds"


def test_an_expired_token_is_refused_and_then_trimmed(agent, later):
    short, long = agent.token(ttl_seconds=60), agent.token(ttl_seconds=600)
    later(seconds=61)
    short.post("sessions/search", {}, status=401)
    run_pass("tokens")
    assert (ApiKey.objects.count(), long.recall()) == (2, [])


def test_a_token_dies_with_its_key_also_after_a_restore(agent):
    token = agent.token()
    backup = Snapshot("default")
    assert token.recall() == []
    api_keys.revoke(actor=COMMAND_LINE, key=ApiKey.objects.get(parent=None))
    token.post("sessions/search", {}, status=401)
    backup.restore()
    token.post("sessions/search", {}, status=401)


def test_a_token_that_the_revocation_of_its_key_missed_is_dead_too(agent):
    token = agent.token()
    ApiKey.objects.filter(parent=None).update(revoked_at=timezone.now())
    token.post("sessions/search", {}, status=401)


def test_a_repeat_gives_the_same_token_though_it_is_stored_nowhere(agent, make_agent, later):
    once = {"Idempotency-Key": "k"}
    first = agent.post("tokens", ASK, headers=once)
    assert agent.post("tokens", ASK, headers=once) == first
    assert first["token"][3:].encode() not in b"".join(Snapshot("default").rows.values())
    make_agent().post("tokens", ASK, headers=once, status=409)
    later(seconds=61)
    agent.post("tokens", ASK, headers=once, status=410)
