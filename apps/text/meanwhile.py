"""Embedding beside a request's round trips to PostgreSQL. The model lets go of the GIL, so they overlap."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

# Threads are made as they are needed, and a request uses one at most. So none waits behind another's text.
_MOST_THREADS = 512


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="embed")


os.register_at_fork(after_in_child=_threads.cache_clear)


def start(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
    """The work must not touch a database: its thread is in no tenant."""
    return _threads().submit(copy_context().run, lambda: work(*args, **kwargs))
