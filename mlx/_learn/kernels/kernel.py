"""The linear, polynomial and RBF kernels of an estimator's training rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from mlx._learn.base.arrays import Array, is_sparse
from mlx._learn.base.parameters import COUNT, NON_NEGATIVE, POSITIVE, SCALE, Rule, one_of
from mlx._learn.kernels.geometry import Geometry, Measure
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._runtime.cache import is_caching, shared
from mlx._runtime.fingerprint import fingerprint
from mlx._runtime.progress import report_progress
from mlx._runtime.threads import row_blocks
from mlx.errors import MlxError

if TYPE_CHECKING:
    from mlx._learn.kernels.blocks import KernelBlocks

# An SVM with a bias is the same about any origin, so the linear kernel may choose its own.
_MEASURES: dict[str, Measure] = {"rbf": "closeness", "linear": "shifted", "poly": "product"}
# Larger matrices would only push one another out of the cache.
_SHARED_CELLS = 2**24
# With more categories, sparse products are quicker than a table of their factors.
_MOST_CATEGORIES = 2000
# The solvers hold kernel values in single precision.
_LARGEST = 1e37


@dataclass(eq=False, repr=False, kw_only=True)
class KernelSettings:
    """The parameters of every support vector machine. ``SVMS`` explains them."""

    rules: ClassVar[Mapping[str, Rule]] = {
        "C": POSITIVE,
        "kernel": one_of("rbf", "linear", "poly"),
        "gamma": one_of("scale") | POSITIVE,
        "gamma_factor": POSITIVE,
        "degree": COUNT,
        "coef0": NON_NEGATIVE,
        "scale": SCALE,
    }

    C: float = 10.0
    kernel: str = "rbf"
    gamma: str | float = "scale"
    gamma_factor: float = 1.0
    degree: int = 3
    coef0: float = 1.0
    nominal: Any = "auto"
    scale: str = "minmax"


class Kernel:
    """The kernel of an estimator that has ``KernelSettings``."""

    def __init__(
        self, estimator: Any, table: FeatureMatrix, scale: str, bandwidth: Array | None
    ) -> None:
        self.name, self.degree, self.coef0 = estimator.kernel, estimator.degree, estimator.coef0
        arguments = (table, scale, bandwidth, _MEASURES[self.name])
        self._key = fingerprint(*arguments)
        self._geometry = shared(lambda: Geometry(*arguments), "geometry", self._key)
        self.training = self._geometry.training
        gamma = estimator.gamma
        if gamma == "scale":
            spread = self._geometry.mean_squared_distance
            gamma = 1 / spread if self.name == "rbf" and spread > 1e-200 else 1.0
        self.gamma = float(gamma * estimator.gamma_factor)

    def gram(self) -> Array:
        """The (rows, rows) kernel matrix of the training rows. It may be shared: never edit it."""

        def measure() -> Array:
            return self.training.against(self.training)

        def from_shared_measure() -> Array:
            measures = shared(measure, "measures", self._key)
            return measures if self.name == "linear" else self._apply(measures.copy())

        if not is_caching() or len(self.training) ** 2 > _SHARED_CELLS:
            gram = self._apply(measure())
        else:
            settings = (self.name, self.gamma, self.degree, self.coef0)
            gram = shared(from_shared_measure, "gram", self._key, settings)
        self._check_size(gram.diagonal())
        return gram

    def blocks(self, table: FeatureMatrix) -> "KernelBlocks":
        """The kernel of the training rows ``table``, computed a block at a time."""
        from mlx._learn.kernels.blocks import CodeBlocks, PointBlocks

        is_symbolic = table.nominal.all() and not is_sparse(table.values)
        if self.name == "rbf" and is_symbolic and table.categories.sizes.sum() <= _MOST_CATEGORIES:
            factors = np.exp(-self.gamma * self._geometry.mismatch_costs())
            return CodeBlocks.from_codes(table.values, factors)
        self._check_size(self._apply(self.training.own()[:, None]))
        return PointBlocks(self.training, self._apply)

    def _check_size(self, diagonal: Array) -> None:
        if not diagonal.max() < _LARGEST:
            lower = "Lower gamma or degree, or scale" if self.name == "poly" else "Scale"
            raise MlxError(
                f"The {self.name} kernel reaches {diagonal.max():.2g} on these rows, "
                f"and the solver takes at most {_LARGEST:g}. {lower} the features."
            )

    def scores(
        self, table: FeatureMatrix, support: Array, combine: Callable[[Array], Array]
    ) -> Array:
        """``combine`` turns (support, some rows) kernel values into those rows' scores."""
        if len(self.training) * len(table) <= _SHARED_CELLS:
            # Against all training rows, which the settings of a grid have in common.
            measures = shared(
                lambda: self.training.against(self._geometry.place(table)), "new", self._key, table
            )
            blocks = (measures[support, rows] for rows in row_blocks(len(table), len(support)))
        else:
            points, vectors = self._geometry.place(table), self.training.take(support)
            spans = row_blocks(len(table), len(support), cells=_SHARED_CELLS // 4)
            blocks = (vectors.against(points.take(rows)) for rows in spans)
        parts, done = [], 0
        for block in blocks:
            with np.errstate(over="ignore", invalid="ignore"):
                parts.append(combine(self._apply(block)))
            done += block.shape[1]
            if done < len(table):
                report_progress("predicting", done / len(table))
        scores = np.vstack(parts)
        if not np.isfinite(scores).all():
            raise MlxError(
                f"The {self.name} kernel overflows on a row far outside the training rows' range."
            )
        return scores

    def _apply(self, measures: Array) -> Array:
        """From measures to kernel values, in place and in blocks that stay in the CPU's cache."""
        if self.name == "linear":
            return measures
        for rows in row_blocks(len(measures), measures.shape[1], cells=2**15):
            block = measures[rows]
            with np.errstate(over="ignore"):
                if self.name == "rbf":
                    block *= 2 * self.gamma
                    np.exp(np.minimum(block, 0, out=block), out=block)
                else:
                    block[:] = _power(self.gamma * block + self.coef0, self.degree)
        return measures


def _power(base: Array, exponent: int) -> Array:
    """By squaring, which is several times as fast as ``**``."""
    result = base.copy()
    for bit in f"{exponent:b}"[1:]:
        result *= result
        if bit == "1":
            result *= base
    return result
