"""``mlx run``."""

from pathlib import Path

import click

from mlx.cli.options import jobs_option, out_option
from mlx.cli.progress import stopping_on_interrupt
from mlx.cli.terminal import plain


@click.command()
@click.argument("configs", nargs=-1, required=True, type=click.Path(path_type=Path))
@out_option
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Run the jobs on this Dask cluster.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and run nothing.")
@click.option("--force", is_flag=True, help="Redo jobs that are already done.")
@click.option(
    "--only", multiple=True, metavar="NAME", help="Run just this dataset or method. Repeatable."
)
@click.option("--no-report", is_flag=True, help="Skip tables/, figures/ and report.html.")
def command(
    configs: tuple[Path, ...],
    out: Path,
    workers: int | None,
    scheduler: str | None,
    dry_run: bool,
    force: bool,
    only: tuple[str, ...],
    no_report: bool,
) -> None:
    """Run the experiments that CONFIGS describe.

    Every finished job is kept, so running a config again does only what is new.
    """
    with stopping_on_interrupt(force):
        from mlx.api.run import check_workers, open_studies, run_study
        from mlx.cli.overview import print_failures, print_overview
        from mlx.cli.studies import TerminalProgress, print_plan
        from mlx.study.plan import select_jobs
        from mlx.study.results.manifest import NOT_RUN
        from mlx.study.results.store import Store

        check_workers(workers, scheduler)
        studies = open_studies(configs, download=not dry_run)
        failed = False
        for study, wanted in zip(studies, select_jobs(studies, only), strict=True):
            if dry_run:
                print_plan(study, wanted, Store(out / study.name), force)
            elif wanted:
                result = run_study(
                    study, wanted, out, workers, scheduler, force, not no_report, TerminalProgress()
                )
                print_overview(result.analysis)
                click.echo(f"Results: {plain(result.folder)}")
                if not no_report:
                    click.echo(f"Report:  {plain(result.folder / 'report.html')}")
                failures = result.analysis.results.run.failures
                print_failures(failures)
                failed = failed or any(job.error != NOT_RUN for job in failures)
    raise SystemExit(1 if failed else 0)
