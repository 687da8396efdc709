"""KDTM's bandwidth λ, one for each nominal attribute."""

import numpy as np

from mlx import context
from mlx.arrays import Array
from mlx.errors import MlxError, listing, warn
from mlx.parameters import SHARE, one_of
from mlx.preprocessing.categories import Categories
from mlx.preprocessing.table import Table
from mlx.targets import Targets

BANDWIDTH = one_of("mse", "classwise", "none") | SHARE
_VANISHED = 1e-12


def least_error_bandwidth(categories: Categories, counts: Array) -> Array:
    """The λ that minimises the estimator's summed squared error.

    ``counts`` is (categories, samples); the result is (attributes, samples).
    """
    counts = counts.astype(float)
    n = np.add.reduceat(counts, categories.first)
    squares = np.add.reduceat(counts**2, categories.first)
    m = categories.sizes[:, None]
    # N²σ² and N²(1 - 1/m - σ²), in a form that is exact for an evenly spread attribute.
    variance, unevenness = n**2 - squares, np.maximum(m * squares - n**2, 0) / m
    total = variance + n * unevenness
    return np.divide(variance, total, out=np.zeros_like(total), where=variance > 0)


def mse_bandwidth(table: Table) -> Array:
    categories = table.categories
    return least_error_bandwidth(categories, categories.counts[:, None])[:, 0]


def classwise_bandwidth(table: Table, targets: Targets) -> Array:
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
    choice: str | float, table: Table, targets: Targets | None, names: list[str]
) -> Array:
    """One λ for each nominal column, by the value of a ``bandwidth`` parameter."""
    if not table.nominal.any():
        return np.empty(0)
    if choice == "mse":
        bandwidth = mse_bandwidth(table)
    elif choice == "classwise":
        assert targets is not None
        key = ("classwise", table, targets.matrix, targets.multilabel)
        bandwidth = context.shared(lambda: classwise_bandwidth(table, targets), *key).copy()
    else:
        fixed = 0.0 if choice == "none" else float(choice)
        if table.nominal.all() and (1 - fixed) ** 2 < _VANISHED:
            raise MlxError(f"With bandwidth: {choice} all rows become one point. Use less than 1.")
        return np.full(table.nominal.sum(), fixed)
    check_vanishing(table, bandwidth, names, "bandwidth: none")
    return bandwidth


def check_vanishing(table: Table, bandwidth: Array, names: list[str], remedy: str) -> None:
    """Warn if smoothing mutes attributes, and refuse if it leaves nothing to learn from."""
    varying = np.flatnonzero(table.categories.sizes > 1)
    if not len(varying):
        return
    bandwidth = bandwidth[varying]
    cause = "KDTM smooths an evenly spread attribute away, however well it predicts"
    if table.nominal.all() and ((1 - bandwidth) ** 2 < _VANISHED).all():
        raise MlxError(
            f"Every attribute has the bandwidth λ = 1, so all rows become one point. {cause}, "
            f"as in a full factorial design. Use {remedy}."
        )
    if bandwidth.max() > 0.9 or np.median(bandwidth) > 0.5:
        muted = [i for i in np.argsort(-bandwidth, kind="stable") if bandwidth[i] > 0.5]
        named = listing(f"{names[varying[i]]} (λ = {bandwidth[i]:.2f})" for i in muted)
        warn(f"{cause}. These nearly vanish: {named}. The safe remedy is {remedy}.")
