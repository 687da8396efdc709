"""Using several cores without letting their number change a result.

BLAS rounds differently on different numbers of threads, and iterative solvers magnify that into
different predictions. So estimators hold BLAS to one thread, and share out fixed blocks instead.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any, Generic, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
# Each thread holds a block of products, so more would cost much memory for little gain.
_MOST_THREADS = 8
_BLOCK_CELLS = 2**20


class ProcessWide(Generic[T]):
    """A setting of the whole process, which is undone when its last holder leaves."""

    def __init__(self, apply: Callable[[ExitStack], T]) -> None:
        self._apply, self._undo = apply, ExitStack()
        self._lock, self._holders = Lock(), 0

    @contextmanager
    def hold(self) -> Iterator[T]:
        """Apply the setting unless another holder has, and give what ``apply`` returned."""
        with self._lock:
            if not self._holders:
                self._value = self._apply(self._undo)
            self._holders += 1
        try:
            yield self._value
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undo.close()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@cache
def _usual_threads() -> int:
    """For a BLAS that threadpoolctl cannot see, such as macOS's Accelerate."""
    from joblib import cpu_count

    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(asked)) if asked.isdecimal() else cpu_count()


def _limit_blas(undo: ExitStack) -> int:
    allowed = min([library["num_threads"] for library in _blas().info()] or [_usual_threads()])
    undo.enter_context(_blas().limit(limits=1))
    return allowed


# Holds BLAS to one thread, and gives the number that it had before.
one_blas_thread = ProcessWide(_limit_blas).hold


def map_blocks(work: Callable[[Any], T], blocks: Sequence[Any]) -> Iterator[T]:
    """``map``, on as many threads as BLAS was allowed."""
    with one_blas_thread() as allowed:
        threads = min(allowed, len(blocks), _MOST_THREADS)
        if threads < 2:
            yield from map(work, blocks)
            return
        pool = ThreadPoolExecutor(threads)
        try:
            yield from pool.map(work, blocks)
        finally:
            pool.shutdown(cancel_futures=True)


def row_blocks(n_rows: int, width: int, *, cells: int = _BLOCK_CELLS) -> Iterator[slice]:
    """Runs of rows that hold about ``cells`` cells each, whatever the number of threads."""
    step = max(1, cells // max(width, 1))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))
