"""Reweighting label sets until each label has a given probability.

This is iterative proportional fitting (Deming and Stephan, 1940): one label after another, the
sets that hold it are scaled up or down. The sets at hand may not be able to give the wanted
probabilities, so each scaling has a weak Gaussian prior, under which the fitting always converges.
"""

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._runtime.compiled import compiled

# The prior's precision: scaling a label's sets e-fold excuses this much of a gap.
_SLACK = 0.002
_TOLERANCE, _MOST_SWEEPS = 0.002, 100


@compiled
def _sweep(shares: Array, wanted: Array, starts: Array, holders: Array) -> None:
    """Fit one row's ``shares`` in place, by a damped Newton step for each label in turn."""
    log_scales = np.zeros(len(wanted))
    for _ in range(_MOST_SWEEPS):
        total, worst = 1.0, 0.0
        for label in range(len(wanted)):
            held = 0.0
            for cell in range(starts[label], starts[label + 1]):
                held += shares[holders[cell]]
            marginal = held / total
            gap = wanted[label] - marginal - _SLACK * log_scales[label]
            step = min(max(gap / (marginal * (1 - marginal) + _SLACK), -1.0), 1.0)
            scale = np.exp(step)
            for cell in range(starts[label], starts[label + 1]):
                shares[holders[cell]] *= scale
            log_scales[label] += step
            total, worst = total + held * (scale - 1), max(worst, abs(gap))
        shares /= shares.sum()
        if worst < _TOLERANCE:
            return


def fit_proportions(sets: Array, counts: Array, wanted: Array) -> Array:
    """(rows, sets): the shares nearest to ``counts`` that have the (rows, labels) marginals."""
    labels, holders = np.divmod(np.flatnonzero(sets.T), len(sets))
    starts = labels.searchsorted(np.arange(sets.shape[1] + 1))
    # Unsigned, so that the compiled loops need not look for negative indices.
    starts, holders = starts.astype(np.uint32), holders.astype(np.uint32)
    shares = np.tile(counts / counts.sum(), (len(wanted), 1))
    for own, marginals in zip(shares, np.ascontiguousarray(wanted, float), strict=True):
        _sweep(own, marginals, starts, holders)
    return shares
