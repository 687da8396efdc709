"""The flags that say how to read a dataset."""

import csv
from collections.abc import Callable, Sequence
from typing import Any

import click

from mlx.cli.options import Decorator, together


def split_names(values: Sequence[str]) -> list[str]:
    """Names separated by commas, as in a line of CSV; the flag may also be repeated."""
    lines = csv.reader((" ".join(text.splitlines()) for text in values), skipinitialspace=True)
    return [name for names in lines for name in names if name]


def _word_or_names(values: Sequence[str]) -> str | list[str] | None:
    if not values:
        return None
    if len(values) == 1 and values[0].lower().endswith(".xml"):
        return values[0]
    names = split_names(values)
    return names[0] if len(names) == 1 else names


def _as_typed(values: Sequence[str]) -> str | list[str] | None:
    """Only the file can show whether a comma belongs to a column's name."""
    return list(values) if len(values) > 1 else _only_once(values)


def _only_once(values: Sequence[str]) -> str | None:
    if len(set(values)) > 1:
        raise click.BadParameter("it takes one column. For several, use --labels or --tags.")
    return values[0] if values else None


def _kinds(values: Sequence[str]) -> list[str] | None:
    return [name for name in split_names(values) if name != "none"] if values else None


def _file_or_choice(
    context: click.Context, flag: click.Parameter, value: str | None
) -> str | bool | None:
    return value and {"true": True, "false": False}.get(value.lower(), value)


def repeatable(parse: Callable[[Sequence[str]], Any], metavar: str, text: str) -> dict[str, Any]:
    """The settings of a flag that may be repeated. ``parse`` gets all of its values."""
    return {
        "help": text,
        "metavar": metavar,
        "multiple": True,
        "callback": lambda context, flag, values: parse(values),
    }


_FLAGS: dict[str, dict[str, Any]] = {
    "--labels": repeatable(
        _word_or_names, "WHICH", "The label columns: FILE.xml, first:N, last:N, or names."
    ),
    "--target": repeatable(_only_once, "COLUMN", "The class column of single-label data."),
    "--tags": repeatable(
        _as_typed, "COLUMNS", "The column that lists the labels, as in a;b;c, or several."
    ),
    "--item": {"help": "Join the tags of rows that agree in this column.", "metavar": "COLUMN"},
    "--question": {"help": "Which question of an export holds the tags.", "metavar": "NAME"},
    "--gold": repeatable(
        _word_or_names,
        "COLUMNS",
        "Verified labels to score against, in the form of the given ones.",
    ),
    "--label-names": {
        "help": "One name a line, for labels given as numbers from 0.",
        "metavar": "FILE",
    },
    "--hierarchy": {
        "help": "A file of labels and their parents, or true for the XML file's nesting.",
        "metavar": "FILE",
        "callback": _file_or_choice,
    },
    "--blank-labels": {
        "help": "What a blank label means: no, not known, or a row not labelled yet.",
        "type": click.Choice(["off", "unknown", "unlabelled"]),
    },
    "--unknown-mark": {"help": "What stands for an unknown label, such as -1.", "metavar": "TEXT"},
    "--drop": repeatable(
        split_names, "COLUMNS", "Columns that are not features, such as IDs: a,b,c."
    ),
    "--nominal": repeatable(
        _word_or_names, "COLUMNS", "Columns whose numbers are categories, or all."
    ),
    "--text": repeatable(split_names, "COLUMNS", "Columns of free text."),
    "--text-features": repeatable(
        _kinds, "KINDS", "What to count in the text: words, chars, both, or none."
    ),
    "--embedding": {"help": "A sentence-transformers model for the text.", "metavar": "MODEL"},
    "--embedding-prefix": {"help": "What that model needs before each text.", "metavar": "TEXT"},
    "--min-label-count": {
        "help": "Leave out labels that fewer than N rows have.",
        "metavar": "N",
        "type": click.IntRange(1),
    },
    "--tag-separator": {"help": "What stands between two tags, space, or none.", "metavar": "TEXT"},
    "--separator": {"help": "What stands between cells: one character, or tab.", "metavar": "MARK"},
    "--quoting": {
        "help": "With none, a quote is an ordinary character.",
        "type": click.Choice(["none", "standard"]),
    },
    "--decimal": {"help": "The decimal mark: a point or a comma.", "metavar": "MARK"},
    "--encoding": {"help": "The text encoding, such as cp1250.", "metavar": "NAME"},
    "--sheet": {"help": "A workbook's sheet, by name or number.", "metavar": "NAME"},
    "--header-row": {
        "help": "The row with the column names; 0 if there is none.",
        "metavar": "N",
        "type": click.IntRange(0),
    },
}


def _options(*flags: str) -> Decorator:
    return together(*(click.option(flag, **_FLAGS[flag]) for flag in flags))


# One flag for each field of ``mlx.datasets.options.Options``.
data_options = _options(*_FLAGS)
# Only those about a file's form, for new rows.
form_options = _options(
    "--separator", "--quoting", "--decimal", "--encoding", "--sheet", "--header-row"
)
# Only those about where a file has its labels, and how it writes them.
label_options = _options(
    *("--labels", "--target", "--tags", "--item", "--question"),
    *("--label-names", "--blank-labels", "--unknown-mark", "--tag-separator"),
)
