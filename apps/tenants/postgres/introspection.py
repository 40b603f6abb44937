from django.db.backends.postgresql.introspection import TableInfo
from django.db.backends.utils import CursorWrapper
from django_tenants.postgresql_backend.introspection import DatabaseSchemaIntrospection

# pg_class has no index that starts with the schema, and pg_depend has.
_TABLES = """
    SELECT relname, CASE WHEN relispartition THEN 'p' WHEN relkind IN ('m', 'v') THEN 'v' ELSE 't' END,
           obj_description(pg_class.oid, 'pg_class')
    FROM pg_depend JOIN pg_class ON pg_class.oid = objid AND classid = 'pg_class'::regclass
    WHERE refclassid = 'pg_namespace'::regclass AND refobjid = to_regnamespace(quote_ident(%s))
      AND relkind IN ('f', 'm', 'p', 'r', 'v')
"""


class Introspection(DatabaseSchemaIntrospection):  # type: ignore[misc]
    def get_table_list(self, cursor: CursorWrapper) -> list[TableInfo]:
        """Django's looks at every tenant's tables, which makes migrating all tenants quadratic."""
        cursor.execute(_TABLES, [self.connection.schema_name])
        return [TableInfo(*row) for row in cursor.fetchall()]
