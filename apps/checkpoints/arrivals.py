"""What a framework sends to a named thread, and what the policy's detectors make of it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from apps.checkpoints import opaque, parts
from apps.checkpoints.parts import Value
from apps.core.encoding import Document
from apps.records import policies, writing
from apps.records.policies import Action
from apps.text import detectors
from apps.vault.tenant_keys import category_code


class Sent(NamedTuple):
    channel: str
    value: Value


@dataclass(repr=False, kw_only=True)
class Arrival:
    namespace: str
    id: str
    values: list[Sent]
    labels: list[str] = field(default_factory=list)


@dataclass(repr=False, kw_only=True)
class NewState(Arrival):
    parent: str | None
    #: All of the checkpoint but its values. The server reads only `channel_versions`.
    header: Document
    metadata: Document
    #: Channels that have the value that they have in the parent, so that it need not be sent.
    unchanged: list[str]
    replayed: list[str]
    #: The root checkpoint that this one is a step of, if it is of no use without it.
    anchor: str | None


@dataclass(repr=False, kw_only=True)
class NewWrites(Arrival):
    task: str
    path: str
    indexes: list[int]


def screen(states: list[NewState], writes: list[NewWrites]) -> None:
    """Sets labels, and masks what the policy masks. Call it before taking a lock.

    A state repeats what earlier writes brought, so it is searched only if the policy acts on what is found.
    """
    rules = policies.in_force().rules(parts.KIND, category_code(parts.CATEGORY))
    acts = any(action != Action.FLAG for action in rules.on_label.values())
    for arrival in [*writes, *(states if acts else ())]:
        screened = [_screened(value, rules.labels(Action.MASK)) for _, value in arrival.values]
        arrival.labels = [label for _, labels in screened for label in labels]
        arrival.values = [
            Sent(sent.channel, value) for sent, (value, _) in zip(arrival.values, screened, strict=True)
        ]
    for state in states if acts else ():
        labels = writing.labels_in(state.metadata)
        state.metadata = writing.masked(parts.KIND, category_code(parts.CATEGORY), state.metadata, labels)
        state.labels += labels


def _screened(value: Value, to_mask: set[str]) -> tuple[Value, list[str]]:
    texts = opaque.search(value).texts
    joined = "\n".join(text for _, text in texts)
    findings = detectors.detect(joined) if joined else []
    if ranges := [(each.start, each.end) for each in findings if each.label in to_mask]:
        joined, start, replacements = opaque.mask(joined, ranges), 0, []
        for offset, text in texts:
            replacements.append((offset, joined[start : start + len(text)]))
            start += len(text) + 1
        value = opaque.masked(value, replacements)
    return value, [str(each.label) for each in findings]
