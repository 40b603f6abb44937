"""Opens a subject's stored memories as entries of an index."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.db import connection
from django.db.models import F

from apps.memories.serving import Served
from apps.recall.cold import Stub
from apps.recall.index import Entry
from apps.records import contents
from apps.records.models import Removal, Version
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


@dataclass
class Changes:
    """What to add or replace, and what to take out. One that has gone cold is in `cold` and `removed`."""

    entries: list[Entry] = field(default_factory=list)
    removed: list[UUID] = field(default_factory=list)
    cold: dict[UUID, Stub] = field(default_factory=dict)


def changes_since(key: Key, revision: int | None) -> Changes:
    """With no revision: everything."""
    changes = Changes()
    with connection.cursor() as cursor:
        cursor.execute(_CHANGED, [key.id, -1 if revision is None else revision])
        rows = cursor.fetchall()
    for row in rows:
        id_, hidden, number, categories, position, created, expires, stale, tier = row[:9]
        run, agent, updated, sealed_document, sealed_features = row[9:]
        if hidden or sealed_document is None:
            changes.removed.append(id_)
            if not hidden:
                changes.cold[id_] = Stub(expires, tuple(categories))
            continue
        document = key.open_json(sealed_document, contents.document_context(id_, number))
        features = key.open(sealed_features, contents.features_context(id_, number))
        served = Served(id_, number, key.id, document, run, agent, created, updated, expires, stale, tier)
        size = len(sealed_document)
        changes.entries.append(
            entry(served, features=features, position=position, categories=categories, size=size)
        )
    if revision is not None:
        # Read second: a row that goes in between is then in both lists, and going wins.
        removals = Removal.objects.filter(subject=key.id, revision__gt=revision)
        gone = {each for ids in removals.values_list("records", flat=True) for each in ids}
        changes.entries = [each for each in changes.entries if each.id not in gone]
        changes.cold = {id_: stub for id_, stub in changes.cold.items() if id_ not in gone}
        changes.removed += gone
    return changes


def from_packs(key: Key, record_ids: Collection[UUID]) -> list[Entry]:
    """One that has just been hidden or destroyed is left out."""
    current = Version.objects.select_related("record").filter(number=F("record__version"), record__hidden=0)
    entries = []
    for each in contents.open_versions(current.filter(record__in=record_ids), [key]):
        record, features = each.record, contents.open_features(key, each.version)
        assert features is not None
        size = len(each.version.document or b"")
        entries.append(
            entry(
                Served.of(each),
                features=features,
                position=record.position,
                categories=record.categories,
                size=size,
            )
        )
    return entries
