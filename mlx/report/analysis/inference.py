"""Statistical tests on plain arrays. SciPy is imported only by the test that needs it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array

ALPHA = 0.05
# Result files keep nine decimals, so a smaller difference than this is rounding: a tie.
TOLERANCE = 5e-9


class TTest(NamedTuple):
    statistic: Array
    p_value: Array
    margin: Array  # Half the width of the 95% interval.


def corrected_t_test(differences: Array, test_over_train: float) -> TTest:
    """Nadeau and Bengio's two-sided test for each row of (pairs, folds) differences.

    Folds share training rows, so the variance of the mean is s²·(1/n + n_test/n_train) and
    not s²/n. NaN folds are left out. A row that is one nonzero constant has no estimate of
    its variance, and gets NaN.

    >>> test = corrected_t_test(np.array([[0.01, 0.02, 0.03]]), 0.5)
    >>> test.statistic.round(3).item(), test.p_value.round(3).item()
    (2.191, 0.16)
    """
    from scipy.special import stdtr, stdtrit

    n = np.isfinite(differences).sum(axis=1)
    mean = np.nanmean(differences, axis=1)
    deviation = np.nanstd(differences, axis=1, ddof=1)
    constant = deviation < TOLERANCE
    error = np.where(constant, np.nan, deviation * np.sqrt(1 / n + test_over_train))
    statistic = np.where(constant & (np.abs(mean) < TOLERANCE), 0.0, mean / error)
    p_value = 2 * stdtr(n - 1, -np.abs(statistic))
    return TTest(statistic, p_value, error * stdtrit(n - 1, 1 - ALPHA / 2))


def mid_ranks(values: Array) -> Array:
    """Ranks from 1 along the last axis, lowest first; ties share the mean of their ranks."""
    gaps = values[..., :, None] - values[..., None, :]
    return ((gaps > TOLERANCE).sum(axis=-1) + (gaps >= -TOLERANCE).sum(axis=-1) + 1) / 2


def wilcoxon(differences: Array) -> tuple[float, float]:
    """The signed-rank sum W⁺ − W⁻ and its exact two-sided p-value. Zeros are dropped.

    SciPy's ``wilcoxon`` is exact under ties only by trying all 2ⁿ signs, which is too slow
    for the thousands of pairs of a sweep; counting by rank sum gives the same number.

    >>> wilcoxon(np.array([1.0, 2, 3, 4, 5, 6]))
    (21.0, 0.03125)
    """
    differences = differences[np.abs(differences) > TOLERANCE]
    doubled = (2 * mid_ranks(np.abs(differences))).astype(int)
    above, below = int(doubled[differences > 0].sum()), int(doubled[differences < 0].sum())
    tail = _signed_rank_cdf(tuple(sorted(doubled.tolist())))[min(above, below)]
    return (above - below) / 2, min(1.0, 2 * float(tail))


@lru_cache(maxsize=256)
def _signed_rank_cdf(ranks: tuple[int, ...]) -> Array:
    chance = np.zeros(sum(ranks) + 1)
    chance[0] = 1.0
    for rank in ranks:
        chance[rank:] = chance[rank:] + chance[:-rank]
        chance /= 2
    return chance.cumsum()


def holm(p_values: Array, family_size: int = 0) -> Array:
    """Holm's adjusted p-values. NaN stays NaN.

    Members of a larger family that are not given count as p = 1, which can only raise the rest.

    >>> holm(np.array([0.01, 0.04, 0.03])).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    known = np.flatnonzero(~np.isnan(p_values))
    order = known[np.argsort(p_values[known], kind="stable")]
    factors = max(family_size, len(order)) - np.arange(len(order))
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(1.0, np.maximum.accumulate(p_values[order] * factors))
    return adjusted
