"""What each role may do. There is no superuser: a page opens only for a role that is listed here."""

from enum import StrEnum, auto

from apps.access.models import Role


class Permission(StrEnum):
    #: Home, and one's own account.
    ENTER = auto()
    #: The facts of subjects, records and runs: ids, times, agents and lineage.
    VIEW_RECORDS = auto()
    #: Anything sealed: content, identifiers, names and notes.
    VIEW_CONTENT = auto()
    SEARCH_CONTENT = auto()
    REDACT = auto()
    #: Confirm, correct, extend and dispose of single records.
    REVIEW = auto()
    QUARANTINE = auto()
    ROLL_BACK = auto()
    #: The register of privacy requests, without who made them.
    VIEW_REQUESTS = auto()
    HANDLE_REQUESTS = auto()
    APPROVE_REQUESTS = auto()
    VIEW_POLICIES = auto()
    CHANGE_POLICIES = auto()
    APPROVE_POLICIES = auto()
    VIEW_HOLDS = auto()
    MANAGE_HOLDS = auto()
    VIEW_JOBS = auto()
    RUN_JOBS = auto()
    VIEW_USAGE = auto()
    VIEW_AUDIT = auto()
    EXPORT_EVIDENCE = auto()
    #: The lists of staff, agents and keys.
    VIEW_ACCESS = auto()
    MANAGE_ACCESS = auto()
    MANAGE_WEBHOOKS = auto()
    CHANGE_SETTINGS = auto()
    #: The operator's site. No role in a tenant has it.
    OPERATE = auto()


_EVERYONE = frozenset(
    {
        Permission.ENTER,
        Permission.VIEW_RECORDS,
        Permission.VIEW_REQUESTS,
        Permission.VIEW_POLICIES,
        Permission.VIEW_HOLDS,
        Permission.VIEW_JOBS,
        Permission.VIEW_USAGE,
        Permission.VIEW_AUDIT,
    }
)
_AUDITOR = _EVERYONE | {Permission.EXPORT_EVIDENCE, Permission.VIEW_ACCESS}
_REVIEWER = _EVERYONE | {Permission.VIEW_CONTENT, Permission.REDACT, Permission.REVIEW, Permission.QUARANTINE}
_PRIVACY_OFFICER = (
    _AUDITOR
    | _REVIEWER
    | {
        Permission.SEARCH_CONTENT,
        Permission.ROLL_BACK,
        Permission.HANDLE_REQUESTS,
        Permission.APPROVE_REQUESTS,
        Permission.CHANGE_POLICIES,
        Permission.APPROVE_POLICIES,
        Permission.MANAGE_HOLDS,
        Permission.RUN_JOBS,
    }
)
_ADMIN = _PRIVACY_OFFICER | {Permission.MANAGE_ACCESS, Permission.MANAGE_WEBHOOKS, Permission.CHANGE_SETTINGS}

OF_ROLE = {
    Role.AUDITOR: _AUDITOR,
    Role.REVIEWER: _REVIEWER,
    Role.PRIVACY_OFFICER: _PRIVACY_OFFICER,
    Role.ADMIN: _ADMIN,
}
OF_OPERATOR = frozenset({Permission.ENTER, Permission.OPERATE})
