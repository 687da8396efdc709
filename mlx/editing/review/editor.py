"""Editing with a few checked rows. docs/reference/editing.md has the method."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from mlx.base.abilities import Abilities
from mlx.base.arrays import Array, dense, take_rows
from mlx.base.parameters import BOOLEAN, SHARE, one_of
from mlx.base.rows import Rows, given_rows
from mlx.base.targets import top_label
from mlx.base.unknown import has_empty_rows
from mlx.editing.base import AIM, Editor
from mlx.editing.keywords import row_mask, with_scores
from mlx.editing.likelihood.mixture import Assessment, assess_rows
from mlx.editing.review.corrections import Corrections, is_borne_out
from mlx.editing.review.truth_model import TruthModel
from mlx.editing.verdict import Verdict
from mlx.errors import MlxError
from mlx.neighbors.neighborhood import NeighborSettings
from mlx.validation.evidence.predictors import Evidence
from mlx.validation.out_of_sample import InnerFolds, in_row_order, out_of_sample

# The share of the checked rows that each way of choosing draws at random.
_DRAWN = {"mixed": 0.25, "suspects": 0.0, "random": 1.0}
# Fewer checked rows cannot show that learning helps.
_FEWEST_CHECKED = 10


@dataclass(eq=False, repr=False)
class ReviewEditor(NeighborSettings, Editor):
    """Correct a few checked rows, and learn from them how to correct the rest.

    1. Rank the rows as :class:`LikelihoodEditor` does, and check ``share`` of them.
    2. Give those their true labels. The truth of no other row is read.
    3. Learn from their cells the probability of each true label, given the given ones.
    4. Change the other rows' labels that are probably wrong, as far as those errors add up to a
       bias. Hold back unless validation on the checked rows favours such changes.

    The method is ours.

    Parameters
    ----------
    share : float, default=0.1
        The share of the rows that is checked.
    choose : {"mixed", "suspects", "random"}, default="mixed"
        "mixed" draws a quarter of them at random, and takes the rest from the top suspects.
    learn : bool, default=True
        False stops after step 2, which is the plain rival.
    distance, nominal_distance, ties, nominal, scale
        As for :class:`mlx.classifiers.MLkNN`.
    random_state : int or None, default=0
        Seeds the draw.

    Attributes
    ----------
    checked_ : ndarray
        The positions of the checked rows.
    learned_ : bool
        Whether other rows were corrected too.
    suggested_ : ndarray shaped like ``y``
        The corrected labels.
    probability_, suspicion_ : ndarray of shape (rows,)
        That a row's given labels are wrong, which is 0 or 1 for a checked row. They are the same.
    label_errors_ : ndarray of shape (rows, labels)
        The same for each label.
    sample_indices_ : ndarray of shape (rows,)
        All rows are kept.

    Examples
    --------
    >>> X = [[position] for position in range(40)]
    >>> truth = ["low"] * 20 + ["high"] * 20
    >>> y = [*truth[:5], "high", *truth[6:]]
    >>> ReviewEditor(share=0.1).fit_resample(X, y, truth=truth)[1].tolist() == truth
    True
    """

    can = Abilities(reads_truth=True, reads_scores=True, repairs_labels=True)
    reads_truth = True
    added_parameters = ("aim",)
    rules: ClassVar = {
        "aim": AIM,
        "share": SHARE,
        "choose": one_of(*_DRAWN),
        "learn": BOOLEAN,
        **NeighborSettings.rules,
    }

    share: float = 0.1
    _: KW_ONLY
    choose: str = "mixed"
    learn: bool = True
    aim: str = "classifier"

    def fit_resample(
        self, X: Any, y: Any, *, truth: Any = None, checked: Any = None, scores: Any = None
    ) -> tuple[Any, Any]:
        """Return all rows, with corrected labels.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, features)
        y : array of shape (rows,) of classes, or (rows, labels) of 0 and 1
        truth : array like ``y``
            The true labels. Only those of the checked rows are read.
        checked : boolean mask or array of positions, default=None
            The rows that a person has checked, in place of ``share`` and ``choose``.
        scores : array or data frame of shape (rows, labels), default=None
            As for :class:`LikelihoodEditor`.
        """
        rows = with_scores(given_rows(self, X, y), scores)
        if truth is not None:
            rows = replace(rows, truth=truth)
        if checked is not None:
            rows = replace(rows, checked=row_mask("checked", checked, len(rows)))
        return self._resample(rows)

    def _read(self, rows: Rows) -> Rows:
        if rows.truth is None:
            raise MlxError(
                "review needs the true labels of the rows that it checks. Pass truth=, or fit a "
                "Model on a Dataset that has gold."
            )
        if np.shape(rows.truth) != np.shape(rows.y):
            shapes = f"{np.shape(rows.y)}, but has {np.shape(rows.truth)}"
            raise MlxError(f"truth must have the shape of y, {shapes}.")
        return super()._read(rows)

    def _choose(self, suspicion: Array) -> Array:
        """With one seed, a larger share draws the same rows first."""
        count = round(self.share * len(suspicion))
        drawn = np.random.default_rng(self.random_state).permutation(len(suspicion))
        priority = suspicion.copy()
        priority[drawn[: int(count * _DRAWN[self.choose])]] = np.inf
        return np.sort(np.argsort(-priority, kind="stable")[:count])

    def _edit(self, rows: Rows) -> Verdict:
        given, evidence = rows.targets.matrix, Evidence(self, rows)
        assessment = assess_rows(rows, evidence)
        if rows.checked is None:
            self.checked_ = self._choose(assessment.log_odds)
        else:
            self.checked_ = np.flatnonzero(rows.checked)
        corrected = _with_truth(rows, self.checked_)
        self.probability_, self.learned_ = expit(assessment.log_odds), False
        self.label_errors_ = np.abs(assessment.truth - given) * self.probability_[:, None]
        if self.learn and _FEWEST_CHECKED <= len(self.checked_) < len(rows):
            corrected = self._learn(rows, corrected, evidence, assessment)
        self.label_errors_[self.checked_] = errors = (corrected != given)[self.checked_]
        self.probability_[self.checked_] = errors.any(axis=1)
        still_wrong = self.probability_.copy()
        still_wrong[self.checked_] = 0
        verdict = Verdict(
            np.ones(len(rows), bool),
            self.probability_,
            corrected,
            corrected,
            probability=self.probability_,
            still_wrong=still_wrong,
            doubted=corrected != given,
            similar=evidence.similar,
            learned="biases" if self.learned_ else "nothing",
            filled=_filled_cells(rows, self.checked_),
        )
        return _with_new_classes(verdict, rows, self.checked_)

    def _learn(
        self, rows: Rows, corrected: Array, evidence: Evidence, assessment: Assessment
    ) -> Array:
        """The labels with the other rows corrected too, if the checked ones favour that."""
        given, multilabel, checked = rows.targets.matrix, rows.targets.multilabel, self.checked_
        model = TruthModel(rows, corrected, checked, evidence, assessment)

        def chances_of(train: Array, test: Array) -> Array:
            chances = model.probabilities(train, test)
            # An unknown cell is not given as off, so it is no error.
            return chances if rows.unknown is None else chances * ~rows.unknown[test]

        others = np.setdiff1d(np.arange(len(rows)), checked)
        chances = chances_of(checked, others)
        self.label_errors_[others] = errors = np.abs(chances - given[others])
        right = (1 - errors).prod(axis=1) if multilabel else chances[given[others]]
        self.probability_[others] = 1 - right

        # Errors that strike at random hardly mislead a classifier, whatever a few rows suggest.
        # Among classes, a flip cannot be told from a confusion.
        at_random = assessment.kinds["swap"] + (assessment.kinds["flip"] if multilabel else 0)
        if at_random > np.mean(self.probability_) / 2:
            return corrected

        biases = []

        def validate(train: Array, test: Array) -> Array:
            estimates = chances_of(checked[train], np.r_[others, checked[test]])
            of_others = Corrections.find(given[others], estimates[: len(others)], multilabel)
            biases.append(of_others.bias)
            return estimates[len(others) :]

        folds = InnerFolds.for_every_row(rows.take(checked), self.random_state)
        held_out = in_row_order(out_of_sample(folds, validate))
        tried = Corrections.find(given[checked], held_out, multilabel)
        planned = Corrections.find(given[others], chances, multilabel).against_bias(biases)
        self.learned_ = is_borne_out(
            planned, len(others), tried, given[checked], corrected[checked], multilabel
        )
        if not self.learned_:
            return corrected
        labels = planned.applied_to(given[others], multilabel)
        if not has_empty_rows(corrected, rows.unknown):
            emptied = given[others].any(axis=1) & ~labels.any(axis=1)
            labels[emptied] = top_label(chances[emptied], rows.targets.frequency)
        corrected[others] = labels
        return corrected

    def diagnostics(self) -> dict[str, Any]:
        return {"learned": float(self.learned_)}


def _filled_cells(rows: Rows, checked: Array) -> Array | None:
    """The unknown cells whose truth a checked row gives."""
    if rows.unknown is None:
        return None
    is_told = np.zeros_like(rows.unknown)
    is_told[checked] = ~np.isnan(dense(take_rows(rows.truth, checked)).astype(float))
    return rows.unknown & is_told


def _with_new_classes(verdict: Verdict, rows: Rows, checked: Array) -> Verdict:
    """The verdict with a column for each class that only the checked rows' truth has."""
    if rows.targets.multilabel:
        return verdict
    truth = dense(take_rows(rows.truth, checked))
    new_classes = np.setdiff1d(truth, rows.targets.classes)
    if not len(new_classes):
        return verdict
    columns = np.zeros((len(rows), len(new_classes)), bool)
    columns[checked] = truth.reshape(-1, 1) == new_classes
    widened = {
        name: np.hstack([matrix, columns])
        for name in ("suggested", "relabelled", "doubted")
        if (matrix := getattr(verdict, name)) is not None
    }
    if verdict.held_out is not None:
        widened["held_out"] = np.hstack([verdict.held_out, np.zeros_like(columns)])
    return verdict._replace(classes=np.r_[rows.targets.classes, new_classes], **widened)


def _with_truth(rows: Rows, checked: Array) -> Array:
    """The given label matrix, with the truth in the checked rows as far as it is known."""
    labels, truth = rows.targets.matrix.copy(), dense(take_rows(rows.truth, checked))
    if not rows.targets.multilabel:
        labels[checked] = truth.reshape(-1, 1) == rows.targets.classes
        return labels
    truth = truth.astype(float)
    if not np.isin(truth[~np.isnan(truth)], (0, 1)).all():
        raise MlxError("truth must hold only 0 and 1, as y does.")
    labels[checked] = np.where(np.isnan(truth), labels[checked], truth == 1)
    return labels
