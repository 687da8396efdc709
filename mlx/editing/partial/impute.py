"""Filling unknown label cells. docs/reference/editing.md has the method."""

from typing import Any

import numpy as np

from mlx._learn.base.abilities import Abilities
from mlx._learn.base.arrays import Array
from mlx._learn.base.rows import Rows
from mlx._learn.base.unknown import split_unknown
from mlx._learn.neighbors.neighborhood import NeighborSettings
from mlx._learn.validation.evidence.guesses import check_some_are_off, guess_cells
from mlx._learn.validation.evidence.predictors import Evidence
from mlx.editing.base import Editor
from mlx.editing.verdict import Verdict
from mlx.errors import MlxError, listing


class ImputeEditor(NeighborSettings, Editor):
    """Fill the unknown cells of a label matrix, which are NaN in ``y``. Known cells never change.

    1. An unknown cell starts at its label's share among the known ones.
    2. The other rows predict each cell, and a logistic regression on the known cells joins them.
    3. The row's known cells correct that: by how many are on, and by which.
    4. Steps 2 and 3 are repeated on the new probabilities.
    5. The likeliest unknown cells go on, as many as are expected to be. Each row gets a
       label, unless the known cells show that some rows have none.

    The method is ours. It assumes that a cell's value has no part in its being unknown.

    Parameters
    ----------
    distance, nominal_distance, ties, nominal, scale, random_state
        As for :class:`LikelihoodEditor`.

    Attributes
    ----------
    label_probabilities_ : ndarray of shape (rows, labels)
        That each cell is on: 0 or 1 where it was known.
    suspicion_ : ndarray of shape (rows,)
        Each row's expected number of wrong fillings.
    suggested_ : ndarray shaped like ``y``
        The filled labels.
    sample_indices_ : ndarray of shape (rows,)

    Examples
    --------
    >>> X = [[position] for position in range(20)]
    >>> Y = np.array([[1.0, 0.0]] * 10 + [[0.0, 1.0]] * 10)
    >>> Y[[3, 15]] = np.nan
    >>> ImputeEditor().fit_resample(X, Y)[1][[3, 15]].tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """

    can = Abilities(fills_unknown=True)

    def check_labels(self, labels: Array, multilabel: bool) -> None:
        if not multilabel:
            raise MlxError(
                "impute needs multi-label data: a row that has a class has no unknown cell."
            )

    def check_unknown(self, labels: Array, unknown: Array) -> None:
        check_some_are_off(labels, unknown)

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return ``X``, and the (rows, labels) matrix ``y`` with 0 or 1 in place of each NaN."""
        unknown = split_unknown(y)[1]
        if unknown is not None and (blank := unknown.all(axis=0)).any():
            names = np.array(getattr(y, "columns", range(unknown.shape[1])))[blank]
            raise MlxError(
                f"No row says whether it has the label {listing(names)}, so that cannot be "
                "learned. Mark it in some rows, or leave it out."
            )
        return super().fit_resample(X, y)

    def _with_guesses(self, rows: Rows) -> Rows:
        return rows

    def _edit(self, rows: Rows) -> Verdict:
        labels, unknown = rows.targets.matrix, rows.unknown
        self.check_labels(labels, rows.targets.multilabel)
        self.label_probabilities_ = labels.astype(float)
        similar = None
        if unknown is not None and unknown.any():
            evidence = Evidence(self, rows)
            labels, self.label_probabilities_ = guess_cells(rows, evidence)
            similar = evidence.similar
        wrong_fillings = np.abs(self.label_probabilities_ - labels).sum(axis=1)
        return Verdict(np.ones(len(labels), bool), wrong_fillings, labels, labels, similar=similar)
