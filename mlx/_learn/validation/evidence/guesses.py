"""Guesses for unknown label cells. ``ImputeEditor`` describes the method."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from mlx._learn.base.arrays import Array
from mlx._learn.base.estimator import our_estimators
from mlx._learn.base.hierarchy import Hierarchy
from mlx._learn.base.rows import Rows
from mlx._learn.base.targets import top_label
from mlx._learn.base.unknown import has_empty_rows
from mlx._learn.neighbors.neighborhood import NeighborSettings
from mlx._learn.preprocessing.estimator import FeatureEstimator
from mlx._learn.solvers.logistic import fit_logistic
from mlx._learn.validation.evidence.cells import CellModel, likeliest, with_related_labels
from mlx._learn.validation.evidence.predictors import Evidence
from mlx._runtime.cache import shared
from mlx._runtime.progress import report_progress
from mlx._runtime.threads import row_blocks
from mlx.errors import MlxError, note

_ROUNDS = 2
_COUNT_PRECISION, _RELATED_PRECISION = 0.5, 1.0
_NEVER_QUITE = 0.02


def _count_terms(chances: Array) -> Array:
    """(terms, rows, labels): how many labels a cell's row has besides it, and whether any."""
    others = (chances.sum(axis=1, keepdims=True) - chances).clip(0)
    log_off = np.log1p(-chances.clip(max=1 - 1e-6))
    no_other = np.exp(log_off.sum(axis=1, keepdims=True) - log_off)
    return np.array([others, np.log1p(others), no_other, np.log(1 + _NEVER_QUITE - no_other)])


def _with_label_count(logits: Array, labels: Array, known: Array, sample: Array) -> Array:
    """The log-odds, corrected by whether a row's known cells hold more labels than predicted."""

    def inputs(rows: Array | slice) -> Array:
        predicted = expit(logits[rows])
        seen = np.where(known[rows], labels[rows], predicted)
        # Differences, so that they vanish in a row of which nothing is known.
        return np.array(
            [np.ones_like(seen), logits[rows], *(_count_terms(seen) - _count_terms(predicted))]
        )

    cells = known[sample]
    weights = fit_logistic(
        inputs(sample)[:, cells], labels[sample][cells], _COUNT_PRECISION, logits[sample][cells]
    )
    corrections = [np.tensordot(weights, inputs(rows), 1) for rows in row_blocks(*logits.shape)]
    return logits + np.vstack(corrections)


def _filled(labels: Array, unknown: Array, chances: Array) -> Array:
    sure = labels
    if not has_empty_rows(labels, unknown):
        bare = ~labels.any(axis=1, keepdims=True)
        sure = labels | (top_label(chances, labels.mean(axis=0)) & bare & unknown)
    return sure | likeliest(chances, unknown & ~sure, chances.sum() - sure.sum())


def _as_implied(labels: Array, unknown: Array, hierarchy: Hierarchy) -> tuple[Array, Array]:
    """The labels and the unknown cells, once all is settled that the known cells imply."""
    is_off = ~labels & ~unknown
    for child, parent in reversed(hierarchy.links):
        is_off[:, child] |= is_off[:, parent]
    labels = labels | (hierarchy.lifted(labels) & unknown)
    return labels, unknown & ~labels & ~is_off


def check_some_are_off(labels: Array, unknown: Array) -> None:
    """Marks alone cannot teach what an unmarked cell is."""
    if labels[~unknown].all():
        raise MlxError(
            "To fill unknown label cells, some known ones must be off, and all are on. If only "
            "positives were marked, read the other cells as off, and use the editor "
            "disambiguate with errors: missing."
        )


def guess_cells(rows: Rows, evidence: Evidence) -> tuple[Array, Array]:
    """The label matrix with its unknown cells filled, and each cell's probability."""
    labels, unknown = rows.targets.matrix, rows.unknown
    assert unknown is not None
    check_some_are_off(labels, unknown)
    if rows.hierarchy:
        labels, unknown = _as_implied(labels, unknown, rows.hierarchy)
    known = ~unknown
    informed = np.flatnonzero(known.any(axis=1))
    model = CellModel(evidence, informed, labels.shape[1], evidence.seed)
    chances = np.where(known, labels, (labels.sum(axis=0) + 0.5) / (known.sum(axis=0) + 1))
    for done in range(_ROUNDS):
        model.read(chances)
        model.fit(labels[model.sample], known[model.sample])
        logits = _with_label_count(model.logits(), labels, known, model.sample)
        logits = with_related_labels(logits, labels, known, _RELATED_PRECISION)
        chances = np.where(known, labels, expit(logits))
        report_progress("imputing", (done + 1) / _ROUNDS)
    if not known.any(axis=0).all():
        note("Some training part has no known cell of a label, so that label is left off there.")
    chances = chances * known.any(axis=0)
    filled = _filled(labels, unknown, chances)
    if rows.hierarchy:
        filled |= rows.hierarchy.lifted(filled) & unknown
    return filled, chances


@dataclass(eq=False, repr=False, kw_only=True)
class _Distances(NeighborSettings):
    """Those of an estimator that need not have all ``NeighborSettings`` itself."""

    names: list[str]

    def nominal_names(self) -> list[str]:
        return self.names


def guessed_labels(rows: Rows, estimator: FeatureEstimator) -> Any:
    """``y`` with a guess in each unknown cell, for an estimator that has read these rows."""
    if rows.unknown is None or not rows.unknown.any():
        return rows.y
    parameters: dict[str, Any] = {}
    for inner in our_estimators(estimator):
        parameters = inner.get_params(deep=False) | parameters
    settings = {name: parameters[name] for name in NeighborSettings.rules if name in parameters}
    evidence = Evidence(_Distances(names=estimator.nominal_names(), **settings), rows)
    labels = shared(lambda: guess_cells(rows, evidence)[0], "guesses", rows, evidence.settings)
    return rows.targets.restore(labels)
