"""Makes .venv match requirements.lock, with the standard library alone. Does nothing if it already does."""

import fcntl
import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
LOCK = ROOT / "requirements.lock"
STAMP = VENV / ".installed"
PYTHON = VENV / "bin/python"


def fingerprint() -> str:
    # A virtual environment holds absolute paths, so it does not survive a move of the checkout.
    inputs = os.fsencode(ROOT) + LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    return hashlib.sha256(inputs).hexdigest()


def is_current() -> bool:
    return PYTHON.exists() and STAMP.exists() and STAMP.read_text() == fingerprint()


def run(*command: str | Path, or_else: str) -> None:
    # Standard output is left to the command that the calling script goes on to run.
    if subprocess.run(command, stdout=sys.stderr).returncode:
        sys.exit(or_else)


def install() -> None:
    print("Installing Python packages into .venv (only when the lock file changes) ...", file=sys.stderr)
    if not (PYTHON.exists() and (VENV / "bin/pip").exists()):
        advice = "Python could not create .venv; on Debian and Ubuntu, install the package python3-venv."
        run(sys.executable, "-m", "venv", VENV, or_else=advice)
    pip = [PYTHON, "-m", "pip", "install", "--disable-pip-version-check", "--no-deps"]
    advice = "Could not install the Python packages, which needs the network once."
    run(*pip, "--requirement", LOCK, or_else=advice)
    advice = "Could not install Memory Platform itself into .venv."
    for project in (ROOT, ROOT / "client"):
        run(*pip, "--quiet", "--no-build-isolation", "--editable", project, or_else=advice)
    STAMP.write_text(fingerprint())


def main() -> None:
    with LOCK.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # scripts/start and scripts/test may be started together.
        if not is_current():
            install()


if __name__ == "__main__":
    main()
