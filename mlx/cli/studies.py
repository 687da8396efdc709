"""The steps of running a study. This imports heavy libraries, so commands import it late."""

import shlex
from pathlib import Path

import click

from mlx.analysis.significance import write_comparisons
from mlx.cli.overview import print_overview, print_problems, print_warning
from mlx.cli.progress import counting
from mlx.cli.terminal import notice, plain, print_table
from mlx.errors import MlxError, listing, suggestion
from mlx.experiment.plan import Study, narrow, open_study
from mlx.experiment.runner import Outcomes, recall, run_jobs
from mlx.experiment.summary import write_results
from mlx.experiment.task import Job
from mlx.results.store import Store


def load_datasets(study: Study, positions: list[int]) -> None:
    """Load these of the config's datasets, and show what their readers noted."""
    for position in positions:
        study.add_dataset(position)
    for warning in study.data_warnings:
        print_warning(warning)


def open_studies(configs: tuple[Path, ...], dry_run: bool) -> list[Study]:
    """Check the configs and load their data. A dry run downloads nothing."""
    studies = [open_study(path) for path in configs]
    names = [study.name for study in studies]
    if twice := {name for name in names if names.count(name) > 1}:
        raise MlxError(f"Two configs are called {listing(twice)} and would share one folder.")
    for study in studies:
        entries = enumerate(study.file.config.datasets)
        load_datasets(
            study, [i for i, entry in entries if not (dry_run and study.downloads(entry))]
        )
    return studies


def select_jobs(studies: list[Study], only: tuple[str, ...]) -> list[list[Job]]:
    """The jobs of each study that --only leaves."""
    known = [name for study in studies for name in study.names()]
    for name in set(only).difference(known):
        hint = suggestion(name, known) or f" There are {listing(dict.fromkeys(known), 12)}."
        raise MlxError(f"--only {name}: no dataset, editor or classifier has this name.{hint}")
    return [narrow(study, only) for study in studies]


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


def finish_jobs(
    study: Study,
    wanted: list[Job],
    store: Store,
    workers: int | None,
    scheduler: str | None = None,
    force: bool = False,
) -> Outcomes:
    """Run those of the wanted jobs that the store lacks, or all of them if forced."""
    if force:
        # At once, so that a run that fails or is stopped leaves no old record beside new ones.
        store.discard(job.key for job in wanted)
    outcomes = recall(study, store, study.jobs)
    jobs = outcomes.missing(wanted)
    stored = sum(job.key in outcomes.done for job in wanted)
    plural = "" if len(jobs) == 1 else "s"
    click.echo(f"{plain(study.name)}: {len(jobs)} job{plural} to run, {stored} done.", err=True)
    if jobs:
        with counting(study.name, len(jobs)) as meter:
            run_jobs(
                jobs,
                store,
                outcomes,
                watcher=meter,
                tell=notice,
                workers=workers,
                scheduler=scheduler,
            )
    return outcomes


def conclude(study: Study, outcomes: Outcomes, store: Store, with_report: bool) -> None:
    """Write the result files and the report, and show the scores and what went wrong."""
    folder, config = store.folder, study.file.document.path
    again = shlex.join(["mlx", "run", str(config), "--out", str(folder.parent)])
    run = write_results(study, outcomes, store, again)
    analysis = write_comparisons(folder)
    print_overview(analysis)
    click.echo(f"Results: {plain(folder)}")
    if with_report:
        from mlx.report.output import write_report

        click.echo(f"Report:  {plain(write_report(analysis))}")
    elif (folder / "report.html").exists():
        notice(f"The report there is from an earlier run. `mlx report {folder}` renews it.")
    print_problems(run, told=study.data_warnings)
