"""Whole rows in and out, for the one path that runs several times in each step of a graph.

The ORM would send a statement for each table, and spend longer building it than PostgreSQL does running it.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from django.db import connection, models

Row = TypeVar("Row", bound=models.Model)
Statement = tuple[str, list[Any]]


@cache
def _fields(model: type[models.Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]


def columns(model: type[models.Model]) -> str:
    return ", ".join(f"{model._meta.db_table}.{name}" for name in _fields(model))


def take(model: type[Row], values: Iterator[Any]) -> Row:
    """An instance from the next of the values, which were selected by `columns`."""
    names = _fields(model)
    return model.from_db("default", names, list(islice(values, len(names))))


def upsert(rows: Sequence[models.Model]) -> Statement:
    """Inserts rows of one model. One that has a primary key replaces any stored row with that key."""
    meta, keyed = rows[0]._meta, rows[0].pk is not None
    key = meta.pk.attname
    names = [name for name in _fields(type(rows[0])) if keyed or name != key]
    one = f"({', '.join(['%s'] * len(names))})"
    sql = f"INSERT INTO {meta.db_table} ({', '.join(names)}) VALUES {', '.join([one] * len(rows))}"
    if not all(row._state.adding for row in rows):
        sql += f" ON CONFLICT ({key}) DO UPDATE SET " + ", ".join(
            f"{name} = excluded.{name}" for name in names
        )
    return sql, [getattr(row, name) for row in rows for name in names]


def execute(statements: Sequence[Statement]) -> None:
    """In one round trip. None of them sees what another changes, and foreign keys are checked at commit."""
    *first, last = (sql for sql, _ in statements)
    together = ", ".join(f"s{number} AS ({sql})" for number, sql in enumerate(first))
    with connection.cursor() as cursor:
        cursor.execute(f"WITH {together} {last}", [value for _, values in statements for value in values])
