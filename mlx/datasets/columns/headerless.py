"""New rows for a model whose training file had no header, so that order names the columns."""

import re
from dataclasses import replace

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.datasets.dataset import Dataset
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import quoted
from mlx.errors import MlxError, listing, option

_NAME = re.compile(r"[^\W\d]\w{0,24}([ .-]\w{1,12})?")
_SAMPLE = 200
_NAME_LIKE_SHARE = 0.2  # of rows, below which a first row of names stands out
_WORDS_IN_TEXT = 3


def usual_length(cells: Array) -> float:
    """The median number of words in a column's first cells."""
    return float(np.median([len(cell.split()) for cell in cells[:_SAMPLE].tolist()]))


def how_to_name(like: Dataset) -> str:
    """Advice for new rows whose columns cannot be told."""
    text = f" (the text is {listing(like.text)})" if like.text else ""
    return (
        f"The training file had no header, so its columns are called column1, column2 and so on"
        f"{text}. Give the new rows those names as their header, or the same order and no header."
    )


def with_numbered_names(table: Table, like: Dataset) -> Table:
    """Name the columns where that is beyond doubt: a single one, or a frame's 0, 1, 2."""
    names = [column.name for column in table.columns]
    if len(names) == 1 or names == [str(number) for number in range(len(names))]:
        for choice in like.notation.form.column_orders:
            if len(choice) == len(names):
                named = zip(table.columns, choice, strict=True)
                return replace(table, columns=[c._replace(name=name) for c, name in named])
    return table


def check_order(table: Table, like: Dataset, is_stated: bool) -> None:
    """Refuse a file whose first row seems to be a header, or whose text is in another place.

    ``is_stated`` means that the user has said that there is no header.
    """
    cells = [table.text(index)[:_SAMPLE].tolist() for index in range(len(table.columns))]
    like_names = [all(map(_NAME.fullmatch, row)) for row in zip(*cells, strict=True)]
    known = [(f.categories, cells[table.positions[f.name]]) for f in like.features if f.categories]
    unseen_first = bool(known) and all(
        column[0] not in categories and column[-1] in categories for categories, column in known
    )
    stands_out = len(like_names) > 1 and sum(like_names[1:]) < _NAME_LIKE_SHARE * len(like_names)
    if not is_stated and like_names[0] and (stands_out or unseen_first):
        raise MlxError(
            f"{table.where(0)}: this looks like a header ({listing(c[0] for c in cells)}). "
            f"{how_to_name(like)} If this row is data, set {option('header_row', 0)}."
        )
    lengths = [usual_length(np.array(column)) for column in cells]
    for name, trained_length in like.notation.text_lengths.items():
        if (
            lengths[table.positions[name]] <= 1
            and min(trained_length, max(lengths)) >= _WORDS_IN_TEXT
        ):
            first = quoted(cells[table.positions[name]][0])
            raise MlxError(
                f"{table.path}: the column that should hold the text has {first}. "
                + how_to_name(like)
            )
