"""``mlx fit``."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from mlx._runtime.file_kinds import is_config
from mlx._runtime.files import check_outputs
from mlx.cli.data_options import data_options
from mlx.cli.options import pop_choice, winner_options
from mlx.cli.progress import stopping_on_interrupt, working
from mlx.cli.terminal import notice, plain
from mlx.errors import MlxError


@click.command()
@click.argument("source", type=click.Path(path_type=Path))
@click.option("--output", "-o", required=True, type=click.Path(path_type=Path), metavar="MODEL.mlx")
@click.option("--metric", metavar="NAME", help="What the label sets aim for; by default accuracy.")
@click.option(
    "--precision",
    type=float,
    metavar="SHARE",
    help="Predict only as many tags as keeps this share of them right, such as 0.9.",
)
@click.option(
    "--keep-rows/--no-rows",
    help="Save the training rows too, which some methods need. By default none is saved.",
)
@click.option("--no-estimate", is_flag=True, help="Skip the cross-validation.")
@winner_options
@data_options
def command(
    source: Path,
    output: Path,
    metric: str | None,
    precision: float | None,
    keep_rows: bool,
    no_estimate: bool,
    force: bool,
    trust_code: bool,
    out: Path,
    workers: int | None,
    **options: Any,
) -> None:
    """Fit a model on all labelled rows, and save it for `mlx predict`.

    SOURCE is a data file or a catalogue name, which gets the classifier `auto`; a config, whose
    winner is fitted; or a saved model, which is brought up to date.
    """
    if output.suffix.lower() != ".mlx":
        raise MlxError(f"A model's file ends in .mlx, so {output} should too.")
    choice: dict[str, Any] = pop_choice(options)
    with stopping_on_interrupt(has_jobs=is_config(source)):
        from mlx.api.fit import files_read_by_fit, fit
        from mlx.cli.quality import print_estimate, print_precision
        from mlx.model.privacy import what_it_holds

        check_outputs([output], files_read_by_fit(source, **options), force)
        progress = None
        if is_config(source):
            from mlx.cli.studies import TerminalProgress

            progress = TerminalProgress()
        with nullcontext() if progress else working("fitting"):
            model = fit(
                source,
                metric=metric,
                precision=precision,
                keep_rows=keep_rows,
                estimate=not no_estimate,
                out=out,
                jobs=workers,
                trust_code=trust_code,
                progress=progress,
                **choice,
                **options,
            )
        model.save(output)
    if model.estimate_:
        print_estimate(model.estimate_)
    if model.description_:
        click.echo(plain(model.description_))
    if model.classifier_.reached_:
        print_precision(model.classifier_.reached_)
    click.echo(plain(f"Wrote {output} ({max(output.stat().st_size / 1e6, 0.1):,.1f} MB)."))
    notice(what_it_holds(model.schema, keep_rows))
