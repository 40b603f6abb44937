import os
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from apps.audit.actors import COMMAND_LINE
from apps.core import commands, encoding
from apps.core.errors import Invalid
from apps.tenants.context import entered, tenant_named
from apps.transfer import exporting


class Command(commands.Command):
    help = "Writes a tenant's memories, in clear, as JSON Lines that `import --format jsonl` reads."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--tenant", required=True, metavar="SLUG")
        parser.add_argument("file", type=Path, metavar="FILE", help="must not exist yet")

    def handle(self, *args: Any, **options: Any) -> None:
        path: Path = options["file"]
        with entered(tenant_named(options["tenant"])):
            try:
                count = self._write(path)
            except OSError as error:
                raise Invalid(f"Cannot write {path}: {error.strerror}.") from None
        self.stdout.write(f"Memories exported: {count}. Erasure does not reach this file.")

    def _write(self, path: Path) -> int:
        descriptor, count = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), 0
        try:
            with os.fdopen(descriptor, "wb") as file:
                for line in exporting.lines(actor=COMMAND_LINE):
                    file.write(encoding.encode(line) + b"\n")
                    count += 1
        except BaseException:
            path.unlink()  # Half an export looks just like a whole one.
            raise
        return count
