"""Clients that keep a ledger of every write that was acknowledged."""

import random
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from uuid import uuid4

import httpx

#: A reply that takes longer than this is not a prompt refusal.
PATIENCE_SECONDS = 10
RECOVERY_SECONDS = 60
#: People who are read so seldom that their memories are cold each time.
DORMANT = 12


@dataclass
class Person:
    name: str
    session: str
    memories: dict[str, str] = field(default_factory=dict)
    items: list[str] = field(default_factory=list)


class Client(threading.Thread):
    """Works on people of its own. Their user ids are the same in every tenant, and their texts are not."""

    def __init__(self, http: httpx.Client, *, tenant: str, number: int, seed: int) -> None:
        super().__init__(daemon=True)
        self.http, self.tenant, self.number = http, tenant, number
        self.random = random.Random(f"{seed} {tenant} {number}")
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self.slowest = 0.0
        self.stopping = threading.Event()
        self.erased: list[tuple[Person, str]] = []
        self.deleted: list[str] = []
        self.people: list[Person] = []
        self.dormant: deque[Person] = deque()

    def run(self) -> None:
        steps = {
            self.remember: 30,
            self.append: 30,
            self.search: 25,
            self.read: 8,
            self.wake: 8,
            self.delete: 6,
            self.erase: 1,
        }
        try:
            self.people = [self.meet(f"user-{self.number}-{n}") for n in range(3)]
            for n in range(DORMANT):
                self.dormant.append(self.meet(f"dormant-{self.number}-{n}"))
                self.remember(self.dormant[-1])
            while not self.stopping.wait(0.05):
                [step] = self.random.choices(list(steps), list(steps.values()))
                step(self.random.choice(self.people))
        except Exception as error:
            self.faults.append(f"a client gave up: {error!r}")

    def call(
        self, method: str, path: str, body: Any = None, *, expect: tuple[int, ...] = ()
    ) -> httpx.Response:
        """Retries under one idempotency key until there is an answer."""
        headers, deadline = {"Idempotency-Key": uuid4().hex}, time.monotonic() + RECOVERY_SECONDS
        while time.monotonic() < deadline:
            try:
                reply = self.http.request(
                    method, f"/v1/{path}", json=body, headers=headers, timeout=PATIENCE_SECONDS
                )
            except httpx.TimeoutException:
                self.faults.append(f"no prompt answer to {method} {path}")
            except httpx.TransportError:
                self.counts["connections lost"] += 1
            else:
                self.slowest = max(self.slowest, reply.elapsed.total_seconds())
                if reply.is_success or reply.status_code in expect:
                    return reply
                if reply.status_code != 503:
                    raise RuntimeError(f"{method} {path}: {reply.text}")
                self.counts["503 replies"] += 1
            time.sleep(0.3)
        raise RuntimeError("the service did not recover")

    def meet(self, name: str) -> Person:
        return Person(name, self.call("POST", "sessions", {"subject": name, "name": "chat"}).json()["id"])

    def text(self) -> str:
        return f"Tea for {self.tenant} {uuid4().hex}"

    def remember(self, person: Person) -> None:
        content = self.text()
        # The key makes a doubled write show as a second version.
        body = {"subject": person.name, "content": content, "key": content}
        person.memories[self.call("POST", "memories", body).json()["id"]] = content
        self.counts["acknowledged writes"] += 1

    def append(self, person: Person) -> None:
        content = self.text()
        self.call("POST", f"sessions/{person.session}/items", {"items": [{"content": content}]})
        person.items.append(content)
        self.counts["acknowledged writes"] += 1

    def delete(self, person: Person) -> None:
        if person.memories:
            memory_id = self.random.choice(sorted(person.memories))
            self.call("DELETE", f"memories/{memory_id}", expect=(404,))
            del person.memories[memory_id]
            self.deleted.append(memory_id)
            self.counts["deletions"] += 1

    def erase(self, person: Person) -> None:
        known_as = [{"kind": "id", "value": person.name}]
        body = {"type": "erasure", "identifiers": known_as, "verified_by": "Signed in", "self_service": True}
        self.erased.append((person, self.call("POST", "privacy-requests", body).json()["id"]))
        self.people[self.people.index(person)] = self.meet(f"user-{self.number}-{len(self.erased) + 2}")
        self.counts["erasures"] += 1

    def recall(self, person: Person, **question: Any) -> Any:
        return self.call("POST", "memories/search", {"subject": person.name, **question}).json()

    def search(self, person: Person) -> None:
        found = self.recall(person, query="tea", include_cold=self.random.random() < 0.5)["results"]
        if any(person.memories.get(each["id"]) != each["content"] for each in found):
            self.faults.append("a search served what is deleted or another's")
        self.counts["checked reads"] += 1

    def read(self, person: Person) -> None:
        page = self.recall(person, limit=100)
        listed = page["results"]
        while page["next_cursor"]:
            page = self.recall(person, limit=100, cursor=page["next_cursor"])
            listed += page["results"]
        if {each["id"]: (each["content"], each["version"]) for each in listed} != {
            memory_id: (content, 1) for memory_id, content in person.memories.items()
        }:
            self.faults.append("memories differ from the ledger")
        items = self.call("GET", f"sessions/{person.session}/items").json()["items"]
        if [each["item"]["content"] for each in items] != person.items[-500:]:
            self.faults.append("a session differs from the ledger")
        self.counts["checked reads"] += 2

    def wake(self, _: Person) -> None:
        self.dormant.rotate()
        self.read(self.dormant[0])

    def audit(self) -> None:
        """At the end: everything acknowledged is there once, and everyone erased is gone."""
        deadline = time.monotonic() + RECOVERY_SECONDS

        def require(condition: Callable[[], bool], fault: str) -> None:
            while not condition():
                if time.monotonic() > deadline:
                    self.faults.append(fault)
                    return
                time.sleep(0.5)

        for person in (*self.people, *self.dormant):
            self.read(person)
            require(partial(self.is_embedded, person), "a memory never got its vector")
        for _, request_id in self.erased:
            require(partial(self.is_completed, request_id), "an erasure did not complete")
        gone = [f"memories/{each}" for each in self.deleted]
        for person, _ in self.erased:
            gone += [f"sessions/{person.session}/items", *(f"memories/{each}" for each in person.memories)]
        if any(self.call("GET", path, expect=(404,)).is_success for path in gone):
            self.faults.append("something deleted or erased came back")

    def is_embedded(self, person: Person) -> bool:
        return not self.recall(person, query="tea", include_cold=True)["degraded"]

    def is_completed(self, request_id: str) -> bool:
        return self.call("GET", f"privacy-requests/{request_id}").json()["state"] == "completed"
