import json

import pytest
from django.conf import settings

from apps.records.models import Record


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"content": ""}, "content"),
        ({"content": 5}, "content"),
        ({"content": None}, "content"),
        ({"content": "half \ud83d"}, "content"),
        ({"metadata": {"\udc00": 1}}, "metadata"),
        ({"metadata": []}, "metadata"),
        ({"metadata": nested(64)}, "metadata"),
        ({"subject": "a\x00b"}, "subject"),
        ({"subject": "a" * 256}, "subject"),
        ({"subject": 7}, "subject"),
        ({"key": "line\nbreak"}, "key"),
        ({"category": ""}, "category"),
        ({"origin": "guessed"}, "origin"),
        ({"observed_at": "2026-03-01T10:00:00"}, "observed_at"),
        ({"observed_at": "2026-02-30T10:00:00Z"}, "observed_at"),
        ({"observed_at": "0001-01-01T00:00:00+10:00"}, "observed_at"),
        ({"ttl_seconds": 0}, "ttl_seconds"),
        ({"ttl_seconds": "60"}, "ttl_seconds"),
        ({"ttl_seconds": True}, "ttl_seconds"),
        ({"ttl_seconds": 10**30}, "ttl_seconds"),
        ({"run": "nope"}, "run"),
        ({"derived_from": ["nope"]}, "derived_from[0]"),
        ({"about": "bob"}, "about"),
        ({"shared": "yes"}, "shared"),
        ({"contnet": "x"}, "contnet"),
    ],
)
def test_bad_input_names_its_field(agent, change, field):
    response = agent.send("POST", "memories", {"subject": "ada", "content": "Likes tea"} | change)
    assert (response.status_code, response["Content-Type"]) == (400, "application/problem+json")
    assert response.json()["field"] == field
    assert not Record.objects.exists()


def test_an_error_in_a_batch_names_its_row(agent):
    rows = [{"subject": "ada", "content": "A"}, {"subject": "ada", "content": "B", "origin": "?"}]
    assert agent.post("memories/batch", {"memories": rows}, status=400)["field"] == "memories[1].origin"


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"[]",
        b"null",
        b"\xff\xfe",
        b'{"metadata": {"a": NaN}}',
        b'{"a": 1e999}',
        b"[" * 100_000,
        b"9" * 5000,
    ],
    ids=lambda body: str(body[:12]),
)
def test_a_body_that_is_not_a_json_object_is_a_400(agent, body):
    assert agent.post("memories", body, status=400)["detail"]


def test_what_just_fits_a_limit_is_taken_and_one_more_is_a_413(agent, configure):
    configure(MAX_CONTENT_BYTES=10, MAX_METADATA_BYTES=10, MAX_BATCH=2)
    agent.remember("é" * 5, metadata={"a": "bc"})
    assert agent.remember("é" * 5 + "!", status=413)["field"] == "content"
    assert agent.remember("x", metadata={"a": "bcd"}, status=413)["field"] == "metadata"
    row = {"subject": "ada", "content": "x"}
    agent.post("memories/batch", {"memories": [row] * 2})
    agent.post("memories/batch", {"memories": [row] * 3}, status=413)
    configure(MAX_REQUEST_BYTES=len(json.dumps(row)) - 1)
    agent.post("memories", row, status=413)


def test_values_are_counted_and_commas_in_text_are_not(agent, configure):
    configure(MAX_JSON_VALUES=10)
    text = 'a, [b, {"c\\", ' * 20
    assert agent.remember(text, metadata={"a": [0] * 6})["content"] == text
    assert "more than 10 values" in agent.remember(text, metadata={"a": [0] * 7}, status=413)["detail"]
    agent.post("memories", b'{"content": "never closed' + b"," * 20, status=400)


def test_a_filter_is_limited_in_width_and_in_size(agent, configure):
    configure(MAX_FILTER_CONDITIONS=2, MAX_CONTENT_BYTES=100)

    def search(condition, status):
        return agent.post("memories/search", {"subject": "ada", "filter": condition}, status=status)

    search({"$or": [{"key": "a"}] * 2}, 200)
    assert "more than 2 conditions" in search({"$or": [{"key": "a"}] * 3}, 400)["detail"]
    assert search({"key": {"$in": ["a"] * 25}}, 413)["field"] == "filter"


def test_a_page_past_the_limit_is_refused(agent):
    agent.search(limit=settings.MAX_PAGE)
    question = {"subject": "ada", "limit": settings.MAX_PAGE + 1}
    assert agent.post("memories/search", question, status=400)["field"] == "limit"


def test_the_deepest_json_allowed_comes_back(agent):
    assert agent.remember("Deep", metadata=nested(63))["metadata"] == nested(63)


@pytest.mark.parametrize("cursor", ["x", "é", "\x00", "bmV3ZXN0LjE", "cmFua2VkLjE"])
def test_a_cursor_from_elsewhere_is_refused(agent, cursor):
    assert (
        agent.post("memories/search", {"subject": "ada", "cursor": cursor}, status=400)["field"] == "cursor"
    )


def test_mistakes_of_route_method_and_type_are_problems_too(agent):
    memory = agent.remember("Likes tea")
    agent.get("memories/not-a-uuid", status=404)
    agent.post("memories/", {}, status=404)
    agent.get("memories", status=405)
    agent.get(f"memories/{memory['id']}?subject=ada", status=400)
    agent.get(f"memories/{memory['id']}/versions?limit=0", status=400)
    agent.post("memories", b"a=1", headers={"Content-Type": "text/plain"}, status=415)


def test_a_member_that_is_too_large_is_named_by_its_place(agent, configure):
    configure(MAX_CONTENT_BYTES=10, MAX_ITEM_BYTES=10)
    memories = [{"subject": "ada", "content": content} for content in ("short", "far too long")]
    assert agent.post("memories/batch", {"memories": memories}, status=413)["field"] == "memories[1].content"
    items = f"sessions/{agent.post('sessions', {'subject': 'ada', 'name': 'chat'})['id']}/items"
    assert agent.post(items, {"items": [{}, memories[0]]}, status=413)["field"] == "items[1]"
