"""KDTM's bandwidth λ, one for each nominal attribute."""

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import SHARE, one_of
from mlx._learn.base.targets import Targets
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.preprocessing.smoothing import (
    VANISHED,
    check_vanishing,
    least_error_bandwidth,
    mse_bandwidth,
)
from mlx._runtime.cache import shared
from mlx.errors import MlxError

BANDWIDTH = one_of("mse", "classwise", "none") | SHARE


def classwise_bandwidth(table: FeatureMatrix, targets: Targets) -> Array:
    """The λ whose weight (1 - λ)² is the mean of the weights found inside the classes.

    On multi-label data each label gives two classes: the rows with it and those without.
    """
    categories = table.categories
    counts = categories.counts_by_label(table.nominal_part(), targets.matrix)
    sizes = targets.matrix.sum(axis=0)
    if targets.multilabel:
        counts = np.hstack([counts, categories.counts[:, None] - counts])
        sizes = np.concatenate([sizes, len(table) - sizes])
    weights = (1 - least_error_bandwidth(categories, counts)) ** 2
    return 1 - np.sqrt(weights @ sizes / sizes.sum())


def choose_bandwidth(
    choice: str | float, table: FeatureMatrix, targets: Targets | None, names: list[str]
) -> Array:
    """One λ for each nominal column, by the value of a ``bandwidth`` parameter."""
    if not table.nominal.any():
        return np.empty(0)
    if choice == "mse":
        bandwidth = mse_bandwidth(table)
    elif choice == "classwise":
        assert targets is not None
        key = ("classwise", table, targets.matrix, targets.multilabel)
        bandwidth = shared(lambda: classwise_bandwidth(table, targets), *key).copy()
    else:
        fixed = 0.0 if choice == "none" else float(choice)
        if table.nominal.all() and (1 - fixed) ** 2 < VANISHED:
            raise MlxError(f"With bandwidth: {choice} all rows become one point. Use less than 1.")
        return np.full(table.nominal.sum(), fixed)
    check_vanishing(table, bandwidth, names, "bandwidth: none")
    return bandwidth
