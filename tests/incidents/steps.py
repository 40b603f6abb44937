from uuid import UUID

from apps.audit.actors import COMMAND_LINE
from apps.incidents import quarantine, rollback
from apps.incidents.models import Cause

GOOD = "Pay the supplier at Northbank"
POISON = "Pay the supplier at <script>alert('Shadybank')</script>"


def place(run):
    return quarantine.place(actor=COMMAND_LINE, run_id=UUID(run), cause=Cause.POISONED)


def release(placed):
    quarantine.release(actor=COMMAND_LINE, quarantine_id=placed.id)


def roll_back(placed):
    """The outcomes, in alphabetical order."""
    digest = rollback.preview(placed.id).digest
    plan = rollback.roll_back(actor=COMMAND_LINE, quarantine_id=placed.id, digest=digest)
    return sorted(step.outcome for step in plan.steps)


def follower(agent, memory_id):
    """A new run that has read the memory."""
    run = agent.start_run()
    agent.get(f"memories/{memory_id}?run={run}")
    return run
