"""From scores to label sets, by cuts that are chosen on out-of-sample scores of training rows."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse
from mlx._learn.base.many_labels import as_sparse
from mlx._learn.base.rows import Rows
from mlx._learn.base.targets import top_label
from mlx._learn.base.unknown import has_empty_rows, known_frequency
from mlx.metrics.table import TABLE, Metric, Predictions

LEARNED_RULES = ("tuned", "per-label", "cardinality")
# A cut of its own would fit the chance scores of a rarer label's few rows.
_FEWEST_ROWS = 10
# The coarse grid: so many cuts, which pass between these multiples of the true number of labels.
_TRIALS, _TRIAL_RANGE = 48, (1 / 8, 6)
_PRECISION_RULE = re.compile(r"precision (0\.\d+)")
# A precision counts as shown once the tags above a cut are enough to allow this many errors.
_FEWEST_ERRORS = 5


def as_rule(threshold: Any) -> Any:
    """A ``threshold`` as one word or number: {"precision": 0.9} is "precision 0.9"."""
    if isinstance(threshold, Mapping) and list(threshold) == ["precision"]:
        return f"precision {threshold['precision']}"
    return threshold


def wanted_precision(threshold: Any) -> float | None:
    """The share of right tags that a ``threshold`` asks for, if it does."""
    asked = _PRECISION_RULE.fullmatch(str(as_rule(threshold)))
    return float(asked[1]) if asked else None


def is_learned(threshold: Any) -> bool:
    """Whether its cuts are chosen on out-of-sample scores."""
    return threshold in LEARNED_RULES or bool(wanted_precision(threshold))


def fewest_tags(precision: float) -> int:
    """How many predicted tags it takes to show this precision."""
    return math.ceil(round(_FEWEST_ERRORS / (1 - precision), 6))


@dataclass(frozen=True, eq=False)
class LabelCuts:
    """A label is on where it scores above its entry of ``values``.

    With ``frequency``, which breaks ties, a row that would have no label gets its top one.
    """

    values: Array
    frequency: Array | None = None

    def apply(self, scores: Matrix) -> Matrix:
        if is_sparse(scores):
            return self._apply_to_best(scores)
        predicted = scores > self.values
        if self.frequency is not None:
            empty = ~predicted.any(axis=1)
            predicted[empty] = top_label(scores[empty], self.frequency)
        return predicted

    def _apply_to_best(self, scores: Matrix) -> Matrix:
        """A label without a score stays off."""
        predicted, sizes = scores.astype(bool), np.diff(scores.indptr)
        predicted.data = scores.data > np.broadcast_to(self.values, scores.shape[1])[scores.indices]
        if self.frequency is not None:
            top = np.where(predicted.sum(axis=1), np.inf, scores.max(axis=1).toarray().ravel())
            predicted.data |= scores.data == np.repeat(top, sizes)
        predicted.eliminate_zeros()
        return predicted


def _cells(scores: Matrix, *left_out: Matrix | None) -> Array:
    """The scores that there are, but for those under any of the masks."""
    masks = [mask for mask in left_out if mask is not None]
    if not is_sparse(scores):
        return scores[~np.logical_or.reduce(masks)] if masks else scores.ravel()
    for mask in masks:
        scores = scores - scores * as_sparse(mask)
    return scores.data


def _columns(
    truth: Matrix, unknown: Array | None, scores: Matrix, labels: Array
) -> Iterator[tuple[Array, Array]]:
    """Each label's truth and scores in its known rows. A false cell without a score is no use."""
    if is_sparse(scores):
        truth, scores = truth.tocsc(), scores.tocsc()
    for label in labels:
        if is_sparse(scores):
            true, scored = (slice(*matrix.indptr[label : label + 2]) for matrix in (truth, scores))
            rows = np.union1d(truth.indices[true], scores.indices[scored])
            on, values = np.isin(rows, truth.indices[true]), np.full(len(rows), -np.inf)
            values[rows.searchsorted(scores.indices[scored])] = scores.data[scored]
        else:
            rows, on, values = np.arange(len(truth)), truth[:, label], scores[:, label]
        known = slice(None) if unknown is None else ~unknown[rows, label]
        yield on[known], values[known]


def _candidates(scores: Array) -> tuple[Array, Array]:
    """A cut in each gap between the scores, from the highest down, and how many pass it."""
    values, counts = np.unique(scores[np.isfinite(scores)], return_counts=True)
    if not len(values):
        return np.zeros(1), np.zeros(1, int)
    values = values[::-1]
    cuts = np.concatenate([values[:1], (values[1:] + values[:-1]) / 2, values[-1:] - 1])
    return cuts, np.concatenate([[0], counts[::-1].cumsum()])


def _cardinality_cut(
    truth: Matrix, unknown: Array | None, scores: Matrix, frequency: Array | None
) -> float:
    top = LabelCuts(np.array(np.inf), frequency).apply(scores)
    given = top.sum() if unknown is None else (top * ~unknown).sum()
    cuts, passing = _candidates(_cells(scores, top, unknown))
    # By ratio, so that where ties allow only too many labels or none, it is not none.
    return cuts[np.abs(np.log((given + passing + 0.1) / (truth.sum() + 0.1))).argmin()]


def _best_cut(
    truth: Matrix, unknown: Array | None, scores: Matrix, frequency: Array | None, metric: Metric
) -> float:
    """Tries a coarse grid of the numbers of labels that pass, then a fine one around its best."""
    cuts, passing = _candidates(_cells(scores, unknown))
    merits: dict[int, float] = {}

    def best_of(places: Array) -> int:
        for place in set(places.tolist()) - merits.keys():
            predicted = LabelCuts(cuts[place], frequency).apply(scores)
            value = metric.measure(Predictions(truth, predicted, scores, unknown=unknown))
            merits[place] = round(value if metric.higher_is_better else -value, 12)
        top = np.fmax.reduce(list(merits.values()))
        best = sorted(place for place, merit in merits.items() if not merit < top)
        return best[len(best) // 2]

    usual = max(truth.sum(), 1) * np.geomspace(*_TRIAL_RANGE, _TRIALS)
    coarse = np.searchsorted(passing, [0, *usual, passing[-1]]).clip(max=len(cuts) - 1)
    best = best_of(np.arange(len(cuts)) if len(cuts) <= 4 * _TRIALS else coarse)
    low = coarse[coarse < best].max(initial=0)
    high = coarse[coarse > best].min(initial=len(cuts) - 1)
    return cuts[best_of(np.linspace(low, high, _TRIALS // 2).round().astype(int))]


def _precision_cut(truth: Matrix, unknown: Array | None, scores: Matrix, wanted: float) -> float:
    """The lowest cut that shows the ``wanted`` precision, or else the one that comes nearest."""
    cuts, passing = _candidates(_cells(scores, unknown))
    wrong = np.sort(_cells(scores, unknown, truth))
    precision = 1 - (len(wrong) - wrong.searchsorted(cuts, "right")) / np.maximum(passing, 1)
    merit = np.where(passing >= min(fewest_tags(wanted), passing[-1]), precision, -1)
    return cuts[np.flatnonzero(merit.round(12) >= min(wanted, merit.max().round(12)))[-1]]


def best_f1(truth: Array, scores: Array) -> tuple[float, float]:
    """The cut of these cells that has the highest F1, and that F1."""
    cuts, passing = _candidates(scores)
    hits = truth.sum() - np.searchsorted(np.sort(scores[truth]), cuts, side="right")
    f1 = 2 * hits / np.maximum(passing + truth.sum(), 1)
    return cuts[f1.argmax()], float(f1.max())


def choose_cuts(rule: str, rows: Rows, scored: Array, scores: Matrix, metric: Metric) -> LabelCuts:
    """The cuts of a rule that ``is_learned``, from the ``scores`` of the ``scored`` rows.

    Unknown cells have no say.
    """
    labels, unknown = rows.targets.compact, rows.unknown
    frequency = known_frequency(labels, unknown)
    top = None if has_empty_rows(labels, unknown) else frequency
    truth = (as_sparse if is_sparse(scores) else dense)(labels[scored])
    unknown = unknown[scored] if unknown is not None and unknown[scored].any() else None
    if wanted := wanted_precision(rule):
        # A row's top label is no surer than its score, so a row may go without.
        common, top = _precision_cut(truth, unknown, scores, wanted), None
    elif rule == "cardinality":
        common = _cardinality_cut(truth, unknown, scores, top)
    else:
        aim = TABLE["accuracy"] if metric.ranking else metric
        common = _best_cut(truth, unknown, scores, top, aim)
    cuts = LabelCuts(np.full(len(frequency), float(common)), top)
    if rule == "per-label":
        own = np.flatnonzero(truth.sum(axis=0) >= _FEWEST_ROWS)
        cuts.values[own] = [best_f1(*cells)[0] for cells in _columns(truth, unknown, scores, own)]
    # The score of a label that never varied is a mere placeholder.
    constant = [frequency == 0, frequency == 1]
    return replace(cuts, values=np.select(constant, [np.inf, -np.inf], cuts.values))
