"""Dividing rows into training and test parts."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mlx._learn.base.arrays import Array, Matrix
from mlx._learn.base.copies import joined_groups
from mlx._learn.base.many_labels import as_sparse
from mlx._runtime.fingerprint import fingerprint
from mlx.errors import MlxError


def generator(seed: int | None, labels: Matrix, *purpose: Any) -> np.random.Generator:
    """Random numbers that depend on the seed, a boolean label matrix and their purpose alone."""
    return np.random.default_rng(int(fingerprint(seed, labels, *purpose), 16))


def count_small_classes(labels: Array, n_folds: int) -> int:
    """How many columns of a single-label matrix have rows, but too few to be in every fold."""
    sizes = labels.sum(axis=0)
    return int(((sizes > 0) & (sizes < n_folds)).sum())


def _deal(order: Array, n_folds: int) -> Array:
    fold = np.empty(len(order), dtype=int)
    fold[order] = np.arange(len(order)) % n_folds
    return fold


def stratified_folds(labels: Matrix, n_folds: int, rng: np.random.Generator) -> Array:
    """Each row's fold, by iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011).

    The rarest label is dealt out first, each row to the fold that lacks that label most. Unlike
    the paper's, these folds are kept within one row of the same size.
    """
    from scipy import sparse

    n_rows = labels.shape[0]
    order = rng.permutation(n_rows)
    labels = as_sparse(labels).astype(bool)[order]
    sizes = np.diff(labels.indptr)
    if (sizes == 1).all():
        return _deal(order[np.argsort(labels.indices, kind="stable")], n_folds)

    # Having no label is spread evenly too.
    labels = sparse.hstack([labels, as_sparse(sizes[:, None] == 0)], "csr")
    by_label = labels.tocsc()
    room = np.bincount(np.arange(n_rows) % n_folds).tolist()
    waiting = labels.sum(axis=0)
    # Not in proportion to the folds' sizes, or the larger ones would take all the rare labels.
    wanted = np.tile(waiting / n_folds, (n_folds, 1))
    fold = np.full(n_rows, -1)
    while waiting.any():
        label = np.where(waiting > 0, waiting, n_rows + 1).argmin()
        rows = by_label.indices[by_label.indptr[label] : by_label.indptr[label + 1]]
        rows = rows[fold[rows] < 0]
        want, luck = wanted[:, label].tolist(), rng.random(n_folds).tolist()
        for row in rows:
            choice = max((want[f], room[f], luck[f], f) for f in range(n_folds) if room[f])[-1]
            fold[row] = choice
            want[choice] -= 1
            room[choice] -= 1
        dealt = labels[rows]
        places = np.repeat(fold[rows], np.diff(dealt.indptr)) * len(waiting) + dealt.indices
        places, counts = np.unique(places, return_counts=True)
        wanted.flat[places] -= counts
        np.subtract.at(waiting, dealt.indices, 1)
    return fold[np.argsort(order)]


def _group_folds(groups: Array, n_folds: int, rng: np.random.Generator) -> Array:
    _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < n_folds:
        raise MlxError(f"{n_folds} folds need as many groups; there are {len(sizes)}.")
    filled, fold = np.zeros(n_folds), np.empty(len(sizes), dtype=int)
    # Large groups first keeps the folds even; the jitter makes repeats differ.
    for group in np.argsort(-sizes * rng.uniform(0.5, 1.5, len(sizes)), kind="stable"):
        fold[group] = filled.argmin()
        filled[fold[group]] += sizes[group]
    return fold[group_of_row]


def originals(copies: Array, n_parts: int) -> tuple[Array, Array]:
    """The first row of each set of copies, and for each row the position of its own among them."""
    _, first, original = np.unique(copies, return_index=True, return_inverse=True)
    if len(first) < n_parts:
        raise MlxError(
            f"{n_parts} parts need as many rows that are not copies; there are {len(first)}."
        )
    return first, original


def _periods(times: Array, n_periods: int) -> Array:
    """Each row's period, of about equal sizes. Rows of one moment stay together."""
    _, moment, sizes = np.unique(times, return_inverse=True, return_counts=True)
    if len(sizes) < n_periods:
        raise MlxError(
            f"{n_periods - 1} folds in time need {n_periods} different times; "
            f"there are {len(sizes)}."
        )
    before, starts = sizes.cumsum() - sizes, [0]
    for period in range(1, n_periods):
        even = int(np.abs(before - period * len(times) / n_periods).argmin())
        starts.append(min(max(even, starts[-1] + 1), len(sizes) - n_periods + period))
    return np.searchsorted(starts, moment, side="right") - 1


@dataclass(frozen=True, eq=False)
class Splitter:
    """How to make folds.

    ``column`` holds each row's group or time, and ``copies`` a number that a row shares with its
    copies alone. No row is tested on a model that has learned from one of its copies.
    """

    kind: str = "folds"
    stratify: bool = True
    column: Array | None = None
    copies: Array | None = None

    @property
    def content_key(self) -> str:
        """Stands for it in a ``fingerprint``."""
        copies = [] if self.copies is None else [self.copies]
        return fingerprint(self.kind, self.stratify, self.column, *copies)

    @property
    def units(self) -> Array | None:
        """Each row's time, or a number for the rows that must share a fold, if there are any."""
        if self.column is None:
            return self.copies
        if self.copies is None or self.kind == "time":
            return self.column
        return joined_groups(self.column, self.copies)

    def take(self, rows: Array) -> Self:
        column = None if self.column is None else self.column[rows]
        copies = None if self.copies is None else joined_groups(self.copies[rows])
        if copies is not None and len(np.unique(copies)) == len(copies):
            copies = None
        return replace(self, column=column, copies=copies)

    def most_folds(self) -> int | None:
        """How many folds its ``units`` allow: 0 if there is only one, None without any."""
        if (units := self.units) is None:
            return None
        count = len(np.unique(units))
        return count - 1 if self.kind == "time" or count == 1 else count

    def periods_as_groups(self, n_periods: int) -> Self:
        """With times divided into this many groups, or as many as they allow."""
        if self.column is None or self.kind != "time":
            return self
        n_periods = min(n_periods, len(np.unique(self.column)))
        return replace(self, kind="group", column=_periods(self.column, n_periods))

    def unseen(self, train: Array, test: Array) -> Array:
        """The test rows that have no copy among the training rows."""
        if self.copies is None:
            return test
        test = test[~np.isin(self.copies[test], self.copies[train])]
        if not len(test):
            raise MlxError("every test row of a period is a copy of an earlier row.")
        return test

    def split(
        self, labels: Matrix, n_folds: int, rng: np.random.Generator
    ) -> list[tuple[Array, Array]]:
        """(training rows, test rows) for each fold, both in the data's order."""
        if (n_rows := labels.shape[0]) < n_folds:
            raise MlxError(f"{n_folds} folds need as many rows; there are {n_rows}.")
        if self.column is not None and self.kind == "time":
            period = _periods(self.column, n_folds + 1)
            parts = [
                (np.flatnonzero(period < now), np.flatnonzero(period == now))
                for now in range(1, n_folds + 1)
            ]
            return [(train, self.unseen(train, test)) for train, test in parts]
        if (units := self.units) is None:
            fold = self._row_folds(labels, n_folds, rng)
        elif self.column is None:
            first, original = originals(units, n_folds)
            fold = self._row_folds(labels[first], n_folds, rng)[original]
        else:
            fold = _group_folds(units, n_folds, rng)
        return [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in range(n_folds)]

    def _row_folds(self, labels: Matrix, n_folds: int, rng: np.random.Generator) -> Array:
        if self.stratify:
            return stratified_folds(labels, n_folds, rng)
        return _deal(rng.permutation(labels.shape[0]), n_folds)
