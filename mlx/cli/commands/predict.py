"""``mlx predict``."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mlx._runtime.file_kinds import is_config, is_model
from mlx._runtime.files import check_outputs
from mlx.cli.data_options import form_options, repeatable, split_names
from mlx.cli.options import pop_choice, refuse_options, winner_options
from mlx.cli.progress import stopping_on_interrupt, working
from mlx.cli.terminal import plain
from mlx.errors import MlxError

if TYPE_CHECKING:
    from mlx.model.prediction_table import Columns


@click.command()
@click.argument("source", metavar="MODEL_OR_CONFIG", type=click.Path(path_type=Path))
@click.argument("new_data", type=click.Path(path_type=Path))
@click.option("--output", "-o", required=True, type=click.Path(path_type=Path), metavar="FILE.csv")
@click.option(
    "--keep",
    **repeatable(split_names, "COLUMNS", "Copy these columns, such as the text, to the output."),
)
@click.option("--explain", is_flag=True, help="Add the words or features behind each label.")
@winner_options
@form_options
def command(
    source: Path,
    new_data: Path,
    output: Path,
    keep: list[str],
    explain: bool,
    force: bool,
    trust_code: bool,
    out: Path,
    workers: int | None,
    **form: Any,
) -> None:
    """Label NEW_DATA with a model that `mlx fit` saved.

    Given a config instead, it first fits the winner of that study on all labelled rows. The winner
    is the best on the config's tuning metric; jobs that `mlx run` has not done yet are run first.

    NEW_DATA is read as the training file was, unless the options about its form say otherwise.
    """
    if output.suffix.lower() != ".csv":
        raise MlxError(f"Predictions are written as CSV, so {output} must end in .csv.")
    if new_data.suffix.lower() == ".mlx":
        raise MlxError(f"The model comes first: mlx predict {new_data} {source} -o {output}")
    choice = pop_choice(form)
    with stopping_on_interrupt(has_jobs=is_config(source)):
        from mlx._runtime.csv_batches import write_batches
        from mlx.api.predict import open_model, predict_in_batches, winner_for

        if not is_model(source):
            from mlx.cli.studies import TerminalProgress
            from mlx.study.plan import open_study

            check_outputs([output], [new_data, *open_study(source).files()], force)
            model = winner_for(
                source, new_data, keep, form, choice, out, workers, TerminalProgress()
            )
            click.echo(plain(model.description_))
        else:
            refuse_options(choice, "chooses within a config, and a saved model is chosen already.")
            check_outputs([output], [new_data, source], force)
            with working("loading"):
                model = open_model(source, trust_code)
        counts = Counter[str]()
        with working("predicting"):
            batches = predict_in_batches(model, new_data, keep, explain, **form)
            write_batches(output, _counted(batches, counts))
    without = f"; {counts['blank']:,} of them got no label" if counts["blank"] else ""
    click.echo(plain(f"Wrote {counts['rows']:,} rows to {output}{without}."))


def _counted(batches: Iterator["Columns"], counts: Counter[str]) -> Iterator["Columns"]:
    """The batches, whose rows are added to ``counts`` as they pass."""
    for batch in batches:
        counts["rows"] += len(batch["predicted"])
        counts["blank"] += sum(labels in ("", "[]") for labels in batch["predicted"])
        yield batch
