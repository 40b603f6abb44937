"""Destroys what has expired. Reads hide it from the moment it expires, whether or not this runs."""

from collections.abc import Iterator

from django.conf import settings
from django.db.models import F, QuerySet
from django.utils import timezone

from apps.audit import actors
from apps.jobs import registry
from apps.jobs.models import Job
from apps.records import destruction, holds
from apps.records.models import Hidden, Record


def due() -> QuerySet[Record]:
    expired = Record.objects.filter(expires_at__lte=timezone.now())
    # What an erasure had to keep is the erasure's to finish.
    unclaimed = expired.alias(erasure=F("hidden").bitand(int(Hidden.ERASURE))).filter(erasure=0)
    return unclaimed.exclude(holds.protected()).order_by("expires_at")


@registry.register("expiry", "Expiry", beats=1, backlog=lambda: due().count())
def sweep(job: Job) -> Iterator[dict[str, int]]:
    while due().exists():
        outcome = destruction.destroy(
            actor=actors.job("expiry"),
            records=due(),
            reason=destruction.Reason.EXPIRED,
            limit=settings.JOB_CHUNK,
        )
        yield {"destroyed": len(outcome.destroyed)}
