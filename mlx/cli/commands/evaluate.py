"""``mlx evaluate``."""

from pathlib import Path
from typing import Any

import click

from mlx._runtime.file_kinds import is_model
from mlx.cli.data_options import form_options, label_options
from mlx.cli.options import format_option, trust_option
from mlx.cli.progress import stopping_on_interrupt, working
from mlx.cli.terminal import print_records
from mlx.errors import MlxError


@click.command()
@click.argument("saved", metavar="MODEL.mlx", type=click.Path(path_type=Path))
@click.argument("labelled", type=click.Path(path_type=Path))
@click.option("--by", type=click.Choice(["label"]), help="One row for each label.")
@click.option(
    "--accept",
    multiple=True,
    metavar="training-rows",
    help="Count the rows that the model has learned from too.",
)
@format_option
@trust_option
@label_options
@form_options
def command(saved: Path, labelled: Path, by: str | None, form: str, **options: Any) -> None:
    """Measure a saved model on the rows of LABELLED, with 95% intervals.

    LABELLED is read as the training file was, labels too, unless the options say otherwise.
    """
    with stopping_on_interrupt(has_jobs=False):
        from mlx.api.evaluate import measure
        from mlx.cli.quality import print_labels, print_overall

        if is_model(labelled):
            raise MlxError(f"The model comes first: mlx evaluate {labelled} {saved}")
        with working("measuring"):
            records, n_rows, multilabel = measure(saved, labelled, by=by, **options)
    title = f"{saved} on {n_rows:,} rows of {labelled}, with 95% intervals"
    if form != "table":
        print_records(records, form)
    elif by:
        print_labels(records, title)
    else:
        print_overall(records[0], multilabel, title)
