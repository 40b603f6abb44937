"""Other programs that some tests need."""

import os

import pytest

from memory_platform import installation
from memory_platform.embedded import programs


def require(present, what):
    """Skips the test for want of something, except in CI, which skips nothing."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This test needs {what}.")


def conda_program(package, name):
    """The path of a program from conda-forge, installed into the download cache on first use."""
    prefix = installation.current().cache_dir / f"test-{package}"
    try:
        programs.ensure_installed(prefix, [package], package)
    except installation.InstallationError as error:
        require(False, f"{package} ({error})")
    return next(path for path in prefix.rglob(name) if path.is_file() and os.access(path, os.X_OK))
