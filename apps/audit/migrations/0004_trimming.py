from django.db import migrations

GUARD = """
CREATE OR REPLACE FUNCTION audit_refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE callers text;
BEGIN
    GET DIAGNOSTICS callers = PG_CONTEXT;
    IF TG_OP = 'DELETE' AND position('audit_trim(bigint)' IN callers) > 0 THEN
        RETURN NULL;
    END IF;
    RAISE EXCEPTION 'The audit log is append-only.' USING ERRCODE = 'insufficient_privilege';
END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_digest
    FOR EACH STATEMENT EXECUTE FUNCTION audit_refuse_change();
"""
# It takes the number of the digest that carries the marker, so nothing goes without one, and only whole digests.
TRIM = """
CREATE FUNCTION audit_trim(marker bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE through bigint; removed bigint;
BEGIN
    SELECT least((text::jsonb ->> 'trimmed')::bigint, marker - 1) INTO STRICT through FROM audit_digest WHERE number = marker;
    WITH gone AS (DELETE FROM audit_digest WHERE number <= through RETURNING text)
    DELETE FROM audit_event WHERE id = ANY(ARRAY(
        SELECT generate_series((span ->> 0)::bigint, (span ->> 1)::bigint)
        FROM gone, jsonb_array_elements(text::jsonb -> 'members') span
    ));
    GET DIAGNOSTICS removed = ROW_COUNT;
    RETURN removed;
END $$;
"""
ORIGIN = "INSERT INTO audit_origin (table_id) VALUES ('audit_event'::regclass::oid::bigint)"


class Migration(migrations.Migration):
    dependencies = [("audit", "0003_digests")]
    operations = [
        migrations.RunSQL([GUARD], ["DROP TRIGGER append_only ON audit_digest"]),
        migrations.RunSQL([TRIM], ["DROP FUNCTION audit_trim"]),
        migrations.RunSQL([ORIGIN], ["DELETE FROM audit_origin"]),
    ]
