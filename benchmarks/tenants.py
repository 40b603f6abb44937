"""Whether creating a tenant, an empty migration and an idle beat grow faster than the number of tenants.

python -m benchmarks.tenants [--counts 20 200]
"""

import argparse
import time
from collections.abc import Callable

from benchmarks import seeding


def seconds(step: Callable[[], object]) -> float:
    started = time.perf_counter()
    step()
    return time.perf_counter() - started


def measure_at(count: int) -> dict[str, float]:
    from apps.access import provisioning
    from apps.audit.actors import COMMAND_LINE
    from apps.jobs import registry, running
    from apps.operations import recovery
    from apps.tenants.context import active_tenants, entered

    def beat() -> None:
        """What workers do for one beat, without the queue between them."""
        for tenant in active_tenants():
            with entered(tenant):
                running.due_jobs()
                running.due_passes()
                for each in registry.scheduled():
                    if each.beats == 1:
                        running.run_pass(each.name)

    with entered(None):
        creations = [
            seconds(lambda n=n: provisioning.create_tenant(actor=COMMAND_LINE, slug=f"t{n}"))
            for n in range(active_tenants().count(), count)
        ]
        beat()  # The first one signs each tenant's first events.
        return {
            "Create one tenant": sorted(creations[-5:])[len(creations[-5:]) // 2],
            "Empty migration": seconds(recovery.migrate),
            "Idle beat": seconds(beat),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs=2, default=[20, 200])
    few, many = parser.parse_args().counts
    with seeding.installation():
        small, large = measure_at(few), measure_at(many)
    print(f"| Step | {few} tenants | {many} tenants | Growth, of {many / few:.0f}x |\n|---|---|---|---|")
    for step in small:
        print(f"| {step} | {small[step]:.2f} s | {large[step]:.2f} s | {large[step] / small[step]:.1f}x |")


if __name__ == "__main__":
    main()
