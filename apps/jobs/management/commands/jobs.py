from typing import Any

from django.core.management.base import CommandParser

from apps.core import commands
from apps.core.errors import Invalid
from apps.jobs import registry, running
from apps.journal import journal
from apps.tenants.context import active_tenants, entered, tenant_named


class Command(commands.Command):
    help = "Runs a scheduled job now."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        run = actions.add_parser("run", help="run a scheduled job now, to its end")
        run.add_argument("name", choices=[each.name for each in registry.scheduled()])
        run.add_argument("--tenant", metavar="SLUG", help="default: every tenant")
        run.add_argument("--dry-run", action="store_true", help="count what is due, and change nothing")

    def do_run(self, name: str, tenant: str | None, dry_run: bool, **options: Any) -> None:
        for each in [tenant_named(tenant)] if tenant else active_tenants():
            with entered(each):
                self.stdout.write(f"{each.slug}: {self.count(name) if dry_run else self.run(name)}")

    def count(self, name: str) -> str:
        backlog = registry.definitions[name].backlog
        if backlog is None:
            raise Invalid(f"The job {name} has no dry run.")
        journal.catch_up()
        return f"{backlog()} due"

    def run(self, name: str) -> str:
        job = running.run_pass(name)
        counts = job.counts if job else {}
        return ", ".join(f"{count} {what}" for what, count in counts.items()) or "nothing to do"
