"""A tenant with something in every place that the admin shows, and hostile text in every free field."""

from ipaddress import ip_network
from uuid import UUID

from django.test import override_settings

from apps.audit.actors import COMMAND_LINE
from apps.incidents import quarantine
from apps.incidents.models import Cause
from apps.notices import webhooks
from apps.oversight import figures, searches
from apps.privacy import restriction
from apps.records import holds
from tests.support.background import run_pass, work

MARKER = "zq7marker"
#: A formula, a script, a way out of an attribute, and a template expression.
HOSTILE = f"""=1+1 {MARKER} <script>alert(1)</script>"'><img src=x onerror=alert(1)> {{{{ 1337|add:1 }}}}"""


def plant(make_agent, searcher, subject=HOSTILE):
    """May be called again, for the same subject or another, to have more of everything."""
    agent = make_agent(scopes=["memory", "memory:shared", "privacy"], denied_categories=[f"{HOSTILE} too"])
    nested = {HOSTILE: [HOSTILE, {"to": f"{MARKER}@example.org"}]}
    known_as = [{"kind": "name", "value": HOSTILE}]
    agent.post("subjects/identifiers", {"subject": subject, "identifiers": known_as})
    run = agent.start_run(subject, name=HOSTILE, metadata=nested)
    first = agent.remember(
        HOSTILE, subject, run=run, key=f"{HOSTILE} {run}", category=HOSTILE, metadata=nested
    )
    agent.patch(f"memories/{first['id']}", {"content": f"{HOSTILE} again"})
    agent.remember(HOSTILE, shared=True, derived_from=[first["id"]])
    agent.search(MARKER, subject, run=run)
    session = agent.post("sessions", {"subject": subject, "name": f"{HOSTILE} {run}"})["id"]
    items = [
        {"role": HOSTILE, "content": HOSTILE, **nested},
        {"role": "user", "content": [{"text": HOSTILE}]},
    ]
    agent.post(f"sessions/{session}/items", {"items": items, "run": run})
    agent.post(f"runs/{run}/checkpoints", {"state": nested, "parent": None})
    agent.post(f"runs/{run}/finish", {"status": "succeeded"})
    holds.place(
        actor=COMMAND_LINE, records=[UUID(first["id"])], reason=HOSTILE, matter=HOSTILE, owner=HOSTILE
    )
    request = {"type": "access", "identifiers": known_as, "verified_by": HOSTILE, "details": HOSTILE}
    agent.post("privacy-requests", request)
    _plant_trouble(agent, subject)
    searches.start(actor=searcher.actor, term=HOSTILE)
    work()
    run_pass(figures.JOB)
    run_pass("notices")


def _plant_trouble(agent, subject):
    """A quarantine, a restriction whose notice fails for want of a webhook, and another system's webhook."""
    contested = agent.remember(f"{HOSTILE} contested", subject)
    run = agent.start_run(subject, name=f"{HOSTILE} {contested['id']}")
    agent.search(MARKER, subject, run=run)
    agent.remember(f"{HOSTILE} poisoned", subject, run=run)
    quarantine.place(actor=COMMAND_LINE, run_id=UUID(run), cause=Cause.POISONED)
    restriction.restrict_record(actor=COMMAND_LINE, record_id=UUID(contested["id"]))
    # A recipient's name is no content, and is in the audit log. This one reads nothing, so is sent nothing.
    recipient = HOSTILE.replace(MARKER, run[:8])
    with override_settings(WEBHOOK_PRIVATE_NETWORKS=[ip_network("127.0.0.1/32")]):
        webhooks.add(actor=COMMAND_LINE, recipient=recipient, url=f"http://127.0.0.1/{MARKER}")
