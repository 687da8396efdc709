"""Logistic regressions of few coefficients, by Newton's method under a Gaussian prior.

They can be refitted round after round, a step or two at a time, in their inputs' precision.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from mlx._learn.base.arrays import Array

# The log-likelihood, and a function for its gradient and negative Hessian.
_Evaluation = tuple[float, Callable[[], tuple[Array, Array]]]
_MOST_STEPS, _MOST_HALVINGS = 50, 8
# Newton's decrement: twice the log-likelihood that a full step is expected to gain.
_LEAST_GAIN = 0.01


def softplus(values: Array) -> Array:
    """log(1 + exp(values)), several times as fast as ``logaddexp``."""
    return np.maximum(values, 0) + np.log(1 + np.exp(-np.abs(values)))


def softmax(scores: Array) -> Array:
    """Each row's scores as shares that sum to 1."""
    # The floor keeps single precision clear of subnormal numbers, which are slow.
    shares = scores - scores.max(axis=1, keepdims=True)
    np.exp(np.maximum(shares, -40, out=shares), out=shares)
    shares *= 1 / shares.sum(axis=1, keepdims=True)
    return shares


class _Regression:
    """``precision`` is that of the prior around ``prior_mean``: one number, or one for each."""

    def __init__(self, prior_mean: ArrayLike, precision: Array | float) -> None:
        self._prior_mean = self.coefficients = np.array(prior_mean, np.float32)
        self._precision = precision

    def scores(self, inputs: Array) -> Array:
        return np.tensordot(self.coefficients, inputs, 1)

    def _log_prior(self, coefficients: Array) -> float:
        return -float((self._precision * np.square(coefficients - self._prior_mean)).sum()) / 2

    def _newton(
        self, objective: Callable[[Array], _Evaluation], dtype: np.dtype, steps: int | None
    ) -> None:
        """Take at most this many steps, or with None go on to the optimum."""
        value, derivatives = objective(self.coefficients)
        for _ in range(steps or _MOST_STEPS):
            gradient, hessian = derivatives()
            gradient = gradient - self._precision * (self.coefficients - self._prior_mean)
            step = np.linalg.solve(hessian + self._precision * np.eye(len(gradient)), gradient)
            if step @ gradient < _LEAST_GAIN:
                if steps is None:
                    self.coefficients = (self.coefficients + step).astype(dtype)
                return
            to_beat = value + self._log_prior(self.coefficients)
            for halvings in range(_MOST_HALVINGS):
                trial = (self.coefficients + step / 2**halvings).astype(dtype)
                value, derivatives = objective(trial)
                if value + self._log_prior(trial) > to_beat:
                    self.coefficients = trial
                    break
            else:
                return


class BinaryLogit(_Regression):
    """Logistic regression."""

    def update(
        self,
        inputs: Array,
        outcomes: Array,
        weights: Array | float = 1.0,
        steps: int | None = None,
        offset: Array | float = 0.0,
    ) -> None:
        """``inputs`` is (coefficients, ...); outcomes, weights and offset broadcast to the rest."""
        y, weight, shift = (
            np.broadcast_to(part, inputs.shape[1:]).astype(inputs.dtype).ravel()
            for part in (outcomes, weights, offset)
        )
        inputs = inputs.reshape(len(inputs), -1)

        def objective(coefficients: Array) -> _Evaluation:
            scores = coefficients @ inputs + shift

            def derivatives() -> tuple[Array, Array]:
                chance = expit(np.clip(scores, -30, 30))
                weighted = inputs * np.sqrt(weight * chance * (1 - chance))
                return inputs @ (weight * (y - chance)), weighted @ weighted.T

            return float((weight * (y * scores - softplus(scores))).sum(dtype=float)), derivatives

        self._newton(objective, inputs.dtype, steps)


def fit_logistic(
    inputs: Array, outcomes: Array, precision: Array | float, offset: Array | float = 0.0
) -> Array:
    """The coefficients of a ``BinaryLogit`` whose prior is around 0."""
    regression = BinaryLogit(np.zeros(len(inputs)), precision)
    regression.update(inputs, outcomes, offset=offset)
    return regression.coefficients


class ConditionalLogit(_Regression):
    """A conditional logit: each row picks one option, by the softmax of the options' scores."""

    def update(self, inputs: Array, picks: Array, steps: int) -> None:
        """``inputs`` is (coefficients, rows, options); ``picks`` (rows, options) are weights."""
        picks = picks.astype(np.float32)

        def objective(coefficients: Array) -> _Evaluation:
            shares = softmax(np.tensordot(coefficients, inputs, 1))

            def derivatives() -> tuple[Array, Array]:
                centred = inputs - np.einsum("cro,ro->cr", inputs, shares)[:, :, None]
                flat = centred.reshape(len(inputs), -1)
                spread = (shares * picks.sum(axis=1, keepdims=True)).ravel()
                return flat @ picks.ravel(), (flat * spread) @ flat.T

            return float((np.log(shares) * picks).sum(dtype=float)), derivatives

        self._newton(objective, inputs.dtype, steps)
