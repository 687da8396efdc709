"""A user's own probabilities, read from a file and matched to a dataset's rows and labels."""

import io
import re
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from mlx.base.arrays import Array, dense
from mlx.datasets import Dataset
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.formats.registry import read_table
from mlx.datasets.formats.storage import read_bytes
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import plain_number, quoted
from mlx.datasets.options import Options
from mlx.errors import MlxError, listing, warn
from mlx.runtime.files import unguard_cell

_BARE_NUMBERS = re.compile(
    rb"(?:\xef\xbb\xbf)?(?=[^\r\n]*\.)[-+\d.eE]+([,;\t ])[-+\d.eE,;\t ]+[\r\n]"
)
# Columns count as misordered if another order gains this share of the agreement with the labels.
_REORDERED_GAIN = 0.2
# In standard errors of the agreement that chance gives.
_SURE_ERRORS, _LIKELY_ERRORS = 5, 3


def read_scores(path: Path, loaded: Loaded, n_judged: int) -> Array:
    """(judged rows, labels): the probabilities in a table or a ``.npy`` file.

    Columns go by the labels' names if the file has them, else by position. Rows go by an ID
    column that the data has too, or by ``row``, else by position.
    """
    data, names = loaded.dataset, loaded.dataset.label_names
    table, lines = None, None
    if path.suffix.lower() == ".npy":
        scores = _read_array(path, len(names))
    else:
        table = read_table(path, _options(read_bytes(path)))
        key, lines = _match_rows(table, data, n_judged)
        scores = _read_columns(table, names, key)
    if lines is None:
        if len(scores) not in (n_judged, len(data), len(loaded.whole)):
            raise MlxError(
                f"{path} has {len(scores):,} rows, but {data.name} has {n_judged:,}. "
                "Give one row of probabilities for each, in the same order."
            )
        lines = loaded.rows if len(scores) == len(loaded.whole) else np.arange(len(scores))
    scores = scores[lines[:n_judged]]
    is_probability = (scores >= 0) & (scores <= 1)
    if not is_probability.all():
        row, label = np.argwhere(~is_probability)[0]
        where = table.where(lines[row]) if table else f"{path}, row {lines[row] + 1}"
        value = "missing" if np.isnan(scores[row, label]) else f"{scores[row, label]:g}"
        raise MlxError(
            f"{where}: the score of {quoted(names[label])} is {value}, but must be a probability "
            "from 0 to 1."
        )
    _check_alignment(path, scores, data.label_matrix[:n_judged], names)
    return scores


def _read_array(path: Path, n_labels: int) -> Array:
    requirement = (
        f"{path} must hold one array of numbers, with a column for each of {n_labels} labels"
    )
    content = read_bytes(path)
    try:
        scores = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False).astype(float)
    except (ValueError, TypeError, MemoryError) as error:
        raise MlxError(f"{requirement}, as numpy.save writes it.") from error
    if scores.shape[1:] != (n_labels,):
        raise MlxError(f"{requirement}, but its shape is {scores.shape}.")
    return scores


def _options(content: bytes) -> Options:
    """A first line of decimal numbers, as ``numpy.savetxt`` writes it, is no heading."""
    bare = _BARE_NUMBERS.match(content)
    return Options(header_row=0, separator=bare[1].decode()) if bare else Options()


def _match_rows(table: Table, data: Dataset, n_judged: int) -> tuple[int | None, Array | None]:
    """The table's column that identifies the data's rows, and the table's row for each of them."""
    keys = {name: cells for name, cells in data.aside.items() if name not in data.text}
    keys.setdefault("row", np.arange(1, len(data) + 1).astype(str))
    for name, cells in keys.items():
        index = table.position_in_any_case(name)
        ids = [plain_number(cell) for cell in cells[:n_judged].tolist()]
        unusable = index == table.row_names or name in data.label_names
        if index is None or unusable or len(set(ids)) < n_judged:
            continue
        line_of: dict[str, int] = {}
        for line, cell in enumerate(table.text(index).tolist()):
            if line_of.setdefault(plain_number(unguard_cell(cell)), line) != line:
                raise MlxError(f"{table.where(line)}: {name} {quoted(cell)} is there twice.")
        if absent := [key for key in ids if key not in line_of]:
            hint = " Rows count from 1." if name == "row" else ""
            raise MlxError(f"{table.path} has no scores for {name} {listing(absent)}.{hint}")
        return index, np.array([line_of[key] for key in ids])
    return None, None


def _read_columns(table: Table, names: tuple[str, ...], key: int | None) -> Array:
    """The labels' columns: by name, or by position if the table names none."""
    others = [index for index in range(len(table.columns)) if index not in (key, table.row_names)]
    prefix = "" if table.position_in_any_case(f"score_{names[0]}") is None else "score_"
    index_of = {prefix + name: table.position_in_any_case(prefix + name) for name in names}
    named = list(dict.fromkeys(index for index in index_of.values() if index is not None))
    numbered = [table.columns[index].name for index in others] == list(map(str, range(len(others))))
    unnamed = numbered or bool(table.layout and not table.layout.has_header)
    by_name = len(named) == len(names)
    if not by_name and not (unnamed and len(others) == len(names)):
        absent = [name for name in index_of if name not in table.positions]
        raise MlxError(
            f"{table.path} needs a column of probabilities for each label, named after it, but "
            f"lacks {listing(absent)}."
        )
    columns = named if by_name else others
    for column in (table.columns[index] for index in columns):
        if column.kind != "numeric":
            message = f"{table.path}: the column {quoted(column.name)} must hold only numbers."
            raise MlxError(column.doubt or message)
    return dense(table.select(columns))


def _check_alignment(path: Path, scores: Array, labels: Array, names: tuple[str, ...]) -> None:
    """Scores in another order than the data's would make right labels look wrong."""
    labels, centred = labels - labels.mean(axis=0), scores - scores.mean(axis=0)
    agreement = labels.T @ centred
    chance = np.sqrt(np.square(labels * centred).sum())
    best = linear_sum_assignment(agreement, maximize=True)
    as_ordered, at_best = np.trace(agreement), agreement[best].sum()
    if at_best - as_ordered > max(_REORDERED_GAIN * at_best, _SURE_ERRORS * chance):
        label = int(np.argmax(agreement[best] - np.diag(agreement)))
        raise MlxError(
            f"{path}: the scores for {quoted(names[best[1][label]])} fit the label "
            f"{quoted(names[label])} far better, so the columns seem to be in another order than "
            f"{listing(names)}. Name each column after its label."
        )
    if as_ordered < _LIKELY_ERRORS * chance:
        warn(f"The scores in {path} hardly follow the labels. Are its rows in the data's order?")
