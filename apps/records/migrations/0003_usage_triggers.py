from django.db import migrations

# Bit 1 of `hidden` is Hidden.DELETED.
ROWS = "SELECT subject_id, kind, tier, parked OR hidden & 1 > 0 AS kept, {sign} AS n, size FROM {table}"
ADDED, REMOVED = ROWS.format(sign=1, table="added"), ROWS.format(sign=-1, table="removed")

TRIGGER = """
CREATE FUNCTION records_count_{event}() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO records_usage AS u (subject_id, kind, tier, kept, records, bytes)
    SELECT subject_id, kind, tier, kept, sum(n), sum(n * size) FROM ({rows}) changed
    GROUP BY 1, 2, 3, 4 HAVING sum(n) <> 0 OR sum(n * size) <> 0
    ON CONFLICT (subject_id, kind, tier, kept)
    DO UPDATE SET records = u.records + excluded.records, bytes = u.bytes + excluded.bytes;
    RETURN NULL;
END $$;
CREATE TRIGGER count_{event} AFTER {event} ON records_record REFERENCING {tables}
    FOR EACH STATEMENT EXECUTE FUNCTION records_count_{event}();
"""


def counting(event: str, rows: str, tables: str) -> migrations.RunSQL:
    forward = TRIGGER.format(event=event, rows=rows, tables=tables)
    return migrations.RunSQL([forward], [f"DROP FUNCTION records_count_{event} CASCADE"])


class Migration(migrations.Migration):
    dependencies = [("records", "0002_policies_and_tiers")]
    operations = [
        counting("insert", ADDED, "NEW TABLE AS added"),
        counting("update", f"{ADDED} UNION ALL {REMOVED}", "NEW TABLE AS added OLD TABLE AS removed"),
        counting("delete", REMOVED, "OLD TABLE AS removed"),
    ]
