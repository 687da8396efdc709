"""The editor that turns several annotators' answers into one set of labels for each row."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np

from mlx._learn.base.abilities import Abilities
from mlx._learn.base.arrays import Array, dense, take_rows
from mlx._learn.base.parameters import BOOLEAN
from mlx._learn.base.rows import Rows, given_rows
from mlx._learn.base.votes import Votes
from mlx._learn.neighbors.neighborhood import NeighborSettings
from mlx._learn.validation.evidence.predictors import Evidence
from mlx.classifiers.decision import BestExpectedSet
from mlx.editing.base import Editor
from mlx.editing.consensus.prior import Prior, is_informative
from mlx.editing.consensus.truth import Checks, estimate_truth
from mlx.editing.verdict import Verdict, doubted_cells
from mlx.errors import MlxError, option

# With fewer answers that can be compared with another or with the truth, nothing is known of a
# row's annotators.
_FEWEST_COMPARED = 10
_MOST_CELLS = 50_000_000
_DOUBTFUL = 0.15
_EDGE = 1e-6


@dataclass(eq=False, repr=False)
class ConsensusEditor(NeighborSettings, Editor):
    """Weigh each annotator's answers, and the features, into one set of labels for each row.

    1. The other rows' answers predict each row's labels from its features.
    2. EM learns which errors each annotator makes, and how far to trust that prediction.
    3. Each row gets the labels with the best expected accuracy. With no evidence, the vote stays.

    The method is ours, after Dawid and Skene (1979) and Raykar et al. (2010).

    Parameters
    ----------
    features : bool, default=True
        False uses the answers alone.
    shrink : bool, default=True
        False trusts each annotator's own counts, however few. Without ``features`` that is
        Dawid and Skene's method.
    distance, nominal_distance, ties, nominal, scale
        The distance between rows, as in :class:`mlx.classifiers.MLkNN`.
    random_state : int or None, default=0
        Seeds the samples that stand in for large data.

    Attributes
    ----------
    suggested_ : ndarray shaped like ``y``
        The consensus.
    label_probabilities_ : ndarray of shape (rows, labels)
        That each label is true. Of classes, it has those that some answer gives.
    suspicion_ : ndarray of shape (rows,)
        One less the expected accuracy of the consensus. The highest most need another answer.
    used_features_ : bool
        Whether the features predicted the answers better than chance, and so counted.
    sample_indices_ : ndarray of shape (rows,)
        All rows are kept.

    Examples
    --------
    Cy is always right, and Bob always says "low".

    >>> import pandas as pd
    >>> from mlx.datasets import load
    >>> frame = pd.DataFrame({"size": range(40), "bob": "low", "cy": ["low"] * 20 + ["high"] * 20})
    >>> data = load(frame, target=["bob", "cy"], annotator="columns")
    >>> _, y = ConsensusEditor().fit_resample(data.X, data.Y, votes=data.votes)
    >>> data.label_names[data.Y[-1]], data.label_names[y[-1]]
    ('low', 'high')
    """

    can = Abilities(reads_scores=True, reads_votes=True, repairs_labels=True)
    rules: ClassVar = {"features": BOOLEAN, "shrink": BOOLEAN, **NeighborSettings.rules}

    _: KW_ONLY
    features: bool = True
    shrink: bool = True

    def fit_resample(self, X: Any, y: Any, *, votes: Votes | None = None) -> tuple[Any, Any]:
        """Return all rows, with the consensus for their labels.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, features)
        y : array of shape (rows,) of classes, or (rows, labels) of 0 and 1
            The vote, which is the ``Y`` of a dataset that was loaded with ``annotator``.
        votes : Votes
            The ``votes`` of that dataset.
        """
        rows = given_rows(self, X, y)
        return self._resample(rows if votes is None else replace(rows, votes=votes))

    def _read(self, rows: Rows) -> Rows:
        return super()._read(rows) if _has_features(rows.X) else rows

    def _edit(self, rows: Rows) -> Verdict:
        multilabel = rows.targets.multilabel
        votes, classes = _aligned_votes(rows)
        given = _as_matrix(rows.y, classes, multilabel)
        checks = _checks(rows, classes, given)
        evidence = Evidence(self, rows) if self.features and _has_features(rows.X) else None
        scores = self._informative_scores(rows, evidence, checks.applied_to(votes.shares), classes)

        chances = votes.shares
        consensus = given
        has_evidence = np.ones(len(rows), dtype=bool)
        if self.shrink and not scores:
            has_evidence = _has_known_annotators(votes, checks)
        if multilabel or len(classes) > 1:
            prior = Prior(scores, multilabel)
            chances = estimate_truth(votes, prior, checks, multilabel, self.shrink)
            best = _best_labels(chances, votes, given, multilabel)
            consensus = np.where(has_evidence[:, None], best, given)

        held_out_suspicion = 1 - _expected_accuracy(chances, consensus, multilabel)
        labels = checks.applied_to(consensus)
        chances = self.label_probabilities_ = checks.applied_to(chances)
        suspicion = 1 - _expected_accuracy(chances, labels, multilabel)
        doubtful = np.flatnonzero(suspicion > _DOUBTFUL)
        return Verdict(
            keep=np.ones(len(rows), dtype=bool),
            suspicion=suspicion,
            suggested=labels,
            relabelled=labels,
            probability=1 - _chance_right(chances, given, multilabel),
            still_wrong=1 - _chance_right(chances, labels, multilabel),
            doubted=doubted_cells(given, labels, np.abs(chances - given), doubtful),
            similar=evidence.similar if evidence else None,
            held_out=consensus,
            remarks=self._remarks(evidence is not None, has_evidence),
            classes=classes,
            held_out_suspicion=held_out_suspicion,
        )

    def _informative_scores(
        self, rows: Rows, evidence: Evidence | None, shares: Array, classes: Array
    ) -> list[Array]:
        """The ridge's scores and any outside ones, as far as they say something of the answers."""
        own = [evidence.scores(shares)] if evidence else []
        own = [scores for scores in own if is_informative(scores, shares)]
        self.used_features_ = bool(own)
        outside = _outside_scores(rows, classes, shares.mean(axis=0))
        return own + [scores for scores in outside if is_informative(scores, shares)]

    def _remarks(self, tried_features: bool, has_evidence: Array) -> tuple[str, ...]:
        remarks = []
        if tried_features and not self.used_features_:
            remarks.append("The features do not predict the answers, so they were not used.")
        if n_left := np.count_nonzero(~has_evidence):
            remarks.append(
                f"The vote stays in {n_left:,} of {len(has_evidence):,} rows, whose annotators "
                "share too few rows with others to be judged."
            )
        return tuple(remarks)

    def diagnostics(self) -> dict[str, Any]:
        return {"used_features": float(self.used_features_)}


def _has_features(X: Any) -> bool:
    """A file of answers may have nothing else, which no other editor could take."""
    return getattr(X, "shape", ())[1:] != (0,)


def _aligned_votes(rows: Rows) -> tuple[Votes, Array]:
    """The answers, and what each of their columns stands for. A class that nobody gives goes."""
    votes, targets = rows.votes, rows.targets
    if votes is None:
        raise MlxError(
            "consensus needs each annotator's answers. Read the data with "
            f"{option('annotator')}, and pass its `votes` if you call the editor yourself."
        )
    width = votes.labels.shape[1]
    classes = targets.classes if len(targets.classes) == width else np.arange(width)
    fits = len(classes) == len(targets.classes) or not targets.multilabel
    if not (fits and set(targets.classes) <= set(classes)) or len(votes.counts) != len(rows):
        raise MlxError(
            f"The votes are about {len(votes.counts):,} rows and {width:,} labels, which are not "
            "those of y. Take X, y and votes from the same dataset."
        )
    confusions = len(votes.names) * width * (2 if targets.multilabel else width)
    if max(votes.labels.size, confusions) > _MOST_CELLS:
        raise MlxError(
            f"{len(votes):,} answers of {len(votes.names):,} annotators about {width:,} labels are "
            f"over the limit of consensus, which is {_MOST_CELLS:,} cells. Leave out rare tags "
            f"with {option('min_label_count')}, or use the vote, which is the editor none."
        )
    if targets.multilabel:
        return votes, classes
    occurs = votes.labels.any(axis=0) | np.isin(classes, [*targets.classes, *_told(rows)])
    return replace(votes, labels=votes.labels[:, occurs]), classes[occurs]


def _checked_rows(rows: Rows) -> Array:
    if rows.checked is None or rows.truth is None:
        return np.arange(0)
    return np.flatnonzero(rows.checked)


def _told(rows: Rows) -> Array:
    """The truth of the checked rows, in the form of ``y``."""
    return dense(take_rows(rows.y if rows.truth is None else rows.truth, _checked_rows(rows)))


def _as_matrix(y: Any, classes: Array, multilabel: bool) -> Array:
    return dense(y) == 1 if multilabel else dense(y).reshape(-1, 1) == classes


def _checks(rows: Rows, classes: Array, given: Array) -> Checks:
    checked, told = _checked_rows(rows), _told(rows)
    labels = _as_matrix(told, classes, rows.targets.multilabel)
    if rows.targets.multilabel:
        labels = np.where(np.isnan(told.astype(float)), given[checked], labels)
    return Checks(checked, labels)


def _outside_scores(rows: Rows, classes: Array, usual: Array) -> list[Array]:
    """Each source of ``Rows.scores``, with the ``usual`` share where it is silent."""
    if rows.scores is None:
        return []
    placed = np.full((*rows.scores.shape[:2], len(classes)), np.nan)
    placed[:, :, np.searchsorted(classes, rows.targets.classes)] = rows.scores
    return list(np.where(np.isnan(placed), usual, placed).swapaxes(0, 1))


def _has_known_annotators(votes: Votes, checks: Checks) -> Array:
    """The rows whose annotators, between them, can be compared with others often enough."""
    is_comparable = votes.answers_per_row > 1
    is_comparable[checks.rows] = True
    compared = np.bincount(votes.annotators, is_comparable[votes.rows])
    others = compared[votes.annotators] - is_comparable[votes.rows]
    return np.bincount(votes.rows, others) >= _FEWEST_COMPARED


def _best_labels(chances: Array, votes: Votes, given: Array, multilabel: bool) -> Array:
    """The labels with the best expected accuracy. Among equal classes, the vote's."""
    if multilabel:
        return BestExpectedSet("accuracy", votes.labels).apply(chances.clip(_EDGE, 1 - _EDGE))
    return (chances + _EDGE * given).argmax(axis=1)[:, None] == np.arange(chances.shape[1])


def _chance_right(chances: Array, labels: Array, multilabel: bool) -> Array:
    """That a row's labels are exactly the true ones."""
    if multilabel:
        return np.where(labels, chances, 1 - chances).prod(axis=1)
    return (chances * labels).sum(axis=1)


def _expected_accuracy(chances: Array, labels: Array, multilabel: bool) -> Array:
    """For tags, the expected size of the intersection with the truth over that of the union."""
    right = _chance_right(chances, labels, multilabel)
    if not multilabel:
        return right
    hits = (chances * labels).sum(axis=1)
    union = np.where(labels, 1, chances).sum(axis=1)
    return np.divide(hits, union, out=right, where=labels.any(axis=1))
