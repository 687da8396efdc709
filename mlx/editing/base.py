"""What our editors have in common."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils import Tags

from mlx.base.arrays import Array, take_rows
from mlx.base.many_labels import fits_dense, too_many_labels
from mlx.base.rows import Rows
from mlx.base.unknown import with_nan
from mlx.neighbors.neighborhood import Neighborhood
from mlx.preprocessing.estimator import FeatureEstimator
from mlx.runtime.threads import one_blas_thread


class Verdict(NamedTuple):
    """An editor's findings. Label matrices are boolean, and all have a row for each given row."""

    keep: Array
    suspicion: Array | None
    suggested: Array
    # The labels to train on, if they are not the given ones.
    relabelled: Array | None = None


def rows_in(share: float, n_rows: int) -> int:
    """Rounded down, but not for a mere rounding error: 0.29 of 100 rows are 29."""
    return int(share * n_rows + 1e-9)


def within_allowance(worst_first: Array, labels: Array, allowance: Array, most: int) -> Array:
    """The first ``most`` rows whose labels can all spare a row. Uses up ``allowance``."""
    first = worst_first[:most]
    if ((needed := labels[first].sum(axis=0)) <= allowance).all():
        allowance -= needed
        return first
    chosen: list[int] = []
    shielded = labels[worst_first][:, allowance <= 0].sum(axis=1) > 0
    for row in worst_first[~shielded]:
        if len(chosen) == most:
            break
        if allowance[labels[row]].all():
            allowance -= labels[row]
            chosen.append(row)
    return np.array(chosen, dtype=int)


def likeliest(chances: Array, among: Array, count: float) -> Array:
    """Mark about ``count`` of the cells ``among``, the likeliest. Equal cells go together."""
    values, sizes = np.unique(chances[among], return_counts=True)
    passing = np.append(sizes[::-1].cumsum()[::-1], 0)
    return among & (chances >= np.append(values, np.inf)[np.abs(passing - count).argmin()])


class Editor(FeatureEstimator):
    """Changes the training rows.

    A subclass that judges rows has ``NeighborSettings`` and implements ``_edit``. A resampler
    overrides ``edit_rows``. Either way ``sample_indices_`` has, for each returned row, the
    position of the given row that it is or copies, and -1 for a made-up row.
    """

    def _edit(self, rows: Rows) -> Verdict:
        """Judge rows whose ``X`` is a ``FeatureMatrix``."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:
        """Judge the rows without returning them."""
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the rows to train on, in their order.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, features)
        y : array of shape (rows,) of classes, or (rows, labels) of 0 and 1
            NaN marks an unknown cell. Unless it is filled, it stays NaN, and is judged as off,
            which is how a classifier will learn it.
        """
        edited = self.edit_rows(Rows(X, y))
        return edited.X, with_nan(edited.y, edited.unknown)

    def edit_rows(self, rows: Rows) -> Rows:
        return self._apply(rows, self._edit)

    def _apply(self, rows: Rows, judge: Callable[[Rows], Verdict]) -> Rows:
        read = replace(rows, X=self._fit_table(rows.X))
        targets, y = read.targets, rows.y
        if not fits_dense(*targets.compact.shape):
            raise too_many_labels(type(self).__name__, targets.compact.shape)
        with one_blas_thread():
            verdict = judge(read)
        kept = self.sample_indices_ = np.flatnonzero(verdict.keep)
        if verdict.suspicion is not None:
            self.suspicion_ = verdict.suspicion
        self.suggested_ = targets.restore(verdict.suggested)
        if verdict.relabelled is not None:
            y = targets.restore(verdict.relabelled)
            if hasattr(rows.y, "iloc"):
                labels, y = y, rows.y.copy()
                y.iloc[:] = labels
        return rows.resampled(take_rows(rows.X, kept), take_rows(y, kept), kept)

    def nearest(self, X: Any, k: int) -> Array:
        """(rows, k): each row's nearest other rows of ``X``, by this editor's distance."""
        table = self._read_table(X)
        return Neighborhood(self, table).leave_one_out(min(k, len(table) - 1)).indices

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
