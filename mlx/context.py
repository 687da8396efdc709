"""What a caller can lend to the estimators that it runs. None of it changes a result."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np

from mlx.arrays import fingerprint

T = TypeVar("T")


def _size(value: Any, depth: int = 4) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes
    if depth == 0:
        return 0
    inner = value if isinstance(value, tuple | list) else getattr(value, "__dict__", {}).values()
    return sum(_size(item, depth - 1) for item in inner)


class Cache:
    """Keeps the most recently used results, up to a number of bytes."""

    def __init__(self, capacity: int = 600 * 2**20) -> None:
        self._capacity = capacity
        self._entries: OrderedDict[str, tuple[Any, int]] = OrderedDict()
        self._used = 0

    def get(self, key: str, compute: Callable[[], T]) -> T:
        if key in self._entries:
            self._entries.move_to_end(key)
            return self._entries[key][0]
        value = compute()
        size = _size(value)
        if size <= self._capacity:
            self._entries[key] = (value, size)
            self._used += size
            while self._used > self._capacity:
                self._used -= self._entries.popitem(last=False)[1][1]
        return value


@dataclass(frozen=True)
class Context:
    cache: Cache | None = None
    # Searches that are cached look this far, so that one serves a whole sweep of k.
    largest_k: int = 0
    # For messages: the runner passes bare arrays.
    feature_names: tuple[str, ...] | None = None
    on_progress: Callable[[str, float], None] | None = None
    # How many processes share this machine's memory.
    workers: int = 1


_current: ContextVar[Context | None] = ContextVar("mlx_context", default=None)


def current() -> Context:
    return _current.get() or Context()


@contextmanager
def using(**changes: Any) -> Iterator[None]:
    token = _current.set(replace(current(), **changes))
    try:
        yield
    finally:
        _current.reset(token)


def shared(compute: Callable[[], T], *inputs: Any) -> T:
    """``compute()``, or its earlier result if a cache is lent and holds one for these inputs.

    The inputs must be all that the result depends on. The result must not be changed afterwards,
    and a warning raised inside ``compute`` is heard only the first time.
    """
    cache = current().cache
    return compute() if cache is None else cache.get(fingerprint(*inputs), compute)


def key(*content: Any) -> str:
    """A short stand-in for content in keys. With no cache lent it is merely unique, and free."""
    return uuid4().hex if current().cache is None else fingerprint(*content)


def progress(stage: str, share_done: float) -> None:
    if (listener := current().on_progress) is not None:
        listener(stage, share_done)


def total_memory() -> int:
    """The bytes of memory of this machine, or of the container if that is less."""
    import psutil

    sizes = [psutil.virtual_memory().total]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        try:
            sizes.append(int(Path("/sys/fs/cgroup", name).read_text()))
        except (OSError, ValueError):
            continue
    return min(sizes)


def memory_budget() -> int:
    """The bytes that one worker may plan to use."""
    return int(0.75 * total_memory() / current().workers)
