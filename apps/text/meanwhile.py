"""Embedding beside a request's round trips to PostgreSQL. The model lets go of the GIL, so they overlap.

The work must not touch a database: its thread is in no tenant.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

# Threads are made as they are needed, so that no request waits behind another's text.
_MOST_THREADS = 512

_under_way: ContextVar[tuple[object, Future[Any]] | None] = ContextVar("under_way", default=None)


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="embed")


os.register_at_fork(after_in_child=_threads.cache_clear)


def start(work: Callable[[*Arguments], T], *arguments: *Arguments) -> Future[T]:
    if (early := _under_way.get()) and early[0] == (work, arguments):
        return early[1]
    return _threads().submit(copy_context().run, lambda: work(*arguments))


@contextmanager
def early(work: Callable[[*Arguments], object], *arguments: *Arguments) -> Iterator[None]:
    """A guess at a `start` inside the block, which then finds its work under way. A wrong one is ignored."""
    token = _under_way.set(((work, arguments), start(work, *arguments)))
    try:
        yield
    finally:
        _under_way.reset(token)
