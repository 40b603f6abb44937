"""The lifecycle under real beats and workers. No job is called by hand."""

import os
import signal
import subprocess
from contextlib import contextmanager

import psycopg
import redis

from tests.e2e.harness import eventually


@contextmanager
def another(platform, part):
    process = subprocess.Popen([*platform.command, part], env=platform.env, cwd=platform.scratch)
    try:
        yield
        assert process.poll() is None
    finally:
        process.terminate()
        process.wait()


def test_records_expire_go_stale_and_change_tier_under_two_beats_and_two_workers(new_platform):
    platform = new_platform(env={"MEMORY_PLATFORM_BEAT_SECONDS": "1"}).start()
    status = platform.status()
    with (
        another(platform, "beat"),
        another(platform, "worker"),
        platform.client() as api,
        psycopg.connect(status["database_url"], autocommit=True) as database,
        redis.Redis.from_url(status["redis_url"]) as cache,
    ):
        slug, schema = database.execute("SELECT slug, schema_name FROM tenants_tenant").fetchone()
        database.execute(f'SET search_path = "{schema}"')
        ages = ("--review-after", "3s", "--warm-after", "5s", "--cold-after", "12s")
        platform.run("policy", "set", "--tenant", slug, "--kind", "memory", *ages)

        def remember(content, **fields):
            return api.post("/v1/memories", json={"subject": "ada", "content": content, **fields}).json()

        def where(memory):
            """Its tier, whether Redis and PostgreSQL have its bytes, and the packs. It is not a read."""
            row = database.execute(
                "SELECT tier, document IS NOT NULL FROM records_record r"
                " JOIN records_version ON record_id = r.id WHERE r.id = %s",
                [memory["id"]],
            ).fetchone()
            in_redis = bool(cache.keys(f"hot:*{memory['id'].replace('-', '')}"))
            return row and (row[0], in_redis, row[1], len(list(platform.data_dir.glob("packs/*/*"))))

        def count(action):
            return database.execute(
                "SELECT count(*) FROM audit_event WHERE action = %s", [action]
            ).fetchone()[0]

        brief, memory = remember("Brief", ttl_seconds=2), remember("Likes tea")
        assert (memory["stale"], where(memory)) == (False, ("hot", True, True, 0))
        eventually(lambda: where(memory) == ("warm", False, True, 0))
        eventually(lambda: where(memory) == ("cold", False, False, 1))
        assert (where(brief), count("records.destroyed")) == (None, 1)
        found = api.post("/v1/memories/search", json={"subject": "ada", "query": "tea"}).json()
        assert (found["results"], found["cold_skipped"]) == ([], 1)
        read = api.get(f"/v1/memories/{memory['id']}").json()
        assert (read["content"], read["tier"], read["stale"]) == ("Likes tea", "cold", True)
        eventually(lambda: where(memory) == ("hot", True, True, 0))
        noted = "SELECT sum((counts->>'stale')::int) FROM jobs_job WHERE name = 'staleness'"
        assert database.execute(noted).fetchone() == (1,)

    assert platform.status()["jobs"] == {"ok": True, "overdue": [], "failing": []}
    os.kill(platform.pid("beat"), signal.SIGSTOP)
    try:
        eventually(lambda: "expiry" in [each["job"] for each in platform.status()["jobs"]["overdue"]])
    finally:
        os.kill(platform.pid("beat"), signal.SIGCONT)
