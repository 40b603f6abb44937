"""The codes of the audit log in plain words. A code that is not listed is spelled out as it stands."""

ACTIONS = {
    "aside.redacted": "Name or note redacted",
    "checkpoint.read": "Checkpoint read",
    "content.searched": "All content searched",
    "content.viewed": "Viewed by staff",
    "context.assembled": "Read for a prompt",
    "flags.accepted": "Flag accepted",
    "hold.placed": "Legal hold placed",
    "hold.released": "Legal hold released",
    "memory.created": "Memory written",
    "memory.searched": "Memories searched",
    "names.viewed": "Names seen in a list",
    "record.redacted": "Redacted",
    "records.destroyed": "Deleted for good",
    "records.hidden": "Hidden from agents",
    "records.retired": "Deleted, but kept",
    "records.revealed": "Visible to agents again",
    "redaction.deferred": "Hidden until it can be redacted",
    "session.appended": "Messages added",
    "session.cleared": "Conversation cleared",
    "session.popped": "Last message taken back",
    "session.read": "Conversation read",
    "session.searched": "Conversations listed",
    "session.started": "Conversation started",
    "session.summarised": "Conversation summarised",
    "sessions.ended": "Conversations ended",
    "subject.erased": "Person erased",
    "subject.identified": "Identifiers added",
    "subject.searched": "Person looked up",
}


def code_name(code: object) -> str:
    return str(code).replace(".", " ").replace("_", " ")


def action_name(action: str) -> str:
    return ACTIONS.get(action) or code_name(action).capitalize()
