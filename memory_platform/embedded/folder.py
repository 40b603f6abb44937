"""A data folder, and who is running its servers.

One process at a time holds the folder's lock and runs its servers: `up`, or failing that a management
command for its own duration. The kernel frees the lock when its holder dies, so it is never stale.
"""

import base64
import fcntl
import json
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass

from memory_platform import installation
from memory_platform.durable_files import write_secret
from memory_platform.embedded import programs
from memory_platform.embedded.console import say
from memory_platform.embedded.probes import postgres_answers
from memory_platform.embedded.processes import Children, Identity, Roster, wait_until
from memory_platform.embedded.servers import Servers
from memory_platform.installation import MASTER_KEY_FILE, SOCKET_SALT_FILE, Installation, InstallationError

UP_RECORD_VERSION = 1
WAIT_FOR_UP_SECONDS = 60


@dataclass(frozen=True)
class RunningUp:
    identity: Identity
    port: int
    parts: list[str]


class DataFolder:
    def __init__(self, here: Installation) -> None:
        self._here = here
        self.path = here.data_dir
        self._run = self.path / "run"
        self._up_record = self._run / "up.json"
        self._roster_file = self._run / "processes.json"

    def running_up(self) -> RunningUp | None:
        try:
            stored = json.loads(self._up_record.read_text())
        except (FileNotFoundError, ValueError):
            return None
        up = RunningUp(Identity(**stored["identity"]), stored["port"], stored["parts"])
        return up if up.identity.is_alive() else None

    def living_children(self) -> dict[str, int]:
        roster = Roster.read(self._roster_file)
        members = roster.members if roster else {}
        return {name: member.identity.pid for name, member in members.items() if member.identity.is_alive()}

    @contextmanager
    def claimed_by_up(self, port: int, parts: list[str]) -> Iterator[Children]:
        with self._lock_unless_up_runs() as up:
            if up:
                raise InstallationError(
                    f"Memory Platform is already running from {self.path} "
                    f"(process {up.identity.pid}, port {up.port})."
                )
            record = asdict(RunningUp(Identity.of(os.getpid()), port, parts))
            self._up_record.write_text(json.dumps({"version": UP_RECORD_VERSION, **record}))
            try:
                with self._children() as children:
                    yield children
            finally:
                self._up_record.unlink(missing_ok=True)

    @contextmanager
    def servers_for_a_command(self, *, may_create: bool) -> Iterator[None]:
        if not (may_create or self._has_data() or self.running_up()):
            raise InstallationError(
                f"{self.path} holds no installation yet, so run `memory-platform up` first, "
                "or set MEMORY_PLATFORM_DATA_DIR."
            )
        with self._lock_unless_up_runs() as up, ExitStack() as stack:
            if not up:
                self.start_servers(stack.enter_context(self._children()))
            elif not wait_until(_databases_exist, WAIT_FOR_UP_SECONDS):
                raise InstallationError(f"PostgreSQL does not answer, and {self.path / 'logs'} may say why.")
            yield

    def start_servers(self, children: Children) -> None:
        bin_dir = programs.ensure_installed(self._here.programs_dir)
        self._create_secrets()
        Servers(bin_dir, self.path, installation.socket_dir(self.path)).start(children)

    def _has_data(self) -> bool:
        return (self.path / "postgres").exists()

    def _create_secrets(self) -> None:
        if not installation.current().master_key:
            if self._has_data():
                raise InstallationError(
                    f"{self.path / MASTER_KEY_FILE} is missing, and the data here cannot be read without it, "
                    "so put it back or set MEMORY_PLATFORM_MASTER_KEY."
                )
            write_secret(self.path / MASTER_KEY_FILE, base64.urlsafe_b64encode(secrets.token_bytes(32)))
        if not (self.path / SOCKET_SALT_FILE).exists():
            write_secret(self.path / SOCKET_SALT_FILE, secrets.token_hex().encode())

    @contextmanager
    def _children(self) -> Iterator[Children]:
        try:
            with Children(self._roster_file) as children:
                yield children
        finally:
            if self._here.embedded:
                shutil.rmtree(installation.socket_dir(self.path), ignore_errors=True)

    @contextmanager
    def _lock_unless_up_runs(self) -> Iterator[RunningUp | None]:
        """Yield the `up` that holds the lock, or None once we hold it."""
        self._create()
        with (self._run / "lock").open("w") as lock:
            patient_until: float | None = time.monotonic() + 1
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    if up := self.running_up():
                        break
                else:
                    up = None
                    break
                if patient_until and time.monotonic() > patient_until:
                    say(f"Waiting for another command that is using {self.path} ...")
                    patient_until = None
                time.sleep(0.1)
            yield up

    def _create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._run.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise InstallationError(
                f"Cannot use {self.path} as the data folder: {error.strerror}."
            ) from error
        # Root could go on, and would leave files behind that lock the owner out.
        if self._run.stat().st_uid != os.geteuid():
            raise InstallationError(f"{self.path} belongs to another user, so run this command as that user.")


def _databases_exist() -> bool:
    # Read afresh, as a first start changes the address. The vault is created last.
    return postgres_answers(installation.current().vault_database_url)
