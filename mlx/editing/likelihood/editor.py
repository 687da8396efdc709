"""Editing by each row's probability of wrong labels. docs/reference/editing.md has the method."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from mlx._learn.base.abilities import Abilities
from mlx._learn.base.arrays import Array, Matrix, is_sparse
from mlx._learn.base.parameters import SHARE, UNSET, one_of, share_of
from mlx._learn.base.rows import Rows, given_rows
from mlx._learn.neighbors.neighborhood import NeighborSettings
from mlx._learn.validation.evidence.predictors import Evidence
from mlx.editing.base import AIM, Editor, within_allowance
from mlx.editing.cells import by_row, has_any, only
from mlx.editing.keywords import with_scores
from mlx.editing.likelihood.assessment import likeliest_labels
from mlx.editing.likelihood.mixture import assess_rows
from mlx.editing.verdict import DOUBTFUL, Verdict, doubted_cells
from mlx.errors import option

_PROBABLE = 0.5
_PROTECTED_ROWS = 5
_LARGEST_LOG_ODDS = 1000.0
# As the explained variance falls through this range, hard rows look more and more like wrong ones.
# So the least probability rises to one half, and the largest edited share falls to this.
_WEAK_FEATURES = (0.24, 0.36)
_LARGEST_SHARE = (1 / 6, 0.5)


def _allowance(labels: Matrix, kinds: dict[str, float]) -> Array:
    """How many rows each label may lose. Rows that noise accounts for are not protected."""
    positives = labels.sum(axis=0)
    n_rows, n_labels = labels.shape
    labels_off = max(n_labels - positives.sum() / n_rows, 1)
    by_noise = (kinds["swap"] + kinds["confuse"]) * positives
    by_noise += (kinds["flip"] + kinds["add"]) * (n_rows - positives) / labels_off
    genuine = positives - by_noise
    kept = np.maximum(np.minimum(genuine, _PROTECTED_ROWS), genuine / 2)
    return np.maximum(positives - np.maximum(np.rint(kept), 1), 0).astype(int)


@dataclass(eq=False, repr=False)
class LikelihoodEditor(NeighborSettings, Editor):
    """Estimate how many rows have wrong labels and which, then remove or relabel them.

    1. The other rows predict each row's labels.
    2. EM weighs the causes of the given ones. Are they right, those of another row (``swap``), one
       off and any other on (``flip``), one short (``drop``), one too many (``add``), or one
       mistaken for a label that is like it (``confuse``)?
    3. The rows that are likeliest to be wrong are edited, but rare labels are protected.

    Parameters
    ----------
    action : {"remove", "relabel"}, default="remove"
    aim : {"classifier", "labels"}, default="classifier"
        What the editing is for: the best classifier, or right labels in a file.
    min_probability : float, default=None
        Edit the rows that are wrong with more than this probability. Unset, it is 0.5, and the
        editor holds back if the features say little. Only to remove rows for a classifier is it
        0.15, since a wrong row harms a classifier more than a right one helps it.
    remove : float, default=None
        Edit at most this share of the rows. Never more than twice ``noise_share_`` are edited,
        nor more than half.
    distance, nominal_distance, ties, nominal, scale
        As for :class:`mlx.classifiers.MLkNN`.
    random_state : int or None, default=0
        Seeds the tie order, and the samples that stand in for large data.

    Attributes
    ----------
    sample_indices_ : ndarray of shape (kept rows,)
    probability_ : ndarray of shape (rows,)
        That the row's labels are wrong.
    label_errors_ : ndarray of shape (rows, labels)
        The probability that each label is wrong: surplus if the row has it, else missing.
        With thousands of labels it is sparse, and holds the given and the best-scoring ones.
    suspicion_ : ndarray of shape (rows,)
        The log-odds of ``probability_``.
    suggested_ : ndarray shaped like ``y``
        For a row above ``min_probability``, its likeliest labels if noise has touched it; for
        any other, its own.
    noise_share_ : float
        The estimated share of wrong rows: the mean of ``probability_``. It is a lower bound, since
        errors that follow the features look like right labels.
    noise_kinds_ : dict of str to float
        That share, split into "swap", "flip", "drop", "add" and "confuse".
    explained_variance_ : float
        The share of the labels' variance that is predicted, in the rows that look right.
    held_back_ : int
        How many rows were left as they are because that share is low.
    protected_ : ndarray
        The rows that are probably wrong, but were spared so that a rare label keeps some rows.

    Examples
    --------
    >>> X = [[position] for position in range(40)]
    >>> y = ["low"] * 20 + ["high"] * 20
    >>> y[5] = "high"
    >>> editor = LikelihoodEditor().fit(X, y)
    >>> int(editor.suspicion_.argmax()), str(editor.suggested_[5]), 5 in editor.sample_indices_
    (5, 'low', False)
    """

    can = Abilities(reads_scores=True, takes_sparse_labels=True)
    revision = 3
    rules: ClassVar = {
        "action": one_of("remove", "relabel"),
        "aim": AIM,
        "min_probability": SHARE | UNSET,
        "remove": SHARE | UNSET,
        **NeighborSettings.rules,
    }

    action: str = "remove"
    _: KW_ONLY
    aim: str = "classifier"
    min_probability: float | None = None
    remove: float | None = None

    def fit_resample(self, X: Any, y: Any, *, scores: Any = None) -> tuple[Any, Any]:
        """Return the rows to train on, in their order.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, features)
        y : array of shape (rows,) of classes, or (rows, labels) of 0 and 1
        scores : array or data frame of shape (rows, labels), default=None
            Your own model's probabilities, each row's from a fit that did not see it, as
            ``cross_val_predict`` gives them. They count beside the editor's own predictors.
        """
        rows = given_rows(self, X, y)
        return self._resample(with_scores(rows, scores))

    def diagnostics(self) -> dict[str, Any]:
        return {"estimated_noise": self.noise_share_}

    def _edit(self, rows: Rows) -> Verdict:
        targets, labels = rows.targets, rows.targets.compact
        evidence = Evidence(self, rows)
        assessment = assess_rows(rows, evidence)
        suspicion = np.clip(assessment.log_odds, -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
        self.probability_ = expit(suspicion)
        self.label_errors_ = only(abs(assessment.truth - labels), self.probability_[:, None])
        self.noise_kinds_ = dict(assessment.kinds)
        self.noise_share_ = float(self.probability_.mean())
        self.explained_variance_ = assessment.explained

        least = self._least_probability()
        # A person who checks a row is helped by a guess that the editor would not act on.
        least_shown = min(least, DOUBTFUL) if self.aim == "labels" else least
        is_shown = self.probability_ > least_shown
        suggested = by_row(is_shown, likeliest_labels(assessment.truth, targets), labels)

        is_edited = np.zeros(len(rows), bool)
        is_edited[self._rows_to_edit(labels, suggested, suspicion)] = True
        verdict = Verdict(
            ~is_edited,
            suspicion,
            suggested,
            probability=self.probability_,
            still_wrong=self.probability_,
            doubted=doubted_cells(labels, suggested, self.label_errors_, np.flatnonzero(is_shown)),
            similar=evidence.similar,
            remarks=self._remarks(labels),
        )
        if self.action == "remove":
            return verdict
        return verdict._replace(
            keep=np.ones(len(rows), bool),
            relabelled=by_row(is_edited, suggested, labels),
            still_wrong=None,
        )

    def _least_probability(self) -> float:
        if self.min_probability is not None:
            return self.min_probability
        return DOUBTFUL if (self.action, self.aim) == ("remove", "classifier") else _PROBABLE

    def _rows_to_edit(self, labels: Matrix, suggested: Matrix, suspicion: Array) -> Array:
        """The worst rows, within every limit. Sets ``protected_`` and ``held_back_``."""
        n_rows, least = len(suspicion), self._least_probability()
        if is_sparse(labels) and self.aim == "labels" and self.min_probability is None:
            least = 1
        doubted = np.flatnonzero(self.probability_ > least)
        doubted = doubted[np.argsort(-suspicion[doubted], kind="stable")]
        most = min(round(2 * self.noise_share_ * n_rows), n_rows // 2)
        if self.remove is not None:
            most = min(most, share_of(self.remove, n_rows))
        lost = labels
        if self.action == "relabel":
            doubted = doubted[has_any(suggested != labels)[doubted]]
            lost = labels > suggested
        chosen = within_allowance(doubted, lost, _allowance(labels, self.noise_kinds_), most)
        passed_over = np.setdiff1d(doubted[:most], chosen)
        self.protected_ = passed_over[self.probability_[passed_over] > _PROBABLE]
        edited = self._hold_back(chosen, least) if self.min_probability is None else chosen
        self.held_back_ = len(chosen) - len(edited)
        return edited

    def _remarks(self, labels: Matrix) -> tuple[str, ...]:
        remarks = []
        if is_sparse(labels):
            remarks.append(
                "With thousands of labels the editor ranks the rows, but cannot count the wrong "
                "ones. Its probabilities are rough, so it edits only if you set min_probability."
            )
        if self.held_back_:
            remarks.append(
                "The features say little about the labels (they explain "
                f"{self.explained_variance_:.0%} of their variance), so hard rows look like wrong "
                f"ones. The editor holds back, and leaves {self.held_back_:,} further doubtful "
                f"rows as they are. Give it a better model's {option('scores')}, or overrule it "
                "by setting min_probability."
            )
        if spared := len(self.protected_):
            rows = "1 row that is" if spared == 1 else f"{spared:,} rows that are"
            remarks.append(
                f"The editor leaves {rows} probably wrong, so that no label loses too many of its "
                "rows. A rare label may be a misspelt one, so check those rows."
            )
        return tuple(remarks)

    def _hold_back(self, worst_first: Array, least: float) -> Array:
        """Those of the rows that are still edited, given how much the features say."""
        n_rows = len(self.probability_)
        # Less about one standard error, since few rows can seem well explained by chance.
        explained = self.explained_variance_ - n_rows**-0.5
        raised = np.interp(explained, _WEAK_FEATURES, (0.5, least))
        share = np.interp(explained, _WEAK_FEATURES, _LARGEST_SHARE)
        sure = worst_first[self.probability_[worst_first] > raised]
        return sure[: round(share * n_rows)]
