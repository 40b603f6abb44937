"""This process's embedder, as `settings.EMBEDDER` describes it: fetched once, loaded once, retried."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from django.conf import settings

from apps.text import loading
from apps.text.embedders import Embedder, EmbedderUnavailable, LocalEmbedder, RemoteEmbedder

__all__ = [
    "EmbedderUnavailable",
    "current",
    "download",
    "is_quick",
    "load_in_background",
    "model_name",
    "state",
]

logger = logging.getLogger(__name__)

State = Literal["loading", "ready", "failed"]

WAIT_SECONDS = 20.0
QUICK_CHARACTERS = 500


@dataclass(frozen=True, slots=True)
class _Choice:
    model: str
    file: str
    url: str
    api_key: str

    @classmethod
    def from_settings(cls) -> "_Choice":
        chosen = settings.EMBEDDER
        return cls(chosen["MODEL"], chosen["FILE"], chosen["URL"], chosen["API_KEY"])

    def fetch(self, name: str) -> Path:
        folder = Path(self.model).expanduser()
        if folder.is_absolute() or folder.is_dir():
            if not (folder / name).is_file():
                raise EmbedderUnavailable(f"The embedding model's folder {folder} has no {name}.")
            return folder / name
        try:
            return loading.from_hub(self.model, name)
        except Exception as error:  # The hub's errors share no base class.
            raise EmbedderUnavailable(
                f"Could not download {name} of the embedding model {self.model} ({type(error).__name__}): "
                "check its name and the network."
            ) from error

    def files(self) -> tuple[Path, Path]:
        return self.fetch(self.file), self.fetch("tokenizer.json")

    def open(self) -> Embedder:
        if self.url:
            return RemoteEmbedder(self.url, self.model, self.api_key)
        embedder = LocalEmbedder(*self.files())
        embedder.embed_words(["Ready?"])  # A model with other inputs fails here, not in a request.
        return embedder


_loaders: dict[_Choice, loading.Loader[Embedder]] = {}


def _forget_what_a_fork_breaks() -> None:
    """A child has none of its parent's threads, and must not share its connections."""
    for choice, loader in list(_loaders.items()):
        if not isinstance(loader.model, LocalEmbedder):
            del _loaders[choice]


os.register_at_fork(after_in_child=_forget_what_a_fork_breaks)


def _report(error: Exception) -> None:
    logger.warning("The embedder did not load, so search uses keywords only: %s", str(error) or repr(error))


def _loader() -> loading.Loader[Embedder]:
    choice = _Choice.from_settings()
    return _loaders.get(choice) or _loaders.setdefault(
        choice, loading.Loader(choice.open, patience=WAIT_SECONDS, report=_report)
    )


def download() -> None:
    """Fetch the model's files unless they are here, showing progress. Raises `EmbedderUnavailable`."""
    choice = _Choice.from_settings()
    if not choice.url:
        choice.files()


def load_in_background() -> None:
    _loader().start()


def state() -> State:
    """Asking starts a load that is due. The answer stays "failed" until a retry succeeds."""
    loader = _loader()
    loader.start()
    if loader.model is not None:
        return "ready"
    return "failed" if loader.failure else "loading"


def current() -> Embedder:
    """The embedder, after a short wait for its first load. Raises `EmbedderUnavailable`."""
    loader = _loader()
    if (embedder := loader.get()) is None:
        raise EmbedderUnavailable(loader.failure or "The embedding model is still loading.")
    return embedder


def is_quick(texts: Sequence[str]) -> bool:
    """Whether embedding these takes milliseconds: they are short, and the model is in this process."""
    short = len(texts) == 1 and len(texts[0]) <= QUICK_CHARACTERS
    return short and isinstance(_loader().model, LocalEmbedder)


def model_name() -> str:
    """What vectors made now are tagged with. Vectors are only compared under one name."""
    choice = _Choice.from_settings()
    return choice.model if choice.url else f"{choice.model}:{choice.file}"
