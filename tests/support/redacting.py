from apps.audit.actors import COMMAND_LINE
from apps.records import redaction
from apps.records.models import Record
from tests.support.inspection import occurrences


def redact(record_id, text):
    """Masks the text wherever the record has it. False if that must wait for a hold."""
    record = Record.objects.get(id=record_id)
    spans = occurrences(record, text)
    return redaction.redact(actor=COMMAND_LINE, record_id=record.id, spans=spans, reason="test")
