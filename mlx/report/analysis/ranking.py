"""Which method is best on a dataset, and over all of them. Incomplete means never count."""

from typing import NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.report.analysis.inference import TOLERANCE, mid_ranks
from mlx.study.results.reading import Noise, Pipeline, Results


class Ranking(NamedTuple):
    """The rank of each method on each dataset."""

    datasets: list[str]
    methods: list[Pipeline]
    ranks: Array  # (datasets, methods); 1 is best.

    @property
    def average(self) -> dict[Pipeline, float]:
        """Average ranks, best first."""
        if not self.ranks.size:
            return {}
        means = self.ranks.mean(axis=0).tolist()
        return dict(sorted(zip(self.methods, means, strict=True), key=lambda item: item[1]))

    @property
    def leader(self) -> Pipeline | None:
        """The first method with the best average rank."""
        return next(iter(self.average), None)

    def sharing_rank_with(self, method: Pipeline) -> list[Pipeline]:
        """The methods that have this one's average rank, itself included."""
        average = self.average
        return [other for other, rank in average.items() if rank == average[method]]


def score_matrix(results: Results, noise: Noise, metric: str) -> Array:
    """Means of shape (datasets, methods); NaN where jobs failed or the metric is undefined."""
    return np.array(
        [
            [results.score(dataset, noise, method, metric) for method in results.methods]
            for dataset in results.datasets
        ]
    )


def best_methods(results: Results, dataset: str, noise: Noise, metric: str) -> list[Pipeline]:
    """The method with the best mean, with any that tie with it."""
    merits = results.direction(metric) * np.array(
        [results.score(dataset, noise, method, metric) for method in results.methods]
    )
    top = np.fmax.reduce(merits)
    return [results.methods[i] for i in np.flatnonzero(merits >= top - TOLERANCE)]


def rankable(scores: Array) -> tuple[Array, Array]:
    """Of (datasets, methods) scores, the methods that most datasets have, and where all are known.

    So a method that fails everywhere costs no dataset, and one bad dataset costs no method.
    """
    known = ~np.isnan(scores)
    methods = np.flatnonzero(2 * known.sum(axis=0) > known.any(axis=1).sum())
    datasets = np.flatnonzero(known[:, methods].all(axis=1) & known.any(axis=1))
    return datasets, methods


def rank_methods(results: Results, noise: Noise, metric: str) -> Ranking:
    """The ranks of those that are ``rankable``."""
    scores = score_matrix(results, noise, metric)
    rows, columns = rankable(scores)
    return Ranking(
        [results.datasets[row] for row in rows],
        [results.methods[column] for column in columns],
        mid_ranks(-results.direction(metric) * scores[np.ix_(rows, columns)]),
    )
