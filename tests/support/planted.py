"""A tenant with something in every place that the admin shows, and hostile text in every free field."""

from uuid import UUID

from apps.audit.actors import COMMAND_LINE
from apps.oversight import figures, searches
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
    searches.start(actor=searcher.actor, term=HOSTILE)
    work()
    run_pass(figures.JOB)
