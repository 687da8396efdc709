"""A cache keyed by content, through which the fits of one fold share work."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from time import perf_counter
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

import numpy as np

from mlx._runtime.fingerprint import fingerprint
from mlx._runtime.setting import Setting

T = TypeVar("T")
_CAPACITY_BYTES = 600 * 2**20


def _size(value: Any, depth: int = 4) -> int:
    """The bytes of the arrays in a value, down to this depth."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    if depth == 0:
        return 0
    inner = value if isinstance(value, tuple | list) else getattr(value, "__dict__", {}).values()
    return sum(_size(item, depth - 1) for item in inner)


class Work:
    """The seconds that each shared result took to compute, not counting those that it used."""

    def __init__(self) -> None:
        self.computed: dict[str, float] = {}
        self.used: dict[str, float] = {}

    @property
    def seconds_spared(self) -> float:
        """What it would have cost to compute the results that others had computed already."""
        return sum(seconds for key, seconds in self.used.items() if key not in self.computed)


_work = Setting[Work | None](None)


@contextmanager
def counting_work() -> Iterator[Work]:
    """Note which shared results are computed inside, and which are used."""
    outer, work = _work.get(), Work()
    with _work.set_to(work):
        yield work
    if outer:
        outer.computed |= work.computed
        outer.used |= work.used


class _Kept(NamedTuple):
    value: Any
    size: int
    costs: dict[str, float]  # Its own, and those of all that it was computed from.


class Cache:
    """Keeps the most recently used results, up to a number of bytes."""

    def __init__(self, capacity: int = _CAPACITY_BYTES) -> None:
        self._capacity = capacity
        self._entries: OrderedDict[str, _Kept] = OrderedDict()
        self._slots: dict[str, str] = {}
        self._used = 0

    def get(self, key: str, compute: Callable[[], T], slot: str = "") -> T:
        """The value that is kept under this key, or else ``compute()``."""
        with counting_work() as work:
            if key in self._entries:
                self._entries.move_to_end(key)
                work.used |= self._entries[key].costs
                return self._entries[key].value
            if slot:
                self._entries.pop(self._slots.get(slot, ""), None)
                self._slots[slot] = key
            start = perf_counter()
            value = compute()
            work.computed[key] = perf_counter() - start - sum(work.computed.values())
        size = 0 if slot else _size(value)
        if size <= self._capacity:
            self._entries[key] = _Kept(value, size, work.used | work.computed)
            self._used += size
            while self._used > self._capacity:
                self._used -= self._entries.popitem(last=False)[1].size
        return value


_cache = Setting[Cache | None](None)


def caching(cache: Cache | None = None) -> AbstractContextManager[None]:
    """Make ``shared`` use this cache, or a new one. It changes no result."""
    return _cache.set_to(cache or Cache())


def is_caching() -> bool:
    """Whether the caller is inside ``caching``."""
    return _cache.get() is not None


def sharing() -> AbstractContextManager[None]:
    """``caching``, unless the caller is inside it already."""
    return nullcontext() if is_caching() else caching()


def shared(compute: Callable[[], T], *inputs: Any, slot: str = "") -> T:
    """``compute()``, or its earlier result if there is a cache that holds one for these inputs.

    The inputs must be all that the result depends on. The result must not be changed afterwards,
    and a warning raised inside ``compute`` is heard only the first time. A ``slot`` holds only
    its latest result, and is for those whose size cannot be told.
    """
    cache = _cache.get()
    return compute() if cache is None else cache.get(fingerprint(*inputs), compute, slot)


def cache_key(*content: Any) -> str:
    """A short stand-in for content in keys. With no cache it is merely unique, and free."""
    return fingerprint(*content) if is_caching() else uuid4().hex
