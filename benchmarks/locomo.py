"""Evidence recall@10 on LoCoMo, over HTTP. `benchmarks.ranking` measures the same in process.

    python -m benchmarks.locomo locomo10.json --url http://127.0.0.1:8000 --key key.txt [--only load|ask]

The data is by Maharana, Lee, Tulyakov, Bansal, Barbieri and Fang, "Evaluating Very Long-Term Conversational
Memory of LLM Agents" (2024; snap-research/LoCoMo; CC BY-NC 4.0), and is not part of this project.
"""

import argparse
import json
import statistics
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import httpx

LIMIT = 10
ANSWERABLE_CATEGORIES = (1, 2, 3, 4)


@dataclass(frozen=True)
class Turn:
    id: str
    content: str
    observed_at: datetime


@dataclass(frozen=True)
class Question:
    text: str
    category: int
    evidence: frozenset[str]

    def recall(self, found: Iterable[str]) -> float:
        return len(self.evidence.intersection(found)) / len(self.evidence)


@dataclass(frozen=True)
class Conversation:
    name: str
    sessions: list[list[Turn]]
    questions: list[Question]


def read(path: Path) -> list[Conversation]:
    return [_conversation(sample) for sample in json.loads(path.read_text(encoding="utf-8"))]


def _conversation(sample: dict[str, Any]) -> Conversation:
    raw, sessions = sample["conversation"], []
    while (name := f"session_{len(sessions) + 1}") in raw:
        held_at = datetime.strptime(raw[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        sessions.append([Turn(turn["dia_id"], _content(turn), held_at) for turn in raw[name]])
    existing = frozenset(turn.id for session in sessions for turn in session)
    questions = [
        Question(asked["question"], asked["category"], evidence)
        for asked in sample["qa"]
        if asked["category"] in ANSWERABLE_CATEGORIES
        and (evidence := existing.intersection(asked["evidence"]))
    ]
    return Conversation(sample["sample_id"], sessions, questions)


def _content(turn: dict[str, Any]) -> str:
    photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
    return f"{turn['speaker']}: {turn['text']}{photo}"


def _post(client: httpx.Client, route: str, body: dict[str, Any]) -> Any:
    reply = client.post(route, json=body)
    if reply.is_error:
        raise SystemExit(f"{route} answered {reply.status_code}: {reply.text}")
    return reply.json()


def load(client: httpx.Client, conversation: Conversation) -> None:
    """One subject per conversation, one run per session, one memory per turn."""
    for session in conversation.sessions:
        run = _post(client, "/v1/runs", {"subject": conversation.name})["id"]
        memories = [
            {
                "subject": conversation.name,
                "run": run,
                "content": turn.content,
                "observed_at": turn.observed_at.isoformat(),
                "metadata": {"turn": turn.id},
            }
            for turn in session
        ]
        _post(client, "/v1/memories/batch", {"memories": memories})


def ask(client: httpx.Client, conversation: Conversation) -> tuple[list[float], list[float]]:
    """The recall and the seconds of each question."""
    recalls, seconds = [], []
    for question in conversation.questions:
        body = {"subject": conversation.name, "query": question.text, "limit": LIMIT}
        started = time.perf_counter()
        reply = _post(client, "/v1/memories/search", body)
        seconds.append(time.perf_counter() - started)
        if reply["degraded"]:
            raise SystemExit(f"Search is degraded ({', '.join(reply['degraded'])}), so recall would mislead.")
        recalls.append(question.recall(memory["metadata"]["turn"] for memory in reply["results"]))
    return recalls, seconds


def _report(name: str, recalls: list[float], seconds: list[float]) -> None:
    recall, median = statistics.mean(recalls), 1000 * statistics.median(seconds)
    print(f"{name:10} {len(recalls):4} questions  recall@{LIMIT} {recall:.3f}  median {median:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="a file in the format of locomo10.json")
    parser.add_argument("--url", default="http://127.0.0.1:8000", help="the server, without /v1")
    parser.add_argument("--key", type=Path, required=True, metavar="FILE", help="a file with an API key")
    parser.add_argument("--only", choices=("load", "ask"), help="do one half, to restart in between")
    options = parser.parse_args()

    conversations = read(options.data)
    headers = {"Authorization": f"Bearer {options.key.read_text().strip()}"}
    with httpx.Client(base_url=options.url, headers=headers, timeout=120) as client:
        if options.only != "ask":
            for conversation in conversations:
                load(client, conversation)
                print(f"{conversation.name:10} {sum(map(len, conversation.sessions)):4} memories written")
        if options.only != "load":
            all_recalls, all_seconds = [], []
            for conversation in conversations:
                recalls, seconds = ask(client, conversation)
                _report(conversation.name, recalls, seconds)
                all_recalls += recalls
                all_seconds += seconds
            _report("all", all_recalls, all_seconds)


if __name__ == "__main__":
    main()
