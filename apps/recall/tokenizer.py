"""Counting tokens with the tokenizer that `settings.TOKENIZER` names."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from django.conf import settings

logger = logging.getLogger(__name__)

FILE = "tokenizer.json"
# Loading from disk takes under a second, and is worth waiting for. A download that hangs is not.
WAIT_SECONDS = 10.0
RETRY_SECONDS = 60.0


@dataclass(frozen=True)
class Tokenizer:
    name: str
    count: Callable[[str], int]


#: No byte-level tokenizer makes more tokens than there are bytes, so a budget counted in these still holds.
BYTES = Tokenizer("utf-8-bytes", lambda text: len(text.encode()))


def current() -> Tokenizer:
    """`BYTES` for as long as the named one cannot be loaded."""
    return _loader(settings.TOKENIZER).get()


class _Loader:
    def __init__(self, name: str) -> None:
        self._name = name
        self._tokenizer = BYTES
        self._lock = threading.Lock()
        self._next_try = 0.0
        self._wait_until = time.monotonic() + WAIT_SECONDS
        self._settled = threading.Event()

    def get(self) -> Tokenizer:
        with self._lock:
            if time.monotonic() >= self._next_try:
                self._next_try = float("inf")
                threading.Thread(target=self._load, name="load-tokenizer", daemon=True).start()
        self._settled.wait(max(0.0, self._wait_until - time.monotonic()))
        return self._tokenizer

    def _load(self) -> None:
        try:
            self._tokenizer = _open(self._name)
        except Exception as error:  # The hub's errors share no base class.
            self._next_try = time.monotonic() + RETRY_SECONDS
            logger.warning("No tokenizer %s (%s), so budgets count bytes", self._name, type(error).__name__)
        finally:
            self._settled.set()


_loader = cache(_Loader)


def _open(name: str) -> Tokenizer:
    # Imported here so that commands which count nothing start quickly.
    import tokenizers
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    folder = Path(name).expanduser()
    if folder.is_absolute():
        path, name = folder / FILE, folder.name  # Replies carry the name, and a path is not theirs to know.
    else:
        cached = try_to_load_from_cache(name, FILE)
        path = Path(cached if isinstance(cached, str) else hf_hub_download(name, FILE))
    model = tokenizers.Tokenizer.from_file(path).compile()

    def count(text: str) -> int:
        # Text that spells a special token is counted as the plain text that it is.
        plain = model.encode(
            text, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        )
        return len(plain.ids)

    return Tokenizer(name, count)
