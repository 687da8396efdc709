"""The table with a row for each item, which takes the place of a file of answers."""

import json
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from mlx._learn.base.arrays import Array
from mlx.datasets.annotators.exports import parallel_columns
from mlx.datasets.annotators.layouts import has_row_for_each_answer, holds_several_answers
from mlx.datasets.annotators.read import differs
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.formats.table import Table
from mlx.datasets.options import as_names
from mlx.datasets.tags.layouts import first_rows_of_items
from mlx.datasets.tags.syntax import SEPARATORS, unwrapped

_FORMATS_OF_TEXT = ("CSV", "Excel", "ARFF")
_LARGEST_EXACT = 2**53


def has_several_answers(loaded: Loaded) -> bool:
    """Whether the file's rows are not simply items with one answer each, to be edited in place."""
    return loaded.dataset.votes is not None and holds_several_answers(loaded.whole, loaded.options)


def item_frame(loaded: Loaded, Y: Array, frame: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row for each row of the dataset, with the labels ``Y`` where the answers were.

    Columns that belong to single answers are left out. ``frame`` is the data frame that was read,
    if one was, whose index and types then stay.
    """
    whole, hierarchy = loaded.whole, loaded.dataset.hierarchy
    labels = _label_columns(loaded, hierarchy.lifted(Y) if hierarchy else Y)
    left_out = set(whole.names(_columns_of_answers(loaded)))
    first_label = whole.columns[min(loaded.roles.columns)].name
    if frame is None:
        names = list(whole.positions)
        items = pd.DataFrame(
            {
                name: _values(whole, index)[loaded.rows]
                for index, name in enumerate(names)
                if name not in left_out
            },
            index=range(len(loaded.rows)),
        )
    else:
        names = [str(name).strip() for name in frame.columns]
        items = frame.iloc[loaded.rows, [name not in left_out for name in names]]
    before_labels = names[: names.index(first_label)] if first_label in names else names
    place = len(set(before_labels) - left_out)
    new = pd.DataFrame(labels, index=items.index)
    return pd.concat([items.iloc[:, :place], new, items.iloc[:, place:]], axis=1)


def _columns_of_answers(loaded: Loaded) -> list[int]:
    """The answers, who gave them, and whatever else differs between an item's answers."""
    whole, options = loaded.whole, loaded.options
    columns = list(loaded.roles.columns)
    if has_row_for_each_answer(whole, options):
        columns.append(whole.find(str(options.annotator), "annotator"))
    else:
        columns += parallel_columns(whole, columns[0]).values()
    data = loaded.dataset
    of_items = {*data.feature_names, *data.text, *as_names(options.gold)}
    rows, firsts = np.arange(len(whole)), first_rows_of_items(whole, options)
    others = (index for name, index in whole.positions.items() if name not in of_items)
    return columns + [index for index in others if differs(whole, index, rows, firsts).any()]


def _values(table: Table, index: int) -> Array:
    """A column as the file spells it, or as numbers if the file's format knows numbers."""
    if table.format == "CSV" and table.cells:
        return table.cells[index].astype(object)
    numbers = table.vector(index)
    if table.columns[index].kind == "numeric" and not (np.abs(numbers) > _LARGEST_EXACT).any():
        return numbers if (numbers % 1).any() else numbers.astype(np.int64)
    cells = table.text(index)
    if all(cell.isdecimal() and len(cell) < 16 and str(int(cell)) == cell for cell in cells):
        return cells.astype(np.int64)  # an ID, which was read as a word
    return cells


def _label_columns(loaded: Loaded, Y: Array) -> dict[str, Any]:
    spelt, names = loaded.labels.spelt, loaded.dataset.label_columns
    if loaded.roles.kind == "labels":
        return {name: Y[:, place].astype(int) for place, name in enumerate(spelt) if name in names}
    if loaded.roles.kind == "tags":
        return {names[0]: _tag_cells(loaded, Y)}
    classes = np.array(spelt, dtype=object)
    are_numbers = all(word.isdecimal() and str(int(word)) == word for word in spelt)
    return {names[0]: (classes.astype(np.int64) if are_numbers else classes)[Y]}


def _tag_cells(loaded: Loaded, Y: Array) -> list[Any]:
    """Tags between the file's own separator where it has plain cells, and otherwise lists."""
    assert loaded.labels.tagged
    syntax, spelt = loaded.labels.tagged.syntax, loaded.labels.spelt
    lists: list[list[Any]] = [list(compress(spelt, row)) for row in Y]
    marks = {syntax.separator, *SEPARATORS}
    is_plain = not (syntax.bits or any(map(unwrapped, set(syntax.cells) - {"[]"})))
    if is_plain and not any(mark in tag for mark in marks for tag in spelt):
        # Where a blank is not an answer, an empty list says that the item has no tag.
        no_tags = "[]" if loaded.options.blank_labels in ("unknown", "unlabelled") else ""
        return [syntax.separator.join(tags) or no_tags for tags in lists]
    if syntax.bits:
        places = [str(place) for place in range(loaded.labels.tagged.n_places)]
        lists = [[int(place in tags) for place in places] for tags in lists]
    if loaded.whole.format in _FORMATS_OF_TEXT:
        return [json.dumps(tags, ensure_ascii=False) for tags in lists]
    return lists
