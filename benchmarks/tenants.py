"""Whether creating a tenant, an empty migration and an idle beat grow faster than the number of tenants.

    python -m benchmarks.tenants [--counts 20 200]

The tenants that are not timed get a copy of a migrated schema, which is quicker than migrating each.
"""

import argparse
import importlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from uuid import uuid4

from django.conf import settings
from django.db import connection

from benchmarks import seeding

TIMED_CREATIONS = 3
TRIES = 2
TEMPLATE = "schema_to_copy"
EMPTY_MIGRATION = """
from django.db import migrations

class Migration(migrations.Migration):
    dependencies = {dependencies}
"""


def seconds(step: Callable[[], object]) -> float:
    started = time.perf_counter()
    step()
    return time.perf_counter() - started


def postgres(program: str, *options: str, script: str | None = None) -> str:
    here = settings.INSTALLATION
    command = [here.postgres_bin / program, *options, here.database_url]
    return subprocess.run(command, input=script, stdout=subprocess.PIPE, text=True, check=True).stdout


def create(slug: str) -> None:
    from apps.access import provisioning
    from apps.audit.actors import COMMAND_LINE

    provisioning.create_tenant(actor=COMMAND_LINE, slug=slug)


def fill_to(count: int) -> None:
    from apps.tenants import schemas
    from apps.tenants.models import Tenant

    with connection.cursor() as cursor:
        cursor.execute(f"CREATE SCHEMA IF NOT EXISTS {TEMPLATE}")
    schemas.migrate([TEMPLATE])
    script = postgres("pg_dump", f"--schema={TEMPLATE}")
    for number in range(Tenant.objects.count(), count):
        tenant = Tenant.objects.create(slug=f"t{number}", schema_name=f"t_{uuid4().hex}")
        postgres("psql", "-X1", "--set=ON_ERROR_STOP=1", script=script.replace(TEMPLATE, tenant.schema_name))
        create(tenant.slug)


def add_empty_migration() -> None:
    """To an app that has none of its own."""
    folder = settings.INSTALLATION.data_dir / "empty_migrations"
    folder.mkdir(exist_ok=True)
    (folder / "__init__.py").touch()
    earlier = [("demo", each.stem) for each in folder.glob("step*.py")]
    (folder / f"step{len(earlier)}.py").write_text(EMPTY_MIGRATION.format(dependencies=earlier))
    sys.path.append(str(folder.parent))
    importlib.invalidate_caches()
    settings.MIGRATION_MODULES = {"demo": folder.name}


def beat() -> None:
    """What workers do for one beat, without the queue between them."""
    from apps.jobs import registry, running
    from apps.tenants.context import active_tenants, entered

    for tenant in active_tenants():
        with entered(tenant):
            running.due_jobs()
            running.due_passes()
            for each in registry.scheduled():
                if each.beats == 1:
                    running.run_pass(each.name)


def measure_at(count: int) -> dict[str, float]:
    from apps.operations import recovery
    from apps.tenants.context import entered

    def migrate_anew() -> float:
        add_empty_migration()
        return seconds(recovery.migrate)

    with entered(None):
        fill_to(count - TIMED_CREATIONS)
        creations = [seconds(partial(create, f"timed-{count}-{n}")) for n in range(TIMED_CREATIONS)]
        beat()  # The first one signs each tenant's first events.
        return {
            "Creating one more tenant": statistics.median(creations),
            "An idle beat, which comes once a minute": min(seconds(beat) for _ in range(TRIES)),
            "Applying an empty migration to all": min(migrate_anew() for _ in range(TRIES)),
            "Migrating with nothing to apply": seconds(recovery.migrate),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--counts", type=int, nargs=2, default=[20, 200])
    few, many = parser.parse_args().counts
    with seeding.installation():
        small, large = measure_at(few), measure_at(many)
    print(f"| Step | {few} tenants | {many} tenants | Growth |\n|---|---|---|---|")
    for step in small:
        print(f"| {step} | {small[step]:.2f} s | {large[step]:.2f} s | {large[step] / small[step]:.1f}× |")


if __name__ == "__main__":
    main()
