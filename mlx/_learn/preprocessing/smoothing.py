"""KDTM's smoothing of categories, as far as distances and kernels need it."""

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.preprocessing.categories import Categories
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx.errors import MlxError, listing, warn

# An attribute whose weight (1 - λ)² is below this adds nothing to a distance.
VANISHED = 1e-12
# Bandwidths at which an attribute keeps a quarter, and a hundredth, of its weight.
_WEAKENED, _MUTED = 0.5, 0.9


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


def mse_bandwidth(table: FeatureMatrix) -> Array:
    """The least-error λ of each nominal column, over all rows."""
    categories = table.categories
    return least_error_bandwidth(categories, categories.counts[:, None])[:, 0]


def check_vanishing(table: FeatureMatrix, bandwidth: Array, names: list[str], remedy: str) -> None:
    """Warn if smoothing mutes attributes, and refuse if it leaves nothing to learn from."""
    varying = np.flatnonzero(table.categories.sizes > 1)
    if not len(varying):
        return
    bandwidth = bandwidth[varying]
    cause = "KDTM smooths an evenly spread attribute away, however well it predicts"
    if table.nominal.all() and ((1 - bandwidth) ** 2 < VANISHED).all():
        raise MlxError(
            f"Every attribute has the bandwidth λ = 1, so all rows become one point. {cause}, "
            f"as in a full factorial design. Use {remedy}."
        )
    if bandwidth.max() > _MUTED or np.median(bandwidth) > _WEAKENED:
        muted = [i for i in np.argsort(-bandwidth, kind="stable") if bandwidth[i] > _WEAKENED]
        named = listing(f"{names[varying[i]]} (λ = {bandwidth[i]:.2f})" for i in muted)
        warn(f"{cause}. These nearly vanish: {named}. The safe remedy is {remedy}.")


def squared_lengths(table: FeatureMatrix, categories: Categories, bandwidth: Array) -> Array:
    """The squared length of the nominal part of each embedded row."""
    uniform = 1 / categories.sizes
    beyond_uniform = (1 - bandwidth) ** 2 * (1 - uniform)
    unseen = categories.locate(table.nominal_part())[1]
    return (uniform + beyond_uniform).sum() - unseen @ beyond_uniform
