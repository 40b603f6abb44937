import json

import pytest

from apps.jobs import registry
from apps.retention import expiry
from apps.tenants.context import entered
from tests.support.background import run_pass
from tests.support.commands import command


def named(state):
    return {(each["tenant"], each["job"]) for each in json.loads(command("health"))["jobs"][state]}


def test_a_job_is_overdue_when_it_has_not_succeeded_for_five_beats(tenant, other_tenant, later):
    later(hours=1)
    assert {("acme", "expiry"), ("acme-corp", "expiry")} <= named("overdue")
    for each in (tenant, other_tenant):
        with entered(each):
            for definition in registry.scheduled():
                run_pass(definition.name)
    later(minutes=4)
    assert json.loads(command("health")) == {"jobs": {"ok": True, "overdue": [], "failing": []}}
    later(minutes=2)
    run_pass("expiry")
    overdue = named("overdue")
    assert {("acme", "tiers"), ("acme-corp", "expiry")} <= overdue
    assert overdue.isdisjoint({("acme", "expiry"), ("acme", "packs")})


def test_a_failure_shows_until_the_next_success(tenant, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(expiry, "_free", None)
        run_pass("expiry")
    assert named("failing") == {("acme", "expiry")}
    run_pass("expiry")
    assert named("failing") == set()
