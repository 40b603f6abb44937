"""Rate limits, metrics and request logs."""

import json
import logging

from django.utils import timezone

from apps.audit.models import Event
from memory_platform.logs import JsonFormatter
from tests.support.agents import Client
from tests.support.background import run_pass


def start_of_a_minute(later):
    later(seconds=61 - timezone.now().second)


def test_a_key_and_its_tokens_share_a_limit_that_no_other_key_feels(agent, make_agent, later):
    start_of_a_minute(later)
    limited = make_agent(rate_limit=3)
    token = limited.token()
    token.search()
    limited.search()
    for caller in (limited, token):
        refusal = caller.send("POST", "memories/search", {"subject": "ada"})
        assert (refusal.status_code, refusal.json()["code"]) == (429, "rate_limited")
    agent.search()
    assert Event.objects.filter(action="refused").count() == 1
    later(seconds=int(refusal["Retry-After"]))
    limited.search()


def test_without_redis_a_limited_key_is_served(make_agent, configure, tmp_path):
    configure(REDIS_URL=f"unix://{tmp_path}/none.sock")
    limited = make_agent(rate_limit=1)
    assert [limited.search() for _ in range(3)] == [[], [], []]


def scrape(token):
    return Client().get("/metrics", headers={"Host": "localhost", "Authorization": f"Bearer {token}"})


def test_metrics_need_their_own_token_and_name_no_client_text(agent, configure):
    assert scrape("").status_code == 404
    configure(METRICS_TOKEN="open sesame")
    assert scrape(agent.key).status_code == 401
    memory = agent.remember("Likes tea")
    agent.get(f"memories/{memory['id']}")
    agent.call("ADA", "ada@example.com", status=404)
    run_pass("expiry")
    text = scrape("open sesame").content.decode()
    assert 'request_seconds_count{method="GET",route="/v1/memories/<uuid:id>",status="200"}' in text
    assert 'job_failures{job="expiry",tenant="acme"} 0.0' in text
    assert memory["id"] not in text
    assert "ada" not in text.lower()


def test_a_request_is_logged_under_the_id_in_its_reply(agent, caplog):
    caplog.handler.setFormatter(JsonFormatter())
    with caplog.at_level(logging.INFO, "memory_platform.requests"):
        response = agent.send("GET", "ada@example.com?q=ada", headers={"X-Request-Id": "ada"})
    assert json.loads(caplog.text)["request"] == response["X-Request-Id"]
    assert "ada@" not in caplog.text
