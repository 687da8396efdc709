"""Editing with a few checked rows. docs/reference/editing.md has the method."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from mlx._learn.base.abilities import Abilities
from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse, take_rows
from mlx._learn.base.many_labels import stacked
from mlx._learn.base.parameters import BOOLEAN, SHARE, one_of
from mlx._learn.base.rows import Rows, given_rows
from mlx._learn.neighbors.neighborhood import NeighborSettings
from mlx._learn.validation.evidence.predictors import Evidence
from mlx.editing.base import AIM, Editor
from mlx.editing.cells import by_row, has_any, only
from mlx.editing.keywords import row_mask, with_scores
from mlx.editing.likelihood.assessment import Assessment, likeliest_labels
from mlx.editing.likelihood.mixture import assess_rows
from mlx.editing.review.learning import Learner, Lesson
from mlx.editing.review.selection import FEWEST_CHECKED, Selection
from mlx.editing.review.truth_model import PlainTruthModel, TruthModel
from mlx.editing.verdict import DOUBTFUL, Verdict, doubted_cells
from mlx.errors import MlxError, option

# The share of the checked rows that each way of choosing draws at random.
_DRAWN = {"mixed": 0.25, "suspects": 0.0, "random": 1.0}


@dataclass(eq=False, repr=False)
class ReviewEditor(NeighborSettings, Editor):
    """Correct a few checked rows, and learn from them how to correct the rest.

    1. Rank the rows as :class:`LikelihoodEditor` does, and check ``share`` of them.
    2. Give those their true labels. The truth of no other row is read.
    3. Learn from their cells the probability of each true label, given the given ones.
    4. Change the other rows' labels that are probably wrong: all of them, or for a classifier as
       far as those errors add up to a bias. Hold back unless validation on the checked rows
       favours such changes.

    The method is ours.

    Parameters
    ----------
    share : float, default=0.1
        The share of the rows that is checked.
    choose : {"mixed", "suspects", "random"}, default="mixed"
        "mixed" draws a quarter of them at random, and takes the rest from the top suspects.
    learn : bool, default=True
        False stops after step 2, which is the plain rival.
    aim : {"classifier", "labels"}, default="classifier"
        What the editing is for: the best classifier, or right labels in a file.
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
        The corrected labels. Under ``aim="labels"``, also the likeliest labels of the rows that it
        is not sure enough to change.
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

    can = Abilities(
        reads_truth=True, reads_scores=True, repairs_labels=True, takes_sparse_labels=True
    )
    revision = 2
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
        self,
        X: Any,
        y: Any,
        *,
        truth: Any = None,
        checked: Any = None,
        drawn: Any = None,
        scores: Any = None,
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
        drawn : boolean mask or array of positions, default=None
            Those of them that were drawn at random. Only these, and the top of the editor's own
            ranking, can show that learning helps the other rows.
        scores : array or data frame of shape (rows, labels), default=None
            As for :class:`LikelihoodEditor`.
        """
        rows = with_scores(given_rows(self, X, y), scores)
        if truth is not None:
            rows = replace(rows, truth=truth)
        if checked is not None:
            rows = replace(rows, checked=row_mask("checked", checked, len(rows)))
        if drawn is not None:
            rows = replace(rows, drawn=row_mask("drawn", drawn, len(rows)))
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
        if rows.drawn is not None and (rows.checked is None or (rows.drawn > rows.checked).any()):
            raise MlxError("The drawn rows must be among the checked ones.")
        return super()._read(rows)

    def _select(self, rows: Rows, suspicion: Array) -> Selection:
        """A person's rows, or its own. With one seed, a larger share draws the same first."""
        drawn = np.zeros(len(rows), bool)
        if rows.checked is not None:
            drawn = drawn if rows.drawn is None else rows.drawn
            errors = _errors(rows, _with_truth(rows, np.flatnonzero(rows.checked)))
            is_right = rows.checked & ~has_any(errors)
            return Selection.find(suspicion, rows.checked, drawn, is_right)
        count = round(self.share * len(rows))
        order = np.random.default_rng(self.random_state).permutation(len(rows))
        drawn[order[: int(count * _DRAWN[self.choose])]] = True
        checked = np.zeros(len(rows), bool)
        checked[np.argsort(-np.where(drawn, np.inf, suspicion), kind="stable")[:count]] = True
        return Selection(checked, drawn, checked & ~drawn, np.zeros(len(rows)))

    def _edit(self, rows: Rows) -> Verdict:
        given, evidence = rows.targets.compact, Evidence(self, rows)
        assessment = assess_rows(rows, evidence)
        selection = self._select(rows, assessment.log_odds)
        checked = self.checked_ = np.flatnonzero(selection.checked)
        corrected = _with_truth(rows, checked)

        self.probability_ = expit(assessment.log_odds)
        self.label_errors_ = only(abs(assessment.truth - given), self.probability_[:, None])
        labels, suggested, still_wrong, lesson = given, given, self.probability_, None
        if self.aim == "labels":
            is_doubtful = self.probability_ > DOUBTFUL
            suggested = by_row(is_doubtful, likeliest_labels(assessment.truth, rows.targets), given)
        if self.learn and FEWEST_CHECKED <= len(checked) < len(rows) and not is_sparse(given):
            learner = self._learner(rows, corrected, selection, evidence, assessment)
            self.probability_ = learner.wrong_chance(given)
            self.label_errors_ = np.abs(learner.chances - given)
            if lesson := self._lesson(learner, selection, assessment, rows.targets.multilabel):
                labels = lesson.labels
            suggested = labels
            if self.aim == "labels":
                suggested = by_row(has_any(labels != given), labels, learner.likeliest)
            still_wrong = learner.wrong_chance(labels)
        self.learned_ = lesson is not None

        held_out_suspicion = self.probability_
        errors = _errors(rows, corrected)
        self.label_errors_ = by_row(selection.checked, errors, self.label_errors_)
        self.probability_ = np.where(selection.checked, has_any(errors), self.probability_)
        suggested = by_row(selection.checked, corrected, suggested)
        doubtful = np.flatnonzero(self.probability_ > DOUBTFUL)
        verdict = Verdict(
            np.ones(len(rows), bool),
            self.probability_,
            suggested,
            by_row(selection.checked, corrected, labels),
            probability=self.probability_,
            still_wrong=still_wrong * ~selection.checked,
            doubted=doubted_cells(given, suggested, self.label_errors_, doubtful),
            similar=evidence.similar,
            learned=lesson.learned if lesson else "nothing",
            held_out=lesson.labels if lesson else None,
            remarks=() if lesson else self._remarks(rows, selection),
            filled=_filled_cells(rows, checked),
            held_out_suspicion=held_out_suspicion,
        )
        return _with_new_classes(verdict, rows, checked)

    def _learner(
        self,
        rows: Rows,
        corrected: Array,
        selection: Selection,
        evidence: Evidence,
        assessment: Assessment,
    ) -> Learner:
        out_of_turn = None if rows.checked is None else selection.out_of_turn
        kind = PlainTruthModel if self.aim == "labels" else TruthModel
        model = kind(rows, corrected, self.checked_, evidence, assessment, out_of_turn)
        return Learner(rows, corrected, selection, model, self.random_state)

    def _lesson(
        self, learner: Learner, selection: Selection, assessment: Assessment, multilabel: bool
    ) -> Lesson | None:
        if not selection.can_speak:
            return None
        if self.aim == "labels":
            return learner.for_labels()
        # Errors that strike at random hardly mislead a classifier, whatever a few rows suggest.
        # Among classes, a flip cannot be told from a confusion.
        at_random = assessment.kinds["swap"] + (assessment.kinds["flip"] if multilabel else 0)
        wrong = np.where(selection.checked, expit(assessment.log_odds), self.probability_)
        return None if at_random > wrong.mean() / 2 else learner.for_classifier()

    def _remarks(self, rows: Rows, selection: Selection) -> tuple[str, ...]:
        """Why nothing was learned, unless the checked rows have simply shown no gain."""
        if self.learn and is_sparse(rows.targets.compact):
            return ("With thousands of labels, the checked rows are too few to learn from.",)
        if not self.learn or selection.can_speak or not selection.are_enough:
            return ()
        return (
            "Most checked rows were neither drawn at random nor taken in order from the top of "
            "this editor's suspects, so they cannot speak for the other rows. To learn from them, "
            f"also check some drawn rows, and give any {option('scores')} in every round.",
        )

    def diagnostics(self) -> dict[str, Any]:
        return {"learned": float(self.learned_)}


def _errors(rows: Rows, corrected: Matrix) -> Matrix:
    """The known cells that were given otherwise."""
    errors = corrected != rows.targets.compact
    return errors if rows.unknown is None else only(errors, ~rows.unknown)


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
    held_out = verdict.held_out
    return verdict._replace(
        classes=np.r_[rows.targets.classes, new_classes],
        suggested=np.c_[verdict.suggested, columns],
        relabelled=np.c_[verdict.relabelled, columns],
        doubted=np.c_[verdict.doubted, columns],
        held_out=None if held_out is None else np.c_[held_out, np.zeros_like(columns)],
    )


def _with_truth(rows: Rows, checked: Array) -> Matrix:
    """The given label matrix, with the truth in the checked rows as far as it is known."""
    given, truth = rows.targets.compact, dense(take_rows(rows.truth, checked))
    if rows.targets.multilabel:
        truth = truth.astype(np.float32)
        is_told = ~np.isnan(truth)
        if not np.isin(truth[is_told], (0, 1)).all():
            raise MlxError("truth must hold only 0 and 1, as y does.")
        truth = np.where(is_told, truth == 1, dense(given[checked]))
    else:
        truth = truth.reshape(-1, 1) == rows.targets.classes
    places = np.arange(len(rows))
    places[checked] = len(rows) + np.arange(len(checked))
    return stacked([given, truth])[places]
