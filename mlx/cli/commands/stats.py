"""``mlx stats``."""

from typing import TYPE_CHECKING, Any

import click

from mlx.cli.data_options import data_options
from mlx.cli.options import format_option
from mlx.cli.terminal import decimals, notice, plain, print_records, print_table
from mlx.errors import MlxError, listing

if TYPE_CHECKING:
    from mlx.datasets import Dataset

_DECIMALS = "decimals"
# For each view, the columns of the terminal's table: key, heading and number format.
_COLUMNS = {
    None: [
        ("dataset", "dataset", ""),
        ("instances", "rows", ","),
        ("features", "features", ","),
        ("nominal", "nominal", ","),
        ("labels", "labels", ","),
        ("lcard", "LCard", ".3f"),
        ("lden", "LDen", _DECIMALS),
        ("dl", "DL", ","),
        ("missing", "missing", ","),
        ("unknown", "unknown labels", ","),
    ],
    "label": [
        ("label", "label", ""),
        ("count", "rows", ","),
        ("share", "share", ".1%"),
        ("ir", "imbalance", ".2f"),
        ("unknown", "unknown", ","),
    ],
    "feature": [
        ("feature", "feature", ""),
        ("type", "type", ""),
        ("distinct", "distinct", ","),
        ("missing", "missing", ","),
        ("min", "min", ".4g"),
        ("mean", "mean", ".4g"),
        ("max", "max", ".4g"),
        ("lambda", "λ", ".3f"),
    ],
}


@click.command()
@click.argument("datasets", nargs=-1, required=True, metavar="DATASET...")
@format_option
@click.option("--by", type=click.Choice(["label", "feature"]), help="One row for each of these.")
@click.option("--test", metavar="FILE", help="The test file that goes with DATASET.")
@click.option("--split", is_flag=True, help="Read a catalogue set as its standard split.")
@data_options
def command(
    datasets: tuple[str, ...],
    form: str,
    by: str | None,
    test: str | None,
    split: bool,
    **options: Any,
) -> None:
    """Describe each DATASET, a path or a catalogue name, and warn of likely trouble.

    LCard is the mean number of labels a row, LDen that over the number of labels, and DL the
    number of distinct label sets. Unknown label cells are left out of these.
    """
    from mlx.datasets import load
    from mlx.datasets.describe import concerns

    if test and len(datasets) > 1:
        raise MlxError("--test goes with one DATASET, its training file.")
    tables, sources, messages = [], [], []
    for source in datasets:
        dataset = load(source, test=test, split=split, **options)
        tables.append(_rows(dataset, by))
        target = "labels" if dataset.multilabel else "class"
        sources.append(f"{dataset.name}: {target} from {dataset.label_source}")
        if dataset.text:
            sources[-1] += f"; text, which is not counted as features, in {listing(dataset.text)}"
        messages += [(message, "Note") for message in dataset.notices]
        messages += [(message, "Warning") for message in concerns(dataset)]

    every_row = [row for table in tables for row in table]
    if form != "table":
        print_records(every_row, form)
    elif by is None:
        _print(every_row, by)
        click.echo("\n" + "\n".join(map(plain, sources)))
    else:
        for table, title in zip(tables, sources, strict=True):
            _print(table, by, title)
            click.echo()
    for message, kind in messages:
        notice(message, kind)


def _rows(dataset: "Dataset", by: str | None) -> list[dict[str, Any]]:
    from mlx.datasets import describe

    if by is None:
        return [describe.describe(dataset)]
    if by == "label":
        return describe.by_label(dataset)
    from mlx.preprocessing.matrix import FeatureMatrix
    from mlx.preprocessing.smoothing import mse_bandwidth

    table = FeatureMatrix(dataset.X, dataset.nominal)
    bandwidths = mse_bandwidth(table).tolist() if table.nominal.any() else []
    return describe.by_feature(dataset, bandwidths)


def _print(rows: list[dict[str, Any]], by: str | None, title: str = "") -> None:
    columns = [column for column in _COLUMNS[by] if any(row[column[0]] is not None for row in rows)]
    if not any(row.get("unknown") for row in rows):
        columns = [column for column in columns if column[0] != "unknown"]
    print_table(
        [heading for _, heading, _ in columns],
        [[_cell(row[key], spec) for key, _, spec in columns] for row in rows],
        title=title,
    )


def _cell(value: Any, spec: str) -> str:
    if value is None:
        return ""
    return decimals(value) if spec == _DECIMALS else format(value, spec)
