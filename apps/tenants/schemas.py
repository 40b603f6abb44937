"""Bringing tenants' schemas up to date."""

from collections.abc import Iterable

from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader


def migrate(schemas: Iterable[str]) -> None:
    """Passes over those that lack nothing: Django would build every model anew to find that out."""
    wanted = set(MigrationLoader(None).graph.nodes)
    for schema in schemas:
        if not wanted <= _applied(schema):
            call_command("migrate_schemas", schema_name=schema, interactive=False, verbosity=0)


def _applied(schema: str) -> set[tuple[str, str]]:
    table = f"{connection.ops.quote_name(schema)}.django_migrations"
    with connection.cursor() as cursor:
        cursor.execute("SELECT to_regclass(%s) IS NULL", [table])
        if cursor.fetchone()[0]:
            return set()
        cursor.execute(f"SELECT app, name FROM {table}")
        return set(cursor.fetchall())
