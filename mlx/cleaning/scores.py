"""A user's own probabilities, matched to a dataset's rows and labels."""

import io
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from scipy.optimize import linear_sum_assignment

from mlx._learn.base.arrays import Array, dense, is_sparse
from mlx._learn.base.many_labels import too_many_labels
from mlx.datasets import Dataset
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.formats.registry import read_table
from mlx.datasets.formats.storage import read_bytes
from mlx.datasets.formats.words import plain_number, quoted
from mlx.datasets.label_lists import LabelLists
from mlx.datasets.options import FilePath, Options
from mlx.datasets.side_tables import SideTable
from mlx.errors import MlxError, listing, option

if TYPE_CHECKING:
    import pandas as pd

Scores: TypeAlias = "FilePath | pd.DataFrame | Array"

_BARE_NUMBERS = re.compile(
    rb"(?:\xef\xbb\xbf)?(?=[^\r\n]*\.)[-+\d.eE]+([,;\t ])[-+\d.eE,;\t ]+[\r\n]"
)
_PREFIX = "score_"
# Columns count as misordered if another order gains this share of the agreement with the labels.
_REORDERED_GAIN = 0.2
# In standard errors of the agreement that chance gives.
_SURE_ERRORS, _LIKELY_ERRORS = 5, 3
# In fewer rows even good scores may agree with the labels no better than chance does.
_FEWEST_ROWS = 50


def read_scores(source: Scores, loaded: Loaded, n_judged: int) -> Array:
    """(judged rows, labels): the probabilities in a table, an array or a ``.npy`` file.

    Columns go by the labels' names if the table has them, else by position. Rows go by an ID
    column that the data has too, or by ``row``, else by position.
    """
    data = loaded.dataset
    if is_sparse(data.Y):
        raise too_many_labels(option("scores"), data.Y.shape)
    table = _table(source, loaded)
    name = str(source) if isinstance(source, str | os.PathLike) else option("scores")
    if table is None:
        lines = None
        scores = _array(source, name, len(data.label_names))
    else:
        key, lines = _match_rows(table, data, n_judged)
        scores = _read_columns(table, loaded, key)
    if lines is None:
        if len(scores) not in (n_judged, len(data), len(loaded.whole)):
            raise MlxError(
                f"{name} has {len(scores):,} rows, but {data.name} has {n_judged:,}. "
                "Give one row of probabilities for each, in the same order."
            )
        lines = loaded.rows if len(scores) == len(loaded.whole) else np.arange(len(scores))
    scores = scores[lines[:n_judged]]
    is_probability = (scores >= 0) & (scores <= 1)
    if not is_probability.all():
        row, label = np.argwhere(~is_probability)[0]
        where = f"{name}, row {lines[row] + 1}" if table is None else table.where(lines[row])
        value = "missing" if np.isnan(scores[row, label]) else f"{scores[row, label]:g}"
        raise MlxError(
            f"{where}: the score of {quoted(data.label_names[label])} is {value}, but must be a "
            "probability from 0 to 1."
        )
    _check_alignment(name, scores, data.label_matrix[:n_judged], data.label_names)
    return scores


def _table(source: Scores, loaded: Loaded) -> SideTable | None:
    """None for an array, in memory or in a file."""
    if not isinstance(source, str | os.PathLike):
        return SideTable.read(source) if hasattr(source, "columns") else None
    path = Path(source)
    if path.suffix.lower() == ".npy":
        return None
    content = read_bytes(path)
    bare = _BARE_NUMBERS.match(content)
    separator = bare[1].decode() if bare else None
    if bare or any(name[:1].isdecimal() for name in loaded.labels.spelt):
        # A first line of numbers is a heading if it names every label.
        try:
            table = SideTable(read_table(path, Options(header_row=1, separator=separator)))
            if None not in _label_columns(table, loaded):
                return table
        except MlxError:
            pass
    return SideTable.read(path, Options(header_row=0, separator=separator) if bare else None)


def _array(source: Scores, name: str, n_labels: int) -> Array:
    requirement = (
        f"{name} must hold one array of numbers, with a column for each of {n_labels} labels"
    )
    try:
        if isinstance(source, str | os.PathLike):
            content = io.BytesIO(read_bytes(Path(source)))
            source = np.lib.format.read_array(content, allow_pickle=False)
        scores = dense(source).astype(float)
    except MlxError:
        raise
    except (ValueError, TypeError, MemoryError) as error:
        raise MlxError(f"{requirement}.") from error
    if scores.shape[1:] != (n_labels,):
        raise MlxError(f"{requirement}, but its shape is {scores.shape}.")
    return scores


def _match_rows(table: SideTable, data: Dataset, n_judged: int) -> tuple[int | None, Array | None]:
    """The table's column that identifies the data's rows, and the table's line for each of them."""
    keys = {name: cells for name, cells in data.aside.items() if name not in data.text}
    keys.setdefault("row", np.arange(1, len(data) + 1).astype(str))
    for name, cells in keys.items():
        index = table.position(name)
        if index is None or index == table.table.row_names or name in data.label_names:
            continue
        ids = [plain_number(cell) for cell in cells[:n_judged].tolist()]
        if len(set(ids)) < n_judged:
            continue
        line_of: dict[str, int] = {}
        for line, cell in enumerate(table.words(name)):
            if line_of.setdefault(plain_number(cell), line) != line:
                raise table.error(line, f"{name} {quoted(cell)} is there twice.")
        if absent := [key for key in ids if key not in line_of]:
            hint = " Rows count from 1." if name == "row" else ""
            raise MlxError(f"{table.path} has no scores for {name} {listing(absent)}.{hint}")
        return index, np.array([line_of[key] for key in ids])
    return None, None


def _label_columns(table: SideTable, loaded: Loaded) -> list[int | None]:
    """For each label, the column that is named after it."""
    lists = LabelLists(loaded.dataset, loaded.labels.spelt)
    headings = dict(enumerate(table.names))
    prefixed = {
        index: heading[len(_PREFIX) :]
        for index, heading in headings.items()
        if heading.lower().startswith(_PREFIX) and lists.place(heading[len(_PREFIX) :]) is not None
    }
    columns: list[int | None] = [None] * len(loaded.dataset.label_names)
    for index, heading in (prefixed or headings).items():
        label = lists.place(heading)
        if label is None:
            continue
        if (first := columns[label]) is not None:
            raise MlxError(
                f"{table.path} has the columns {quoted(headings[first])} and "
                f"{quoted(headings[index])} for one label. Delete or rename one."
            )
        columns[label] = index
    return columns


def _read_columns(side: SideTable, loaded: Loaded, key: int | None) -> Array:
    """The labels' columns: by name, or by position if the table names none."""
    table, names = side.table, loaded.dataset.label_names
    by_name = _label_columns(side, loaded)
    columns = [index for index in by_name if index is not None]
    if len(columns) < len(names):
        columns = [n for n in range(len(table.columns)) if n not in (key, table.row_names)]
        numbered = table.names(columns) == tuple(map(str, range(len(columns))))
        unnamed = numbered or bool(table.layout and not table.layout.has_header)
        if not unnamed or len(columns) != len(names):
            absent = [name for name, index in zip(names, by_name, strict=True) if index is None]
            raise MlxError(
                f"{table.path} needs a column of probabilities for each label, named after it, but "
                f"lacks {listing(absent)}."
            )
    for column in (table.columns[index] for index in columns):
        if column.kind != "numeric":
            message = f"{table.path}: the column {quoted(column.name)} must hold only numbers."
            raise MlxError(column.doubt or message)
    return dense(table.select(columns))


def _check_alignment(name: str, scores: Array, labels: Array, names: tuple[str, ...]) -> None:
    """Scores in another order than the data's would make right labels look wrong."""
    labels = labels - labels.mean(axis=0)
    centred = scores - scores.mean(axis=0)
    agreement = labels.T @ centred
    chance = np.sqrt(np.square(labels * centred).sum())
    best = linear_sum_assignment(agreement, maximize=True)
    as_ordered = np.trace(agreement)
    at_best = agreement[best].sum()
    if at_best - as_ordered > max(_REORDERED_GAIN * at_best, _SURE_ERRORS * chance):
        label = int(np.argmax(agreement[best] - np.diag(agreement)))
        raise MlxError(
            f"{name}: the scores for {quoted(names[best[1][label]])} fit the label "
            f"{quoted(names[label])} far better, so the columns seem to be in another order than "
            f"{listing(names)}. Name each column after its label."
        )
    if as_ordered < _LIKELY_ERRORS * chance and len(scores) >= _FEWEST_ROWS:
        raise MlxError(
            f"The scores in {name} hardly follow the labels. Put their rows in the data's order "
            f"or give them its ID column, or else leave out {option('scores')}."
        )
