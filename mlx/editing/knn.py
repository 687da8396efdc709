"""Editing with the kNN rule, after Kanj, Abdallah, Denœux and Tout (2016)."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import (
    BOOLEAN,
    COUNT,
    POSITIVE_SHARE,
    SHARE,
    UNSET,
    one_of,
    share_of,
)
from mlx._learn.base.rows import Rows
from mlx._learn.base.targets import label_sets, top_label
from mlx._learn.neighbors.index import Neighbors
from mlx._learn.neighbors.neighborhood import Neighborhood, NeighborSettings, neighbor_votes
from mlx._learn.validation.evidence.cells import likeliest
from mlx._learn.validation.evidence.similar import similar_rows
from mlx._runtime.progress import report_progress
from mlx.classifiers.evidential_knn import DEFAULT_ALPHA, FocalSets, scale_gamma
from mlx.classifiers.ml_knn import look_up, posterior_table
from mlx.editing.adapter import row_contents
from mlx.editing.base import Editor, within_allowance
from mlx.editing.verdict import Verdict

_DEFAULT_REMOVE = 0.1
_PROTECTED_ROWS = 10


def _with_spares(k: int) -> int:
    """How many neighbours the editor looks up at first."""
    return 2 * k + 6


class _RemainingNeighbors:
    """Each remaining row's k nearest remaining rows. Spares make a new search rare."""

    def __init__(self, neighborhood: Neighborhood, k: int, copies: Array | None) -> None:
        self._index, self._copies = neighborhood.index, copies
        reach = min(_with_spares(k), neighborhood.most_neighbors(copies))
        spare = neighborhood.leave_one_out(reach, copies)
        self._spare = Neighbors(spare.indices.copy(), spare.distances.copy())
        self.indices, self.distances = (part.copy() for part in spare.first(k))
        self.kept = np.ones(len(self._index), bool)

    def most(self) -> int:
        """How many neighbours every remaining row could have."""
        if self._copies is None:
            return int(self.kept.sum()) - 1
        return int(self.kept.sum() - np.bincount(self._copies[self.kept]).max())

    def of(self, rows: Array) -> Neighbors:
        return Neighbors(self.indices[rows], self.distances[rows])

    def remove(self, gone: Array) -> Array:
        """Return the rows whose neighbours changed."""
        k, spare = self.indices.shape[1], self._spare
        self.kept[gone] = False
        rows = np.unique(np.flatnonzero((~self.kept).take(self.indices)) // k)
        rows = rows[self.kept[rows]]
        short = rows[self.kept[spare.indices[rows]].sum(axis=1) < k]
        if len(short):
            reach = min(spare.indices.shape[1], self.most())
            barred = np.flatnonzero(~self.kept)
            farther = self._index.leave_one_out(reach, short, barred, self._copies)
            spare.indices[short] = gone[0]
            spare.indices[short, :reach], spare.distances[short, :reach] = farther
        nearest = np.argsort(~self.kept[spare.indices[rows]], axis=1, kind="stable")[:, :k]
        self.indices[rows] = spare.indices[rows[:, None], nearest]
        self.distances[rows] = spare.distances[rows[:, None], nearest]
        return rows


class _EvidentialJudge:
    def __init__(self, labels: Array, neighbors: _RemainingNeighbors) -> None:
        self._sets, self._gamma = FocalSets(labels), scale_gamma(neighbors.distances)
        self._majority, self._mass = np.empty(labels.shape, bool), np.empty(labels.shape)
        self._ignorance = np.empty((len(labels), 1))

    def update(self, rows: Array, neighbors: Neighbors) -> None:
        self._majority[rows], self._mass[rows], self._ignorance[rows] = self._sets.combine(
            neighbors, DEFAULT_ALPHA, self._gamma
        )

    def predict(self, rows: Array, frequency: Array) -> tuple[Array, Array]:
        scores = self._mass.take(rows, axis=0)
        scores += self._ignorance[rows] * frequency
        return self._majority.take(rows, axis=0), scores


class _BayesianJudge:
    def __init__(self, labels: Array, neighbors: _RemainingNeighbors) -> None:
        self._labels, self._k = labels, neighbors.indices.shape[1]
        self._votes = np.empty(labels.shape, np.min_scalar_type(self._k))

    def update(self, rows: Array, neighbors: Neighbors) -> None:
        self._votes[rows] = neighbor_votes(self._labels, neighbors.indices)

    def predict(self, rows: Array, frequency: Array) -> tuple[Array, Array]:
        votes = self._votes[rows]
        return look_up(posterior_table(self._labels[rows], votes, self._k, 1.0), votes)


class _LocalBayesianJudge(_BayesianJudge):
    """ML-kNN fitted on a row's k neighbours alone, each of which has the others as its own."""

    def predict(self, rows: Array, frequency: Array) -> tuple[Array, Array]:
        # Such a fit depends only on how many of them have the label: here, a column for each count.
        counts = np.arange(self._k + 1)
        labels = np.arange(self._k)[:, None] < counts
        by_count = posterior_table(labels, counts - labels, self._k, 1.0).diagonal()
        return look_up(np.tile(by_count[:, None], len(frequency)), self._votes[rows])


class _MajorityJudge(_BayesianJudge):
    """BRkNN: the labels of more than half of the neighbours."""

    def predict(self, rows: Array, frequency: Array) -> tuple[Array, Array]:
        shares = self._votes[rows] / self._k
        return shares > 0.5, shares


_JUDGES: dict[str, Any] = {
    "eml-knn": _EvidentialJudge,
    "ml-knn": _BayesianJudge,
    "local-ml-knn": _LocalBayesianJudge,
    "br-knn": _MajorityJudge,
}


def _repeats(rows: Rows, neighbors: _RemainingNeighbors, k: int) -> Array:
    """The rows that have the features and the labels of an earlier one, as far as k are left."""
    contents = zip(row_contents(rows.X.values, float), label_sets(rows.targets.matrix), strict=True)
    first: dict[tuple[bytes, int], int] = {}
    is_repeat = [first.setdefault(key, row) != row for row, key in enumerate(contents)]
    return np.flatnonzero(is_repeat)[: neighbors.most() - k]


def _gaps(scores: Array, truth: Array) -> Array:
    # Rounded, so that the tie rule and not the last bit orders equal rows.
    return np.abs(scores - truth).mean(axis=1).round(12)


@dataclass(eq=False, repr=False)
class KNNEditor(NeighborSettings, Editor):
    """Round by round, remove the rows that their neighbours predict worst.

    1. The judge predicts each remaining row from its k nearest remaining rows.
    2. Editing stops if the mean Hamming loss is low enough, or enough rows are gone.
    3. Otherwise the rows of the highest loss go, and it starts again.

    docs/reference/methods.md has the settings for the reading of Arnaiz-González et al.

    Parameters
    ----------
    k : int, default=10
        The number of neighbours.
    judge : "eml-knn", "ml-knn", "local-ml-knn" or "br-knn", default="eml-knn"
        The classifier that predicts each row from its neighbours. "local-ml-knn" is fitted on
        them alone.
    step : int, float or "ties", default=0.01
        How many rows go in a round: a count, a share of the original rows, or all that tie for the
        highest loss. Under "ties", editing stops when only two different losses are left.
    remove : float or None, default=None
        Stop when this share of the rows is gone. Unset, it is 0.1 unless a threshold is given.
    threshold : float or None, default=None
        Stop when the mean Hamming loss of the remaining rows is at most this.
    relative_threshold : float or None, default=None
        Stop when that loss is under this share of the first round's.
    cut : "own" or "cardinality", default="own"
        The judge's own rule, or the one cut that predicts about as many labels as the rows have.
    duplicates : "keep" or "remove", default="keep"
        Whether the rows that repeat an earlier one, labels and all, go before the first round.
    protect : bool, default=True
        Each label keeps half of its rows and at least ten, or all if it has fewer.
    distance, nominal_distance, ties, nominal, scale, random_state
        As for :class:`mlx.classifiers.MLkNN`.

    Attributes
    ----------
    sample_indices_ : ndarray of shape (kept rows,)
    suspicion_ : ndarray of shape (rows,)
        The first round's Hamming loss, plus a small term that orders equal losses.
    suggested_ : ndarray shaped like ``y``
        The first round's predictions.
    rounds_ : list of (float, float)
        The share removed so far and the mean loss, at the start of each round.
    stop_reason_ : "threshold", "remove", "two losses left" or "no removable row"

    References
    ----------
    Kanj, Abdallah, Denœux and Tout (2016). Editing training data for multi-label classification
    with the k-nearest neighbor rule. Pattern Analysis and Applications 19.

    Arnaiz-González, Díez-Pastor, Rodríguez and García-Osorio (2018). Study of data transformation
    techniques for adapting single-label prototype selection algorithms to multi-label learning.
    Expert Systems with Applications 109.

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [4], [10], [11], [12], [13], [14]]
    >>> y = [0, 0, 1, 0, 0, 1, 1, 1, 1, 1]
    >>> KNNEditor(k=3, protect=False).fit(X, y).sample_indices_.tolist()
    [0, 1, 3, 4, 5, 6, 7, 8, 9]
    """

    rules: ClassVar = {
        "k": COUNT,
        "judge": one_of(*_JUDGES),
        "step": COUNT | POSITIVE_SHARE | one_of("ties"),
        "remove": SHARE | UNSET,
        "threshold": SHARE | UNSET,
        "relative_threshold": SHARE | UNSET,
        "cut": one_of("own", "cardinality"),
        "duplicates": one_of("keep", "remove"),
        "protect": BOOLEAN,
        **NeighborSettings.rules,
    }

    k: int = 10
    _: KW_ONLY
    judge: str = "eml-knn"
    step: int | float | str = 0.01
    remove: float | None = None
    threshold: float | None = None
    relative_threshold: float | None = None
    cut: str = "own"
    duplicates: str = "keep"
    protect: bool = True

    def neighbors_needed(self) -> int:
        return _with_spares(self.k)

    def diagnostics(self) -> dict[str, Any]:
        return {"rounds": self.rounds_}

    def _amounts(self, n_rows: int) -> tuple[int, int]:
        """How many rows may go in one round, and in all."""
        share = self.remove
        if share is None:
            has_threshold = self.threshold is not None or self.relative_threshold is not None
            share = 1.0 if has_threshold else _DEFAULT_REMOVE
        step = n_rows if isinstance(self.step, str) else self.step
        step = step if isinstance(step, Integral) else round(step * n_rows)
        return max(1, int(step)), share_of(share, n_rows)

    def _allowance(self, positives: Array) -> Array:
        """How many rows each label may lose."""
        if not self.protect:
            return positives.copy()
        return np.clip(positives - _PROTECTED_ROWS, 0, positives // 2)

    def _predictions(
        self, judge: Any, rows: Array, truth: Array, frequency: Array, multilabel: bool
    ) -> tuple[Array, Array]:
        """The judge's predictions and scores for these rows."""
        predicted, scores = judge.predict(rows, frequency)
        if not multilabel:
            return top_label(scores, frequency), scores
        if self.cut == "cardinality":
            return likeliest(scores, np.ones_like(truth), truth.sum()), scores
        return predicted, scores

    def _reason_to_stop(self, errors: Array, quota_is_used: bool) -> str | None:
        first_loss, loss = self.rounds_[0][1], self.rounds_[-1][1]
        if self.threshold is not None and loss <= self.threshold:
            return "threshold"
        if self.relative_threshold is not None and loss < self.relative_threshold * first_loss:
            return "threshold"
        if quota_is_used:
            return "remove"
        if self.step == "ties" and len(np.unique(errors)) <= 2:
            return "two losses left"
        return None

    def _edit(self, training: Rows) -> Verdict:
        labels, multilabel = training.targets.matrix, training.targets.multilabel
        n_rows, n_labels = labels.shape
        neighborhood = Neighborhood(self, training.X)
        k = neighborhood.usable_k(self.k, training.splitter.copies)
        neighbors = _RemainingNeighbors(neighborhood, k, training.splitter.copies)
        judge = _JUDGES[self.judge](labels, neighbors)
        step, quota = self._amounts(n_rows)
        positives = labels.sum(axis=0)
        allowance = self._allowance(positives)

        self.rounds_: list[tuple[float, float]] = []
        changed, verdict = np.arange(n_rows), None
        while True:
            if len(changed):
                judge.update(changed, neighbors.of(changed))
            rows = np.flatnonzero(neighbors.kept)
            truth = labels[rows]
            predicted, scores = self._predictions(
                judge, rows, truth, positives / len(rows), multilabel
            )
            if training.unknown is not None:
                truth = np.where(training.unknown[rows], predicted, truth)
            errors = np.count_nonzero(predicted != truth, axis=1)
            if verdict is None:
                suspicion = errors / n_labels + _gaps(scores, truth) / (n_labels + 1)
                similar = similar_rows(training.X, neighbors.indices)
                verdict = Verdict(neighbors.kept, suspicion, predicted, similar=similar)
                if self.duplicates == "remove" and len(gone := _repeats(training, neighbors, k)):
                    positives -= labels[gone].sum(axis=0)
                    allowance, changed = self._allowance(positives), neighbors.remove(gone)
                    continue
            removed = n_rows - len(rows)
            self.rounds_.append((removed / n_rows, float(errors.mean() / n_labels)))
            if reason := self._reason_to_stop(errors, removed >= quota):
                self.stop_reason_ = reason
                return verdict

            most = min(step, quota - removed, neighbors.most() - k)
            gone = rows[:0]
            # Loss by loss, since the worst few nearly always fill a step.
            for count in np.flatnonzero(np.bincount(errors)[1:])[::-1] + 1:
                tied = np.flatnonzero(errors == count)
                gaps = _gaps(scores[tied], truth[tied])
                tied = rows[tied][np.lexsort((neighborhood.index.ranks[rows[tied]], -gaps))]
                gone = np.append(gone, within_allowance(tied, labels, allowance, most - len(gone)))
                if len(gone) == most or (self.step == "ties" and len(gone)):
                    break
            if not len(gone):
                self.stop_reason_ = "no removable row"
                return verdict
            positives -= labels[gone].sum(axis=0)
            changed = neighbors.remove(gone)
            report_progress("editing", (removed + len(gone)) / quota)
