"""How long the admin's list pages take in a small tenant and in a large one.

    python -m benchmarks.admin [--sizes 100000 1000000]

The two tenants are asked in turn, so that a busy machine slows both alike. A tenth of the records are
flagged, and each has a signed audit event.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

from benchmarks import seeding

RECORDS_A_PERSON = 1_000
ROUNDS = 9
EVENTS = """
    INSERT INTO audit_event (at, action, actor, subject_id, records, detail)
    SELECT created_at, 'memory.created', 'agent:assistant', subject_id, ARRAY[id], '{}' FROM records_record;
    ANALYZE audit_event
"""


def fill(size: int) -> dict[str, Callable[[], Any]]:
    """Fills a new tenant, and returns a call that fetches each page from it."""
    from django.db import connection
    from django.test import Client
    from django.urls import reverse

    from apps.access import provisioning
    from apps.access.models import Membership, Role, User
    from apps.audit.actors import COMMAND_LINE
    from apps.console.people.subject import TABS
    from apps.console.sites import site
    from apps.jobs import running
    from apps.records.models import Record
    from apps.tenants.context import entered

    tenant = provisioning.create_tenant(actor=COMMAND_LINE, slug=f"size-{size}")
    with entered(tenant), connection.cursor() as cursor:
        people = seeding.people(max(size // RECORDS_A_PERSON, 1))
        with seeding.in_bulk():
            seeding.memories(size - size // 10, people)
            seeding.memories(size // 10, people, labels=["email"])
        cursor.execute(EVENTS)
        running.run_pass("figures")
        running.run_pass("digest")
        record = Record.objects.filter(subject=people[0].id).earliest("created_at")
    user = User.objects.create(email=f"admin@{tenant.slug}.example")
    Membership.objects.create(user=user, tenant=tenant, role=Role.ADMIN)
    client = Client(headers={"Host": f"{tenant.slug}.localhost"})
    client.force_login(user)
    pages = {name: [] for name, (_, page) in site.pages.items() if page.nav}
    pages |= {name: [people[0].id] for name in TABS} | {"record": [record.id], "record-lineage": [record.id]}
    urls = {name: reverse(f"console:{name}", args=arguments) for name, arguments in pages.items()}
    return {name: lambda url=url: client.get(url) for name, url in urls.items()}


def milliseconds(fetch: Callable[[], Any]) -> float:
    start = time.perf_counter()
    assert fetch().status_code == 200
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[100_000, 1_000_000], help="records stored")
    sizes = parser.parse_args().sizes
    with seeding.installation():
        small, large = map(fill, sizes)
        print(f"{'Best of ' + str(ROUNDS) + ', in ms':24}{sizes[0]:>10,}{sizes[1]:>10,}   ratio")
        for name in small:
            rounds = [(milliseconds(small[name]), milliseconds(large[name])) for _ in range(ROUNDS)]
            first, second = map(min, zip(*rounds, strict=True))
            print(f"{name:24}{first:10.1f}{second:10.1f}{second / first:8.2f}")


if __name__ == "__main__":
    main()
