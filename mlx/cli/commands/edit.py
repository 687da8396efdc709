"""``mlx edit``."""

import shlex
from pathlib import Path
from typing import Any

import click

from mlx.cli.data_options import data_options
from mlx.cli.progress import working
from mlx.cli.terminal import notice, plain, print_table
from mlx.errors import MlxError

_FILE = click.Path(path_type=Path)


@click.command()
@click.argument("dataset")
@click.argument("further_rounds", type=_FILE, nargs=-1, metavar="")
@click.option("--output", "-o", type=_FILE, metavar="FILE", help="Write the edited data here.")
@click.option(
    "--suspects",
    type=_FILE,
    metavar="FILE",
    help="List rows to check, most suspect first: on a page (.html) or for a spreadsheet (.csv).",
)
@click.option(
    "--changes", type=_FILE, metavar="FILE.csv", help="List every change, and who made it."
)
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    metavar="N",
    help="Put N rows that are drawn at random before the suspects.",
)
@click.option(
    "--reviewed",
    type=_FILE,
    multiple=True,
    metavar="FILE ...",
    help="Carry out the decisions in the suspects files of all rounds, and learn from them.",
)
@click.option(
    "--apply",
    "applied",
    type=_FILE,
    multiple=True,
    metavar="FILE ...",
    help="Carry out those decisions, and change nothing else.",
)
@click.option(
    "--method",
    metavar="NAME",
    help="The editor: likelihood (the default), consensus (that for annotators), knn, mlenn, "
    "mltl, impute, disambiguate or sample.",
)
@click.option(
    "--scores",
    type=_FILE,
    metavar="FILE",
    help="Your own model's out-of-sample probabilities, a column for each label.",
)
@click.option(
    "--second-opinion",
    multiple=True,
    metavar="COLUMN",
    help="Another model's or person's labels, in the form of the given ones.",
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="A parameter of the editor; see `mlx methods`.",
)
@click.option("--force", is_flag=True, help="Replace output files that exist.")
@data_options
def command(
    dataset: str,
    further_rounds: tuple[Path, ...],
    output: Path | None,
    suspects: Path | None,
    changes: Path | None,
    sample: int | None,
    reviewed: tuple[Path, ...],
    applied: tuple[Path, ...],
    method: str | None,
    scores: Path | None,
    second_opinion: tuple[str, ...],
    settings: tuple[str, ...],
    force: bool,
    **options: Any,
) -> None:
    """Find the rows of DATASET whose labels look wrong, and remove, correct or list them.

    DATASET is a path or a catalogue name. The output has its format, and the kept rows as they
    were. With neither -o nor --suspects, the findings are only shown.
    """
    if further_rounds and not (reviewed or applied):
        raise click.UsageError(f"Got unexpected extra argument ({further_rounds[0]})")
    if applied and (method or settings or suspects or scores or second_opinion or reviewed):
        raise MlxError(
            "--apply runs no editor, so it takes no --method, --set, --scores, --second-opinion, "
            "--suspects or --reviewed. For a further round, give the file to --reviewed instead."
        )
    if applied and not (output or changes):
        raise MlxError("--apply needs -o FILE, for the edited data.")
    from mlx.api.edit import edit

    rounds = (*reviewed, *applied, *further_rounds)
    review = edit(
        dataset,
        method=method,
        parameters=_parameters(settings),
        scores=scores,
        second_opinion=[name.strip() for names in second_opinion for name in names.split(",")],
        reviewed=rounds,
        learn=not applied,
        **options,
    )
    with working("editing"):
        written = review.save(
            output, suspects=suspects, changes=changes, sample=sample or 0, force=force
        )
        overview = review.overview(is_written=bool(output))
    for table in overview.tables:
        print_table(table.header, table.rows, left=table.n_text, title=table.title)
        click.echo()
    for sentence in overview.sentences:
        click.echo(plain(sentence))
    _print_next_steps(written, suspects, rounds)


def _print_next_steps(written: list[Path], suspects: Path | None, rounds: tuple[Path, ...]) -> None:
    if written:
        click.echo(plain(f"Wrote {', '.join(map(str, written))}."))
    else:
        notice("Nothing was written. Add -o FILE, or --suspects round1.html to check the rows.")
    if not suspects:
        return
    if suspects.suffix.lower() == ".csv":
        saved = suspects
        how = (
            "In the decision column, mark each row that you check with keep (its given labels), "
            "relabel (to those under suggested, which you may change) or remove."
        )
    else:
        saved = Path(f"{suspects.stem}.csv")
        how = f"Open {suspects} in a browser, check the rows, and save them as {saved}."
    notice(
        f"{how} Then edit the same data with --reviewed {shlex.join(map(str, (*rounds, saved)))}, "
        "and with -o FILE or new --suspects."
    )


def _parameters(settings: tuple[str, ...]) -> dict[str, Any]:
    from mlx.study.config.yaml_reader import scalar

    parameters = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise MlxError(f"--set needs KEY=VALUE, as in remove=0.1, but got {setting!r}.")
        parameters[key.strip()] = scalar(value)
    return parameters
