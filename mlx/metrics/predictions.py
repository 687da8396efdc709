"""What a metric is computed from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse
from mlx._learn.base.hierarchy import Hierarchy
from mlx._learn.base.many_labels import as_sparse, best_labels, cells_at
from mlx.metrics.ranks import Ranks, rank_true_cells

# Whose treatment of the edge cases to follow. docs/reference/metrics.md lists the differences.
CONVENTIONS = ("mlx", "mulan", "sklearn")
# The largest k of a metric "at k".
_TOP = 5


def _counts(truth: Matrix, predicted: Matrix) -> Array:
    """For each column, the cells that are (both true and predicted, true, predicted)."""
    return np.stack([matrix.sum(axis=0) for matrix in (truth * predicted, truth, predicted)])


@dataclass(frozen=True, eq=False)
class Predictions:
    """Boolean (rows, labels) matrices and their scores. What metrics share is computed once.

    If the scores are sparse, which means each row's best few, the other two are made so too.
    ``label_weights`` are the ``inverse_propensities`` of the training rows.
    No metric counts the ``unknown`` cells: they are put off in ``truth`` and ``predicted``, and
    rank last. Rows without a known cell are dropped.
    ``lacking`` marks the labels that the model does not have. Where such a label is true it is
    missed, whatever its rank, and where it is false it earns nothing.
    """

    truth: Matrix
    predicted: Matrix
    scores: Matrix | None = None
    conventions: str = "mlx"
    multilabel: bool = True
    label_weights: Array | None = None
    unknown: Array | None = None
    hierarchy: Hierarchy | None = None
    lacking: Array | None = None

    def __post_init__(self) -> None:
        if self.unknown is not None:
            rows = np.flatnonzero(~self.unknown.all(axis=1))
            unknown = self.unknown[rows]
            object.__setattr__(self, "truth", dense(self.truth)[rows] & ~unknown)
            object.__setattr__(self, "predicted", dense(self.predicted)[rows] & ~unknown)
            object.__setattr__(self, "scores", None if self.scores is None else self.scores[rows])
            object.__setattr__(self, "unknown", unknown)
        leading = self.predicted if self.scores is None else self.scores
        form = as_sparse if is_sparse(leading) else dense
        object.__setattr__(self, "truth", form(self.truth))
        object.__setattr__(self, "predicted", form(self.predicted))

    @property
    def has_every_score(self) -> bool:
        return self.scores is not None and not is_sparse(self.scores)

    @property
    def two_classes(self) -> bool:
        return not self.multilabel and self.truth.shape[1] == 2

    def known_cells(self, axis: int) -> Array:
        """How many cells are known: of each label for axis 0, and of each row for axis 1."""
        cells = np.full(self.truth.shape[1 - axis], self.truth.shape[axis])
        return cells if self.unknown is None else cells - self.unknown.sum(axis=axis)

    @cached_property
    def true_lacking(self) -> Array:
        """For each row, how many of its true labels the model lacks."""
        if self.lacking is None:
            return np.zeros(self.truth.shape[0], int)
        return self.truth[:, self.lacking].sum(axis=1)

    @cached_property
    def idle_cells(self) -> Array:
        """For each row, the labels that the model lacks and that are known to be false."""
        if self.lacking is None:
            return np.zeros(self.truth.shape[0], int)
        n_unknown = 0 if self.unknown is None else self.unknown[:, self.lacking].sum(axis=1)
        return self.lacking.sum() - n_unknown - self.true_lacking

    @cached_property
    def counted_cells(self) -> Array:
        """For each row, the cells that are known and not idle."""
        return self.known_cells(axis=1) - self.idle_cells

    @cached_property
    def known_scores(self) -> Matrix:
        """The scores, with NaN in unknown and idle cells. NaN sorts last and ties with nothing."""
        scores = self.scores
        assert scores is not None
        if is_sparse(scores):
            return scores if self.unknown is None else as_sparse(dense(scores) * ~self.unknown)
        if self.lacking is not None:
            scores = np.where(self.lacking, np.where(self.truth, -np.inf, np.nan), scores)
        return scores if self.unknown is None else np.where(self.unknown, np.nan, scores)

    @cached_property
    def row_counts(self) -> Array:
        return _counts(self.truth.T, self.predicted.T)

    @cached_property
    def label_counts(self) -> Array:
        return _counts(self.truth, self.predicted)

    @cached_property
    def row_ranks(self) -> Ranks:
        truth, scores = self.truth, self.known_scores
        if is_sparse(scores):
            labels, scores = best_labels(scores, np.diff(scores.indptr).max(initial=1))
            truth = cells_at(truth, labels)
        if self.conventions == "mulan":
            return rank_true_cells(truth[:, ::-1], scores[:, ::-1], break_ties=True)
        return rank_true_cells(truth, scores)

    @cached_property
    def top_labels(self) -> Array:
        return best_labels(self.known_scores, _TOP)[0]

    @cached_property
    def top_hits(self) -> Array:
        hits = cells_at(self.truth, self.top_labels)
        return hits if self.lacking is None else hits & ~self.lacking[self.top_labels]

    @cached_property
    def label_scores(self) -> Array:
        """The scores by which a label orders the rows. Each of two classes is set against the
        other, as ``predict_proba`` and ``decision_function`` do."""
        assert self.scores is not None
        if not self.two_classes or self.lacking is not None:
            return self.known_scores
        if (self.scores >= 0).all() and np.isfinite(self.scores).all():
            positive = np.maximum(self.scores, np.finfo(float).tiny)
            total = positive.sum(axis=1, keepdims=True)
            # Dividing probabilities again would split their ties by rounding.
            return np.where(np.isclose(total, 1), self.scores, positive / total)
        first, second = self.scores.T
        margin = np.subtract(second, first, out=np.zeros(len(first)), where=second != first)
        return np.column_stack([-margin, margin])

    @cached_property
    def label_ranks(self) -> Ranks:
        return rank_true_cells(self.truth.T, self.label_scores.T)
