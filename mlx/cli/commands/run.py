"""``mlx run``."""

from pathlib import Path

import click

from mlx.cli.options import jobs_option, out_option
from mlx.cli.progress import stopping_on_interrupt
from mlx.errors import MlxError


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
    if workers and scheduler:
        raise MlxError("Give --jobs for this machine or --scheduler for a cluster, not both.")
    with stopping_on_interrupt(force):
        from mlx.cli.studies import conclude, finish_jobs, open_studies, print_plan, select_jobs
        from mlx.results.store import Store

        studies = open_studies(configs, dry_run)
        failed = False
        for study, wanted in zip(studies, select_jobs(studies, only), strict=True):
            store = Store(out / study.name)
            if dry_run:
                print_plan(study, wanted, store, force)
            elif wanted:
                with store.locked():
                    outcomes = finish_jobs(study, wanted, store, workers, scheduler, force)
                    conclude(study, outcomes, store, not no_report)
                failed = failed or bool(outcomes.failed)
    raise SystemExit(1 if failed else 0)
