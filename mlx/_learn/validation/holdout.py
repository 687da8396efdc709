"""One random division of the rows, with a given share of them as test rows."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, Matrix
from mlx._learn.base.folds import Splitter, originals
from mlx.errors import MlxError


def holdout(
    splitter: Splitter, labels: Matrix, share: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The training and the test rows. In time, the test rows are the latest."""
    n_rows = labels.shape[0]
    n_test = round(share * n_rows)
    if not 0 < n_test < n_rows:
        raise MlxError(f"a holdout of {share:g} leaves one part of the {n_rows} rows empty.")
    if splitter.column is None and splitter.copies is not None:
        first, original = originals(splitter.copies, 2)
        _, test = holdout(replace(splitter, copies=None), labels[first], share, rng)
        is_test = np.isin(original, test)
    elif (units := splitter.units) is not None:
        _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
        if len(sizes) < 2:
            raise MlxError(f"a holdout needs two different {splitter.kind}s; there is one.")
        in_time = splitter.kind == "time"
        is_test = (_latest(sizes, n_test) if in_time else _some_groups(sizes, n_test, rng))[unit]
    elif splitter.stratify:
        order = rng.permutation(n_rows)
        is_test = _stratified(labels[order], n_test, rng)[np.argsort(order)]
    else:
        is_test = rng.permutation(n_rows) < n_test
    train = np.flatnonzero(~is_test)
    return train, splitter.unseen(train, np.flatnonzero(is_test))


def _latest(sizes: Array, n_test: int) -> Array:
    """The last moments, with about ``n_test`` rows in all."""
    after = sizes.sum() - sizes.cumsum()[:-1]
    return np.arange(len(sizes)) > np.abs(after - n_test).argmin()


def _some_groups(sizes: Array, n_test: int, rng: np.random.Generator) -> Array:
    """Groups in random order, each taken if it brings the test part nearer to its size."""
    is_test, room = np.zeros(len(sizes), bool), n_test
    for group in rng.permutation(len(sizes)):
        if sizes[group] < 2 * room:
            is_test[group] = True
            room -= sizes[group]
    # Neither part may be empty.
    if is_test.all() or not is_test.any():
        is_test[sizes.argmin()] ^= True
    return is_test


def _stratified(labels: Matrix, n_test: int, rng: np.random.Generator) -> Array:
    """Each label in turn, the rarest first, gets its share of test rows from those still free."""
    n_rows, by_label = labels.shape[0], sparse.csc_array(labels)
    label_rows = sorted(np.split(by_label.indices, by_label.indptr[1:-1]), key=len)
    is_test, is_free = np.zeros(n_rows, bool), np.ones(n_rows, bool)
    room, n_free = n_test, n_rows
    # What rounding takes from one label goes to the next, so that rare ones are tested too.
    fraction = rng.random()
    for rows in (*label_rows, np.arange(n_rows)):
        wanted, fraction = divmod(len(rows) * n_test / n_rows + fraction, 1)
        free = rows[is_free[rows]]
        n_free -= len(free)
        count = np.clip(int(wanted) - is_test[rows].sum(), room - n_free, room)
        count = np.clip(count, 0, len(free))
        is_test[free[:count]], is_free[free] = True, False
        room -= count
    return is_test
