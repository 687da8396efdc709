"""scikit-learn's random forest and logistic regression, as rivals with a name of their own."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import COUNT, POSITIVE, POSITIVE_SHARE, SCALE, SEED, UNSET, one_of
from mlx._learn.base.rows import Rows
from mlx._learn.base.scores import label_scores
from mlx._learn.base.targets import label_sets
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._runtime.memory import total_memory
from mlx.classifiers.adapter import OneHotClassifier
from mlx.classifiers.base import ProbabilityClassifier
from mlx.errors import MlxError


@dataclass(eq=False, repr=False)
class RandomForest(OneHotClassifier, ProbabilityClassifier):
    """One forest for all labels, on one-hot features. The parameters are scikit-learn's."""

    rules: ClassVar = {
        "n_estimators": COUNT,
        "max_features": one_of("sqrt", "log2") | COUNT | POSITIVE_SHARE,
        "min_samples_leaf": COUNT,
        "max_depth": COUNT | UNSET,
        "scale": SCALE,
        "random_state": SEED,
    }

    n_estimators: int = 100
    _: KW_ONLY
    max_features: str | float = "sqrt"
    min_samples_leaf: int = 1
    max_depth: int | None = None
    nominal: Any = "auto"
    scale: str = "minmax"
    random_state: int | None = 0

    def check_labels(self, labels: Array, multilabel: bool) -> None:
        """A tree has a node or more for each label set, and each holds two numbers a label."""
        n_rows, n_labels = labels.shape
        nodes = min(int(label_sets(labels).max()) + 1, n_rows // (2 * self.min_samples_leaf))
        if self.max_depth:
            nodes = min(nodes, 2 ** (min(self.max_depth, n_rows) + 1))
        if (needed := 16 * self.n_estimators * nodes * n_labels) > total_memory():
            raise MlxError(
                f"random-forest needs some {needed / 1e9:,.0f} GB for {n_labels:,} labels, which "
                "this machine lacks. Use auto, or raise min_samples_leaf, or lower n_estimators."
            )

    def _fit(self, rows: Rows) -> None:
        from sklearn.ensemble import RandomForestClassifier

        table = rows.X
        self.check_labels(rows.targets.matrix, rows.targets.multilabel)
        forest = RandomForestClassifier(
            self.n_estimators,
            max_features=self.max_features,
            min_samples_leaf=self.min_samples_leaf,
            max_depth=self.max_depth,
        )
        self._fit_clones(forest, table, native=True)
        self._training = table.values

    def free_scores(self) -> Array | None:
        """Out of bag; None if some row is in every tree's sample."""
        labels = self._targets.matrix
        scores = labels.astype(float)
        if not self.estimators_:
            return scores
        forest, n_trees = self.estimators_[0], np.zeros(len(labels))
        points = self._space.transform(FeatureMatrix(self._training, self._reader.nominal))
        total = np.zeros((len(labels), len(self._varying)))
        for tree, bag in zip(forest.estimators_, forest.estimators_samples_, strict=True):
            if len(rows := np.setdiff1d(np.arange(len(labels)), bag)):
                # A lone label's tree also gives a column for its absence.
                total[rows] += label_scores(tree, points[rows])[:, -total.shape[1] :]
                n_trees[rows] += 1
        if not n_trees.all():
            return None
        scores[:, self._varying] = total / n_trees[:, None]
        return scores


@dataclass(eq=False, repr=False)
class Logistic(OneHotClassifier, ProbabilityClassifier):
    """Logistic regression on one-hot features: multinomial, or one model a label."""

    rules: ClassVar = {"C": POSITIVE, "max_iter": COUNT, "scale": SCALE, "random_state": SEED}

    C: float = 1.0
    _: KW_ONLY
    max_iter: int = 1000
    nominal: Any = "auto"
    scale: str = "minmax"
    random_state: int | None = 0

    def _fit(self, rows: Rows) -> None:
        from sklearn.linear_model import LogisticRegression

        from mlx.classifiers.regression import regression_params

        regression = LogisticRegression(**regression_params(self.C, self.max_iter))
        self._fit_clones(regression, rows.X, native=False)

    @property
    def n_iter_(self) -> int:
        """The most iterations that any label's model took."""
        return max((int(model.n_iter_.max()) for model in self.estimators_), default=0)


def base_or_default(estimator: Any) -> Any:
    """The classifier that a wrapper's ``estimator`` parameter stands for."""
    if estimator is None:
        return Logistic()
    if not hasattr(estimator, "fit"):
        raise MlxError(f"estimator must be a classifier, such as MLkNN(); got {estimator!r}.")
    return estimator
