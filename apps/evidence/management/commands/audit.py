import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from apps.audit import digests, spans
from apps.audit.actors import COMMAND_LINE
from apps.core import commands
from apps.core.errors import Invalid
from apps.evidence import checking, packing
from apps.journal import journal
from apps.tenants.context import entered, tenant_named


class Command(commands.Command):
    help = "Verifies a tenant's audit log, or packs it for an auditor."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        verify = actions.add_parser("verify", help="exit 0 if whole, 1 if not, 2 if a restore left a gap")
        declare = actions.add_parser("declare-gap", help="say that the server's files were restored")
        pack = actions.add_parser("pack", help="write the evidence pack, for `evidence verify`")
        pack.add_argument("file", type=Path, help="a new ZIP file")
        for each in (verify, declare, pack):
            each.add_argument("--tenant", metavar="SLUG", required=True)

    def handle(self, *args: Any, **options: Any) -> None:
        with entered(tenant_named(options["tenant"])):
            super().handle(*args, **options)

    def do_verify(self, **options: Any) -> None:
        verdict = checking.verify(actor=COMMAND_LINE)
        self.stdout.write("\n".join(verdict.sentences()))
        if verdict.result:
            sys.exit(verdict.result)

    def do_declare_gap(self, **options: Any) -> None:
        journal.catch_up()
        lost = digests.declare_gap(actor=COMMAND_LINE)
        self.stdout.write(f"The gap is declared. Digests lost: {spans.size(lost)}.")

    def do_pack(self, file: Path, **options: Any) -> None:
        try:
            with file.open("x+b") as target:
                verdict = packing.write(actor=COMMAND_LINE, target=target)
        except OSError as error:
            raise Invalid(f"Cannot write {file}: {error.strerror}.") from None
        self.stdout.write("\n".join([f"Wrote {file}.", *verdict.sentences()]))
