"""Writing, signing and tampering with an audit log."""

from apps.audit import events
from apps.audit.actors import COMMAND_LINE
from apps.tenants.context import current_tenant
from tests.support.background import run_pass
from tests.support.commands import attempt
from tests.support.databases import superuser


def verify(slug="acme"):
    return attempt("audit", "verify", "--tenant", slug)


def sign(*actions):
    """Logs the actions, and makes a digest."""
    for action in actions:
        events.log(action, actor=COMMAND_LINE, count=1)
    return run_pass("digest")


def tamper(sql, alias="default"):
    with superuser(alias) as connection:
        connection.execute(f"SET search_path = {current_tenant().schema_name}, public")
        connection.execute(sql)
