"""A user's class that scores features, or any scikit-learn transformer."""

from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse
from mlx._learn.base.rows import Rows
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.preprocessing.space import fit_space
from mlx._learn.validation.reuse import reused
from mlx.classifiers.adapter import acceptable, seeded_clone
from mlx.errors import MlxError

# What a fitted class may set, and the sign that makes a higher value the better one.
_SCORE_SIGNS = {"scores_": 1, "feature_importances_": 1, "ranking_": -1}


def is_selector(value: Any) -> bool:
    """Whether it can be cloned and fitted."""
    return hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)


class FittedSelector:
    """Fitted on scaled features with no missing value.

    A nominal feature is one column of codes, except that a transformer gets it one-hot.

    Attributes
    ----------
    scores : ndarray of shape (features,), or None
    n_chosen : int or None
        How many features one of scikit-learn's selectors keeps by its own parameters.
    """

    def __init__(self, selector: Any, rows: Rows, scale: str) -> None:
        has_support = hasattr(selector, "get_support")
        transforms = hasattr(selector, "transform") and not has_support
        self._space, points = fit_space(rows.X, scale, "one-hot" if transforms else "ordinal")
        self._selector, self._sparse = selector, is_sparse(points)
        targets = rows.targets
        y = targets.matrix.astype(int) if targets.multilabel else targets.matrix.argmax(axis=1)
        selector.fit(acceptable(points, selector), y)
        self.scores = self._read_scores(points.shape[1])
        self.n_chosen = max(1, int(selector.get_support().sum())) if has_support else None
        if self.scores is None and not hasattr(selector, "transform"):
            raise MlxError(
                f"{type(selector).__name__}.fit must set scores_, with a number for each feature, "
                "or else the class needs a transform method."
            )
        if self.scores is None and has_support:
            self.scores = selector.get_support().astype(float)

    @classmethod
    def of(
        cls, selector: Any, rows: Rows, n_components: int | None, scale: str, seed: int | None
    ) -> "FittedSelector":
        """A fitted clone, which the jobs of a fold share."""
        selector = seeded_clone(selector, seed)
        if n_components is not None:
            selector.set_params(n_components=n_components)
        inputs = rows.X, rows.targets.matrix, rows.targets.multilabel, scale
        return reused(lambda: cls(selector, rows, scale), "selector", selector, *inputs)

    def _read_scores(self, n_columns: int) -> Array | None:
        name = next((name for name in _SCORE_SIGNS if hasattr(self._selector, name)), None)
        if name is None:
            return None
        scores = np.asarray(getattr(self._selector, name), dtype=float)
        if scores.shape != (n_columns,):
            raise MlxError(
                f"{type(self._selector).__name__}.{name} has the shape {scores.shape}; expected "
                f"one number for each of the {n_columns:,} columns."
            )
        if name == "ranking_" and scores.min() == 0:
            raise MlxError(
                f"{type(self._selector).__name__}.ranking_ must give each feature's rank from 1, "
                "and holds a 0. For a list of columns, the best first, use argsort(columns) + 1."
            )
        return self._space.by_feature(_SCORE_SIGNS[name] * scores)

    def transform(self, table: FeatureMatrix) -> Matrix:
        points = self._space.transform(table)
        points = acceptable(points, self._selector) if self._sparse else dense(points).copy()
        return self._selector.transform(points)
