"""The one result of every editor that judges rows."""

from typing import NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array, Matrix
from mlx.editing.cells import by_row, has_any, highest_cells

# A row that is wrong with no more than this probability looks right.
DOUBTFUL = 0.15


class Verdict(NamedTuple):
    """An editor's findings, with a row for each given row.

    Label matrices are boolean, and with thousands of labels they may be CSR arrays.
    ``Editor.edit_rows`` sets ``doubted``, ``filled`` and ``classes``, unless the editor has.

    Attributes
    ----------
    keep : boolean ndarray of shape (rows,)
    suspicion : ndarray of shape (rows,)
        Higher for a row that more needs a look.
    suggested : label matrix
        Its best guess, which it may not be sure enough to act on.
    relabelled : label matrix or None
        The labels that it hands on, if they are not the given ones.
    probability : ndarray of shape (rows,) or None
        That the given labels are wrong.
    still_wrong : ndarray of shape (rows,) or None
        That the labels which it hands on are wrong.
    doubted : label matrix
        The labels that look missing or surplus. By default, those that ``suggested`` changes.
    similar : ndarray of shape (rows, up to 3)
        The most similar other rows, the nearest first, or -1 where none is similar.
    learned : "nothing", "biases", "all" or None
        Which errors it corrected in the light of the checked rows.
    held_out : label matrix or None
        For each checked row, the labels that it would have handed on without that row's truth.
        None if no other row has changed.
    remarks : tuple of str
        Sentences for a summary.
    filled : label matrix or None
        The unknown cells that it has made known.
    classes : ndarray
        What each column of the label matrices stands for.
    held_out_suspicion : ndarray of shape (rows,) or None
        ``suspicion``, but a checked row's is as if it had not been checked.
    """

    keep: Array
    suspicion: Array
    suggested: Matrix
    relabelled: Matrix | None = None
    probability: Array | None = None
    still_wrong: Array | None = None
    doubted: Matrix | None = None
    similar: Array | None = None
    learned: str | None = None
    held_out: Matrix | None = None
    remarks: tuple[str, ...] = ()
    filled: Matrix | None = None
    classes: Array | None = None
    held_out_suspicion: Array | None = None


def doubted_cells(given: Matrix, suggested: Matrix, errors: Matrix, doubtful: Array) -> Matrix:
    """The cells that ``suggested`` changes, and in other ``doubtful`` rows the likeliest error."""
    changed = suggested != given
    is_doubtful = np.isin(np.arange(given.shape[0]), doubtful)
    return by_row(is_doubtful & ~has_any(changed), highest_cells(errors), changed)
