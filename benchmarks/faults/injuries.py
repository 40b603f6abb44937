"""Each fault is a context: it lasts while the context is open, unless `up` mends it first."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import psutil
import psycopg
import redis

from memory_platform.installation import VAULT_DATABASE
from tests.e2e.harness import Platform, eventually


def all_of(platform: Platform) -> dict[str, Callable[[], AbstractContextManager[None]]]:
    status = platform.status()

    def processes(part: str) -> list[psutil.Process]:
        root = psutil.Process(eventually(lambda: platform.pid(part)))
        return [root, *root.children(recursive=True)]

    @contextmanager
    def killed(part: str) -> Iterator[None]:
        for process in processes(part):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        yield

    @contextmanager
    def redis_stopped() -> Iterator[None]:
        pid = processes("redis")[0].pid
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    @contextmanager
    def redis_flushed() -> Iterator[None]:
        with redis.Redis.from_url(status["redis_url"]) as client:
            client.flushall()
        yield

    @contextmanager
    def vault_away() -> Iterator[None]:
        with psycopg.connect(status["database_url"], autocommit=True) as database:
            database.execute(f"ALTER DATABASE {VAULT_DATABASE} ALLOW_CONNECTIONS false")
            ours = (
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s AND usename = user"
            )
            database.execute(ours, [VAULT_DATABASE])
            yield
            database.execute(f"ALTER DATABASE {VAULT_DATABASE} ALLOW_CONNECTIONS true")

    @contextmanager
    def object_store_away() -> Iterator[None]:
        packs, aside = platform.data_dir / "packs", platform.data_dir / "packs-aside"
        packs.mkdir(exist_ok=True)
        packs.rename(aside)
        packs.symlink_to(os.devnull)  # Not a folder, so nothing can be read there or written.
        yield
        packs.unlink()
        aside.rename(packs)

    kills = {
        f"kill -9 {part}": lambda part=part: killed(part)
        for part in ("web", "worker", "beat", "postgres", "redis")
    }
    return kills | {
        "Redis stopped": redis_stopped,
        "Redis flushed": redis_flushed,
        "vault away": vault_away,
        "object store away": object_store_away,
    }
