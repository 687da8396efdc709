"""Running jobs on this machine.

Each worker takes a batch (the jobs of one fold, which share a cache) and is handed its jobs one
by one. So every job is saved as it ends, and a worker's death is pinned on the job that it held.
No executor can do this: loky's takes a large cache for a leak and replaces the worker, and the
standard library's cannot stop a running job.
"""

import os
import signal
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import groupby
from multiprocessing import Pipe, resource_tracker
from multiprocessing.connection import Connection, wait
from threading import Thread
from typing import Any

from mlx._runtime.cache import caching
from mlx._runtime.memory import sharing_memory
from mlx._runtime.progress import reporting_to
from mlx.study.job import attempt
from mlx.study.task import Job, Task

Outcome = tuple[Job, bytes | str]
KILLED = "The worker process died, most likely for lack of memory."
# Starting workers takes seconds, so a study with less work left stays in this process.
_WORTH_SECONDS = 10.0
_TRIAL_SECONDS = 1.5
_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")


def batches(jobs: list[Job], at_least: int) -> list[list[Job]]:
    """Jobs by fold. Folds are divided only if some workers would otherwise have none."""
    # The jobs of one fit, which differ only in their threshold, stay together.
    by_fold: dict[Any, dict[str, list[Job]]] = {}
    for job in jobs:
        by_fold.setdefault(job.fold, {}).setdefault(job.fit_key, []).append(job)
    groups = [list(fits.values()) for fits in by_fold.values()]
    while 0 < len(groups) < at_least and len(largest := max(groups, key=len)) > 1:
        groups.remove(largest)
        groups += [largest[: len(largest) // 2], largest[len(largest) // 2 :]]
    return [[job for fit in fits for job in fit] for fits in groups]


def _serve(pipe: Connection, tasks: dict[str, Task], workers: int, on_progress: Any = None) -> None:
    """Answer each job that comes down the pipe, until it is closed."""
    with pipe, sharing_memory(workers), reporting_to(on_progress):
        try:
            for _, fold in groupby(iter(pipe.recv, None), lambda message: message[0].fold.key):
                with caching():
                    for job, new_tasks in fold:
                        tasks = new_tasks or tasks
                        pipe.send(attempt(tasks[job.fold.dataset], job))
        except (EOFError, OSError):
            return
        except BaseException as error:
            pipe.send(error)


def _serve_in_process(pipe: Connection, parent: Connection, workers: int) -> None:
    def leave_with_parent() -> None:
        wait([parent])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=leave_with_parent, daemon=True).start()
    _serve(pipe, {}, workers)


def _kill(process: Any) -> None:
    import psutil

    if process.is_alive():
        worker = psutil.Process(process.pid)
        for member in [*worker.children(recursive=True), worker]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.join()


@dataclass
class _Worker:
    """A thread or a process: the datasets that it holds, and the jobs that it has yet to answer."""

    pipe: Connection
    datasets: set[str] = field(default_factory=set)
    batch: deque[Job] = field(default_factory=deque)
    is_thread: bool = False


class _Pool:
    def __init__(self, tasks: dict[str, Task], waiting: list[list[Job]], cleanup: ExitStack):
        self._tasks, self._waiting, self._cleanup = tasks, deque(waiting), cleanup
        self.busy: dict[Any, _Worker] = {}
        self.processes = 0

    def start_thread(self, on_progress: Callable[[str, float], None]) -> None:
        # Jobs never run in the main thread, which must stay free to hear Ctrl-C.
        pipe, far_end = Pipe()
        Thread(target=_serve, args=(far_end, self._tasks, 1, on_progress), daemon=True).start()
        self._feed(_Worker(self._cleanup.enter_context(pipe), set(self._tasks), is_thread=True))

    def start_processes(self, most: int) -> None:
        self.processes = min(most, len(self._waiting) + len(self.busy))
        for pipe in [self._spawn() for _ in range(self.processes - len(self.busy))]:
            self._feed(_Worker(pipe))

    def _spawn(self) -> Connection:
        from joblib.externals.loky.backend import get_context

        (pipe, far_end), (parent, alive) = Pipe(), Pipe(duplex=False)
        threads = str(max(1, _cores() // self.processes))
        process = get_context("loky").Process(
            target=_serve_in_process,
            args=(far_end, parent, self.processes),
            env={f"{name}_NUM_THREADS": threads for name in _THREAD_VARIABLES},
        )
        self._cleanup.enter_context(pipe)
        self._cleanup.enter_context(alive)
        self._cleanup.callback(_kill, process)
        with far_end, parent, ExitStack() as restore:
            if os.name == "posix":
                # The child inherits the mask, so Ctrl-C cannot hit it while it starts up.
                # The tracker comes first, because starting it clears the mask.
                resource_tracker.ensure_running()
                mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
                restore.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
            process.start()
        return pipe

    def _feed(self, worker: _Worker) -> None:
        """Send the worker its next job. A process takes over from a dead one, or the thread."""
        if not worker.batch and self._waiting:
            worker.batch = deque(self._waiting.popleft())
        if not worker.batch or (worker.is_thread and self.processes > 1):
            worker.pipe.close()
        if not worker.batch:
            return
        if worker.pipe.closed:
            worker = _Worker(self._spawn(), batch=worker.batch)
        name, new_tasks = worker.batch[0].fold.dataset, {}
        if name not in worker.datasets:
            worker.datasets, new_tasks = {name}, {name: self._tasks[name]}
        self.busy[worker.pipe] = worker
        with suppress(OSError):  # If the process is dead, `collect` finds out.
            worker.pipe.send((worker.batch[0], new_tasks))

    def collect(self, timeout: float) -> Iterator[Outcome]:
        for pipe in wait(list(self.busy), timeout):
            worker = self.busy.pop(pipe)
            try:
                result = worker.pipe.recv()
            except (EOFError, OSError):
                worker.pipe.close()
                result = KILLED
            if isinstance(result, BaseException):
                raise result
            job = worker.batch.popleft()
            self._feed(worker)
            yield job, result


def _cores() -> int:
    from joblib import cpu_count

    return cpu_count()


def run_locally(
    tasks: dict[str, Task],
    jobs: list[Job],
    workers: int | None,
    on_progress: Callable[[str, float], None],
) -> Generator[Outcome, None, None]:
    """Yield each job as it ends. ``workers=None`` takes all cores once that is seen to pay."""
    most, start = workers or _cores(), time.monotonic()
    with ExitStack() as cleanup:
        pool = _Pool(tasks, batches(jobs, most), cleanup)
        if workers in (None, 1):
            pool.start_thread(on_progress)
        else:
            pool.start_processes(most)
        done = 0
        while pool.busy:
            for outcome in pool.collect(timeout=0.2):
                done += 1
                yield outcome
            spent = time.monotonic() - start
            left = spent / max(done, 1) * (len(jobs) - done)
            if not pool.processes and spent > _TRIAL_SECONDS and left > _WORTH_SECONDS:
                pool.start_processes(most)
