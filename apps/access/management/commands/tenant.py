from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from django.core.management.base import CommandParser

from apps.access import provisioning
from apps.audit.actors import COMMAND_LINE
from apps.core import commands
from apps.tenants.context import active_tenants, entered, tenant_named

SETTINGS = ("time_zone", "country", "second_approver", "self_service_erasure")


def switch(value: str) -> bool:
    if value not in ("on", "off"):
        raise ArgumentTypeError("use on or off")
    return value == "on"


def country(value: str) -> str:
    return "" if value == "none" else value.upper()


def add_settings(parser: ArgumentParser) -> None:
    parser.add_argument("slug")
    parser.add_argument("--time-zone", help="an IANA name (default: UTC)")
    parser.add_argument("--country", type=country, help="whose holidays move deadlines (default: none)")
    parser.add_argument("--second-approver", type=switch, metavar="on|off", help="default: on")
    parser.add_argument("--self-service-erasure", type=switch, metavar="on|off", help="default: off")


class Command(commands.Command):
    help = "Creates, configures and lists tenants."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add_settings(actions.add_parser("create", help="make a tenant"))
        add_settings(actions.add_parser("set", help="change a tenant's settings, and show them"))
        actions.add_parser("list", help="list the tenants")

    def do_create(self, slug: str, **options: Any) -> None:
        tenant = provisioning.create_tenant(actor=COMMAND_LINE, slug=slug)
        self.stdout.write(f"Admin: {tenant.admin_url}")
        self.do_set(slug, **options)

    def do_set(self, slug: str, **options: Any) -> None:
        tenant = tenant_named(slug)
        if changes := {name: options[name] for name in SETTINGS if options[name] is not None}:
            with entered(tenant):
                provisioning.configure_tenant(actor=COMMAND_LINE, **changes)
        for name in SETTINGS:
            value = getattr(tenant, name)
            shown = {True: "on", False: "off", "": "none"}.get(value, value)
            self.stdout.write(f"{name.replace('_', ' ').capitalize()}: {shown}")

    def do_list(self, **options: Any) -> None:
        for tenant in active_tenants():
            self.stdout.write(f"{tenant.slug}\t{tenant.admin_url}")
