"""A table of a hierarchy's links, with the columns ``label`` and ``parent``."""

from collections.abc import Mapping
from pathlib import Path

from mlx._learn.base.hierarchy import Parents, from_the_top
from mlx._runtime.files import csv_text, unguard_cell
from mlx.datasets.formats.registry import read_table
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import as_indices, plain_number, quoted
from mlx.datasets.options import Options
from mlx.errors import MlxError, listing, suggestion


def _column(table: Table, heading: str, known: Mapping[str, str]) -> list[str]:
    """The cells of a column, with the data's labels under their names."""
    index = table.position_in_any_case(heading)
    if index is None:
        raise MlxError(
            f"{table.path} has the columns {listing(table.positions)}. A hierarchy needs `label` "
            "and `parent`, with a line for each parent of a label."
        )
    words, codes = table.words(index)
    # pandas writes 3 as 3.0 in a column that has blanks.
    cells = (word if word in known else plain_number(unguard_cell(word)) for word in words)
    names = [*(known.get(cell, cell) for cell in cells), ""]
    return [names[code] for code in as_indices(codes)]


def read_parents(path: Path, known: Mapping[str, str]) -> Parents:
    """Each label's parents. ``known`` leads from the spellings of the data's labels to their names.

    A parent must be among those, or have a line of its own, so that a misspelt one shows.
    """
    table = read_table(path, Options())
    labels, above = _column(table, "label", known), _column(table, "parent", known)
    parents: dict[str, tuple[str, ...]] = dict.fromkeys(labels, ())
    for row, (label, parent) in enumerate(zip(labels, above, strict=True)):
        if not label:
            raise MlxError(f"{table.where(row)}: the label is blank.")
        if parent and parent not in parents and parent not in known:
            raise MlxError(
                f"{table.where(row)}: the parent {quoted(parent)} of {quoted(label)} is unknown: "
                f"it is no label of the data.{suggestion(parent, [*known, *parents])} To add it as "
                "a label, give it a line of its own, with a blank parent if it has none."
            )
        if parent and parent not in parents[label]:
            parents[label] += (parent,)
    try:
        from_the_top(parents)
    except MlxError as error:
        raise MlxError(f"{path}: {error}") from None
    return parents


def parents_text(parents: Parents) -> str:
    """The CSV file of a hierarchy."""
    return csv_text(
        {"label": label, "parent": parent}
        for label, above in parents.items()
        for parent in above or ("",)
    )
