"""Makes .venv match requirements.lock, with the standard library alone. Does nothing if it already does.

It installs what the platform needs to run, or with `--dev` the tools and frameworks of the tests too.
"""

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


def is_current(dev: bool) -> bool:
    enough = [f"{fingerprint()} {level}" for level in (["dev"] if dev else ["dev", "run"])]
    return PYTHON.exists() and STAMP.exists() and STAMP.read_text() in enough


def run(*command: str | Path, or_else: str) -> None:
    # Standard output is left to the command that the calling script goes on to run.
    if subprocess.run(command, stdout=sys.stderr).returncode:
        sys.exit(or_else)


def install(dev: bool) -> None:
    print("Installing Python packages into .venv (only when the lock file changes) ...", file=sys.stderr)
    if not (PYTHON.exists() and (VENV / "bin/pip").exists()):
        advice = "Python could not create .venv; on Debian and Ubuntu, install the package python3-venv."
        run(sys.executable, "-m", "venv", VENV, or_else=advice)
    pip = [PYTHON, "-m", "pip", "install", "--disable-pip-version-check"]
    advice = "Could not install the Python packages, which needs the network once."
    editable = [*pip, "--no-build-isolation", "--editable"]
    if dev:
        # For this many packages uv takes seconds and pip minutes, but only pip reads a mirror from pip.conf.
        run(*pip, "--quiet", "--constraint", LOCK, "uv", or_else=advice)
        uv = [PYTHON, "-m", "uv", "pip", "install", "--quiet", "--no-deps", "--requirement", LOCK]
        if subprocess.run(uv, env=os.environ | {"UV_SYSTEM_CERTS": "1"}).returncode:
            run(*pip, "--no-compile", "--no-deps", "--requirement", LOCK, or_else=advice)
        for project in (ROOT, ROOT / "client"):
            run(*editable, project, "--no-deps", "--quiet", or_else=advice)
    else:
        run(*pip, "--constraint", LOCK, "hatchling", "editables", or_else=advice)
        run(*editable, ROOT, "--constraint", LOCK, or_else=advice)
    STAMP.write_text(f"{fingerprint()} {'dev' if dev else 'run'}")


def main() -> None:
    dev = sys.argv[1:] == ["--dev"]
    with LOCK.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # scripts/start and scripts/test may be started together.
        if not is_current(dev):
            install(dev)


if __name__ == "__main__":
    main()
