"""Columns that say yes or no, one for each label."""

import re
from collections.abc import Sequence

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.datasets.columns.blanks import blank_advice
from mlx.datasets.formats.matrices import check_dense_size
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import as_indices, quoted
from mlx.datasets.options import Options
from mlx.datasets.states import CellState, marked_cells, mixed_signs, state_of
from mlx.datasets.tags.ticks import TICKED, UNTICKED
from mlx.errors import MlxError, option

TRUTH = {"1": 1, "0": 0, "true": 1, "false": 0, "yes": 1, "no": 0, "y": 1, "n": 0, "t": 1, "f": 0}
_WORDS = TRUTH | dict.fromkeys(TICKED, 1) | dict.fromkeys(UNTICKED, 0)
TICKS = ("x", "✓", "✔", "√")
_MANY_VALUED_SHARE = 0.2  # of cells that are no label, beyond which they are no slips
_TWO_WORDS = "If the column's two values mean yes and no, replace them by 1 and 0."
_ONE_CELL = "Correct the cell, or remove the row if it holds totals or units."


def truth_of(text: str) -> CellState:
    """ON for a word that means yes, OFF for no, and otherwise what a number or a gap says."""
    return CellState(_WORDS.get(text.lower(), state_of(text)))


def label_states(table: Table, columns: Sequence[int], options: Options) -> tuple[Array, str]:
    """A (rows, labels) matrix of OFF, ON, BLANK and UNKNOWN, and the number that means off."""
    check_dense_size(table.path, len(table), len(columns), "labels")
    states = np.empty((len(columns), len(table)), dtype=np.uint8)
    for place, index in enumerate(columns):
        states[place] = _column_states(table, index, options)
    if options.blank_labels == "off":
        states[states == CellState.BLANK] = CellState.OFF
    is_minus = states == CellState.MINUS
    if is_minus.any() and (states == CellState.OFF).any():
        place, row = np.argwhere(is_minus)[0]
        raise MlxError(
            f"{table.where(row)}: the label {table.quoted_name(columns[place])} is −1. "
            f"The labels mix −1, 0 and +1, {mixed_signs()}"
        )
    states[is_minus] = CellState.OFF
    return np.ascontiguousarray(states.T), "-1" if is_minus.any() else "0"


def _column_states(table: Table, index: int, options: Options) -> Array:
    """Where blanks have a meaning, a tick is on."""
    column, vector = table.columns[index], table.vector(index)
    if column.categories in (None, ("0", "1")):
        states = np.full(len(table), CellState.NO_LABEL, dtype=np.uint8)
        for number, state in ((0, CellState.OFF), (1, CellState.ON), (-1, CellState.MINUS)):
            states[vector == number] = state
    else:
        ticks = TICKS if options.blank_labels in ("off", "unknown") else ()
        truths = [
            CellState.ON if w.lower() in ticks else truth_of(w) for w in column.categories or ()
        ]
        states = np.array([*truths, CellState.BLANK])[as_indices(vector)]
    states[np.isnan(vector)] = CellState.BLANK
    if names := table.label_names.get(column.name):
        if truth_of(names[0]) == CellState.ON:
            raise MlxError(
                f"{table.path}: in the label {quoted(column.name)}, 0 stands for "
                f"{quoted(names[0])}. Number its classes so that 1 means yes."
            )
        states[states == CellState.MINUS] = CellState.BLANK
    states[marked_cells(table, index, options.unknown_mark)] = CellState.UNKNOWN
    if (states == CellState.NO_LABEL).any():
        raise _no_label(table, index, states)
    return states


def _no_label(table: Table, index: int, states: Array) -> MlxError:
    """The error for the first cell that is no label, with the advice that fits its column."""
    column, cells = table.columns[index], table.text(index)
    is_odd, has_labels = states == CellState.NO_LABEL, (states <= CellState.ON).any()
    row = int(is_odd.argmax())
    if cells[row].lower() in TICKS:
        advice = f"A tick counts as yes once blanks have a meaning. {blank_advice()}"
    elif column.categories and re.search(r"[;|,]|^[\[{]", cells[row]):
        advice = f"If the column lists tags, name it with {option('tags')} instead."
    elif len(column.categories or ()) == 2 and not has_labels:
        advice = _TWO_WORDS
    elif column.kind == "nominal" or is_odd.mean() > _MANY_VALUED_SHARE:
        advice = (
            "mlx does not learn many-valued targets (multi-target data) together: check "
            f"{option('labels')}, or name one such column with {option('target')}. If the columns "
            f"hold the numbers of a survey's options, name them with {option('tags')}."
        )
    else:
        advice = _ONE_CELL
    if has_labels and len(set(cells[is_odd])) == 1:
        advice += f" If it stands for unknown, set {option('unknown_mark', cells[row])}."
    return MlxError(
        f"{table.where(row)}: the label {table.quoted_name(index)} is {quoted(cells[row])}, but a "
        f"label must be 0/1, −1/+1, true/false or yes/no. {advice}"
    )
