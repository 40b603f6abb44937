from typing import Any

from django.core.management.base import CommandParser

from apps.core import commands
from apps.tenants.context import entered, tenant_named
from apps.vault import signing


class Command(commands.Command):
    help = "Shows what the vault may tell anyone."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        public = actions.add_parser("public-key", help="print the key that verifies what a tenant signs")
        public.add_argument("--tenant", metavar="SLUG", required=True)

    def do_public_key(self, tenant: str, **options: Any) -> None:
        with entered(tenant_named(tenant)):
            self.stdout.write(signing.current_key())
