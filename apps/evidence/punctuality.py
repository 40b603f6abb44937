"""Whether privacy requests were answered in time."""

from collections import Counter

from django.utils import timezone

from apps.privacy import deadlines
from apps.privacy.models import Request, State

ON_TIME, LATE, OVERDUE, OPEN, WITHDRAWN = "on time", "late", "overdue", "not yet due", "withdrawn"


def of(request: Request) -> str:
    in_time = deadlines.local_date(request.closed_at or timezone.now()) <= request.due_on
    if request.closed_at is None:
        return OPEN if in_time else OVERDUE
    if not in_time:
        return LATE
    return WITHDRAWN if request.state == State.WITHDRAWN else ON_TIME


def summary() -> str:
    """An open request counts once it is overdue, so that leaving one unanswered does not help the rate."""
    counts = Counter(map(of, Request.objects.only("state", "due_on", "closed_at").iterator()))
    judged = counts[ON_TIME] + counts[LATE] + counts[OVERDUE]
    if not judged:
        return "No request has been answered or fallen due yet."
    return (
        f"Requests answered on time: {counts[ON_TIME]:,} of {judged:,} ({100 * counts[ON_TIME] // judged}%)."
    )
