"""Tables of what estimators say about their fits, in ``diagnostics``."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Any

import numpy as np

from mlx.datasets import Dataset
from mlx.study.job import with_column_names
from mlx.study.results.columns import COMBINATION

Row = dict[str, Any]


def _rounds(data: Dataset, folds: list[Any]) -> Iterator[Row]:
    """As far as all folds got."""
    for number, points in enumerate(zip(*folds, strict=False), 1):
        removed, loss = np.mean(points, axis=0).tolist()
        yield {"round": number, "removed": removed, "loss": loss}


def _convergence(data: Dataset, folds: list[Any]) -> Iterator[Row]:
    """The first fold's alone, since each fold stops at an iteration of its own."""
    for iteration, loss in enumerate(folds[0], 1):
        yield {"iteration": iteration, "loss": loss if math.isfinite(loss) else None}


def _bandwidths(data: Dataset, folds: list[Any]) -> Iterator[Row]:
    nominal = [feature.name for feature in data.features if feature.categories is not None]
    for name, mean in zip(nominal, np.mean(folds, axis=0).tolist(), strict=True):
        yield {"attribute": name, "lambda": mean}


def _members(data: Dataset, folds: list[Any]) -> Iterator[Row]:
    for name in dict.fromkeys(name for weights in folds for name in weights):
        yield {"member": name, "weight": sum(w.get(name, 0.0) for w in folds) / len(folds)}


def _features(data: Dataset, folds: list[Any]) -> Iterator[Row]:
    """Those that most folds chose come first."""
    ranks = defaultdict(list)
    for names in folds:
        for rank, name in enumerate(names, 1):
            ranks[name].append(rank)
    for name in sorted(ranks, key=lambda name: (-len(ranks[name]), fmean(ranks[name]))):
        chosen = {"chosen": len(ranks[name]) / len(folds), "rank": fmean(ranks[name])}
        yield {"feature": with_column_names(name, data)} | chosen


# For each diagnostic: the columns that name its rows, and its means over folds.
DIAGNOSTICS: dict[str, tuple[tuple[str, ...], Callable[[Dataset, list[Any]], Iterator[Row]]]] = {
    "rounds": (("dataset", "noise", "noise_rate", "editor"), _rounds),
    "bandwidths": (("dataset", "classifier"), _bandwidths),
    "convergence": (("dataset", "classifier"), _convergence),
    "members": (("dataset", "classifier"), _members),
    "features": (COMBINATION, _features),
}


def diagnostic_rows(name: str, jobs: list[tuple[Row, Row]], data: dict[str, Dataset]) -> list[Row]:
    """From each job's names and facts. Of combinations with the same names, the first speaks."""
    columns, summarise = DIAGNOSTICS[name]
    groups: dict[tuple, dict[tuple, Any]] = defaultdict(dict)
    for names, facts in jobs:
        if of_fold := facts.get(name):
            key = tuple(names[column] for column in columns)
            groups[key].setdefault((names["repeat"], names["fold"]), of_fold)
    return [
        dict(zip(columns, key, strict=True)) | row
        for key, folds in groups.items()
        for row in summarise(data[key[0]], list(folds.values()))
    ]
