"""What the checked rows teach about the others, for each of the two aims."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.rows import Rows
from mlx._learn.base.targets import top_label
from mlx._learn.base.unknown import has_empty_rows
from mlx._learn.validation.out_of_sample import InnerFolds
from mlx.editing.review.corrections import Corrections, is_borne_out
from mlx.editing.review.gains import expected_accuracy, proven_gain
from mlx.editing.review.selection import Selection
from mlx.editing.review.truth_model import TruthModel

# A row changes only for this expected gain in accuracy, since the probabilities are rough.
_MARGIN = 0.05


class Lesson(NamedTuple):
    """Which errors are corrected, and all rows' labels: a checked row's as if it were not."""

    learned: str
    labels: Array


class Learner:
    """Proposes labels for the unchecked rows, and tries each proposal on the checked ones.

    Attributes
    ----------
    chances : ndarray of shape (rows, labels)
        That each label is true. A checked row's are from a fit that did not see it.
    """

    def __init__(
        self,
        rows: Rows,
        corrected: Array,
        selection: Selection,
        model: TruthModel,
        seed: int | None,
    ) -> None:
        self._rows, self._selection, self._model = rows, selection, model
        self._given, self._multilabel = rows.targets.matrix, rows.targets.multilabel
        self._truth = self._in_known_cells(corrected, slice(None))
        self._checked = np.flatnonzero(selection.checked)
        self._others = np.flatnonzero(~selection.checked)
        known = corrected if rows.unknown is None else corrected & ~rows.unknown
        self._may_be_empty = self._multilabel and has_empty_rows(known, rows.unknown)
        self._biases_by_fold: list[Array] = []
        self.chances, self._cautious = np.empty((2, *self._given.shape))
        others = self._others
        self.chances[others], self._cautious[others] = self._chances_of(self._checked, others)
        folds = InnerFolds.for_every_row(rows.take(self._checked), seed)
        for train, test in folds.parts:
            self._validate(self._checked[train], self._checked[test])

    def _in_known_cells(self, values: Array, rows: Array | slice) -> Array:
        """An unknown cell keeps its guess, since it is no error."""
        unknown = self._rows.unknown
        return values if unknown is None else np.where(unknown[rows], self._given[rows], values)

    def _chances_of(self, train: Array, test: Array) -> list[Array]:
        return [self._in_known_cells(each, test) for each in self._model.probabilities(train, test)]

    def _validate(self, train: Array, test: Array) -> None:
        """Score one fold of the checked rows, and note the biases that are found without it."""
        n_others = len(self._others)
        chances, cautious = self._chances_of(train, np.r_[self._others, test])
        self.chances[test], self._cautious[test] = chances[n_others:], cautious[n_others:]
        found = Corrections.find(self._given[self._others], chances[:n_others], self._multilabel)
        self._biases_by_fold.append(found.bias)

    def wrong_chance(self, labels: Array) -> Array:
        """For each row, the probability that these labels are not the true ones."""
        if not self._multilabel:
            return 1 - (self.chances * labels).sum(axis=1)
        return 1 - (1 - np.abs(self.chances - labels)).prod(axis=1)

    @property
    def likeliest(self) -> Array:
        """Each row's likeliest labels."""
        return self._likeliest(self.chances)

    def _likeliest(self, chances: Array) -> Array:
        if not self._multilabel:
            return top_label(chances, self._rows.targets.frequency)
        return self._with_a_label(chances > 0.5, np.ones(len(chances), bool))

    def _with_a_label(self, labels: Array, among: Array) -> Array:
        if not self._may_be_empty:
            empty = among & ~labels.any(axis=1)
            labels[empty] = top_label(self.chances[empty], self._rows.targets.frequency)
        return labels

    def _corrections(self, rows: Array) -> Corrections:
        return Corrections.find(self._given[rows], self.chances[rows], self._multilabel)

    @cached_property
    def _against_bias(self) -> Corrections:
        return self._corrections(self._others).against_bias(self._biases_by_fold)

    def _without_biases(self) -> Array:
        """The labels after the changes that undo a bias, and like ones in the checked rows."""
        planned, labels = self._against_bias, self._given.copy()
        tried = self._corrections(self._checked).like(planned)
        for rows, changes in ((self._others, planned), (self._checked, tried)):
            labels[rows] = changes.applied_to(labels[rows], self._multilabel)
        labels = self._with_a_label(labels, self._given.any(axis=1))
        return np.where(self._selection.passed_over[:, None], self._given, labels)

    def for_classifier(self) -> Lesson | None:
        """The correction of biases, if the checked rows favour it."""
        witnesses = np.flatnonzero(self._selection.witnesses)
        if not is_borne_out(
            self._against_bias,
            len(self._others),
            self._corrections(witnesses),
            self._given[witnesses],
            self._truth[witnesses],
            self._multilabel,
        ):
            return None
        return Lesson("biases", self._without_biases())

    def for_labels(self) -> Lesson | None:
        """Whichever the checked rows favour most: no change, the biases, or every likely error."""
        best, best_gain = None, 0.0
        as_given = expected_accuracy(self._given, self._cautious, self._multilabel)
        proposals = {"biases": self._without_biases(), "all": self._likeliest(self._cautious)}
        for learned, proposed in proposals.items():
            expected = expected_accuracy(proposed, self._cautious, self._multilabel) - as_given
            is_clear = (expected > _MARGIN) & ~self._selection.passed_over
            labels = np.where(is_clear[:, None], proposed, self._given)
            gain = proven_gain(
                labels, expected * is_clear, self._given, self._truth, self._selection
            )
            if gain > best_gain:
                best, best_gain = Lesson(learned, labels), gain
        return best
