"""Noticing new numbers that lie far from those of the training rows, as in another unit."""

import math
from collections.abc import Sequence

import numpy as np

from mlx._learn.base.arrays import Matrix, dense, is_sparse
from mlx.datasets.dataset import Dataset
from mlx.datasets.formats.table import Column
from mlx.errors import listing

_SAMPLED_ROWS = 2000
# The share that is left out at each end, so that a few outliers do not hide a change of unit.
_TAIL = 0.01
# A number is far if it lies this many widths outside the range, or is this many times too small.
_WIDTHS, _TIMES_SMALLER = 2, 10
_NARROWEST = 1e-100
_MOST_COLUMNS = 5


def usual_ranges(X: Matrix, columns: Sequence[Column]) -> dict[str, tuple[float, float]]:
    """Where nearly all values of each numeric column lie. Dates have none, since they go on."""
    if is_sparse(X) or not len(X):
        return {}
    rows = np.random.default_rng(0).choice(len(X), min(len(X), _SAMPLED_ROWS), replace=False)
    ordered = np.sort(X[rows], axis=0)
    n_known = (~np.isnan(ordered)).sum(axis=0).tolist()
    ranges = {}
    for place, column in enumerate(columns):
        if column.categories is not None or column.measure == "date" or not n_known[place]:
            continue
        n_tail = int(_TAIL * n_known[place])
        low, high = ordered[[n_tail, n_known[place] - 1 - n_tail], place].tolist()
        if _NARROWEST < high - low < math.inf:
            ranges[column.name] = _rounded_outwards(low, high)
    return ranges


def _rounded_outwards(low: float, high: float) -> tuple[float, float]:
    """To two digits of the width, so that a saved model does not hold a row's own number."""
    digits = 1 - math.floor(math.log10(high - low))
    step = 10.0**-digits
    return round(math.floor(low / step) * step, digits), round(
        math.ceil(high / step) * step, digits
    )


class FarNumbers:
    """Counts the numbers of each column that are far from its range in the training data."""

    def __init__(self, like: Dataset) -> None:
        self._ranges = like.notation.ranges
        names = [feature.name for feature in like.features]
        self._places = [place for place, name in enumerate(names) if name in self._ranges]
        self._names = [names[place] for place in self._places]
        low, high = np.reshape([self._ranges[name] for name in self._names], (-1, 2)).T
        margin = _WIDTHS * (high - low)
        self._floor = np.maximum(low - margin, np.where(low > 0, low / _TIMES_SMALLER, -np.inf))
        self._ceiling = high + margin
        self._n_far, self._n_known = np.zeros((2, len(self._names)), int)
        self._least, self._greatest = np.full((2, len(self._names)), np.nan)

    def add(self, rows: Dataset) -> None:
        if not self._places or not len(rows):
            return
        numbers = dense(rows.X[:, self._places])
        self._n_far += ((numbers < self._floor) | (numbers > self._ceiling)).sum(axis=0)
        self._n_known += (~np.isnan(numbers)).sum(axis=0)
        self._least = np.fmin(self._least, np.fmin.reduce(numbers))
        self._greatest = np.fmax(self._greatest, np.fmax.reduce(numbers))

    def warnings(self) -> list[str]:
        """One message, if most numbers of any column are far."""
        columns = [
            f"{self._names[n]!r} has {_span(self._least[n], self._greatest[n])} where training "
            f"had about {_span(*self._ranges[self._names[n]])}"
            for n in np.flatnonzero(2 * self._n_far > self._n_known)
        ]
        if not columns:
            return []
        return [
            f"Most new numbers lie far outside the training range: "
            f"{listing(columns, _MOST_COLUMNS)}. The labels may be wrong however sure they look. "
            "Check that the unit is the same."
        ]


def _span(low: float, high: float) -> str:
    return f"{low:,.7g}" if low == high else f"{low:,.7g} to {high:,.7g}"
