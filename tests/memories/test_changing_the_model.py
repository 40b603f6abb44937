import pytest
from django.conf import settings

from apps.memories import reembedding
from apps.memories.models import Memory
from apps.text import embedding
from tests.support.background import run_pass
from tests.text.test_embedding import link_model

FACTS = ("Drives a red van", "Allergic to peanuts", "Has two sons")


@pytest.fixture
def change_model(configure, tmp_path):
    """To the same weights under another name, which is all that tells two models apart."""

    def change():
        link_model(settings.EMBEDDER, tmp_path)
        configure(EMBEDDER=settings.EMBEDDER | {"MODEL": str(tmp_path)})

    return change


def search(agent, query, **options):
    reply = agent.post("memories/search", {"subject": "ada", "query": query, **options})
    return [each["content"] for each in reply["results"]], reply["degraded"]


def test_search_keeps_working_while_a_new_model_embeds_everything_again(agent, change_model, monkeypatch):
    monkeypatch.setattr(reembedding, "CHUNK", 2)
    for fact in FACTS:
        agent.remember(fact)
    assert search(agent, "vehicle", limit=1) == (["Drives a red van"], [])

    change_model()
    assert search(agent, "vehicle") == ([], ["vectors_missing"])  # Two models' vectors are never compared.
    assert search(agent, "peanuts") == (["Allergic to peanuts"], ["vectors_missing"])
    agent.remember("Plays the cello")
    assert search(agent, "musical instrument") == (["Plays the cello"], ["vectors_missing"])

    assert next(reembedding.reembed(None)) == {"embedded": 2}
    for fact in FACTS:
        assert search(agent, fact, limit=1) == ([fact], ["vectors_missing"])

    assert run_pass("embeddings") == {"embedded": 1}
    assert search(agent, "vehicle", limit=1) == (["Drives a red van"], [])
    assert set(Memory.objects.values_list("model", flat=True)) == {embedding.model_name()}
