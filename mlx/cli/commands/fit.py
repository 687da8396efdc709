"""``mlx fit``."""

from pathlib import Path
from typing import Any

import click

from mlx.cli.data_options import data_options
from mlx.cli.options import (
    check_output,
    is_config,
    is_model,
    pop_choice,
    refuse_options,
    winner_options,
)
from mlx.cli.progress import stopping_on_interrupt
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
@click.option("--no-rows", is_flag=True, help="Save no training row, text or feature vector.")
@click.option("--no-estimate", is_flag=True, help="Skip the cross-validation.")
@winner_options
@data_options
def command(
    source: Path,
    output: Path,
    metric: str | None,
    precision: float | None,
    no_rows: bool,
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
    choice = pop_choice(options)
    changes: dict[str, Any] = {"keep_rows": False} if no_rows else {}
    if precision is not None:
        if not 0 < precision < 1:
            raise MlxError(f"--precision is a share above 0 and below 1, as 0.9; got {precision}.")
        refuse_options({"metric": metric}, "and --precision both choose the tags. Give only one.")
        changes["threshold"] = {"precision": precision}
    with stopping_on_interrupt(has_jobs=is_config(source)):
        from mlx.cli.fitting import fit_again, fit_auto, fit_winner, list_contenders
        from mlx.experiment.plan import open_study
        from mlx.model.privacy import what_it_holds

        check_output(output, [source], force)
        if is_config(source):
            refuse_options(options, "describes a data file. With a config, put it in the config.")
            refuse_options({"metric": metric}, "is the config's `tuning: {metric: NAME}`.")
            study = open_study(source)
            model = fit_winner(study, list_contenders(study, choice), out, workers, **changes)
        elif is_model(source):
            refuse_options(choice | options | {"metric": metric}, "cannot change a saved model.")
            model = fit_again(source, trust_code, changes)
        else:
            refuse_options(choice, "chooses within a config. `mlx init --from DATA` writes one.")
            model = fit_auto(source, options, metric or "accuracy", changes, not no_estimate)
        model.save(output)
    if reached := model.classifier_.reached_:
        click.echo(
            f"Out of sample, {reached['precision']:.1%} of the predicted tags are right, which "
            f"leaves a recall of {reached['recall']:.1%}."
        )
    click.echo(plain(f"Wrote {output} ({max(output.stat().st_size / 1e6, 0.1):,.1f} MB)."))
    notice(what_it_holds(model.schema, model.keep_rows))
