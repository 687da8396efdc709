"""A second opinion: another model's or person's labels, in columns of the data."""

from collections.abc import Sequence

import numpy as np

from mlx._learn.base.arrays import Array, is_sparse
from mlx._learn.base.many_labels import too_many_labels
from mlx.cleaning.changes import has_any
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.columns.label_columns import label_states
from mlx.datasets.formats.words import quoted
from mlx.datasets.label_lists import LabelLists
from mlx.datasets.states import CellState
from mlx.datasets.tags.syntax import SEPARATORS
from mlx.errors import MlxError, listing, note, option


def read_opinions(columns: Sequence[str], loaded: Loaded) -> Array:
    """(rows, opinions, labels): 1 and 0 for what each opinion says, and NaN where it is silent.

    An opinion is a column of tags or classes. Beside label columns, it may be as many 0/1 columns.
    """
    data = loaded.dataset
    if is_sparse(data.Y):
        raise too_many_labels(option("second_opinion"), data.Y.shape)
    n_labels = len(data.label_names)
    if loaded.roles.kind == "labels" and len(columns) % n_labels == 0:
        indices = loaded.table.find_all(columns, option("second_opinion"))
        states, _ = label_states(loaded.table, indices, loaded.options)
        opinions = np.select([states == CellState.ON, states == CellState.OFF], [1, 0], np.nan)
        return opinions.reshape(len(data), -1, n_labels)[:, :, _as_named(loaded)]
    return np.stack([_listed(column, loaded) for column in columns], axis=1)


def _as_named(loaded: Loaded) -> list[int]:
    """Each label's place in the order in which the user named the label columns."""
    spelt, named = loaded.labels.spelt, loaded.roles.named
    order = named if set(named) == set(spelt) else spelt
    return [order.index(name) for name in spelt]


def _listed(column: str, loaded: Loaded) -> Array:
    data, options = loaded.dataset, loaded.options
    cells = loaded.table.text(loaded.table.find(column, option("second_opinion"))).tolist()
    lists = LabelLists(data, loaded.labels.spelt)
    marks = (*filter(None, [options.tag_separator]), *SEPARATORS, " ")
    separator = lists.separator_of(cells, marks)
    opinion = np.zeros((len(data), len(data.label_names)))
    strangers: dict[str, None] = {}
    for row, cell in enumerate(cells):
        names = lists.split(cell, separator) if cell else []
        places = [lists.place(name) for name in names]
        strangers |= {n: None for n, place in zip(names, places, strict=True) if place is None}
        opinion[row, [place for place in places if place is not None]] = 1
        if names and not opinion[row].any():
            opinion[row] = np.nan
    if not np.nansum(opinion):
        raise MlxError(
            f"The column {quoted(column)} names none of the labels {listing(data.label_names)}. "
            f"Give {option('second_opinion')} labels in the form of the given ones."
        )
    if unknown := [name for name in strangers if name not in loaded.labels.rare]:
        note(f"In {quoted(column)}, what is no label is left out: {listing(map(quoted, unknown))}.")
    if _blank_is_silence(loaded):
        opinion[np.array([not cell for cell in cells])] = np.nan
    return data.hierarchy.lifted(opinion) if data.hierarchy else opinion


def _blank_is_silence(loaded: Loaded) -> bool:
    """A blank means no label only where it does so among the given ones."""
    if not loaded.dataset.multilabel:
        return True
    if loaded.options.blank_labels is not None:
        return loaded.options.blank_labels != "off"
    return bool(has_any(loaded.dataset.Y).all())
