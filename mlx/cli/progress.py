"""Progress on standard error: a bar on a terminal, and a plain line now and then elsewhere."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import click

from mlx._runtime.progress import reporting_to
from mlx.cli.terminal import console, plain

_PLAIN_EVERY_SECONDS = 15


class Meter:
    """Counts ``total`` jobs; with none, it follows the stages of one long call."""

    def __init__(self, description: str, total: int | None) -> None:
        self._description, self._total = plain(description), total
        self._done, self._stage, self._share = 0, "", 0.0
        self._start = self._last_line = self._last_job = time.monotonic()

    def job_ended(self) -> None:
        self._done, self._stage, self._last_job = self._done + 1, "", time.monotonic()
        self._print_if_due()

    def inside_job(self, stage: str, share_done: float) -> None:
        self._stage, self._share = stage, share_done
        self._print_if_due()

    def _status(self) -> str:
        now = time.monotonic()
        words = [f"{self._done}/{self._total} jobs"] if self._total else []
        if self._total and self._done:
            left = (now - self._start) / self._done * (self._total - self._done)
            words.append(f"{timedelta(seconds=round(left))} left")
        else:
            words.append(f"{timedelta(seconds=round(now - self._start))} so far")
        if self._stage and now - self._last_job > 1:
            words.append(f"{self._stage} {self._share:.0%}")
        return ", ".join(words)

    def _print_if_due(self) -> None:
        now = time.monotonic()
        if now - self._last_line > _PLAIN_EVERY_SECONDS and not sys.stderr.isatty():
            self._last_line = now
            click.echo(f"{self._description}: {self._status()}", err=True)

    def __rich__(self) -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        share = self._done / self._total if self._total else self._share
        line = Table.grid(padding=(0, 1))
        line.add_row(
            Text(self._description[:20]), ProgressBar(1, share, width=16), Text(self._status())
        )
        return line


@contextmanager
def counting(description: str, total: int | None) -> Iterator[Meter]:
    """Show a ``Meter`` for as long as the block runs."""
    meter = Meter(description, total)
    if not sys.stderr.isatty():
        yield meter
        return
    from rich.live import Live

    with Live(meter, console=console(stderr=True), transient=True, redirect_stdout=False):
        yield meter


@contextmanager
def working(description: str) -> Iterator[None]:
    """Show the progress that estimators report from inside a long call."""
    with counting(description, None) as meter, reporting_to(meter.inside_job):
        yield


@contextmanager
def stopping_on_interrupt(force: bool = False, has_jobs: bool = True) -> Iterator[None]:
    """End at once on Ctrl-C, saying how to go on with any jobs."""
    try:
        yield
    except KeyboardInterrupt:
        how = f"run the same command{' without --force' if force else ''} to go on"
        saved = f" Finished jobs are saved: {how}." if has_jobs else ""
        click.echo(f"\nStopped.{saved}", err=True)
        sys.stdout.flush()
        # A job may be deep in compiled code, which an ordinary exit would wait for.
        os._exit(130)
