"""Events as the bytes that are hashed: one line of canonical JSON each."""

from django.db import connection

from apps.audit.spans import Spans
from apps.core import encoding

_FIELDS = ("id", "at", "action", "actor", "subject", "run", "records", "detail")
# Everything comes as text, so that no value that someone has planted can stop the reading.
_SELECT = """
    SELECT e.* FROM unnest(%(firsts)s::bigint[], %(lasts)s::bigint[]) AS span(first, last), LATERAL (
        SELECT id, to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), action, actor,
               subject_id::text, run_id::text, records::text[], detail::text
        FROM audit_event WHERE id BETWEEN span.first AND span.last ORDER BY id LIMIT %(limit)s
    ) e ORDER BY id LIMIT %(limit)s
"""


def within(ids: Spans, *, limit: int | None = None) -> dict[int, bytes]:
    """The lines of the events with these ids, in id order."""
    bounds = {"firsts": [first for first, _ in ids], "lasts": [last for _, last in ids], "limit": limit}
    with connection.cursor() as cursor:
        cursor.execute(_SELECT, bounds)
        return {row[0]: encoding.canonical(dict(zip(_FIELDS, row, strict=True))) for row in cursor}
