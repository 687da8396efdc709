"""How likely a row's labels are if they are right, and under each kind of noise.

A right label set is one of the *known* sets, which other rows have, or a *variation* of one, in
which each label is drawn on its own but leans towards the known set. Known sets carry the
correlations between labels; variations let a row be new without being wrong.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from mlx._learn.base.arrays import Array
from mlx._learn.base.targets import label_sets
from mlx._learn.solvers.logistic import BinaryLogit, ConditionalLogit, softmax, softplus
from mlx._learn.validation.evidence.predictors import PRIOR, SCORE, VOTES, Predictors
from mlx._runtime.threads import row_blocks

# So many for each label, within these bounds. With few labels, variations soon cover the rest.
_SETS_A_LABEL, _KNOWN_SETS = 7, (100, 300)
# The share of right label sets that are known ones, before any is seen.
_FIRST_KNOWN_SHARE = 0.8
_LARGEST_LOGIT = 14
_LEAST_COUNT = 2**-20
_LABEL_PRECISION, _SET_PRECISION = 0.5, 2.0


class _SetTerms(NamedTuple):
    """The coefficients of a known set's score, in the order of ``_set_inputs``."""

    logits: float  # summed over the set's labels, as the features give them
    prior: float  # the same sum of the labels' prior log-odds
    log_count: float
    size: float = 0
    nearby: float = 0


class _VariationTerms(NamedTuple):
    """The coefficients of a label's log-odds in a variation, as in ``_variation_inputs``."""

    intercept: float = -0.5
    logits: float = 0
    prior: float = 0
    in_source: float = 2


class _Batch(NamedTuple):
    """Some rows as the model sees them."""

    labels: Array  # (rows, labels)
    inputs: Array  # (predictors, rows, labels)
    own: Array  # (rows,): which known set is the row's; one past the last if none
    counts: Array  # (rows, sets): the weight of the other rows that have each set
    nearby: Array  # (rows, sets): the same among the neighbours


class Candidates(NamedTuple):
    """For some rows, the probabilities of the true label sets that lie one error from the given.

    All but ``log_same`` and ``marginals`` are divided by ``exp(log_scale)``. A *cell* is one given
    label of one row.
    """

    labels: Array  # (rows, labels): the given ones
    marginals: Array  # (rows, labels): that each label is true, by the features alone
    log_scale: Array  # (rows,)
    log_same: Array  # (rows,): the truth is the given set
    anywhere: Array  # (rows,): a random other row has the given set
    missing: Array  # (rows, labels): the truth is the given set and this label
    surplus: Array  # (rows, labels): it is the given set less this label
    exchanged: Array  # (cells, labels): it has this label in place of the cell's
    cell_rows: Array  # (cells,), ascending
    cell_labels: Array  # (cells,)


class LabelModel:
    """The distribution of a row's true label set, given what the other rows predict for it."""

    def __init__(self, predictors: Predictors, multilabel: bool, order: Array) -> None:
        """Sets that are equally common become known in this ``order`` of the rows."""
        self._predictors, self._multilabel = predictors, multilabel
        numbers, n_labels = label_sets(predictors.labels), predictors.labels.shape[1]
        _, first, counts = np.unique(numbers[order], return_index=True, return_counts=True)
        most = np.clip(_SETS_A_LABEL * n_labels, *_KNOWN_SETS) if multilabel else None
        known = np.lexsort((first, -counts))[:most]
        self.sets = predictors.labels[order[first[known]]].astype(np.float32)
        position = np.full(len(counts), len(known))
        position[known] = np.arange(len(known))
        self._own = position[numbers]

        self._known_share = _FIRST_KNOWN_SHARE if multilabel else 1.0
        n_inputs = len(predictors.of(order[:1]))
        # Each prior mean is in the order of the regression's inputs, and carries tiny data.
        label_prior = np.zeros(n_inputs)
        label_prior[[VOTES, SCORE]] = 0.5
        self._label = BinaryLogit(label_prior, _LABEL_PRECISION)
        self._set = ConditionalLogit(_SetTerms(0.7, -0.7, log_count=1), _SET_PRECISION)
        self._source = ConditionalLogit(_SetTerms(0.5, -0.5, log_count=1), _SET_PRECISION)
        self._variation = BinaryLogit(_VariationTerms(logits=0.8), _LABEL_PRECISION)
        # For swapped labels, of which the row's features say nothing.
        self._marginal_variation = BinaryLogit(_VariationTerms(prior=0.8), _LABEL_PRECISION)

    def update(self, rows: Array, weights: Array, steps: int) -> None:
        """Refit on these rows, each weighted by its chance of being right."""
        batch, weights = self._batch(rows), weights[:, None].astype(np.float32)
        self._label.update(batch.inputs, batch.labels, weights, steps)
        logits = self._logits(batch)
        inputs = self._set_inputs(batch, logits)
        picks = (batch.own[:, None] == np.arange(len(self.sets))) & (batch.counts > 0.05)
        if not self._multilabel:
            self._set.update(inputs, picks * weights, steps)
            return
        source_shares = softmax(self._source.scores(inputs))
        varied = _variation_logits(self._variation, batch, logits)
        log_varied, sources = self._sources(batch, source_shares, varied)
        log_ratio = _log(_at_own(softmax(self._set.scores(inputs)), batch.own)) - log_varied
        for _ in range(20 if steps == 1 else 1):
            known = expit(log_ratio + logit(self._known_share))[:, None]
            self._known_share = float(((weights * known).sum() + 0.1) / (weights.sum() + 0.2))
        self._set.update(inputs, picks * (weights * known).astype(np.float32), steps)

        weights = (weights * (1 - known) + 0.01).astype(np.float32)
        marginal = _variation_logits(self._marginal_variation, batch, 0 * logits)
        marginal_sources = self._sources(batch, _normalized(batch.counts), marginal)[1]
        for model, shares, seen_logits in (
            (self._marginal_variation, marginal_sources, 0 * logits),
            (self._variation, sources, logits),
        ):
            in_source = shares @ self.sets
            split = weights * np.array([1 - in_source, in_source]).clip(0)
            model.update(_variation_inputs(batch, seen_logits), batch.labels, split, 2)
        self._source.update(inputs, sources * weights, 1)

    def candidates(self, rows: Array) -> Candidates:
        """What the truth may be for these rows."""
        batch = self._batch(rows)
        labels, logits = batch.labels, self._logits(batch)
        inputs = self._set_inputs(batch, logits)
        shares = self._known_share * softmax(self._set.scores(inputs))
        overall = _normalized(batch.counts)
        marginals = shares @ self.sets
        log_same = _log(_at_own(shares, batch.own))
        log_anywhere = _log(self._known_share * _at_own(overall, batch.own))
        cell_rows, cell_labels = np.nonzero(labels)
        if not self._multilabel:
            exchanged, none = marginals * (1 - labels), np.zeros_like(labels)
            parts = none[:, 0], log_same, np.exp(log_anywhere), none, none, exchanged
            return Candidates(labels, marginals, *parts, cell_rows, cell_labels)

        source_shares = softmax(self._source.scores(inputs))
        varied = _variation_logits(self._variation, batch, logits)
        marginals += (1 - self._known_share) * _blend(expit(varied), source_shares @ self.sets)
        log_varied, sources = self._sources(batch, source_shares, varied)
        log_varied += np.log1p(-self._known_share)
        marginal = _variation_logits(self._marginal_variation, batch, 0 * logits)
        log_marginal = self._sources(batch, overall, marginal)[0] + np.log1p(-self._known_share)
        log_same = np.logaddexp(log_same, log_varied)
        log_anywhere = np.logaddexp(log_anywhere, log_marginal)

        common = labels @ self.sets.T
        lost, gained = self.sets.sum(axis=1) - common, labels.sum(axis=1, keepdims=True) - common
        near = shares * ((lost <= 1) & (gained <= 1))
        log_scale = np.max([log_same, log_anywhere, _log(near.max(axis=1))], axis=0)
        near *= np.exp(np.minimum(-log_scale, 80), dtype=np.float32)[:, None]
        sources *= np.exp(np.maximum(log_varied - log_scale, -40), dtype=np.float32)[:, None]

        # A variation with one label changed is as likely as the given set times that label's odds.
        against, towards = labels * np.exp(-varied), (1 - labels) * np.exp(varied)
        missing = (1 - labels) * ((near * (gained == 0)) @ self.sets) + self._sum(sources, towards)
        surplus = labels * ((near * (lost == 0)) @ (1 - self.sets)) + self._sum(sources, against)
        exchanged = np.empty((len(cell_rows), labels.shape[1]), np.float32)
        for cells in row_blocks(len(cell_rows), len(self.sets), cells=2**16):
            at, label = cell_rows[cells], cell_labels[cells]
            has = self.sets.T[label]
            odds = sources[at] * _blend(against[:, at, label, None], has)
            exchanged[cells] = self._sum(odds, towards[:, at])
            exchanged[cells] += ((near[at] * (1 - has)) @ self.sets) * (1 - labels[at])
        parts = log_scale, log_same, np.exp(log_anywhere - log_scale), missing, surplus, exchanged
        return Candidates(labels, marginals, *parts, cell_rows, cell_labels)

    def _sum(self, by_set: Array, outside_and_inside: Array) -> Array:
        """For each label, the weighted sum over the sets of its value outside or inside them."""
        outside, inside = outside_and_inside
        return outside * (by_set @ (1 - self.sets)) + inside * (by_set @ self.sets)

    def _batch(self, rows: Array) -> _Batch:
        predictors, own, width = self._predictors, self._own[rows], len(self.sets) + 1
        everyone = np.bincount(self._own, predictors.weights, width)
        counts = np.tile(everyone.astype(np.float32), (len(rows), 1))
        counts[np.arange(len(rows)), own] = everyone[own] - predictors.weights[rows]
        # Every class is possible, whereas a set that no other row has counts as a variation.
        counts = np.maximum(counts[:, :-1], _LEAST_COUNT if self._multilabel else 0.5)
        cells = np.arange(len(rows))[:, None] * width + self._own[predictors.neighbors[rows]]
        nearby = np.bincount(
            cells.ravel(), predictors.neighbor_weights(rows).ravel(), len(rows) * width
        )
        return _Batch(
            predictors.labels[rows].astype(np.float32),
            predictors.of(rows),
            own,
            counts,
            nearby.reshape(-1, width)[:, :-1].astype(np.float32),
        )

    def _logits(self, batch: _Batch) -> Array:
        return np.clip(self._label.scores(batch.inputs), -_LARGEST_LOGIT, _LARGEST_LOGIT)

    def _set_inputs(self, batch: _Batch, logits: Array) -> Array:
        return np.array(
            [
                logits @ self.sets.T,
                batch.inputs[PRIOR] @ self.sets.T,
                np.log(batch.counts),
                np.broadcast_to(self.sets.sum(axis=1), batch.counts.shape),
                np.log1p(batch.nearby * (len(self._own) / 3) / (batch.counts + 1)),
            ]
        )

    def _sources(self, batch: _Batch, shares: Array, varied: Array) -> tuple[Array, Array]:
        """The log-likelihood of the labels as a variation, and (rows, sets) of which set."""
        outside, inside = batch.labels * varied - softplus(varied)
        joint = (inside - outside).astype(np.float32) @ self.sets.T + np.log(shares)
        # With many labels, a row's own set would outweigh any prior as its source.
        joint[batch.counts <= _LEAST_COUNT] -= 1000
        sources = softmax(joint)
        total = joint.max(axis=1) - np.log(sources.max(axis=1))
        return outside.sum(axis=1, dtype=float) + total, sources


def _variation_inputs(batch: _Batch, logits: Array) -> Array:
    one, prior = batch.inputs[:2]
    return np.array([[one, one], [logits, logits], [prior, prior], [0 * one, one]])


def _variation_logits(model: BinaryLogit, batch: _Batch, logits: Array) -> Array:
    """(2, rows, labels): a variation's log-odds of a label outside and inside its source."""
    scores = model.scores(_variation_inputs(batch, logits))
    return np.clip(scores, -_LARGEST_LOGIT, _LARGEST_LOGIT)


def _blend(outside_and_inside: Array, in_source: Array) -> Array:
    return outside_and_inside[0] * (1 - in_source) + outside_and_inside[1] * in_source


def _at_own(by_set: Array, own: Array) -> Array:
    last = by_set.shape[1] - 1
    return by_set[np.arange(len(own)), np.minimum(own, last)] * (own <= last)


def _normalized(weights: Array) -> Array:
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-35)


def _log(values: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(values, dtype=float)
