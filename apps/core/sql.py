"""Statements that run in nearly every request. Everything else uses the ORM.

For these the ORM spends longer building the SQL, and PostgreSQL planning it, than running it takes. So they
are written out, and prepared once on each connection. PostgreSQL plans a prepared statement again whenever
the search path differs, so it never reaches another tenant's tables.
"""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from django.db import DEFAULT_DB_ALIAS, connections

Parameters = Sequence[Any] | Mapping[str, Any]
Row = tuple[Any, ...]


def run(
    statement: str, parameters: Parameters = (), *, using: str = DEFAULT_DB_ALIAS, **options: bool
) -> list[Row]:
    """The rows, if it returns any. `options` are those of the backend's `prepared_cursor`."""
    connection = cast(Any, connections[using])
    with connection.prepared_cursor(**options) as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.rownumber is not None else []
