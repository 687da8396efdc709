"""The kernel-based data transformation model (Yan, Chen and Guo, 2022)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mlx._learn.base.arrays import Array, parts
from mlx._learn.base.parameters import SCALE
from mlx._learn.base.targets import Targets
from mlx._learn.kernels.geometry import Geometry, Measure
from mlx._learn.preprocessing.estimator import FeatureEstimator
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx.errors import MlxError, warn
from mlx.symbolic.bandwidth import BANDWIDTH, choose_bandwidth
from mlx.symbolic.embedding import Embedding, smooth

_MEASURES: tuple[Measure, ...] = ("product", "closeness")


def warn_of_undeclared_codes(nominal: Any, table: FeatureMatrix) -> None:
    """Warn if what looks like category codes is about to be treated as quantities."""
    if not isinstance(nominal, str) or table.nominal.any():
        return
    cells = parts(table.values)[0]
    if all(not (part != np.rint(part))[~np.isnan(part)].any() for part in (cells[:8], cells)):
        warn(
            "X holds only whole numbers, and with nominal='auto' they are quantities, so nothing "
            "is smoothed. If they are category codes, pass nominal='all' or a mask of the nominal "
            "columns; if not, pass a mask that is all False."
        )


@dataclass(eq=False, repr=False)
class KDTM(TransformerMixin, FeatureEstimator):
    """Turn each category into a smoothed probability vector over its attribute's categories.

    Of m categories, a value's own gets 1 - λ + λ/m and each other λ/m. A missing value is a
    category of its own, and one that training never saw becomes the uniform vector. Numeric
    features are scaled and keep their place.

    Parameters
    ----------
    bandwidth : "mse", "classwise", "none" or a number from 0 to 1, default="mse"
        Each attribute's λ: that of least squared error, the same found inside each class
        (which needs ``y``), 0 (plain one-hot), or the number.
    nominal, scale
        As for :class:`mlx.classifiers.MLkNN`.

    Attributes
    ----------
    bandwidths_ : ndarray of shape (nominal features,)
        λ for each nominal column, in column order.
    categories_ : list of ndarray of shape (m,)
        For each nominal column, its categories in the training rows; NaN, last, for missing.
    probabilities_ : list of ndarray of shape (m,)
        Their estimated probabilities, (1 - λ)·frequency + λ/m.

    References
    ----------
    Yan, Chen and Guo (2022). Kernel-based data transformation model for nonlinear classification
    of symbolic data. Soft Computing.

    Examples
    --------
    >>> X = [["ash"]] * 10 + [["elm"]] * 6 + [["oak"]] * 4
    >>> model = KDTM().fit(X)
    >>> model.bandwidths_.round(3).tolist(), model.probabilities_[0].round(3).tolist()
    ([0.399], [0.433, 0.313, 0.253])
    >>> model.transform([["ash"], ["yew"]]).round(3).tolist()
    [[0.734, 0.133, 0.133], [0.333, 0.333, 0.333]]
    >>> model.inner_product([["ash"]], [["ash"], ["elm"]]).round(3).tolist()
    [[0.574, 0.213]]
    >>> model.distance([["ash"]], [["elm"]], squared=True).round(3).tolist()
    [[0.722]]
    """

    rules: ClassVar = {"bandwidth": BANDWIDTH, "scale": SCALE}

    bandwidth: str | float = "mse"
    _: KW_ONLY
    nominal: Any = "auto"
    scale: str = "minmax"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the categories, their bandwidths and the scaling.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, features)
        y : array of shape (rows,) or (rows, labels), used only by ``bandwidth="classwise"``
        """
        table = self._fit_table(X)
        warn_of_undeclared_codes(self.nominal, table)
        targets = Targets.read(y, len(table)) if self.bandwidth == "classwise" else None
        bandwidth = choose_bandwidth(self.bandwidth, table, targets, self.nominal_names())
        self._embedding = Embedding(table, self.scale, bandwidth)
        self._geometries = {
            measure: Geometry(table, self.scale, bandwidth, measure) for measure in _MEASURES
        }
        self.bandwidths_ = bandwidth
        self.categories_: list[Array] = []
        self.probabilities_: list[Array] = []
        if table.nominal.any():
            categories = table.categories
            estimate = smooth(categories.counts / len(table), categories, bandwidth)
            self.probabilities_ = np.split(estimate, categories.first[1:])
            codes = np.split(categories.code, categories.first[1:])
            self.categories_ = list(map(self._decode, np.flatnonzero(table.nominal), codes))
        return self

    def _decode(self, column: Any, codes: Array) -> Array:
        words = self._reader.words.get(column)
        if words is None:
            return np.where(np.isinf(codes), np.nan, codes)
        return np.fromiter((np.nan if np.isinf(c) else words[int(c)] for c in codes), object)

    def transform(self, X: Any) -> Array:
        """Return the embedding: dense, with m columns in place of each nominal one."""
        table = self._read_table(X)
        return self._embedding.transform(table)

    def inner_product(self, X: Any, other: Any = None) -> Array:
        """Return the embedded rows' inner products, (rows of X, rows of ``other`` or of X)."""
        return self._between(X, other, "product")

    def distance(self, X: Any, other: Any = None, *, squared: bool = False) -> Array:
        """Return the embedded rows' distances, (rows of X, rows of ``other`` or of X)."""
        squares = self._between(X, other, "closeness")
        squares *= -2
        return squares if squared else np.sqrt(squares, out=squares)

    def _between(self, X: Any, other: Any, measure: Measure) -> Array:
        table = self._read_table(X)
        left = self._geometries[measure].place(table)
        right = left if other is None else self._geometries[measure].place(self._read_table(other))
        result = left.against(right)
        if measure == "closeness":
            # What rounding leaves between equal rows would grow to 1e-8 under the root.
            result[result >= 1e-14 * (left.offsets[:, None] + right.offsets)] = -0.0
        return result

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the embedding's column names: ``colour=red``, and ``colour=?`` for missing."""
        check_is_fitted(self)
        known = getattr(self, "feature_names_in_", None)
        names = known if input_features is None else input_features
        if names is None:
            names = [f"x{position}" for position in range(self.n_features_in_)]
        if known is not None and not np.array_equal(names, known):
            raise MlxError("input_features is not equal to feature_names_in_.")
        if len(names) != self.n_features_in_:
            raise MlxError(
                f"input_features should have length equal to the {self.n_features_in_} features; "
                f"got {len(names)}."
            )
        categories, columns = iter(self.categories_), []
        for name, nominal in zip(names, self._reader.nominal, strict=True):
            columns += [f"{name}={_text(c)}" for c in next(categories)] if nominal else [name]
        return np.array(columns, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "bandwidths_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.bandwidth == "classwise"
        return tags


def _text(category: Any) -> str:
    if isinstance(category, float):
        return "?" if np.isnan(category) else str(category).removesuffix(".0")
    return str(category)
