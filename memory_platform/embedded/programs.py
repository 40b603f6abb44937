"""Installs conda-forge's PostgreSQL and Redis into the cache folder."""

import asyncio
import fcntl
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from memory_platform.embedded.console import say
from memory_platform.installation import POSTGRES_MAJOR, InstallationError

PACKAGES = [f"postgresql {POSTGRES_MAJOR}.*", "redis-server >=7,<9"]


def ensure_installed(
    prefix: Path, packages: Sequence[str] = PACKAGES, what: str = "PostgreSQL and Redis"
) -> Path:
    """Return the folder of the programs, downloading them if this is the first time."""
    # Written last, so that an interrupted installation is never taken for a whole one.
    finished = prefix / ".installed"
    if not os.access(finished, os.F_OK):
        umask = os.umask(0o022)  # Under root, another user runs these programs.
        try:
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with prefix.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not finished.exists():
                    _install(prefix, packages, what)
                    finished.touch()
        except OSError as error:
            raise InstallationError(
                f"Cannot write to {prefix.parent} ({error.strerror}), so set MEMORY_PLATFORM_CACHE_DIR."
            ) from error
        finally:
            os.umask(umask)
    return prefix / "bin"


def _install(prefix: Path, packages: Sequence[str], what: str) -> None:
    channel = os.environ.get("MEMORY_PLATFORM_CONDA_CHANNEL", "conda-forge")
    downloads = prefix.with_suffix(".downloads")
    shutil.rmtree(prefix, ignore_errors=True)
    say(f"Downloading {what} (first start only) ...")
    try:
        asyncio.run(_download(channel, packages, prefix, downloads))
    except Exception as error:  # rattler's errors share no base class.
        cause = str(error).strip().splitlines()[-1].strip().removeprefix("Caused by: ").rstrip(".")
        raise InstallationError(
            f"Could not download {what}, which needs the network once ({cause})."
        ) from error
    shutil.rmtree(downloads, ignore_errors=True)


async def _download(channel: str, packages: Sequence[str], prefix: Path, downloads: Path) -> None:
    import rattler  # Slow to import, and needed once.

    records = await rattler.solve(
        [channel],
        packages,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    say(f"  {len(records)} packages, {sum(record.size or 0 for record in records) / 1e6:.0f} MB")
    # rattler draws its bars on a terminal only; a log gets a line now and then.
    installing = asyncio.ensure_future(
        rattler.install(records, prefix, cache_dir=downloads / "packages", execute_link_scripts=False)
    )
    while not (await asyncio.wait([installing], timeout=2))[0]:
        if not sys.stderr.isatty():
            say(f"  {len(list(prefix.glob('conda-meta/*.json')))} of {len(records)} installed")
    await installing
