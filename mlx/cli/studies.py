"""What the terminal shows before and during a study. Commands import this late."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from mlx.cli.progress import counting, working
from mlx.cli.terminal import plain, print_table
from mlx.report.analysis.wording import counted
from mlx.study.plan import Study
from mlx.study.results.store import Store
from mlx.study.runner import Progress
from mlx.study.task import Job


class TerminalProgress(Progress):
    """Says how many jobs there are, and counts them."""

    @contextmanager
    def running(self, study: str, n_to_run: int, n_stored: int) -> Iterator[None]:
        click.echo(f"{plain(study)}: {counted(n_to_run, 'job')} to run, {n_stored} done.", err=True)
        with counting(study, n_to_run) as self._meter:
            yield

    @contextmanager
    def fitting(self) -> Iterator[None]:
        with working("fitting"):
            yield

    def job_ended(self) -> None:
        self._meter.job_ended()

    def inside_job(self, stage: str, share_done: float) -> None:
        self._meter.inside_job(stage, share_done)


def print_plan(study: Study, wanted: list[Job], store: Store, force: bool) -> None:
    """Show what a run would do and download."""
    done = set() if force else {job.key for job in wanted if store.read(job.key)}
    rows: list[tuple[str, int, int, int]] = []
    for name in study.tasks:
        stored = [job.key in done for job in wanted if job.fold.dataset == name]
        rows.append((name, len(stored), sum(stored), len(stored) - sum(stored)))
    downloads = []
    for entry in study.file.config.datasets:
        if files := study.downloads(entry):
            downloads += files
            count = study.count_jobs(entry)
            rows.append((f"{entry.name or entry.path} (not downloaded)", count, 0, count))
    _, *counts = zip(*rows, strict=True)
    total = ("all", *map(sum, counts))
    title = f"{study.name}, into {store.folder}"
    print_table(("dataset", "jobs", "done", "to run"), [*rows, total], title=title)
    click.echo(plain("\n  ".join(["To download:", *downloads])) if downloads else "No downloads.")
