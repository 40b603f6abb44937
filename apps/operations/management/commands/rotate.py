from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from apps.audit.actors import COMMAND_LINE
from apps.core import commands
from apps.operations import rotation
from apps.tenants.context import entered, tenant_named


class Command(commands.Command):
    help = "Replaces a key while the platform is serving."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        actions.add_parser("master", help="put every tenant's key under a new master key")
        actions.add_parser("forget-master", help="give up the old master keys")
        tenant = actions.add_parser("tenant", help="put a tenant's keys under a new tenant key")
        signing = actions.add_parser("signing", help="sign with a new key, and print its public half")
        for each in (tenant, signing):
            each.add_argument("--tenant", metavar="SLUG", required=True)

    def do_master(self, **options: Any) -> None:
        count = rotation.rotate_master(actor=COMMAND_LINE)
        self.stdout.write(f"Tenant keys under the new master key: {count:,}.")
        if settings.MASTER_KEY_FILE:
            self.stdout.write(f"It is the first line of {settings.MASTER_KEY_FILE}. Keep a copy elsewhere.")
        self.stdout.write("Next: `backup vault DIR`, then `rotate forget-master`.")

    def do_forget_master(self, **options: Any) -> None:
        if rotation.forget_old_masters():
            self.stdout.write(f"{settings.MASTER_KEY_FILE} now holds the new master key alone.")
        else:
            self.stdout.write("Nothing needs an old master key: take it out of MEMORY_PLATFORM_MASTER_KEY.")
        self.stdout.write("Restart every process, and destroy your own copies of the old key.")

    def do_tenant(self, tenant: str, **options: Any) -> None:
        with entered(tenant_named(tenant)):
            count = rotation.rotate_tenant_key(actor=COMMAND_LINE)
        self.stdout.write(f"Keys under the new tenant key: {count:,}.")

    def do_signing(self, tenant: str, **options: Any) -> None:
        with entered(tenant_named(tenant)):
            self.stdout.write(rotation.rotate_signing_key(actor=COMMAND_LINE))
