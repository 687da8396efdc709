"""``mlx predict``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mlx.cli.data_options import form_options, repeatable, split_names
from mlx.cli.options import (
    check_output,
    is_config,
    is_model,
    pop_choice,
    refuse_options,
    winner_options,
)
from mlx.cli.progress import stopping_on_interrupt, working
from mlx.cli.terminal import notice, plain
from mlx.errors import MlxError

if TYPE_CHECKING:
    from mlx.datasets import Dataset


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
        from mlx.model import load
        from mlx.model.explanation import confidence
        from mlx.results.predictions import labelled_rows
        from mlx.runtime.files import write_csv

        if is_model(source):
            refuse_options(choice, "chooses within a config, and a saved model is chosen already.")
            check_output(output, [new_data, source], force)
            with working("loading"):
                model = load(source, trust_code=trust_code)
            new = _read(new_data, model.schema, keep, form)
        else:
            from mlx.cli.fitting import fit_winner, list_contenders
            from mlx.experiment.plan import open_study

            study = open_study(source)
            check_output(output, [new_data, *study.files()], force)
            combinations = list_contenders(study, choice)
            new = _read(new_data, study.tasks[combinations[0][0].fold.dataset].data, keep, form)
            model = fit_winner(study, combinations, out, workers)
        with working("predicting"):
            predicted, scores = model.predict_and_score(new)
            columns = {"confidence": confidence(model, predicted, scores, new.multilabel).tolist()}
            if explain:
                columns["why"] = list(map(_in_words, model.explain(new)))
        write_csv(output, labelled_rows(new, predicted, scores, columns, keep))
    blank = int((predicted.sum(axis=1) == 0).sum())
    without = f"; {blank:,} of them got no label" if blank else ""
    click.echo(plain(f"Wrote {len(new):,} rows to {output}{without}."))


def _in_words(reasons: dict[str, list[str]]) -> str:
    return "; ".join(f"{label}: {', '.join(words)}" for label, words in reasons.items() if words)


def _read(path: Path, like: "Dataset", keep: list[str], form: dict[str, Any]) -> "Dataset":
    from mlx.datasets.new_rows import load_unlabelled

    new = load_unlabelled(path, like, keep, **form)
    for message in new.notices:
        notice(message)
    return new
