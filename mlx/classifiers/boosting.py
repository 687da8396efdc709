"""scikit-learn's histogram gradient boosting."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from mlx._learn.base.parameters import COUNT, POSITIVE, SCALE, SEED, at_least
from mlx._learn.base.rows import Rows
from mlx.classifiers.adapter import OneHotClassifier
from mlx.classifiers.base import ProbabilityClassifier


@dataclass(eq=False, repr=False)
class Boosting(OneHotClassifier, ProbabilityClassifier):
    """Gradient-boosted trees on one-hot features: one model a label, or one for all classes.

    Parameters
    ----------
    max_iter : int, default=100
        The number of boosting rounds. It never stops early.
    learning_rate : float, default=0.1
    max_leaf_nodes : int, default=31
    min_samples_leaf : int, default=20
        As for scikit-learn's ``HistGradientBoostingClassifier``.
    nominal, scale, random_state
        As for :class:`MLkNN`.
    """

    rules: ClassVar = {
        "max_iter": COUNT,
        "learning_rate": POSITIVE,
        "max_leaf_nodes": at_least(2),
        "min_samples_leaf": COUNT,
        "scale": SCALE,
        "random_state": SEED,
    }

    max_iter: int = 100
    _: KW_ONLY
    learning_rate: float = 0.1
    max_leaf_nodes: int = 31
    min_samples_leaf: int = 20
    nominal: Any = "auto"
    scale: str = "minmax"
    random_state: int | None = 0

    def _fit(self, rows: Rows) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier

        booster = HistGradientBoostingClassifier(
            max_iter=self.max_iter,
            learning_rate=self.learning_rate,
            max_leaf_nodes=self.max_leaf_nodes,
            min_samples_leaf=self.min_samples_leaf,
            # Its stratified validation part cannot be made for a label of one row.
            early_stopping=False,
        )
        self._fit_clones(booster, rows.X, native=False)
        self.n_iter_ = self.max_iter
