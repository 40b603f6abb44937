"""What can be read off an item. Items are any JSON objects, so nothing here may fail on a strange one.

It knows the shapes of OpenAI's Chat Completions and Responses, and of Anthropic's Messages.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from apps.core.encoding import Document

_SPEAKERS = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}


@dataclass(frozen=True, repr=False)
class Utterance:
    speaker: str
    text: str


def utterance(item: Document) -> Utterance | None:
    """What the user or the assistant said. Tools' output and system prompts are nobody's words."""
    speaker = _SPEAKERS.get(str(item.get("role", item.get("type"))))
    content = item.get("content")
    parts = [content] if isinstance(content, str) else [each.get("text") for each in _objects(content)]
    text = "\n".join(_strings(parts)).strip()
    return Utterance(speaker, text) if speaker and text else None


def exchanges(items: Sequence[Document]) -> list[list[int]]:
    """The indexes of the items, in order, in groups that a model must be given whole or not at all.

    A group spans a tool call and its output. A call or an output that lacks its other half is in no group,
    because providers refuse it.
    """
    ties, broken = _ties(items)
    neighbours: dict[int, list[int]] = {}
    for first, last in ties:
        neighbours.setdefault(first, []).append(last)
        neighbours.setdefault(last, []).append(first)
    spreading = list(broken)
    while spreading:
        reached = set(neighbours.get(spreading.pop(), ())) - broken
        broken |= reached
        spreading += reached
    groups: list[list[int]] = []
    reach = -1
    for index in range(len(items)):
        if index not in broken:
            if index > reach:
                groups.append([])
            groups[-1].append(index)
            reach = max(reach, index, *neighbours.get(index, ()))
    return groups


def _ties(items: Sequence[Document]) -> tuple[list[tuple[int, int]], set[int]]:
    """Pairs of items that belong together, and the items whose partner is missing."""
    ties, broken = [], set()
    unanswered: dict[str, int] = {}
    for index, item in enumerate(items):
        calls, outputs = _calls_and_outputs(item)
        for call in calls:
            if call in unanswered:  # Some models give every call the same id.
                broken.add(unanswered[call])
            unanswered[call] = index
        for call in outputs:
            if call in unanswered:
                ties.append((unanswered.pop(call), index))
            else:
                broken.add(index)
        if item.get("type") == "reasoning" and index + 1 < len(items):
            ties.append((index, index + 1))
    return ties, broken | set(unanswered.values())


def _calls_and_outputs(item: Document) -> tuple[set[str], set[str]]:
    blocks = _objects(item.get("content"))
    calls = [each.get("id") for each in _objects(item.get("tool_calls"))]
    calls += [each.get("id") for each in blocks if each.get("type") == "tool_use"]
    outputs = [item.get("tool_call_id")]
    outputs += [each.get("tool_use_id") for each in blocks if each.get("type") == "tool_result"]
    is_output = str(item.get("type")).endswith(("_output", "_result"))
    (outputs if is_output else calls).append(item.get("call_id") if "type" in item else None)
    return set(_strings(calls)), set(_strings(outputs))


def _objects(value: Any) -> list[Document]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _strings(values: list[Any]) -> list[str]:
    return [each for each in values if isinstance(each, str)]
