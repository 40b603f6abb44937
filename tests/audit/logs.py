"""Writing, signing and tampering with an audit log."""

import io

from django.core.management import call_command

from apps.audit import events
from apps.audit.actors import COMMAND_LINE
from apps.tenants.context import current_tenant
from tests.support.background import run_pass
from tests.support.databases import superuser


def command(*arguments):
    """The exit status and the output."""
    out = io.StringIO()
    try:
        call_command(*map(str, arguments), stdout=out)
    except SystemExit as exit:
        return exit.code, out.getvalue()
    return 0, out.getvalue()


def verify(slug="acme"):
    return command("audit", "verify", "--tenant", slug)


def sign(*actions):
    """Logs the actions, and makes a digest."""
    for action in actions:
        events.log(action, actor=COMMAND_LINE, count=1)
    return run_pass("digest")


def tamper(sql, alias="default"):
    with superuser(alias) as connection:
        connection.execute(f"SET search_path = {current_tenant().schema_name}, public")
        connection.execute(sql)
