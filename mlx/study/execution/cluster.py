"""Running jobs on a Dask cluster. Workers read and write no files."""

import logging
import warnings
from collections import Counter
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError
from contextlib import ExitStack
from typing import Any
from uuid import uuid4

from mlx import __version__
from mlx._runtime.cache import caching
from mlx._runtime.memory import limiting_memory, sharing_memory
from mlx.errors import MlxError
from mlx.study.execution.workers import KILLED, Outcome, batches
from mlx.study.job import attempt
from mlx.study.task import Job, Task

_CONNECT_SECONDS = 4


class _Opaque:
    """Hides its content from Dask, which would search lists and dataclasses for tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _hold(data: _Opaque) -> _Opaque:
    return data


def _run_batch(task: _Opaque, jobs: _Opaque, version: str, workers: int) -> list[bytes | str]:
    from distributed import get_worker

    if version != __version__:
        return [f"A worker has mlx {__version__}, not {version}."] * len(jobs.content)
    worker = get_worker()
    limit = (worker.memory_manager.memory_limit or 0) // worker.state.nthreads
    with caching(), sharing_memory(workers), limiting_memory(limit):
        return [attempt(task.content, job) for job in jobs.content]


def _connect(address: str, cleanup: ExitStack) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise MlxError(
            '--scheduler needs Dask. In the mlx source folder, run: pip install ".[dask]"'
        ) from error
    logger = logging.getLogger("distributed")
    cleanup.callback(logger.setLevel, logger.level)
    logger.setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MlxError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, "
            "and give its address as tcp://HOST:PORT."
        ) from error


def run_on_cluster(
    tasks: dict[str, Task], jobs: list[Job], address: str, tell: Callable[[str], None]
) -> Generator[Outcome, None, None]:
    """Yield the jobs of each fold as that fold ends."""
    with ExitStack() as cleanup, _connect(address, cleanup) as client, warnings.catch_warnings():
        from distributed import KilledWorker, as_completed

        warnings.filterwarnings("ignore", "Sending large graph")
        threads_by_host: Counter[str] = Counter()
        for worker, threads in client.nthreads().items():
            threads_by_host[worker.rpartition(":")[0]] += threads
        if not threads_by_host:
            tell(f"The scheduler at {address} has no workers yet. Waiting for them.")
        sharing = max(threads_by_host.values(), default=1)
        # Sent as a task and not scattered: the scheduler then keeps the dataset, and can hand it
        # out again when the workers that held it die.
        held = {
            name: client.submit(_hold, _Opaque(tasks[name]), key=f"mlx-data-{uuid4()}")
            for name in dict.fromkeys(job.fold.dataset for job in jobs)
        }
        pending, finished = {}, as_completed(loop=client.loop)

        def submit(batch: list[Job]) -> None:
            data, key = held[batch[0].fold.dataset], f"mlx-fold-{uuid4()}"
            pending[key] = batch
            finished.add(
                client.submit(_run_batch, data, _Opaque(batch), __version__, sharing, key=key)
            )

        for batch in batches(jobs, threads_by_host.total()):
            submit(batch)
        for future in finished:
            batch = pending.pop(future.key)
            try:
                results = future.result()
            except KilledWorker:
                if len(batch) > 1:
                    # Find out which of them kills its worker.
                    for job in batch:
                        submit([job])
                    continue
                results = [KILLED]
            except (CancelledError, OSError) as error:
                raise MlxError(
                    f"Lost the scheduler at {address}. Finished jobs are saved: "
                    "run the same command to go on."
                ) from error
            except Exception as error:
                raise MlxError(
                    f"The cluster could not run a job ({type(error).__name__}: {error}). "
                    "Is this version of mlx installed on the scheduler and on every worker?"
                ) from error
            future.release()
            yield from zip(batch, results, strict=True)
