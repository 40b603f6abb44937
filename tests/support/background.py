"""Jobs and the clock, for tests that do not wait for a worker."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from apps.jobs import running


def work():
    """Does in this process what a worker would do with the jobs that wait."""
    while due := running.due_jobs():
        for job_id in due:
            running.run(job_id)


def run_pass(name):
    """Runs a scheduled job to its end, and returns its counts."""
    return running.run_pass(name).counts


@pytest.fixture
def later():
    """`later(days=2)` moves this process's clock forward."""
    with time_machine.travel(timezone.now(), tick=True) as clock:
        yield lambda **delta: clock.shift(timedelta(**delta))
