from types import SimpleNamespace

import pytest

from tests.incidents.steps import GOOD, POISON


@pytest.fixture
def story(agent):
    """A run has overwritten a supplier's bank details."""
    memory = agent.remember(GOOD, key="bank")
    run = agent.start_run()
    agent.remember(POISON, key="bank", run=run)
    return SimpleNamespace(run=run, id=memory["id"], path=f"memories/{memory['id']}")
