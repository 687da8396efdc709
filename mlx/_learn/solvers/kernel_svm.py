"""The dual of a kernel SVM, by sequential minimal optimisation inside working sets.

With β = yα, each β lies between 0 and yC, they sum to 0, and a row's residual is y - Kβ. At the
optimum no row whose β can rise has a larger residual than one whose β can fall.

References
----------
Joachims (1999). Making large-scale SVM learning practical. Advances in Kernel Methods.

Fan, Chen and Lin (2005). Working set selection using second order information for training
support vector machines. JMLR 6.
"""

from typing import NamedTuple, Self

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.kernels.blocks import KernelBlocks, StoredBlocks
from mlx._runtime.compiled import compiled

# libsvm's, as is the curvature that stands in for none.
_TOLERANCE, _LEAST_CURVATURE = 1e-3, 1e-12
# The others steer speed only.
_WORKING_ROWS = 512
# A working set is solved until its gap is this share of what it was.
_WORKING_GAP = 0.1
# The problem shrinks when no more than this share of its rows can move.
_SHRUNK_SHARE = 0.6
# The kernel is stored once each of its rows has been computed this often, on average.
_SWEEPS_BEFORE_STORING = 2


class _Dual(NamedTuple):
    """Some rows' weights β, their residuals and their bounds. The first two change in place."""

    weights: Array
    residuals: Array
    lower: Array
    upper: Array

    def take(self, rows: Array) -> Self:
        return type(self)(*(part[rows] for part in self))

    def movable(self) -> tuple[Array, Array]:
        """The residuals of the rows whose weights can rise, and of those whose weights can fall."""
        rising = np.where(self.weights < self.upper, self.residuals, -np.inf)
        falling = np.where(self.weights > self.lower, self.residuals, np.inf)
        return rising, falling


def solve(
    kernel: KernelBlocks, is_positive: Array, C: float, most_steps: int, most_bytes: int
) -> tuple[Array, float, bool]:
    """Each row's weight β, the bias, and whether they were reached within ``most_steps``.

    It stores the kernel of the rows that still move, once that fits in ``most_bytes``.
    """
    dual = _Dual(
        weights=np.zeros(len(is_positive)),
        residuals=np.where(is_positive, 1.0, -1.0),
        lower=np.where(is_positive, 0.0, -C),
        upper=np.where(is_positive, C, 0.0),
    )
    steps_left = _descend(kernel, dual, most_steps, most_bytes)
    rising, falling = dual.movable()
    free = dual.residuals[rising == falling]
    bias = free.mean() if len(free) else (rising.max() + falling.min()) / 2
    return dual.weights, float(bias), steps_left > 0


def _descend(kernel: KernelBlocks, dual: _Dual, steps_left: int, most_bytes: int) -> int:
    """Close the gap between the residuals, and return the steps that are left."""
    recent = np.empty(0, np.intp)
    n_computed = 0
    while steps_left > 0:
        rising, falling = dual.movable()
        highest, lowest = rising.max(), falling.min()
        if highest - lowest < _TOLERANCE:
            break
        # A row at its bound whose residual pushes it outwards will probably stay there.
        working = np.flatnonzero((rising >= lowest) | (falling <= highest))
        is_worth_storing = (
            not isinstance(kernel, StoredBlocks)
            and n_computed > _SWEEPS_BEFORE_STORING * len(kernel)
            and 4 * len(working) ** 2 <= most_bytes
        )
        if is_worth_storing:
            part = dual.take(working)
            steps_left = _descend(StoredBlocks(kernel.among(working)), part, steps_left, most_bytes)
            n_computed = 0
        elif _WORKING_ROWS < len(working) <= _SHRUNK_SHARE * len(kernel):
            part = dual.take(working)
            steps_left = _descend(kernel.take(working), part, steps_left, most_bytes)
            n_computed = 0
        else:
            violators = _worst_violators(rising, falling, recent)
            working, recent = np.union1d(violators, recent), violators
            part = dual.take(working)
            goal = max(_WORKING_GAP * (highest - lowest), _TOLERANCE / 2)
            steps_left -= _optimise(kernel.among(working), *part, goal, steps_left)
        changes = part.weights - dual.weights[working]
        changed = np.flatnonzero(changes)
        dual.weights[working] = part.weights
        dual.residuals[:] -= kernel.weighted_sum(working[changed], changes[changed])
        n_computed += len(changed)
    return steps_left


def _worst_violators(rising: Array, falling: Array, recent: Array) -> Array:
    """Half a working set. The last half stays in it, which keeps the sets from zigzagging."""
    count = _WORKING_ROWS // 4
    if len(rising) <= _WORKING_ROWS:
        return np.arange(len(rising))
    chosen = []
    for order in (-rising, falling.copy()):
        order[recent] = np.inf
        chosen.append(np.argpartition(order, count)[:count])
    return np.union1d(*chosen)


@compiled
def _optimise(
    gram: Array,
    weights: Array,
    residuals: Array,
    lower: Array,
    upper: Array,
    tolerance: float,
    most_steps: int,
) -> int:
    """Move weight between two rows at a time, in place. Returns the number of steps."""
    n_rows = len(weights)
    diagonal = np.diag(gram).astype(np.float64)
    gains = np.empty(n_rows)
    for step in range(most_steps):
        for row in range(n_rows):
            gains[row] = residuals[row] if weights[row] < upper[row] else -np.inf
        taker = _first_largest(gains)
        highest = gains[taker]
        taker_row = gram[taker]
        n_violators = 0
        for row in range(n_rows):
            slope = highest - residuals[row] if weights[row] > lower[row] else 0.0
            curvature = diagonal[taker] + diagonal[row] - 2 * taker_row[row]
            gains[row] = max(slope, 0.0) ** 2 / max(curvature, _LEAST_CURVATURE)
            n_violators += slope >= tolerance
        if not n_violators:
            return step + 1
        giver = _first_largest(gains)
        giver_row = gram[giver]
        curvature = diagonal[taker] + diagonal[giver] - 2 * taker_row[giver]
        room = upper[taker] - weights[taker]
        stock = weights[giver] - lower[giver]
        amount = min((highest - residuals[giver]) / max(curvature, _LEAST_CURVATURE), room, stock)
        # A weight that reaches its bound must not miss it by rounding.
        weights[taker] = upper[taker] if amount == room else weights[taker] + amount
        weights[giver] = lower[giver] if amount == stock else weights[giver] - amount
        for row in range(n_rows):
            residuals[row] -= amount * (np.float64(taker_row[row]) - giver_row[row])
    return most_steps


@compiled
def _first_largest(values: Array) -> int:
    """``argmax``. The bits of floats sort as whole numbers do, and those can be vectorised."""
    bits = values.view(np.int64)
    largest = np.iinfo(np.int64).min
    for position in range(len(bits)):
        largest = max(largest, _in_order(bits[position]))
    wanted = _in_order(largest)
    first = len(bits)
    for position in range(len(bits)):
        first = min(first, position if bits[position] == wanted else len(bits))
    return first


@compiled
def _in_order(bits: int) -> int:
    """Turns the order of negative floats round, and is its own inverse."""
    return bits ^ ((bits >> 63) & np.iinfo(np.int64).max)
