from typing import Any
from uuid import UUID

from django.core.management.base import CommandParser
from django.db.models import QuerySet

from apps.access import api_keys
from apps.access.models import ApiKey, Scope
from apps.audit.actors import COMMAND_LINE
from apps.core import commands
from apps.core.errors import NotFound
from apps.tenants.context import entered, tenant_named


def live_keys(slug: str) -> QuerySet[ApiKey]:
    return ApiKey.objects.filter(agent__tenant=tenant_named(slug), parent=None, revoked_at=None)


class Command(commands.Command):
    help = "Issues, lists and revokes API keys."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="print a new key")
        create.add_argument("--agent", required=True, metavar="NAME")
        create.add_argument("--scope", action="append", choices=Scope.values, help="default: memory")
        create.add_argument("--subject", metavar="ID", help="confine the key to one person")
        create.add_argument("--deny-category", action="append", default=[], metavar="CATEGORY")
        create.add_argument(
            "--rate-limit", type=int, metavar="N", help="requests a minute (default: no limit)"
        )
        listing = actions.add_parser("list", help="list the keys in force")
        revoke = actions.add_parser("revoke", help="revoke a key and its tokens")
        revoke.add_argument("id", type=UUID, help="from `key list`")
        for action in (create, listing, revoke):
            action.add_argument("--tenant", required=True, metavar="SLUG")

    def do_create(self, tenant: str, **options: Any) -> None:
        with entered(tenant_named(tenant)):
            secret = api_keys.issue(
                actor=COMMAND_LINE,
                agent_name=options["agent"],
                scopes=options["scope"] or [Scope.MEMORY],
                subject=options["subject"],
                denied_categories=options["deny_category"],
                rate_limit=options["rate_limit"],
            )
        self.stdout.write(secret)

    def do_list(self, tenant: str, **options: Any) -> None:
        for key in live_keys(tenant).select_related("agent").order_by("created_at"):
            self.stdout.write(f"{key.id}\t{key.agent.name}\t...{key.hint}\t{' '.join(key.scopes)}")

    def do_revoke(self, tenant: str, **options: Any) -> None:
        key = live_keys(tenant).filter(id=options["id"]).first()
        if key is None:
            raise NotFound("The tenant has no key in force with this id.")
        with entered(tenant_named(tenant)):
            api_keys.revoke(actor=COMMAND_LINE, key=key)
