"""What ten times the input costs, and what it costs to refuse input that is past a limit.

    python -m benchmarks.scaling [growth | refusals]

Requests go through the whole application, in this process. Memory is the peak of Python's allocations,
NumPy's included. Exits with 1 if something grows too fast, is not refused, or passes the cap.
"""

import argparse
import base64
import io
import json
import sys
import time
import tracemalloc
import zipfile
from collections.abc import Callable
from functools import partial
from typing import Any
from uuid import uuid4

import openpyxl

from benchmarks import seeding

#: Tenfold, and a margin for noise and for lists that grow by doubling.
MOST_GROWTH = 13
MEMORY_CAP = 200 * 2**20

Step = Callable[[], Any]


def cost(prepare: Callable[[], Step], times: int = 3) -> tuple[float, int]:
    """The shortest time of a step, and its peak of memory. Each try gets new input."""
    seconds = []
    for _ in range(times):
        step, started = prepare(), time.perf_counter()
        step()
        seconds.append(time.perf_counter() - started)
    step = prepare()
    tracemalloc.start()
    step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak


def prose(size: int) -> str:
    return " ".join(f"{seeding.TEXTS[n % 96]} ({uuid4().hex[:4]})" for n in range(size // 60 + 1))[:size]


def requests_list(rows: int) -> list[list[str]]:
    lines = [["erasure", f"person{n}@example.org", f"Person {n}", "2025-04-13"] for n in range(rows)]
    return [["Type", "E-mail", "Name", "Received"], *lines]


def as_csv(rows: list[list[str]]) -> bytes:
    return "\n".join(map(",".join, rows)).encode()


def as_xlsx(rows: list[list[str]], more: bytes = b"") -> bytes:
    """`more` is XML that follows the last row."""
    book, plain, packed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(plain)
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</sheetData>", more + b"</sheetData>"))
    return packed.getvalue()


class Caller:
    """Each method prepares its input, and returns the step that is measured."""

    def __init__(self, **options: Any) -> None:
        from apps.access import api_keys
        from apps.audit.actors import COMMAND_LINE
        from tests.support.agents import Agent

        self.agent = Agent(api_keys.issue(actor=COMMAND_LINE, agent_name="a", scopes=["memory"], **options))

    def post(self, path: str, *, status: int | None = None, **body: Any) -> Step:
        return partial(self.agent.post, path, json.dumps(body).encode(), status=status)

    def write(self, **fields: Any) -> Step:
        return self.post("memories", **{"subject": uuid4().hex, "content": prose(100), **fields})

    def batch(self, count: int, **options: Any) -> Step:
        subject = uuid4().hex
        memories = [{"subject": subject, "content": prose(100)} for _ in range(count)]
        return self.post("memories/batch", memories=memories, **options)

    def search(self, memories: int = 100, **fields: Any) -> Step:
        ring = seeding.people(1, uuid4().hex)
        seeding.memories(memories, ring)
        return self.post("memories/search", **{"subject": ring[0].name, "query": "tea", **fields})

    def session(self) -> str:
        return self.agent.post("sessions", {"subject": "ada", "name": uuid4().hex})["id"]

    def append(self, count: int = 1, size: int = 200, session: str = "", **options: Any) -> Step:
        items = [{"role": "user", "content": prose(size)} for _ in range(count)]
        return self.post(f"sessions/{session or self.session()}/items", items=items, **options)

    def context(self, items: int) -> Step:
        self.append(items, session=(session := self.session()))()
        return self.post("context", subject="ada", session=session, max_tokens=100 * items)

    def checkpoint(self, size: int, **options: Any) -> Step:
        state = [prose(1000) for _ in range(size // 1000)]
        return self.post(f"runs/{self.agent.start_run()}/checkpoints", state=state, parent=None, **options)

    def thread(self, channels: int) -> Step:
        data = (base64.b64encode(prose(200).encode()).decode() for _ in range(channels))
        values = [{"channel": f"c{n}", "type": "bytes", "data": each} for n, each in enumerate(data)]
        header = {"channel_versions": {each["channel"]: 1 for each in values}}
        state = {"id": "1", "header": header, "values": values}
        return self.post("langgraph/checkpoints", subject="ada", thread=uuid4().hex, checkpoints=[state])


def upload(data: bytes, *, refused: bool = False) -> Step:
    from apps.core.errors import Problem
    from tests.intake import lists

    def step() -> None:
        try:
            lists.rows(data)
        except Problem:
            assert refused
        else:
            assert not refused

    return step


def conditions(count: int) -> dict[str, Any]:
    return {"$or": [{f"metadata.n{n}": n} for n in range(count)]}


def nested(depth: int) -> Any:
    return {"a": nested(depth - 1)} if depth else 1


def growth() -> bool:
    from apps.text.detectors import detect
    from benchmarks.detection import REPEATED

    caller = Caller()
    cases: list[tuple[str, int, Callable[[int], Step]]] = [
        ("A memory, bytes", 6000, lambda n: caller.write(content=prose(n))),
        ("Its metadata, members", 100, lambda n: caller.write(metadata={f"n{i}": i for i in range(n)})),
        ("Its metadata, depth", 6, lambda n: caller.write(metadata=nested(n))),
        ("A batch, memories", 20, caller.batch),
        ("A query, bytes", 6000, lambda n: caller.search(query=prose(n))),
        ("A filter, conditions", 10, lambda n: caller.search(filter=conditions(n))),
        ("A subject's first search, memories", 500, caller.search),
        ("An append, items", 50, caller.append),
        ("An item, bytes", 100_000, lambda n: caller.append(size=n)),
        ("A context, items", 50, caller.context),
        ("A checkpoint, bytes", 200_000, caller.checkpoint),
        ("A LangGraph checkpoint, channels", 100, caller.thread),
        ("A CSV file, rows", 500, lambda n: upload(as_csv(requests_list(n)))),
        ("A workbook, rows", 200, lambda n: upload(as_xlsx(requests_list(n)))),
    ]

    def ratios(size: int, case: Callable[[int], Step]) -> tuple[float, float]:
        usual, tenfold = cost(partial(case, size)), cost(partial(case, 10 * size))
        return tenfold[0] / usual[0], tenfold[1] / usual[1]

    def row(name: str, size: int, slower: float, larger: float) -> bool:
        print(f"| {name} | {size:,} | {slower:.1f}× | {larger:.1f}× |", flush=True)
        return max(slower, larger) <= MOST_GROWTH

    print("| Input | From | Time at ten times that | Memory |\n|---|---|---|---|")
    fine = [row(name, size, *ratios(size, case)) for name, size, case in cases]
    hard = [ratios(6000, lambda n, piece=piece: partial(detect, (piece * n)[:n])) for piece in REPEATED]
    worst = map(max, zip(*hard, strict=True))
    return row(f"The detectors, bytes: the worst of {len(hard)} texts", 6000, *worst) and all(fine)


def refusals() -> bool:
    caller, limited, mebibyte = Caller(), Caller(rate_limit=1), 2**20
    few = requests_list(2)

    def raw(body: bytes, status: int) -> Step:
        return partial(caller.agent.post, "memories", body, status=status)

    def past_the_rate() -> Step:
        limited.agent.send("POST", "memories/search", {"subject": "ada"})
        return limited.write(status=429)

    cases: dict[str, Callable[[], Step]] = {
        "A request of 17 MiB": lambda: raw(b" " * 17 * mebibyte, 413),
        "A memory of 15 MiB": lambda: caller.write(content="a" * 15 * mebibyte, status=413),
        "A checkpoint of 9 MB": lambda: caller.checkpoint(9_000_000, status=413),
        "JSON nested 500,000 deep": lambda: raw(b"[" * 500_000, 400),
        "JSON of 5,000,000 empty lists": lambda: raw(b"[" + b"[]," * 5_000_000 + b"0]", 413),
        "Metadata of 990,000 values": lambda: caller.write(metadata={"a": [{"b": 0}] * 495_000}, status=413),
        "A batch of 5,000": lambda: caller.batch(5000, status=413),
        "A filter of 1,000 conditions": lambda: caller.search(1, filter=conditions(1000), status=400),
        "A request past its key's rate": past_the_rate,
        "A CSV file of 80,000 rows": lambda: upload(as_csv(requests_list(80_000)), refused=True),
        "A CSV row of 1,700,000 cells": lambda: upload(b"ab," * 1_700_000, refused=True),
        "A workbook that unpacks to 100 MiB": lambda: upload(
            as_xlsx(few, b" " * 100 * mebibyte), refused=True
        ),
        "A workbook row of 7,000,000 cells": lambda: upload(
            as_xlsx(few, b"<row>" + b"<c/>" * 7_000_000 + b"</row>"), refused=True
        ),
    }
    write, _ = cost(caller.write, times=10)
    print(f"| Refused | Time, in ordinary writes of {write * 1000:.0f} ms | Memory |\n|---|---|---|")
    peaks = []
    for name, case in cases.items():
        seconds, peak = cost(case, times=2)
        peaks.append(peak)
        print(f"| {name} | {seconds / write:.1f} | {peak / mebibyte:.1f} MiB |", flush=True)
    return max(peaks) <= MEMORY_CAP


def main() -> None:
    tables = {"growth": growth, "refusals": refusals}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", nargs="?", choices=tables)
    chosen = parser.parse_args().table
    with seeding.installation():
        fine = [table() for name, table in tables.items() if chosen in (None, name)]
    sys.exit(not all(fine))


if __name__ == "__main__":
    main()
