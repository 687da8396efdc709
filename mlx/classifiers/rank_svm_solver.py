"""Rank-SVM's dual, solved by coordinate ascent. Importing this module imports numba.

There is one variable α for each row and each pair of a label that it has and one that it lacks.
β[k, i] adds row i's variables that have k on the first side and subtracts those that have it on
the second. The biases demand Σᵢβ[k, i] = 0, which an augmented Lagrangian enforces.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._runtime.compiled import compiled
from mlx._runtime.progress import report_progress

_PASSES_A_CHECK = 3
_SWEEPS_A_ROW = 3
_PASSES_A_MOMENTUM_STEP = 6
_WARM_UP_PASSES = 24
# An imbalance lags if a pass leaves this share of it, and matters above that share of ``tol``.
_LAGGING, _NOTABLE = 0.7, 0.3
_PENALTY_GROWTH, _PENALTY_RANGE = 1.5, 1000
# With huge kernel values, margins just short of 1 cost far more than scaling w up to meet them.
_SCALINGS = 1 + np.array([0, 1e-7, 1e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2])


class _Pairs(NamedTuple):
    """Row i's variables begin at ``start[i]`` and lie between 0 and ``cap[i]``."""

    order: Array  # (rows, labels): the labels that a row has, then the others
    n_on: Array
    start: Array
    cap: Array


class _State(NamedTuple):
    """The kernel is centred on the fly, so that a shared Gram matrix needs no copy."""

    alpha: Array
    beta: Array  # (labels, rows)
    outputs: Array  # beta @ gram
    to_centre: Array  # each row's kernel value with the centre
    centre: float  # the centre's with itself
    at_centre: Array  # beta @ to_centre
    imbalance: Array  # beta.sum(axis=1)
    biases: Array
    penalty: Array


@compiled
def _ascend(rows: Array, gram: Array, pairs: _Pairs, state: _State, slack: float) -> float:
    """Update the variables that are off by more than ``slack``; return their mean violation."""
    alpha, beta, outputs, to_centre, centre, at_centre, imbalance, biases, penalty = state
    n_labels, n_rows = beta.shape
    score, curvature, change = np.empty(n_labels), np.empty(n_labels), np.empty(n_labels)
    violation, n_violated = 0.0, 0
    for row in rows:
        order, n_on, cap = pairs.order[row], pairs.n_on[row], pairs.cap[row]
        own = max(gram[row, row] - 2 * to_centre[row] + centre, 0.0)
        for place in range(n_labels):
            label = order[place]
            shift = (centre - to_centre[row] + penalty[label]) * imbalance[label]
            score[place] = outputs[label, row] + shift - at_centre[label] + biases[label]
            curvature[place], change[place] = own + penalty[label], 0.0
        for sweep in range(_SWEEPS_A_ROW):
            pair, moved = pairs.start[row], False
            for on in range(n_on):
                for off in range(n_on, n_labels):
                    slope, old = 1 - score[on] + score[off], alpha[pair]
                    if (slope > slack and old < cap) or (slope < -slack and old > 0):
                        best = old + slope / (curvature[on] + curvature[off])
                        alpha[pair] = min(max(best, 0.0), cap)
                        step, moved = alpha[pair] - old, True
                        score[on] += curvature[on] * step
                        score[off] -= curvature[off] * step
                        change[on] += step
                        change[off] -= step
                        if sweep == 0:
                            violation += abs(slope)
                            n_violated += 1
                    pair += 1
            if not moved:
                break
        values = gram[row]
        for place in range(n_labels):
            label, step = order[place], change[place]
            if step != 0:
                beta[label, row] += step
                imbalance[label] += step
                at_centre[label] += step * to_centre[row]
                output = outputs[label]
                for other in range(n_rows):
                    output[other] += step * values[other]
    return violation / n_violated if n_violated else slack


@compiled
def _hinge_losses(scores: Array, pairs: _Pairs, scalings: Array) -> Array:
    """The weighted hinge loss of the (labels, rows) scores times each scaling."""
    n_labels, n_rows = scores.shape
    losses, score = np.zeros(len(scalings)), np.empty(n_labels)
    for row in range(n_rows):
        for place in range(n_labels):
            score[place] = scores[pairs.order[row, place], row]
        for on in range(pairs.n_on[row]):
            for off in range(pairs.n_on[row], n_labels):
                margin = score[on] - score[off]
                if margin < 1:
                    for which in range(len(scalings)):
                        losses[which] += pairs.cap[row] * max(1 - scalings[which] * margin, 0.0)
    return losses


@compiled
def _extrapolate(alpha: Array, before: Array, beta: Array, pairs: _Pairs, share: float) -> None:
    """Carry α on by a share of its move since ``before``, which becomes α as it was."""
    n_labels, n_rows = beta.shape
    for row in range(n_rows):
        pair = pairs.start[row]
        for on in range(pairs.n_on[row]):
            for off in range(pairs.n_on[row], n_labels):
                old = alpha[pair]
                alpha[pair] = min(max(old + share * (old - before[pair]), 0.0), pairs.cap[row])
                before[pair] = old
                beta[pairs.order[row, on], row] += alpha[pair] - old
                beta[pairs.order[row, off], row] -= alpha[pair] - old
                pair += 1


@dataclass(frozen=True)
class Solution:
    """The training rows' (rows, labels) ``scores`` are ``gram @ weights + biases``."""

    weights: Array
    biases: Array
    scores: Array
    objective: float
    gap: float
    passes: int
    converged: bool


class _Solver:
    def __init__(self, gram: Array, labels: Array, caps: Array) -> None:
        n_rows, n_labels = labels.shape
        n_on = labels.sum(axis=1)
        counts = n_on * (n_labels - n_on)
        self.gram, self.rows = gram, np.flatnonzero(counts)
        order = np.ascontiguousarray(np.argsort(~labels, axis=1, kind="stable"))
        self.pairs = _Pairs(order, n_on, np.cumsum(counts) - counts, caps)

        # A polynomial kernel makes a few rows vastly longer than the rest. Centring on the plain
        # mean would give every row their length, and so tiny steps.
        lengths = gram.diagonal()
        shares = 1 / np.maximum(lengths, max(np.quantile(lengths, 0.1), 1e-200))
        shares /= shares.sum()
        to_centre = gram @ shares
        centre = float(to_centre @ shares)
        self.least_penalty = max(0.02 * (lengths @ shares - centre), 0.1 / caps[self.rows].sum())
        self.state = _State(
            alpha=np.zeros(counts.sum()),
            beta=np.zeros((n_labels, n_rows)),
            outputs=np.zeros((n_labels, n_rows)),
            to_centre=to_centre,
            centre=centre,
            at_centre=np.zeros(n_labels),
            imbalance=np.zeros(n_labels),
            biases=np.zeros(n_labels),
            penalty=np.full(n_labels, self.least_penalty),
        )
        self.shares = shares
        self.last_imbalance = np.zeros(n_labels)
        self.last_alpha, self.last_value, self.n_rises = np.zeros(counts.sum()), -np.inf, 0

    def _centred_outputs(self) -> Array:
        state = self.state
        shift = np.outer(state.imbalance, state.centre - state.to_centre)
        return state.outputs + shift - state.at_centre[:, None]

    def _beta_norm(self) -> float:
        return max(np.abs(self.state.beta).sum(axis=1).mean(), 1e-300)

    def move_biases(self, tol: float) -> None:
        """A rare label's bias has far to go on a small imbalance: raise the penalty if it lags."""
        now, last, penalty = self.state.imbalance, self.last_imbalance, self.state.penalty
        self.state.biases[:] += penalty * now
        lags = (now * last > 0) & (np.abs(now) > _LAGGING * np.abs(last))
        penalty[lags & (np.abs(now) > _NOTABLE * tol * self._beta_norm())] *= _PENALTY_GROWTH
        penalty[now * last < 0] /= 2
        np.clip(penalty, self.least_penalty, _PENALTY_RANGE * self.least_penalty, out=penalty)
        last[:] = now

    def momentum_step(self) -> None:
        """Nesterov's momentum over several passes, restarted when the dual has fallen."""
        state = self.state
        value = state.alpha.sum() - np.vdot(self._centred_outputs(), state.beta) / 2
        value -= state.imbalance @ (state.biases - state.penalty * state.imbalance / 2)
        self.n_rises = self.n_rises + 1 if value > self.last_value > -np.inf else 0
        self.last_value = value
        share = self.n_rises / (self.n_rises + 3)
        _extrapolate(state.alpha, self.last_alpha, state.beta, self.pairs, share)
        np.matmul(state.beta, self.gram, out=state.outputs)
        state.imbalance[:] = state.beta.sum(axis=1)
        state.at_centre[:] = state.beta @ state.to_centre

    def solution(self, passes: int, tol: float) -> Solution:
        state, scores = self.state, self._centred_outputs()
        half_square = np.vdot(scores, state.beta) / 2
        # Only the biases' differences matter.
        biases = state.biases - state.biases.mean()
        scores += biases[:, None]
        primals = half_square * _SCALINGS**2 + _hinge_losses(scores, self.pairs, _SCALINGS)
        primal, scaling = primals.min(), _SCALINGS[primals.argmin()]
        gap = abs(primal - (state.alpha.sum() - half_square)) / max(primal, 1e-300)
        # The dual is a bound only once the imbalance is gone.
        balanced = np.abs(state.imbalance).max() < tol * self._beta_norm()
        return Solution(
            weights=scaling * (state.beta.T - np.outer(self.shares, state.imbalance)),
            biases=scaling * (biases + state.centre * state.imbalance - state.at_centre),
            scores=scaling * scores.T,
            objective=float(primal),
            gap=float(gap),
            passes=passes,
            converged=bool(gap < tol and balanced),
        )


def solve(
    gram: Array, labels: Array, caps: Array, tol: float, most_passes: int, seed: int | None
) -> Solution:
    """Minimise ½Σ‖w‖² plus each row's hinge losses times its entry in ``caps``.

    Some two labels must each occur without the other, or the minimum is 0 and no gap is relative.
    Without convergence, the result is the best one that was checked.
    """
    solver, random = _Solver(gram, labels, caps), np.random.default_rng(seed)
    best: Solution | None = None
    slack, done = 0.5, 0.0
    for passes in range(1, most_passes + 1):
        rows = random.permutation(solver.rows)
        slack = min(slack, _ascend(rows, gram, solver.pairs, solver.state, slack) / 2)
        solver.move_biases(tol)
        if passes % _PASSES_A_CHECK == 0 or passes == most_passes:
            latest = solver.solution(passes, tol)
            if latest.converged:
                return latest
            best = latest if best is None or latest.objective < best.objective else best
            closed = np.log(max(latest.gap, tol)) / np.log(tol)
            done = max(done, passes / most_passes, min(closed, 0.99))
        report_progress("solving Rank-SVM", done)
        if passes >= _WARM_UP_PASSES and passes % _PASSES_A_MOMENTUM_STEP == 0:
            solver.momentum_step()
    assert best is not None
    return replace(best, passes=most_passes)
