"""``mlx stats``."""

from pathlib import Path
from typing import Any

import click

from mlx.api.stats import VIEWS, Description, describe_sources
from mlx.cli.data_options import data_options
from mlx.cli.options import format_option
from mlx.cli.terminal import decimals, plain, print_records, print_table
from mlx.datasets import describe
from mlx.datasets.options import Options
from mlx.errors import listing

_DECIMALS, _ROWS = "decimals", "rows"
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
    "annotator": [
        ("annotator", "annotator", ""),
        ("confused", "most confused", ""),
        ("missed", "most missed", ""),
        ("added", "most added", ""),
        ("answers", "answers", ","),
        ("quality", "quality", ".3f"),
        ("agreement", "agreement", ".3f"),
    ],
    "concern": [
        ("concern", "concern", ""),
        ("column", "column", ""),
        ("outcome", "outcome", ""),
        ("rows", "rows", _ROWS),
    ],
}


@click.command()
@click.argument("datasets", nargs=-1, required=True, metavar="DATASET...")
@format_option
@click.option("--by", type=click.Choice(VIEWS), help="One row for each of these.")
@click.option("--test", metavar="FILE", help="The test file that goes with DATASET.")
@click.option("--split", is_flag=True, help="Read a catalogue set as its standard split.")
@click.option(
    "--issues",
    type=click.Path(path_type=Path),
    metavar="FILE.csv",
    help="Write the rows and columns of each concern, and near copies whose labels differ.",
)
@click.option("--force", is_flag=True, help="Replace that file if it exists.")
@data_options
def command(
    datasets: tuple[str, ...],
    form: str,
    by: str | None,
    test: str | None,
    split: bool,
    issues: Path | None,
    force: bool,
    **options: Any,
) -> None:
    """Describe each DATASET, a path or a catalogue name, and name its concerns.

    LCard is the mean number of labels a row, LDen that over the number of labels, and DL the
    number of distinct label sets. Unknown label cells are left out of these.
    """
    descriptions = describe_sources(datasets, Options.of(**options), by, test, split, issues, force)
    records = [record for description in descriptions for record in description.records]
    if form != "table":
        print_records(records, form)
    elif by is None:
        _print(records, by)
        click.echo("\n" + "\n".join(plain(_title(description)) for description in descriptions))
    else:
        for description in descriptions:
            if description.records:
                _print(description.records, by, _title(description))
            else:
                click.echo(plain(f"{description.data.name} has no {by}."))
            click.echo()
    for description in descriptions:
        description.announce()
    if issues:
        click.echo(plain(f"Wrote {issues}."), err=form != "table")


def _title(description: Description) -> str:
    data = description.data
    title = f"{data.name}: {'labels' if data.multilabel else 'class'} from {data.label_source}"
    if data.text:
        title += f"; text, which is not counted as features, in {listing(data.text)}"
    if agreement := describe.agreement(data):
        counts = "{answers:,} answers by {annotators:,} annotators".format_map(agreement)
        title += f"\n{data.name}: {counts}"
        if agreement["alpha"] is not None:
            title += f"; Krippendorff's alpha is {agreement['alpha']:.3f}"
    return title


def _print(rows: list[dict[str, Any]], by: str | None, title: str = "") -> None:
    columns = [
        column for column in _COLUMNS[by] if any(row.get(column[0]) is not None for row in rows)
    ]
    if not any(row.get("unknown") for row in rows):
        columns = [column for column in columns if column[0] != "unknown"]
    print_table(
        [heading for _, heading, _ in columns],
        [[_cell(row[key], spec) for key, _, spec in columns] for row in rows],
        left=sum(spec in ("", _ROWS) for _, _, spec in columns),
        title=title,
    )


def _cell(value: Any, spec: str) -> str:
    if value is None:
        return ""
    if spec == _ROWS:
        return listing(value.split(), 5)
    return decimals(value) if spec == _DECIMALS else format(value, spec)
