"""``mlx edit``."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mlx.cli.data_options import data_options
from mlx.cli.progress import working
from mlx.cli.terminal import notice, plain
from mlx.errors import MlxError

if TYPE_CHECKING:
    from mlx.cleaning.decisions import Decisions
    from mlx.cleaning.review import Changes, Findings
    from mlx.datasets.columns.assemble import Loaded

_FILE = click.Path(path_type=Path)
_FIND_WRONG_ROWS = ("likelihood", "knn", "mlenn", "mltl")
_METHODS = (*_FIND_WRONG_ROWS, "impute", "disambiguate", "sample")


@click.command()
@click.argument("dataset")
@click.argument("further_rounds", type=_FILE, nargs=-1, metavar="")
@click.option("--output", "-o", type=_FILE, metavar="FILE", help="Write the edited data here.")
@click.option("--suspects", type=_FILE, metavar="FILE.csv", help="List rows, most suspect first.")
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
    type=click.Choice(_METHODS),
    metavar="NAME",
    help=f"The editor: {', '.join(_METHODS)}. The first is the default.",
)
@click.option(
    "--scores",
    type=_FILE,
    metavar="FILE",
    help="Your own model's out-of-sample probabilities, a column for each label.",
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
    sample: int | None,
    reviewed: tuple[Path, ...],
    applied: tuple[Path, ...],
    method: str | None,
    scores: Path | None,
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
    if applied and (method or settings or suspects or scores or reviewed):
        raise MlxError(
            "--apply runs no editor, so it takes no --method, --set, --scores, --suspects or "
            "--reviewed. For a further round, give the file to --reviewed instead."
        )
    if applied and not output:
        raise MlxError("--apply needs -o FILE, for the edited data.")
    if reviewed and method:
        raise MlxError(f"--reviewed has an editor of its own. Leave out --method {method}.")
    if sample and not suspects:
        raise MlxError("--sample needs --suspects FILE.csv, to list the drawn rows in.")
    if suspects and method == "sample":
        raise MlxError("--method sample suspects no row. To check random rows, use --sample N.")
    method = method or ("review" if reviewed else "likelihood")
    if scores and method != "likelihood":
        other = "--reviewed" if reviewed else f"--method {method}"
        raise MlxError(f"Only the likelihood editor takes --scores. Leave out {other}.")
    from mlx.base.arrays import is_sparse
    from mlx.base.many_labels import too_many_labels
    from mlx.cleaning.decisions import Decisions
    from mlx.cleaning.outputs import Outputs
    from mlx.cleaning.review_sheet import ReviewSheet
    from mlx.cli import edit_summary
    from mlx.datasets.load import open_source
    from mlx.datasets.options import Options

    loaded = open_source(dataset, Options(**options))
    data, rounds = loaded.dataset, (*reviewed, *applied, *further_rounds)
    if is_sparse(data.Y):
        raise too_many_labels("`mlx edit`", data.Y.shape)
    outputs = Outputs(loaded, output, suspects, (*rounds, scores) if scores else rounds, force)
    for message in data.notices:
        notice(message)
    decisions = Decisions(loaded, rounds, to_learn=bool(reviewed))
    if applied:
        editor, changes, findings = None, decisions.changes, None
    else:
        editor, changes, findings = _edit(
            loaded, decisions, method, _parameters(settings), scores, evidence=bool(suspects)
        )
    sheet = ReviewSheet(loaded, findings, decisions, sample or 0) if findings else None
    written = outputs.write(changes, sheet.text() if sheet and suspects else "")

    if sheet:
        edit_summary.print_suspects(loaded, sheet)
    edit_summary.print_changes(data, changes, done=bool(output))
    if reviewed and editor:
        edit_summary.print_learning(data, decisions, changes, editor)
    elif findings:
        edit_summary.print_verdict(data, editor, findings)
    if reviewed or decisions.sample.size:
        edit_summary.print_wrong_share(decisions)
    _print_next_steps(written, suspects, rounds)
    if output and (~changes.keep | changes.relabelled(data) | changes.completed()).any():
        fair_way = (
            "fit a model before and after, and `mlx evaluate` both on a checked file of other rows"
            if rounds
            else f"give `mlx run` the original data and `editors: [none, {method}]`, which edits "
            "training rows only"
        )
        notice(
            "Cross-validating the edited file flatters the result, since the hard rows of its "
            f"test folds are edited too. To measure what editing gains, {fair_way}."
        )


def _print_next_steps(written: list[Path], suspects: Path | None, rounds: tuple[Path, ...]) -> None:
    if written:
        click.echo(plain(f"Wrote {', '.join(map(str, written))}."))
    else:
        notice("Nothing was written. Add -o FILE, or --suspects FILE.csv to review the rows.")
    if suspects:
        notice(
            "In the decision column, mark each row that you check with keep (its given labels), "
            "relabel (to those under suggested, which you may change) or remove. "
            f"Then edit the same data with --reviewed {shlex.join(map(str, (*rounds, suspects)))}, "
            "and with -o FILE or a new --suspects file."
        )


def _parameters(settings: tuple[str, ...]) -> dict[str, Any]:
    from mlx.config.yaml_reader import scalar

    parameters = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise MlxError(f"--set needs KEY=VALUE, as in remove=0.1, but got {setting!r}.")
        parameters[key.strip()] = scalar(value)
    return parameters


def _edit(
    loaded: "Loaded",
    decisions: "Decisions",
    method: str,
    parameters: dict[str, Any],
    scores: Path | None,
    evidence: bool,
) -> tuple[Any, "Changes", "Findings | None"]:
    """The fitted editor, what it changes, and what it thinks of each row."""
    from mlx.cleaning.review import edit, findings_of, learn, rows_to_judge, with_guesses
    from mlx.cleaning.scores import read_scores
    from mlx.config.methods import build_editor
    from mlx.datasets.describe import column_concerns
    from mlx.model.features import features_of

    for message in column_concerns(loaded.dataset):
        notice(message, "Warning")
    rows = rows_to_judge(loaded)
    if len(rows) < 2:
        raise MlxError(f"{rows.name} has one row, and editing needs others to compare it with.")
    if method == "review" and parameters.keys() & {"share", "choose"}:
        raise MlxError("With --reviewed your decisions say which rows are checked, not --set.")
    probabilities = read_scores(scores, loaded, len(rows)) if scores else None
    rows = features_of(rows)
    editor = build_editor(method, parameters, rows)
    if len(rows) < len(loaded.dataset):
        notice(f"Only the {len(rows):,} training rows are edited; the test rows stay as they are.")
    if rows.unknown is not None and method != "impute":
        notice("Unknown cells stay unknown in the output; --method impute fills them.")
    with working("editing"):
        if rows.unknown is not None and method in _FIND_WRONG_ROWS:
            rows = with_guesses(rows, build_editor("impute", {}, rows))
        if method == "review":
            changes = learn(rows, editor, decisions.changes, decisions.checked)
        else:
            changes = edit(loaded.dataset, rows, editor, probabilities)
        return editor, changes, findings_of(rows, editor, changes, evidence)
