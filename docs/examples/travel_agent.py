"""An agent that books a trip in steps, survives being killed, and remembers its customer.

    export MEMORY_URL=http://127.0.0.1:8000 MEMORY_KEY=mp_...
    python travel_agent.py book ada trip-1 "I prefer window seats."
    python travel_agent.py ask ada "Where do I like to sit?"

Kill the first command at any moment and run it again: it goes on from its last checkpoint.
"""

import os
import sys
import time
from typing import Any

import httpx

STEPS = ["note the preference", "find a flight", "reserve a seat", "confirm"]

api = httpx.Client(
    base_url=f"{os.environ['MEMORY_URL']}/v1",
    headers={"Authorization": f"Bearer {os.environ['MEMORY_KEY']}"},
    timeout=30,
)


def post(path: str, once: str | None = None, **body: Any) -> Any:
    headers = {"Idempotency-Key": once} if once else {}
    return api.post(path, json=body, headers=headers).raise_for_status().json()


def book(customer: str, trip: str, wish: str) -> None:
    # Both are found again by name, so the agent keeps nothing of its own between starts.
    run = post("runs", subject=customer, name=trip)["id"]
    session = post("sessions", subject=customer, name=trip)["id"]
    latest = api.get(f"runs/{run}/checkpoints/latest")
    saved = (
        {"id": None, "state": {"done": 0}} if latest.status_code == 404 else latest.raise_for_status().json()
    )
    parent = saved["id"]
    for number in range(saved["state"]["done"], len(STEPS)):
        time.sleep(1)  # Here a real agent calls its model and its tools.
        # A kill just before the checkpoint repeats these writes. Their keys make them land once.
        if number == 0:
            post("memories", f"{run} wish", subject=customer, content=wish, run=run)
        said = {"role": "assistant", "content": f"Done: {STEPS[number]}."}
        post(f"sessions/{session}/items", f"{run} {number}", items=[said], run=run)
        parent = post(f"runs/{run}/checkpoints", state={"done": number + 1}, parent=parent)["id"]
        print(STEPS[number], flush=True)
    post(f"runs/{run}/finish", status="succeeded")


def ask(customer: str, question: str) -> None:
    session = post("sessions", subject=customer, name="questions")["id"]
    post(f"sessions/{session}/items", items=[{"role": "user", "content": question}])
    context = post("context", subject=customer, session=session, max_tokens=500)
    # A real agent sends `text` as a system message, and then `items`.
    print(context["text"])


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["book", customer, trip, wish]:
            book(customer, trip, wish)
        case ["ask", customer, question]:
            ask(customer, question)
        case _:
            sys.exit(__doc__)
