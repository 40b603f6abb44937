"""Policies in words, for the command line and the admin alike."""

from dataclasses import dataclass

from apps.records import policies
from apps.records.models import Policy
from apps.records.policies import ON, PERIODS, Action, Rules
from apps.retention import periods, policy_changes
from apps.retention.policy_changes import Wording
from apps.vault import keys

KINDS = {"memory": "Memories", "session": "Sessions", "checkpoint": "Checkpoints"}
TITLES = {
    "expire_after": "Expire after",
    "keep_for": "Keep for at least",
    "review_after": "Review after",
    "dispose_after": "Dispose of if unreviewed for",
    "warm_after": "Warm after",
    "cold_after": "Cold after",
    "checkpoints_to_keep": "Checkpoints to keep",
    "on_email": "E-mail addresses",
    "on_phone": "Phone numbers",
    "on_card": "Card numbers",
    "on_iban": "IBANs",
    "on_national_id": "National ids",
    "on_ip": "IP addresses",
    "on_credential": "Credentials",
}


def value(rules: Rules, name: str) -> str:
    if name.startswith(ON):
        return str(rules.on_label.get(name.removeprefix(ON), Action.FLAG))
    setting = getattr(rules, name)
    if setting is None and name in ("keep_for", "checkpoints_to_keep"):
        return "no minimum" if name == "keep_for" else "all"
    return periods.spoken(setting) if name in PERIODS else f"{setting:,}"


def title(kind: str, category: int | None, wording: Wording) -> str:
    if category is None:
        return KINDS[kind]
    return f"{KINDS[kind]}: {wording.category or '(a category whose name a restore lost)'}"


@dataclass(frozen=True)
class Described:
    kind: str
    title: str
    wording: Wording
    rules: Rules
    #: None while the kind lives by the defaults.
    policy: Policy | None

    @property
    def values(self) -> dict[str, str]:
        return {name: value(self.rules, name) for name in policy_changes.settings_of(self.kind)}


def in_force() -> list[Described]:
    """Each kind, followed by those of its categories that have a policy."""
    book, key, found = policies.in_force(), keys.shared(), []
    rows = list(Policy.objects.filter(superseded_at=None))
    for kind in KINDS:
        described: dict[int | None, Described] = {
            None: Described(kind, KINDS[kind], Wording(), book.rules(kind), None)
        }
        for row in (row for row in rows if row.kind == kind):
            wording = Wording.open(row.wording, row.id, key)
            rules = book.rules(kind, row.category)
            described[row.category] = Described(kind, title(kind, row.category, wording), wording, rules, row)
        found += sorted(described.values(), key=lambda each: each.title)
    return found
