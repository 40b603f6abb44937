"""The peers' own virtual environment, which sees the product's packages, and a PostgreSQL with pgvector."""

import asyncio
import os
import site
import subprocess
import sys
import sysconfig
import tempfile
import venv
from dataclasses import replace
from pathlib import Path
from shutil import copytree

import rattler
from rattler.package_streaming import download_and_extract

from memory_platform import installation
from memory_platform.embedded import programs

PEERS = ("langgraph==1.3.6", "langgraph-checkpoint-postgres==3.2.0", "mem0ai[nlp]==2.2.1")
#: mem0 needs it for keywords and names, and PyPI does not have it.
SPACY_MODEL = "spacy-model-en_core_web_sm 3.8.*"

CHECKOUT = Path(__file__).resolve().parents[2]
FOLDER = installation.current().cache_dir / "comparison"
ENVIRONMENT = FOLDER / "python"
PYTHON = ENVIRONMENT / "bin/python"
#: Names the interpreter that the command was started with. The product runs on that one, without the peers.
PRODUCT_PYTHON = "COMPARISON_PRODUCT_PYTHON"


def enter() -> None:
    """Starts this command again in the peers' environment, unless it is there already."""
    if PRODUCT_PYTHON in os.environ:
        return
    servers = replace(installation.current(), cache_dir=FOLDER).programs_dir
    programs.ensure_installed(servers, [*programs.PACKAGES, "pgvector"], "PostgreSQL, pgvector and Redis")
    finished, wanted = ENVIRONMENT / ".installed", repr((PEERS, SPACY_MODEL, sys.prefix))
    if not finished.exists() or finished.read_text() != wanted:
        _install()
        finished.write_text(wanted)
    variables = {
        PRODUCT_PYTHON: sys.executable,
        "PYTHONPATH": os.pathsep.join(map(str, (CHECKOUT, CHECKOUT / "client"))),
        "MEM0_TELEMETRY": "False",
        "MEM0_DIR": str(FOLDER / "mem0"),
        "LANGSMITH_TRACING": "false",
    }
    os.execve(PYTHON, [PYTHON, "-m", __package__, *sys.argv[1:]], os.environ | variables)


def _install() -> None:
    print("Installing the peers (first run only) ...", file=sys.stderr)
    venv.create(ENVIRONMENT, clear=True, with_pip=True, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": ENVIRONMENT}))
    (packages / "product.pth").write_text("\n".join(site.getsitepackages()))
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", *PEERS], check=True)
    asyncio.run(_unpack(SPACY_MODEL, packages))


async def _unpack(spec: str, packages: Path) -> None:
    """One pure Python package from conda-forge, without its dependencies."""
    channel = os.environ.get("MEMORY_PLATFORM_CONDA_CHANNEL", "conda-forge")
    with tempfile.TemporaryDirectory() as scratch:
        gateway = rattler.Gateway(cache_dir=Path(scratch, "index"))
        [[record, *_]] = await gateway.query([channel], ["noarch"], [spec], recursive=False)
        unpacked = Path(scratch, "package")
        await download_and_extract(rattler.Client.default_client(), record.url, unpacked, record.sha256)
        copytree(unpacked / "site-packages", packages, dirs_exist_ok=True)
