from typing import Any

from django.core.management.base import CommandParser

from apps.access import staff
from apps.access.models import Role
from apps.audit.actors import COMMAND_LINE
from apps.core import commands
from apps.tenants.context import entered, tenant_named


class Command(commands.Command):
    help = "Makes staff logins."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="make a login, and print a one-time password")
        create.add_argument("email")
        create.add_argument("--tenant", required=True, metavar="SLUG")
        create.add_argument("--role", required=True, choices=Role.values)

    def do_create(self, email: str, tenant: str, role: str, **options: Any) -> None:
        with entered(tenant_named(tenant)):
            _, password = staff.add(actor=COMMAND_LINE, email=email, role=Role(role))
        if password is None:
            self.stderr.write("This person already has a login, and keeps its password.")
        else:
            self.stdout.write(password)
