from django.db import OperationalError
from django.utils import timezone

from apps.console.sites import site
from apps.jobs.models import Schedule
from apps.records.pack_store import PackUnavailable
from tests.support.staff import words


def test_a_page_that_cannot_be_served_says_what_to_do(staff, monkeypatch):
    auditor = staff("auditor")
    for error, said in (
        (OperationalError(), "A database is not available"),
        (PackUnavailable("Cold storage failed."), "The archive could not be reached"),
    ):

        def fail(page, error=error):
            raise error

        monkeypatch.setattr(site.pages["jobs"][1], "context", fail)
        shown = words(auditor.get("jobs", status=503))
        assert all(
            each in shown for each in ("Not available just now", "give the operator this message", said)
        )


def test_a_failing_job_comes_before_those_that_are_only_overdue_and_says_why(staff, later):
    later(days=2)
    Schedule.objects.create(name="retirement", started_at=timezone.now(), failures=2, error="pack_missing")
    shown = staff("auditor").read("jobs")
    assert "Failing 2 times A file is missing from the archive (pack_missing)" in shown
    assert shown.index("Forgetting people with no records") < shown.index("Deleting expired records")
