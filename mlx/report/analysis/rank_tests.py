"""Tests of several methods' ranks over datasets.

If no method is better than another, every order of a dataset's ranks is as likely as any other.
The p-values count those orders, since the usual χ², F and range distributions hold only for more
datasets than most studies have.
"""

import math
from functools import lru_cache
from itertools import permutations
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.report.analysis.inference import ALPHA, TOLERANCE

# With a number of methods, the most datasets on which every order is counted.
_COUNTED_UP_TO = {2: math.inf, 3: 60, 4: 12}
_DRAWS = 9_999


class _Null(NamedTuple):
    """What shuffled ranks give. Each entry is one outcome of the methods' rank sums."""

    squares: Array
    ranges: Array
    chances: Array
    # A sample counts the observed order too, so that its p-values are never too small.
    floor: float

    def tail(self, values: Array, observed: float) -> float:
        return min(1.0, self.floor + float(self.chances[values >= observed - TOLERANCE].sum()))


def _null_of(ranks: Array) -> _Null:
    return _null(tuple(sorted(map(tuple, np.sort(ranks, axis=1).tolist()))))


@lru_cache(maxsize=64)
def _null(patterns: tuple[tuple[float, ...], ...]) -> _Null:
    ranks = np.array(patterns)
    n_datasets, n_methods = ranks.shape
    if n_datasets <= _COUNTED_UP_TO.get(n_methods, 0):
        sums, chances = _every_order(ranks)
        floor = 0.0
    else:
        sums = _random_orders(ranks)
        floor = 1 / (_DRAWS + 1)
        chances = np.full(_DRAWS, floor)
    return _Null((sums**2).sum(axis=1), np.ptp(sums, axis=1), chances, floor)


def _every_order(ranks: Array) -> tuple[Array, Array]:
    """Each possible set of rank sums, and its chance."""
    n_datasets, n_methods = ranks.shape
    place_values = (2 * n_datasets * n_methods + 1) ** np.arange(n_methods)
    sums = np.zeros((1, n_methods))
    chances: Array = np.ones(1)
    for row in ranks:
        orders = np.array(list(permutations(row)))
        sums = np.sort((sums[:, None] + orders).reshape(-1, n_methods), axis=1)
        codes = (2 * sums).astype(int) @ place_values
        _, first, outcome = np.unique(codes, return_index=True, return_inverse=True)
        sums = sums[first]
        chances = np.bincount(outcome, np.repeat(chances / len(orders), len(orders)))
    return sums, chances


def _random_orders(ranks: Array) -> Array:
    """The rank sums of ``_DRAWS`` shuffles."""
    rng = np.random.default_rng(0)
    sums = np.zeros((_DRAWS, ranks.shape[1]))
    for row in ranks:
        sums += rng.permuted(np.broadcast_to(row, sums.shape), axis=1)
    return sums


def friedman(ranks: Array) -> tuple[float, float]:
    """Friedman's χ², corrected for ties, and its p-value, from (datasets, methods) ranks.

    >>> statistic, p_value = friedman(np.array([[1.0, 2, 3]] * 3))
    >>> statistic, round(1 / p_value)
    (6.0, 36)
    """
    n_methods = ranks.shape[1]
    centred = ranks - (n_methods + 1) / 2
    if not centred.any():
        return 0.0, 1.0
    statistic = (n_methods - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()
    null = _null_of(ranks)
    return float(statistic), null.tail(null.squares, (ranks.sum(axis=0) ** 2).sum())


def nemenyi(ranks: Array, rank_differences: list[float]) -> list[float]:
    """For each difference of average ranks, the chance that any two methods differ as much."""
    null = _null_of(ranks)
    return [null.tail(null.ranges, abs(gap) * len(ranks)) for gap in rank_differences]


def least_significant_difference(ranks: Array) -> float:
    """The difference of average ranks from which ``nemenyi`` is significant."""
    null = _null_of(ranks)
    ranges = np.unique(null.ranges)
    by_chance = max(value for value in ranges if null.tail(null.ranges, value) >= ALPHA)
    return float(by_chance + 0.25) / len(ranks)  # Rank sums go in steps of a half.


class ImanDavenport(NamedTuple):
    chi_square: float  # Friedman's, without a correction for ties.
    f: float
    critical_f: float


def iman_davenport(ranks: Array) -> ImanDavenport:
    """The statistics that papers print, from (datasets, methods) ranks, as in Demšar (2006).

    F is infinite if all datasets rank the methods alike.
    """
    from scipy.stats import f as f_distribution

    n, k = ranks.shape
    chi_square = 12 * n / (k * (k + 1)) * float(((ranks.mean(axis=0) - (k + 1) / 2) ** 2).sum())
    room = n * (k - 1) - chi_square
    f = (n - 1) * chi_square / room if room > TOLERANCE else math.inf
    critical_f = f_distribution.isf(ALPHA, k - 1, (k - 1) * (n - 1))
    return ImanDavenport(chi_square, f, float(critical_f))


def critical_difference(n_methods: int, n_datasets: int) -> float:
    """Nemenyi's critical difference of average ranks, from Demšar's formula."""
    from scipy.stats import studentized_range

    q = studentized_range.ppf(1 - ALPHA, n_methods, np.inf)
    return float(q) * _range_unit(n_methods, n_datasets)


def bonferroni_dunn(n_methods: int, n_datasets: int) -> float:
    """The smallest difference from a control's average rank that is significant."""
    z = NormalDist().inv_cdf(1 - ALPHA / (2 * (n_methods - 1)))
    return z * math.sqrt(2) * _range_unit(n_methods, n_datasets)


def _range_unit(n_methods: int, n_datasets: int) -> float:
    return math.sqrt(n_methods * (n_methods + 1) / (12 * n_datasets))
