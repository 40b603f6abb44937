"""Opens a subject's stored memories as entries of an index."""

from collections.abc import Iterator
from datetime import datetime
from uuid import UUID

from django.db import connection

from apps.memories.serving import Served
from apps.recall.index import Entry
from apps.records import contents
from apps.records.models import Removal
from apps.vault.keys import Key

# Model instances would cost several times what decrypting does.
_CHANGED = """
    SELECT r.id, r.hidden, r.version, r.categories, r.position, r.created_at, r.expires_at, r.stale_at,
           r.tier, v.run_id, v.agent, v.created_at, v.document, v.features
    FROM records_record r JOIN records_version v ON v.record_id = r.id AND v.number = r.version
    WHERE r.subject_id = %s AND r.kind = 'memory' AND r.revision > %s
"""


def entry(served: Served, *, features: bytes, position: int, categories: list[int], size: int) -> Entry:
    document = served.document
    observed_at = document["observed_at"]
    return Entry(
        id=served.id,
        features=features,
        run=served.run,
        agent=served.agent,
        category=document["category"],
        origin=document["origin"],
        key=document["key"],
        metadata=document["metadata"],
        observed_at=observed_at and datetime.fromisoformat(observed_at),
        created_at=served.created_at,
        expires_at=served.expires_at,
        stale_at=served.stale_at,
        position=position,
        categories=categories,
        size=size,
        payload=served,
    )


def changes_since(key: Key, revision: int | None) -> tuple[list[Entry], list[UUID]]:
    """The entries to add or replace, and the ids to take out. With no revision: everything."""
    entries, removed = [], []
    for record_id, opened in _changed(key, -1 if revision is None else revision):
        if opened is None:
            removed.append(record_id)
        else:
            entries.append(opened)
    if revision is None:
        return entries, []
    # Read second: a row that goes in between is then in both lists, and going wins.
    for ids in Removal.objects.filter(subject=key.id, revision__gt=revision).values_list(
        "records", flat=True
    ):
        removed += ids
    gone = set(removed)
    return [each for each in entries if each.id not in gone], removed


def _changed(key: Key, revision: int) -> Iterator[tuple[UUID, Entry | None]]:
    with connection.cursor() as cursor:
        cursor.execute(_CHANGED, [key.id, revision])
        rows = cursor.fetchall()
    for row in rows:
        id_, hidden, number, categories, position, created, expires, stale, tier = row[:9]
        run, agent, updated, sealed_document, sealed_features = row[9:]
        if hidden:
            yield id_, None
            continue
        document = key.open_json(sealed_document, contents.document_context(id_, number))
        features = key.open(sealed_features, contents.features_context(id_, number))
        served = Served(id_, number, key.id, document, run, agent, created, updated, expires, stale, tier)
        size = len(sealed_document)
        yield id_, entry(served, features=features, position=position, categories=categories, size=size)
