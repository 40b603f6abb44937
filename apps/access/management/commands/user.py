from typing import Any

from django.core.management.base import CommandParser

from apps.access import staff
from apps.access.models import Role
from apps.audit.actors import COMMAND_LINE
from apps.core import commands
from apps.core.errors import Invalid
from apps.tenants.context import entered, tenant_named


class Command(commands.Command):
    help = "Makes and resets staff logins."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="make a login, and print a one-time password")
        create.add_argument("email")
        where = create.add_mutually_exclusive_group(required=True)
        where.add_argument("--tenant", metavar="SLUG")
        where.add_argument("--operator", action="store_true", help="manages tenants, and sees no content")
        create.add_argument("--role", choices=Role.values, help="in the tenant")
        reset = actions.add_parser("reset", help="drop a login's credentials, and print a one-time password")
        reset.add_argument("email")

    def do_create(self, email: str, tenant: str | None, role: str | None, **options: Any) -> None:
        if tenant is not None and role is not None:
            with entered(tenant_named(tenant)):
                _, password = staff.add(actor=COMMAND_LINE, email=email, role=Role(role))
        elif tenant is None and role is None:
            password = staff.add_operator(email)
        else:
            raise Invalid("Give --role with --tenant, and not with --operator.")
        if password is None:
            self.stderr.write("This person already has a login, and keeps its password.")
        else:
            self.stdout.write(password)

    def do_reset(self, email: str, **options: Any) -> None:
        self.stdout.write(staff.reset_everywhere(actor=COMMAND_LINE, email=email))
