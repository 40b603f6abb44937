import time
from uuid import uuid4

import pytest

from apps.records.models import Record, Source
from apps.tenants.context import current_tenant
from apps.text import features
from tests.support.agents import at_once
from tests.support.databases import superuser


def test_a_memory_comes_back_as_it_was_sent(agent):
    content = " Tabs\t, NUL \x00, 🧠 and trailing space "
    metadata = {"z": [1, 2.5, None], "a": {"big": 10**30, "nul": "\x00"}}
    written = agent.remember(content, metadata=metadata, observed_at="2026-03-01T10:00:00+02:00", status=201)
    read = agent.get(f"memories/{written['id']}")
    assert read == written
    assert (read["content"], read["metadata"], list(read["metadata"])) == (content, metadata, ["z", "a"])
    assert (read["subject"], read["agent"], read["version"]) == ("ada", "assistant", 1)
    assert read["observed_at"] == "2026-03-01T08:00:00Z"
    assert agent.get(f"runs/{read['run']}")["subject"] == "ada"


def test_a_long_text_is_embedded_before_its_subject_is_locked(agent, monkeypatch):
    agent.remember("Keeps bees")
    locked = []

    def extract(texts):
        time.sleep(0.2)  # The request would reach its lock meanwhile, if it did not wait for this.
        with superuser() as other:
            free = other.execute(f"SELECT FROM {schema}.records_subject FOR UPDATE SKIP LOCKED").rowcount
        locked.append(not free)
        return features.extract(texts)

    schema = current_tenant().schema_name
    monkeypatch.setattr("apps.memories.remembering.extract", extract)
    agent.remember("Sells honey. " * 50)

    assert locked == [False]


def test_detected_data_is_labelled(agent):
    assert agent.remember("Write to ada@example.com", metadata={"ip": "203.0.113.9"})["labels"] == [
        "email",
        "ip",
    ]
    assert agent.remember("Likes tea")["labels"] == []


def test_writing_a_key_again_makes_the_next_version(agent):
    first = agent.remember("Lives in Leeds", key="home", status=201)
    second = agent.remember("Lives in York", key="home", status=200)
    other = agent.remember("Lives in Bath", "bob", key="home", status=201)
    assert (second["id"], second["version"]) == (first["id"], 2)
    assert other["id"] != first["id"]
    versions = agent.get(f"memories/{first['id']}/versions")["versions"]
    assert [(each["content"], each["run"]) for each in versions] == [
        ("Lives in Leeds", first["run"]),
        ("Lives in York", second["run"]),
    ]
    assert agent.recall("Leeds", mode="keyword") == []


def test_versions_page(agent):
    for number in range(3):
        memory = agent.remember(f"Version {number}", key="k")
    first = agent.get(f"memories/{memory['id']}/versions?limit=2")
    rest = agent.get(f"memories/{memory['id']}/versions?limit=2&cursor={first['next_cursor']}")
    assert [each["version"] for each in first["versions"] + rest["versions"]] == [1, 2, 3]
    assert rest["next_cursor"] is None


def test_an_equal_write_confirms_and_takes_the_new_ttl(agent):
    first = agent.remember("Likes tea", metadata={"a": 1, "b": 2}, ttl_seconds=60)
    run = agent.start_run()
    again = agent.remember("Likes tea", metadata={"b": 2, "a": 1}, run=run, status=200)
    assert (again["id"], again["version"], again["run"], again["expires_at"]) == (
        first["id"],
        1,
        first["run"],
        None,
    )
    runs = agent.get(f"memories/{first['id']}/lineage")["runs"]
    assert [(each["id"], each["role"]) for each in runs] == [(first["run"], "produced"), (run, "confirmed")]


@pytest.mark.parametrize(
    "difference",
    [{"category": "food"}, {"origin": "inferred"}, {"metadata": {"a": 1}}, {"key": "k"}, {"about": ["bob"]}],
)
def test_a_write_that_differs_in_any_field_is_a_new_memory(agent, difference):
    agent.remember("Likes tea")
    agent.remember("Likes tea", status=201, **difference)


def test_the_same_text_from_two_connections_is_one_memory_with_both_runs(agent):
    runs = [agent.start_run() for _ in range(4)]
    written = at_once(*(lambda run=run: agent.remember("Likes tea", run=run) for run in runs))
    [memory_id] = {each["id"] for each in written}
    assert {each["id"] for each in agent.get(f"memories/{memory_id}/lineage")["runs"]} == set(runs)


def test_first_writes_about_one_person_at_once_make_one_subject(agent):
    written = at_once(*(lambda n=n: agent.remember(f"Fact {n}", "new") for n in range(4)))
    assert len({each["subject_id"] for each in written}) == 1


def test_equal_values_under_two_keys_stay_two(agent):
    agent.remember("Leeds", key="home")
    agent.remember("Leeds", key="work")
    assert agent.recall() == ["Leeds", "Leeds"]


def test_a_new_fact_does_not_retire_a_true_one(agent):
    facts = {"Works at Initech as an engineer", "Works at Initech in the Leeds office"}
    for fact in facts:
        agent.remember(fact)
    assert set(agent.recall("Initech")) == facts


def test_a_batch_lands_in_order_even_when_it_repeats_itself(agent):
    drafts = [{"content": "A"}, {"content": "B", "key": "k"}, {"content": "A"}, {"content": "C", "key": "k"}]
    memories = agent.post(
        "memories/batch", {"memories": [{"subject": "ada", **d} for d in drafts]}, status=201
    )
    a, b, a_again, c = memories["memories"]
    assert (a_again["id"], c["id"], b["version"], c["version"]) == (a["id"], b["id"], 1, 2)
    assert agent.recall() == ["C", "A"]


def test_a_batch_that_fails_in_the_middle_leaves_nothing(agent):
    agent.remember("Old", key="k")
    drafts = [{"content": "New", "key": "k"}, {"content": "B"}, {"content": "C", "run": str(uuid4())}]
    agent.post("memories/batch", {"memories": [{"subject": "ada", **d} for d in drafts]}, status=404)
    assert agent.recall() == ["Old"]


def test_patch_makes_a_version_and_checks_the_one_expected(agent):
    path = f"memories/{agent.remember('Likes tea', metadata={'a': 1}, ttl_seconds=500)['id']}"
    second = agent.patch(path, {"metadata": {"b": 2}, "version": 1})
    assert (second["version"], second["content"], second["metadata"]) == (2, "Likes tea", {"b": 2})
    assert second["expires_at"] is not None
    assert agent.recall("tea", mode="keyword") == ["Likes tea"]
    assert agent.patch(path, {"content": "Lost", "version": 1}, status=409)["code"] == "version_conflict"
    assert agent.patch(path, {"ttl_seconds": None})["expires_at"] is None
    agent.patch(path, {}, status=400)


def test_a_patched_memory_is_confirmed_by_its_new_text_only(agent):
    memory = agent.remember("Likes tea")
    agent.patch(f"memories/{memory['id']}", {"content": "Likes coffee"})
    assert agent.remember("Likes coffee", status=200)["id"] == memory["id"]
    agent.remember("Likes tea", status=201)


def test_metadata_cannot_move_a_record(agent):
    memory = agent.remember("Likes tea")
    moved = agent.patch(f"memories/{memory['id']}", {"metadata": {"subject": "bob", "run": str(uuid4())}})
    assert (moved["subject"], moved["subject_id"]) == ("ada", memory["subject_id"])
    assert agent.recall(subject="bob") == []
    assert agent.get(f"memories/{memory['id']}/lineage")["runs"][0]["id"] == memory["run"]


def test_lineage_outlives_its_source(agent):
    source = agent.remember("Ordered oat milk")
    middle = agent.remember("Avoids dairy", "bob", derived_from=[source["id"]])
    last = agent.remember("Offer vegan menus", shared=True, derived_from=[middle["id"]])
    assert [each["id"] for each in agent.get(f"memories/{source['id']}/lineage")["derived"]] == [middle["id"]]
    agent.delete(f"memories/{middle['id']}")
    [edge] = agent.get(f"memories/{last['id']}/lineage")["sources"]
    assert edge == {"id": middle["id"], "kind": "memory", "version": 1, "run": middle["run"]}
    owners = Source.objects.get(record=last["id"]).subjects
    assert {str(each) for each in owners} == {source["subject_id"], middle["subject_id"]}


def test_deriving_from_an_unknown_record_is_refused(agent):
    assert agent.remember("X", derived_from=[str(uuid4())], status=404)["field"] == "derived_from"
    assert not Record.objects.exists()


@pytest.mark.parametrize("other", ["john-doe", "John_Doe", "john_do", "john_doe ", "%", "john%"])
def test_subjects_match_exactly(agent, other):
    agent.remember("Likes tea", "john_doe")
    assert agent.recall("tea", "john_doe") == ["Likes tea"]
    assert agent.recall("tea", other) == agent.recall(subject=other) == []
