"""Writing files so that a power cut does not lose them."""

import os
from pathlib import Path


def write_secret(path: Path, secret: bytes) -> None:
    """Write it whole and durably: data sealed under a master key that a power cut lost is lost too."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.touch(mode=0o600)
    draft.write_bytes(secret + b"\n")
    flush(draft)
    draft.replace(path)
    flush(path.parent)
    flush(path.parent.parent)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
