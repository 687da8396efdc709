"""The true labels from candidates, or from some positives. See docs/reference/editing.md."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit

from mlx._learn.base.abilities import Abilities
from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import one_of
from mlx._learn.base.rows import Rows
from mlx._learn.base.targets import top_label
from mlx._learn.neighbors.neighborhood import NeighborSettings
from mlx._learn.validation.evidence.cells import CellModel, likeliest, with_related_labels
from mlx._learn.validation.evidence.predictors import Evidence
from mlx._runtime.progress import report_progress
from mlx.editing.base import Editor
from mlx.editing.verdict import Verdict
from mlx.errors import MlxError

_EM_STEPS = 4
_RELATED_PRECISION = 3.0
# The shares of the cells, from the least likely up, in which false candidates are counted.
_UNLIKELY_SHARES = np.geomspace(0.1, 0.8, 12)
_STANDARD_ERRORS = 4
# The number of the likeliest cells in which unmarked labels are counted, per marked label.
_LIKELY_SHARE = 0.2
# A label's own rate is drawn towards that of all labels, as if by this many cells.
_POOLED_CELLS = 30
# How far a number of false candidates that all rows share may lie from the estimated mean.
_TOLERANCE = 1.5
# Fewer rows than this share cannot be told to have no true label.
_EMPTY_SHARE = 0.1
# Every row keeps a label, unless this share of them probably have none.
_MANY_EMPTY = 0.3
# Errors per label that clean data may seem to have too, since no cell is quite sure.
_NEGLIGIBLE = 0.15
_LARGEST_SHIFT, _BISECTIONS = 30.0, 20
_TINY = 1e-6


def _with_totals(logits: Array, cells: Array, totals: Array) -> Array:
    """Probabilities for the ``cells``, after the shift of each row that gives it its total."""
    rows, values = np.nonzero(cells)[0], logits[cells]
    shift, step = np.zeros(len(cells)), _LARGEST_SHIFT
    for _ in range(_BISECTIONS):
        step /= 2
        too_many = np.bincount(rows, expit(values + shift[rows]), len(cells)) > totals
        shift += np.where(too_many, -step, step)
    return expit(logits + shift[:, None]) * cells


def false_candidate_rate(logits: Array, candidates: Array) -> float:
    """The share of candidates among cells so unlikely that hardly any is true.

    Of the ``_UNLIKELY_SHARES``, that with the lowest upper confidence bound is taken.
    """
    sizes = np.ceil(_UNLIKELY_SHARES * candidates.size).astype(int)
    hits = candidates.ravel()[logits.argsort(axis=None, kind="stable")].cumsum()[sizes - 1]
    smoothed = (hits + 1) / (sizes + 2)
    best = np.argmin(smoothed + _STANDARD_ERRORS * np.sqrt(smoothed * (1 - smoothed) / sizes))
    return float(hits[best] / sizes[best])


def _false_in_every_row(logits: Array, candidates: Array, mean: float) -> int:
    """How many false candidates each row has, if all seem to have equally many; else 0.

    The rows with the fewest candidates are taken to have one true label, or none if their
    candidates look drawn at random.
    """
    sizes = candidates.sum(axis=1)
    fewest = sizes.min()
    if fewest in (0, sizes.max()):
        return 0
    shortest, chances = sizes == fewest, expit(logits)
    # How far a row's candidates stand out from its other labels grows with its true ones.
    standing = ((chances - chances.mean(axis=1, keepdims=True)) * candidates).sum(axis=1)
    of_one_label = standing[~shortest].sum() / (sizes[~shortest] - fewest + 1).sum()
    are_empty = shortest.mean() > _EMPTY_SHARE and standing[shortest].mean() < of_one_label / 2
    count = int(fewest if are_empty else fewest - 1)
    return count if count / _TOLERANCE < mean < count * _TOLERANCE else 0


class _Surplus:
    """The given labels are the true ones and some drawn at random."""

    rounds = 3

    def __init__(self, logits: Array, given: Array) -> None:
        rate = min(false_candidate_rate(logits, given), given.mean(), 1 - _TINY)
        size, n_labels = given.sum(axis=1).mean(), given.shape[1]
        mean = rate * (n_labels - size) / (1 - rate)
        self._each = _false_in_every_row(logits, given, mean)
        # Weak features overstate the rate, so a label a row is left, on average.
        self.per_row = self._each or min(mean, max(size - given.any(axis=1).all(), 0))
        self.negligible = not self._each and self.per_row <= _NEGLIGIBLE * size
        self._rate = self.per_row / max(n_labels - size + self.per_row, _TINY)

    def first_guess(self, logits: Array) -> Array:
        """The log-odds of being true, from those of being given."""
        return logit(((expit(logits) - self._rate) / (1 - self._rate)).clip(0.01, 0.99))

    def posterior(self, logits: Array, given: Array) -> Array:
        sizes = given.sum(axis=1)
        if self._each:
            return _with_totals(logits, given, sizes - self._each)
        total = np.array([sizes.sum() - self.per_row * len(given)])
        chances = _with_totals(logits.reshape(1, -1), given.reshape(1, -1), total)
        return chances.reshape(given.shape)

    def decide(self, chances: Array, given: Array) -> Array:
        has_label = given.sum(axis=1, keepdims=True) > self._each
        best = top_label(chances, given.mean(axis=0)) & given & has_label
        has_empty_rows = not has_label.all() or (chances.sum(axis=1) < 0.5).mean() > _MANY_EMPTY
        if has_empty_rows and not self._each:
            best[:] = False
        wanted = given.sum() - self.per_row * len(given) - best.sum()
        return best | likeliest(chances, given & ~best, wanted)


def _likely_cells(logits: Array, given: Array) -> Array:
    return likeliest(logits, np.ones_like(given), _LIKELY_SHARE * given.sum())


class _Missing:
    """The given labels are a random share of the true ones, which may differ between labels."""

    # More rounds would feed the guesses back, since most cells are in doubt.
    rounds = 1

    def __init__(self, logits: Array, given: Array) -> None:
        likely = _likely_cells(logits, given)
        pooled = (given[likely].sum() + 1) / (likely.sum() + 1)
        self.negligible = 1 - pooled <= _NEGLIGIBLE or not given.any()
        likely = np.column_stack(
            [_likely_cells(*column) for column in zip(logits.T, given.T, strict=True)]
        )
        hits = (given & likely).sum(axis=0) + _POOLED_CELLS * pooled
        self._marked = hits / (likely.sum(axis=0) + _POOLED_CELLS)
        self.per_row = given.mean(axis=0) @ (1 / self._marked - 1)

    def first_guess(self, logits: Array) -> Array:
        return logit((expit(logits) / self._marked).clip(_TINY, 0.98))

    def posterior(self, logits: Array, given: Array) -> Array:
        unmarked = (1 - self._marked) * expit(logits)
        return np.where(given, 1, unmarked / (unmarked + expit(-logits)))

    def decide(self, chances: Array, given: Array) -> Array:
        return given | likeliest(chances, ~given, chances[~given].sum())


_ERRORS: dict[str, type[_Surplus | _Missing]] = {"surplus": _Surplus, "missing": _Missing}


def _refined(model: CellModel, errors: _Surplus | _Missing, given: Array, chances: Array) -> Array:
    """Each cell's posterior after EM, from these first ``chances``."""
    for done in range(errors.rounds):
        if done:
            model.read(chances)
        outcomes = chances[model.sample]
        for _ in range(_EM_STEPS):
            outcomes = errors.posterior(model.fit(outcomes), given[model.sample])
        logits = model.logits()
        chances = errors.posterior(logits, given)
        report_progress("editing", (done + 1) / errors.rounds)
    logits = with_related_labels(logits, chances, np.ones_like(given), _RELATED_PRECISION)
    return errors.posterior(logits, given)


@dataclass(eq=False, repr=False)
class DisambiguateEditor(NeighborSettings, Editor):
    """Take the false labels out of candidate sets, or add the labels that were left unmarked.

    1. The other rows predict each given cell, and a logistic regression joins them.
    2. The rate of errors is counted where the truth is nearly sure: in the least likely cells
       for "surplus", and in the likeliest for "missing".
    3. EM refits the regression to the true labels, with each cell at its posterior probability.
       For "surplus" the predictors are then made anew from those, twice.
    4. The row's other labels correct each probability.
    5. The likeliest of the doubtful cells are on, as many as are expected to be. If under 15% of
       the labels seem wrong, as may happen on clean data, none is changed.

    The method is ours. It assumes that errors do not follow the features, and that false candidates
    strike all labels alike.

    Parameters
    ----------
    errors : {"surplus", "missing"}, default="surplus"
        Whether the given labels hold the true ones and more, or only some of the true ones.
    distance, nominal_distance, ties, nominal, scale, random_state
        As for :class:`LikelihoodEditor`.

    Attributes
    ----------
    label_probabilities_ : ndarray of shape (rows, labels)
        That each label is true.
    errors_per_row_ : float
        The estimated mean number of surplus or missing labels.
    held_back_ : bool
        Whether that was too few to act on.
    suspicion_ : ndarray of shape (rows,)
        Each row's expected number of wrong cells.
    suggested_ : ndarray shaped like ``y``
        The labels that are handed on.
    sample_indices_ : ndarray of shape (rows,)

    References
    ----------
    Elkan and Noto (2008). Learning classifiers from only positive and unlabeled data. KDD.

    Garg, Wu, Smola, Balakrishnan and Lipton (2021). Mixture proportion estimation and PU
    learning: a modern approach. NeurIPS.

    Examples
    --------
    >>> X = [[position] for position in range(60)]
    >>> Y = np.repeat(np.eye(3, dtype=int), 20, axis=0)
    >>> candidates = Y | (np.random.default_rng(0).random(Y.shape) < 0.3)
    >>> edited = DisambiguateEditor().fit_resample(X, candidates)[1]
    >>> bool((edited != Y).sum() < (candidates != Y).sum() / 3)
    True
    """

    can = Abilities(repairs_labels=True, fills_unknown=True)
    rules: ClassVar = {"errors": one_of(*_ERRORS), **NeighborSettings.rules}

    errors: str = "surplus"

    def check_labels(self, labels: Array, multilabel: bool) -> None:
        if not multilabel:
            raise MlxError(
                "disambiguate needs multi-label data: where each row has one class, no label is "
                "surplus or missing. For wrong classes, use the editor likelihood."
            )

    def _with_guesses(self, rows: Rows) -> Rows:
        # Where only marks count, an unknown cell is one more unmarked cell.
        return rows if self.errors == "missing" else super()._with_guesses(rows)

    def _edit(self, rows: Rows) -> Verdict:
        given = rows.targets.matrix
        self.check_labels(given, rows.targets.multilabel)
        everyone = np.arange(len(given))
        evidence = Evidence(self, rows)
        model = CellModel(evidence, everyone, given.shape[1], self.random_state)
        model.read(given)
        model.fit(given[model.sample])
        logits = model.logits()
        errors = _ERRORS[self.errors](logits, given)
        self.errors_per_row_, self.held_back_ = float(errors.per_row), bool(errors.negligible)
        chances = errors.posterior(errors.first_guess(logits), given)
        labels = given
        if not self.held_back_:
            chances = _refined(model, errors, given, chances)
            labels = errors.decide(chances, given)
        self.label_probabilities_ = chances
        suspicion = np.abs(chances - given).sum(axis=1)
        remark = f"About {self.errors_per_row_:.2f} labels a row look {self.errors}."
        if self.held_back_:
            remark += " Clean data may look so too, so the editor changes no label."
        keep = np.ones(len(given), bool)
        return Verdict(keep, suspicion, labels, labels, similar=evidence.similar, remarks=(remark,))
