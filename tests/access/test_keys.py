from apps.access.models import ApiKey
from apps.audit.models import Event
from tests.support.agents import Agent
from tests.support.commands import command
from tests.support.databases import Snapshot


def test_a_key_from_the_command_line_works_until_revoked_even_through_a_restore(tenant):
    agent = Agent(command("key", "create", "--tenant", "acme", "--agent", "support").removesuffix("\n"))
    assert agent.remember("Likes tea")["agent"] == "support"
    assert agent.key not in str(list(ApiKey.objects.values()))
    backup = Snapshot("default")
    command("key", "revoke", "--tenant", "acme", command("key", "list", "--tenant", "acme").split()[0])
    agent.remember("Likes tea", status=401)
    backup.restore()
    assert ApiKey.objects.get().revoked_at is None
    agent.remember("Likes tea", status=401)


def test_scopes_separate_reading_writing_and_shared_memory(agent, make_agent):
    own, shared = agent.remember("Likes tea"), agent.remember("Tea is free", shared=True)
    reader, writer = make_agent(scopes=["memory:read"]), make_agent(scopes=["memory"])
    assert len(reader.recall("tea", include_shared=True)) == 2
    reader.remember("More", status=403)
    reader.delete(f"memories/{own['id']}", status=403)
    writer.remember("More", shared=True, status=403)
    writer.patch(f"memories/{shared['id']}", {"content": "More"}, status=403)
    writer.delete(f"memories/{shared['id']}", status=403)
    make_agent(scopes=["memory:shared"]).remember("More", status=403)


def test_a_confined_key_reaches_its_subject_and_reads_shared_memory(agent, make_agent):
    bobs, shared = agent.remember("Bob likes tea", "bob"), agent.remember("Tea is free", shared=True)
    confined = make_agent(subject="ada")
    assert confined.post("memories", {"content": "Ada likes tea"})["subject"] == "ada"
    assert set(confined.recall("tea", None, include_shared=True)) == {"Ada likes tea", "Tea is free"}
    for stranger in ("bob", "nobody"):
        confined.remember("X", stranger, status=403)
        confined.remember("X", about=[stranger], status=403)
        confined.post("memories/search", {"subject": stranger}, status=403)
    confined.remember("X", derived_from=[bobs["id"]], status=404)
    confined.remember("X", run=bobs["run"], status=404)
    confined.remember("X", shared=True, status=403)
    confined.delete(f"memories/{shared['id']}", status=403)
    identifiers = {"subject": "ada", "identifiers": [{"kind": "name", "value": "Ada"}]}
    confined.post("subjects/identifiers", identifiers, status=403)


def test_a_denied_category_and_what_derives_from_it_do_not_exist(agent, make_agent):
    allowed = agent.remember("Drinks tea")
    denied = agent.remember("Drinks tea for an ulcer", category="health", derived_from=[allowed["id"]])
    child = agent.remember("Offer mild tea", derived_from=[denied["id"]])
    grandchild = agent.remember("Stock mild tea", derived_from=[child["id"]])
    limited = make_agent(denied_categories=["health"])
    assert len(agent.recall("tea")) == 4
    assert limited.recall("tea") == limited.recall() == ["Drinks tea"]
    assert limited.get(f"memories/{allowed['id']}/lineage")["derived"] == []
    for memory in (denied, child, grandchild):
        limited.get(f"memories/{memory['id']}", status=404)
        limited.delete(f"memories/{memory['id']}", status=404)
        limited.remember("X", derived_from=[memory["id"]], status=404)
    limited.remember("X", category="health", status=403)


def test_a_refusal_is_logged(make_agent):
    make_agent("reader", ["memory:read"]).remember("Likes tea", status=403)
    event = Event.objects.get(action="refused")
    assert (event.actor, event.detail["code"]) == ("agent:reader", "missing_scope")
