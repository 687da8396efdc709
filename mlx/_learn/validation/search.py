"""Choosing a model's parameters by validation inside the training rows."""

from itertools import count, product
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array, is_sparse
from mlx._learn.base.estimator import our_estimators
from mlx._learn.base.folds import count_small_classes
from mlx._learn.base.many_labels import NEEDS_EVERY_SCORE
from mlx._learn.base.rows import Rows
from mlx._learn.validation.cuts import LabelCuts, choose_cuts, is_learned
from mlx._learn.validation.out_of_sample import (
    InnerFolds,
    classifier_answers,
    in_row_order,
    out_of_sample,
)
from mlx._runtime.progress import report_progress
from mlx.errors import MlxError, warn
from mlx.metrics.table import Metric, Predictions
from mlx.metrics.top import inverse_propensities

Setting = dict[str, Any]


def settings_of(grid: dict[str, list[Any]]) -> list[Setting]:
    """Every combination of the grid's values."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _cheapest_order(candidates: list[tuple[Setting, Any]]) -> list[int]:
    """Settings that differ only in ``solver_parameters`` share cached work, so come in a row."""
    solver = {
        name for inner in our_estimators(candidates[0][1]) for name in inner.solver_parameters
    }
    shared_work = [
        repr([value for name, value in setting.items() if name.split("__")[-1] not in solver])
        for setting, _ in candidates
    ]
    return sorted(range(len(candidates)), key=shared_work.__getitem__)


def choose(
    candidates: list[tuple[Setting, Any]],
    rows: Rows,
    folds: InnerFolds,
    metric: Metric,
    threshold: str | float,
) -> Setting:
    """The setting whose estimator has the best mean over the folds; among equals, the first.

    Each is judged under the threshold rule that it would be used with.
    """
    targets, n_folds = rows.targets, len(folds.parts)
    if not targets.multilabel and count_small_classes(targets.matrix, n_folds):
        warn(f"Tuning: some classes have fewer than {n_folds} rows, so inner folds lack them.")
    rule, order = threshold if targets.multilabel else "own", _cheapest_order(candidates)
    weights = inverse_propensities(targets.compact)
    totals, fits_done = np.zeros(len(candidates)), count()

    def add(position: int, test: Array, predicted: Array, scores: Array) -> None:
        if metric.every_score and is_sparse(scores):
            raise MlxError(f"{NEEDS_EVERY_SCORE.format(metric.name)} Tune for p_at_5 instead.")
        unknown = None if rows.unknown is None else rows.unknown[test]
        answers = Predictions(
            targets.compact[test],
            predicted,
            scores,
            multilabel=targets.multilabel,
            label_weights=weights,
            unknown=unknown,
        )
        # A fold that leaves the metric undefined does so for every setting.
        totals[position] += np.nansum(metric.measure(answers))

    def try_all(train: Array, test: Array) -> dict[int, Array]:
        """The scores of the settings that cannot be judged until all folds have given cuts."""
        waiting = {}
        for position in order:
            report_progress("tuning", next(fits_done) / (n_folds * len(order)))
            predicted, scores = classifier_answers(candidates[position][1], rows, train, test)
            if is_learned(rule):
                waiting[position] = scores
            else:
                if rule != "own":
                    predicted = LabelCuts(np.array(rule)).apply(scores)
                add(position, test, predicted, scores)
        return waiting

    by_fold = list(out_of_sample(folds, try_all))
    for position in by_fold[0][1]:
        own = [(test, waiting[position]) for test, waiting in by_fold]
        cuts = choose_cuts(str(rule), rows, folds.scored, in_row_order(own), metric)
        for test, scores in own:
            add(position, test, cuts.apply(scores), scores)
    totals = totals.round(12)
    return candidates[int(totals.argmax() if metric.higher_is_better else totals.argmin())][0]
