"""Progress goes to standard error, because scripts read what commands print on standard output."""

import sys


def say(line: str) -> None:
    sys.stderr.write(line + "\n")
    sys.stderr.flush()
