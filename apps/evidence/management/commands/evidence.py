import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from apps.core import commands
from apps.evidence import packs


class Command(commands.Command):
    help = "Verifies an evidence pack, with no installation, database or network."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        verify = actions.add_parser("verify", help="exit 0 if whole, 1 if not, 2 if a restore left a gap")
        verify.add_argument("file", type=Path)
        verify.add_argument(
            "--public-key", metavar="KEY", required=True, help="one that you received earlier"
        )

    def do_verify(self, file: Path, public_key: str, **options: Any) -> None:
        checked = packs.verify(file, public_key)
        self.stdout.write(f"The pack is as {checked.tenant} signed it at {checked.made_at}.")
        self.stdout.write("\n".join(checked.verdict.sentences()))
        if checked.verdict.result:
            sys.exit(checked.verdict.result)
