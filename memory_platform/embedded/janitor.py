"""Waits for its owner to end, however that happens, and cleans up after it.

Arguments: OWNER_PID ROSTER_FILE [FOLDER_TO_REMOVE]...
"""

import shutil
import sys
from pathlib import Path

from memory_platform.embedded.processes import Roster, stop_orphans


def main(owner: str, roster_file: str, *folders: str) -> None:
    sys.stdin.buffer.read()  # The kernel closes the owner's end of this pipe even after kill -9.
    roster = Roster.read(Path(roster_file))
    if roster and roster.owner.pid == int(owner):  # Otherwise a successor has done the work.
        stop_orphans(roster)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
