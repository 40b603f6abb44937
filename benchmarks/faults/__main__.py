"""python -m benchmarks.faults [--seed 1] [--rounds 1]

Exits with 1 if any promise was broken. The seed fixes the order of the faults and each client's choices.
"""

import argparse
import random
import sys
import time
from collections import Counter

from benchmarks.faults import injuries
from benchmarks.faults.clients import Client
from tests.e2e.harness import Platform, eventually

TENANTS = ("default", "other")
CLIENTS_PER_TENANT = 2
FAULT_SECONDS = 4
CAPACITY = {
    "MEMORY_PLATFORM_WEB_WORKERS": "2",
    "MEMORY_PLATFORM_WORKERS": "2",
    "MEMORY_PLATFORM_BEAT_SECONDS": "3",
}


def clients_of(platform: Platform, tenant: str, seed: int) -> list[Client]:
    platform.run("tenant", "set" if tenant == "default" else "create", tenant, "--self-service-erasure", "on")
    platform.run(
        "policy", "set", "--tenant", tenant, "--kind", "memory", "--warm-after", "1s", "--cold-after", "2s"
    )
    scopes = ("--scope", "memory", "--scope", "privacy")
    key = platform.run("key", "create", "--tenant", tenant, "--agent", "load", *scopes).stdout.strip()
    return [
        Client(platform.client(key), tenant=tenant, number=n, seed=seed) for n in range(CLIENTS_PER_TENANT)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=1, help="how often each fault happens")
    options = parser.parse_args()
    with Platform(env=CAPACITY) as platform:
        platform.start()
        clients = [each for tenant in TENANTS for each in clients_of(platform, tenant, options.seed)]
        faults = list(injuries.all_of(platform).items()) * options.rounds
        random.Random(options.seed).shuffle(faults)

        def writes() -> int:
            return sum(each.counts["acknowledged writes"] for each in clients)

        for client in clients:
            client.start()
        broken = []
        for name, fault in faults:
            enough = writes() + 20
            eventually(lambda enough=enough: writes() >= enough, seconds=120)
            with fault():
                before = writes()
                time.sleep(FAULT_SECONDS)
                during = writes() - before
            print(f"{name}: {during} writes acknowledged meanwhile", flush=True)
            if "redis" in name.lower() and not during:
                broken.append(f"writes stopped during: {name}")
        for client in clients:
            client.stopping.set()
        for client in clients:
            client.join()
            client.audit()
            broken += client.faults
        platform.wait_until_healthy()
        platform.run("jobs", "run", "digest")
        for tenant in TENANTS:
            if platform.run("audit", "verify", "--tenant", tenant, check=False).returncode:
                broken.append(f"the audit log of {tenant} does not verify")
    counts = sum((each.counts for each in clients), Counter({"faults": len(faults)}))
    print(", ".join(f"{count} {what}" for what, count in counts.items()))
    print(f"{len(broken)} broken promises", *dict.fromkeys(broken), sep="\n")
    sys.exit(bool(broken))


if __name__ == "__main__":
    main()
