"""Editing by each row's probability of wrong labels. docs/reference/editing.md has the method."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit

from mlx.base.arrays import Array, dense
from mlx.base.parameters import SHARE, UNSET, one_of
from mlx.base.rows import Rows
from mlx.base.targets import Targets, top_label
from mlx.base.unknown import with_nan
from mlx.editing.base import Editor, Verdict, rows_in, within_allowance
from mlx.editing.likelihood.mixture import assess_rows
from mlx.editing.predictors import Evidence
from mlx.errors import MlxError
from mlx.neighbors.neighborhood import NeighborSettings

_MIN_PROBABILITY = {"remove": 0.15, "relabel": 0.5}
_PROTECTED_ROWS = 5
_LARGEST_LOG_ODDS = 1000.0
# As the explained variance falls through this range, hard rows look more and more like wrong ones.
# So the least probability rises to one half, and the largest edited share falls to this.
_WEAK_FEATURES = (0.24, 0.36)
_LARGEST_SHARE = (1 / 6, 0.5)


def _allowance(labels: Array, kinds: dict[str, float]) -> Array:
    """How many rows each label may lose. Rows that noise accounts for are not protected."""
    positives = labels.sum(axis=0)
    n_rows, n_labels = labels.shape
    labels_off = max(n_labels - positives.sum() / n_rows, 1)
    by_noise = (kinds["swap"] + kinds["confuse"]) * positives
    by_noise += (kinds["flip"] + kinds["add"]) * (n_rows - positives) / labels_off
    genuine = positives - by_noise
    kept = np.maximum(np.minimum(genuine, _PROTECTED_ROWS), genuine / 2)
    return np.maximum(positives - np.maximum(np.rint(kept), 1), 0).astype(int)


def _checked_scores(scores: Any, y: Any, targets: Targets) -> Array:
    """A user's probabilities as (rows, labels). A frame's columns go by name, if they have ours."""
    names = list(getattr(y, "columns", targets.classes) if targets.multilabel else targets.classes)
    if set(getattr(scores, "columns", ())) == set(names):
        scores = scores[names]
    wanted = f"scores must have the shape {targets.matrix.shape}, one probability for each row and "
    wanted += "label" if targets.multilabel else "class, the classes in sorted order"
    try:
        scores = np.asarray(dense(scores), np.float32)
    except (TypeError, ValueError) as error:
        raise MlxError(f"{wanted}, and hold only numbers.") from error
    if scores.shape != targets.matrix.shape:
        raise MlxError(f"{wanted}, but has {scores.shape}.")
    if len(bad := np.argwhere(~((scores >= 0) & (scores <= 1)))):
        row, label = bad[0]
        raise MlxError(
            f"scores must be probabilities from 0 to 1, but scores[{row}, {label}] is "
            f"{scores[row, label]:g}."
        )
    return scores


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
    min_probability : float, default=None
        Edit the rows that are wrong with more than this probability. Unset, it is 0.15 for
        "remove", since a wrong row harms a classifier more than a right one helps it, and 0.5
        for "relabel", which should not overwrite labels that are probably right; and the editor
        holds back if the features say little.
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

    revision = 1
    rules: ClassVar = {
        "action": one_of(*_MIN_PROBABILITY),
        "min_probability": SHARE | UNSET,
        "remove": SHARE | UNSET,
        **NeighborSettings.rules,
    }

    action: str = "remove"
    _: KW_ONLY
    min_probability: float | None = None
    remove: float | None = None

    def fit(self, X: Any, y: Any, *, scores: Any = None) -> Self:
        """Judge the rows without returning them. The arguments are those of ``fit_resample``."""
        self.fit_resample(X, y, scores=scores)
        return self

    def fit_resample(self, X: Any, y: Any, *, scores: Any = None) -> tuple[Any, Any]:
        """Return the rows to train on, in their order.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, features)
        y : array of shape (rows,) of classes, or (rows, labels) of 0 and 1
        scores : array or data frame of shape (rows, labels), default=None
            Your own model's probabilities, each row's from a fit that did not see it, as
            ``cross_val_predict`` gives them. They replace the editor's own regression.
        """
        edited = self._apply(Rows(X, y), lambda rows: self._edit(rows, scores))
        return edited.X, with_nan(edited.y, edited.unknown)

    def diagnostics(self) -> dict[str, Any]:
        return {"estimated_noise": self.noise_share_}

    def _edit(self, rows: Rows, scores: Any = None) -> Verdict:
        targets, labels = rows.targets, rows.targets.matrix
        scores = None if scores is None else _checked_scores(scores, rows.y, targets)
        assessment = assess_rows(rows, Evidence(self, rows), scores)
        suspicion = np.clip(assessment.log_odds, -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
        self.probability_ = expit(suspicion)
        self.label_errors_ = np.abs(assessment.truth - labels)
        self.label_errors_ *= self.probability_[:, None]
        self.noise_kinds_ = dict(assessment.kinds)
        self.noise_share_ = float(self.probability_.mean())
        self.explained_variance_ = assessment.explained

        least = self.min_probability
        least = _MIN_PROBABILITY[self.action] if least is None else least
        doubted = np.flatnonzero(self.probability_ > least)
        doubted = doubted[np.argsort(-suspicion[doubted], kind="stable")]
        truth = assessment.truth[doubted]
        likely = truth > 0.5
        if labels.any(axis=1).all():
            likely |= top_label(truth, targets.frequency)
        suggested = labels.copy()
        suggested[doubted] = targets.decide(truth, likely)

        most = min(round(2 * self.noise_share_ * len(labels)), len(labels) // 2)
        if self.remove is not None:
            most = min(most, rows_in(self.remove, len(labels)))
        lost = labels
        if self.action == "relabel":
            doubted, lost = doubted[(suggested != labels)[doubted].any(axis=1)], labels & ~suggested
        chosen = within_allowance(doubted, lost, _allowance(labels, assessment.kinds), most)
        passed_over = np.setdiff1d(doubted[:most], chosen)
        self.protected_ = passed_over[self.probability_[passed_over] > 0.5]
        edited = self._hold_back(chosen, least) if self.min_probability is None else chosen
        self.held_back_ = len(chosen) - len(edited)
        untouched = np.ones(len(labels), bool)
        untouched[edited] = False
        if self.action == "remove":
            return Verdict(untouched, suspicion, suggested)
        relabelled = np.where(untouched[:, None], labels, suggested)
        return Verdict(np.ones(len(labels), bool), suspicion, suggested, relabelled)

    def _hold_back(self, worst_first: Array, least: float) -> Array:
        """Those of the rows that are still edited, given how much the features say."""
        n_rows = len(self.probability_)
        # Less about one standard error, since few rows can seem well explained by chance.
        explained = self.explained_variance_ - n_rows**-0.5
        raised = np.interp(explained, _WEAK_FEATURES, (0.5, least))
        share = np.interp(explained, _WEAK_FEATURES, _LARGEST_SHARE)
        sure = worst_first[self.probability_[worst_first] > raised]
        return sure[: round(share * n_rows)]
