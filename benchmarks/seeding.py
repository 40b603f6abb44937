"""For benchmarks: a throwaway installation, and a tenant filled in bulk.

    with seeding.installation() as tenant:
        people = seeding.people(1_000)
        seeding.memories(100_000, people)

The rows are real: sealed under their subjects' keys, each with its own run, and served by the API. Only the
texts and their vectors repeat, and no audit events are written.
"""

import os
import random
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from itertools import product
from typing import Any
from uuid import UUID, uuid4

import django

BATCH = 20_000
AGENT = "assistant"

_WHAT = ("window seats", "green tea", "invoices by post", "morning calls", "short answers", "the blue plan")
_WHY = (
    "since moving to Leeds",
    "after the trouble in March",
    "as their partner does",
    "to save time at work",
)
_WHEN = ("on the phone", "in a support chat", "at the last renewal", "in a survey")


@contextmanager
def installation(slug: str = "bench") -> Iterator[Any]:
    """Starts the embedded servers as `up` does, in a temporary folder, and enters a new tenant.

    Django is set up here, so import from `apps` only inside the block. Child processes find the servers too.
    """
    from memory_platform import installation as installations
    from memory_platform.embedded.folder import DataFolder

    folder = tempfile.mkdtemp(prefix="memory-platform-benchmark-")
    os.environ.pop("DATABASE_URL", None)
    os.environ.pop("MEMORY_PLATFORM_PACKS", None)
    os.environ.update(MEMORY_PLATFORM_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="memory_platform.settings")
    try:
        with DataFolder(installations.current()).servers_for_a_command(may_create=True):
            django.setup()
            from django.core.management import call_command
            from django.db import connections

            from apps.access import provisioning
            from apps.audit.actors import COMMAND_LINE
            from apps.tenants.context import entered

            call_command("prepare", verbosity=0)
            tenant = provisioning.create_tenant(actor=COMMAND_LINE, slug=slug)
            try:
                with entered(tenant):
                    yield tenant
            finally:
                connections.close_all()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def people(count: int, prefix: str = "person") -> list[Any]:
    """The keys of the subjects `PREFIX-0`, `PREFIX-1` and so on."""
    from apps.records import subjects
    from apps.vault import keys

    ring = [keys.subject(f"{prefix}-{number}") for number in range(count)]
    subjects.lock(key.id for key in ring)
    return ring


@cache
def _texts() -> list[tuple[str, Any]]:
    from apps.text import features

    texts = [f"Prefers {what} {why}, and said so {when}." for what, why, when in product(_WHAT, _WHY, _WHEN)]
    return list(zip(texts, features.extract(texts), strict=True))


def memories(
    count: int,
    ring: Sequence[Any],
    *,
    age: timedelta = timedelta(0),
    category: str = "general",
    **columns: Any,
) -> None:
    """Warm memories, dealt out in turn, the newest written `age` ago. `columns` overrides `Record`'s."""
    from django.db import connection, transaction
    from django.utils import timezone

    from apps.memories.documents import Draft
    from apps.records import contents, policies, subjects
    from apps.vault.tenant_keys import category_code

    code, newest = category_code(category), timezone.now() - age
    rules = policies.in_force().rules("memory", code)
    template = Draft(subjects.Whose(), "", category=category).document([]) | {"labels": []}
    texts = [(text, found.to_bytes(), found.model) for text, found in _texts()]
    for start in range(0, count, BATCH):
        runs, records, versions, identities = [], [], [], []
        with transaction.atomic():
            locked = subjects.lock(key.id for key in ring)
            for number in range(start, min(start + BATCH, count)):
                key, record, run = ring[number % len(ring)], uuid4(), uuid4()
                at, revision = newest - timedelta(milliseconds=count - number), locked[key.id].revision
                text, features, model = random.choice(texts)
                document = key.seal_json(template | {"content": text}, contents.document_context(record, 1))
                features = key.seal(features, contents.features_context(record, 1))
                runs.append(_run(run, key.id, at))
                records.append(
                    {"id": record, "kind": "memory", "subject_id": key.id, "version": 1, "category": code}
                    | {"categories": [code], "labels": [], "hidden": 0, "tier": "warm", "read_count": 0}
                    | {"size": len(document) + len(features), "revision": revision}
                    | {"position": (revision << 20) + number - start}
                    | {"created_at": at, "renewed_at": at, "used_at": at}
                    | {"expires_at": policies.after(at, rules.expire_after)}
                    | {"keep_until": policies.after(at, rules.keep_for)}
                    | {"stale_at": policies.after(at, rules.review_after)}
                    | {"move_at": policies.after(at, rules.cold_after)}
                    | columns
                )
                versions.append(
                    {"record_id": record, "number": 1, "run_id": run, "agent": AGENT, "created_at": at}
                    | {"document": document, "features": features}
                )
                identity = {"identity": os.urandom(32), "keyed": False, "corrected": False}
                identities.append({"record_id": record, "model": model} | identity)
            _copy("records_run", runs)
            _copy("records_record", records)
            _copy("records_version", versions)
            _copy("memories_memory", identities)
    with connection.cursor() as cursor:
        cursor.execute(
            "ANALYZE records_subject, records_run, records_record, records_version, memories_memory"
        )


def _run(run: UUID, subject: UUID, at: Any) -> dict[str, Any]:
    state = {"status": "succeeded", "implicit": True, "quarantined": False}
    times = dict.fromkeys(("created_at", "active_at", "finished_at"), at)
    return {"id": run, "subject_id": subject, "agent": AGENT} | state | times


def _copy(table: str, rows: list[dict[str, Any]]) -> None:
    from django.db import connection

    with (
        connection.cursor() as cursor,
        cursor.copy(f"COPY {table} ({', '.join(rows[0])}) FROM STDIN") as copy,
    ):
        for row in rows:
            copy.write_row(list(row.values()))
