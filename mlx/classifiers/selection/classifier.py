"""Any classifier, on the best features or on a transformer's output."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.metaestimators import available_if

from mlx._learn.base.arrays import Array, Matrix
from mlx._learn.base.estimator import Estimator, configured
from mlx._learn.base.folds import generator
from mlx._learn.base.parameters import COUNT, POSITIVE_SHARE, SCALE, SEED, UNSET, Rule, one_of
from mlx._learn.base.rows import Rows, fit_on
from mlx._learn.base.scores import predict_and_score
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.preprocessing.space import fit_space
from mlx._runtime.cache import shared
from mlx.classifiers.adapter import ScikitClassifier
from mlx.classifiers.base import LabelClassifier
from mlx.classifiers.baselines import base_or_default
from mlx.classifiers.selection.own import FittedSelector, is_selector
from mlx.classifiers.selection.rankings import l21_scores, mutual_information
from mlx.errors import MlxError, warn

_DEFAULT_SHARE = 0.5
# Scores that differ by rounding alone are tied, and the earlier feature comes first.
_DECIMALS = 10


@dataclass(eq=False, repr=False)
class FeatureSelection(LabelClassifier):
    """Rank the features on the training rows, and fit a classifier on the best.

    1. Each feature is scored. A nominal one is scored, and kept or left out, as a whole.
    2. The ``keep`` best go to ``estimator`` unchanged, in the order that they had.

    Parameters
    ----------
    estimator : classifier, default=Logistic()
    by : {"mutual-info", "l21", "random"} or estimator, default="mutual-info"
        "mutual-info" sums a feature's mutual information over the labels, with numbers in five
        quantile bins. "l21" takes the row norms of a least-squares fit under an ℓ2,1 penalty.
        An estimator's ``fit(X, y)`` sets ``scores_``, ``feature_importances_`` or ``ranking_``;
        or else it is a transformer, such as PCA, whose output replaces the features.
    keep : int, float or None, default=None
        A number of features, or as a float up to 1.0 their share. It sets a transformer's
        ``n_components``. By default half, or whatever a transformer gives.
    penalty : float, default=0.1
        The weight of the ℓ2,1 norm, as a share of the least weight that leaves no feature.
    feature_groups, nominal, scale, random_state
        As for :class:`AutoClassifier` and :class:`MLkNN`.

    Attributes
    ----------
    selected_ : ndarray of int, or None
        The columns that were kept, the best first. None after a transformer.
    estimator_ : classifier
        The fitted clone.

    References
    ----------
    Nie, Huang, Cai and Ding (2010). Efficient and robust feature selection via joint
    ℓ2,1-norms minimization. NIPS 23. Their loss is an ℓ2,1 norm too; ours is squared.

    Examples
    --------
    >>> X = [[5, 0], [3, 0], [4, 0], [5, 1], [3, 1], [4, 1]]
    >>> FeatureSelection(keep=1).fit(X, list("aaabbb")).selected_.tolist()
    [1]
    """

    rules: ClassVar = {
        "by": one_of("mutual-info", "l21", "random")
        | Rule("a class, as in {class: ./mine.py:Ranker}", is_selector),
        "keep": COUNT | POSITIVE_SHARE | UNSET,
        "penalty": POSITIVE_SHARE,
        "scale": SCALE,
        "random_state": SEED,
    }

    estimator: Any = None
    by: Any = "mutual-info"
    keep: float | None = None
    _: KW_ONLY
    penalty: float = 0.1
    feature_groups: Mapping[str, Sequence[int]] | None = None
    nominal: Any = "auto"
    scale: str = "minmax"
    random_state: int | None = 0

    def _fit(self, rows: Rows) -> None:
        base = base_or_default(self.estimator)
        if not isinstance(base, Estimator):
            base = ScikitClassifier(base, scale=self.scale, random_state=self.random_state)
        self._transformer: FittedSelector | None = None
        self.selected_: Array | None = None
        if isinstance(self.by, str):
            self._select(self._scores(rows), self.keep)
        else:
            self._fit_selector(rows)
        if self.selected_ is None:
            # Scaling each component would undo what the transformer made of their sizes.
            base = configured(base, nominal="auto", scale="none", feature_groups=None)
        else:
            nominal, groups = rows.X.nominal[self._columns], self._kept_groups()
            base = configured(base, nominal=nominal, feature_groups=groups)
        self.estimator_ = fit_on(base, replace(rows, X=self._reduced(rows.X)))

    def _scores(self, rows: Rows) -> Array:
        table, labels = rows.X, rows.targets.matrix

        def by_l21() -> Array:
            space, points = fit_space(table, self.scale, "one-hot", any_origin=True)
            scores = l21_scores(points, space.feature_of, labels, self.penalty)
            return space.by_feature(scores)

        if self.by == "random":
            return generator(self.random_state, labels, "select").random(len(table.nominal))
        if self.by == "l21":
            scores = shared(by_l21, "l21", table, labels, self.scale, self.penalty)
        else:
            inputs = table, labels, rows.targets.multilabel
            scores = shared(lambda: mutual_information(table, rows.targets), self.by, *inputs)
        return scores.round(_DECIMALS)

    def _fit_selector(self, rows: Rows) -> None:
        count = None
        if self.keep is not None and "n_components" in self.by.get_params(deep=False):
            _, points = fit_space(rows.X, self.scale, "one-hot")
            count = _count(self.keep, points.shape[1])
        fitted = FittedSelector.of(self.by, rows, count, self.scale, self.random_state)
        if fitted.scores is not None:
            self._select(fitted.scores, fitted.n_chosen if self.keep is None else self.keep)
        elif self.keep is not None and count is None:
            raise MlxError(
                f"{type(self.by).__name__} gives no scores and has no n_components, so `keep` "
                "cannot say what to keep. Leave it out, and set the class's own parameters."
            )
        else:
            self._transformer = fitted

    def _select(self, scores: Array, keep: float | None) -> None:
        count = _count(_DEFAULT_SHARE if keep is None else keep, len(scores))
        self.selected_ = np.argsort(-scores, kind="stable")[:count]
        self._columns = np.sort(self.selected_)
        names = self._column_names()
        self._selected_names = [names[column] for column in self.selected_]

    def _kept_groups(self) -> dict[str, tuple[int, int]] | None:
        groups = {}
        for name, span in (self.feature_groups or {}).items():
            start, stop = np.searchsorted(self._columns, span).tolist()
            if start < stop:
                groups[name] = start, stop
        return groups or None

    def _reduced(self, table: FeatureMatrix) -> Matrix:
        if self._transformer is not None:
            return self._transformer.transform(table)
        return table.values[:, self._columns]

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        return predict_and_score(self.estimator_, self._reduced(table))

    @available_if(lambda self: self.estimator is None or hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        """The classifier's probabilities."""
        X = self._reduced(self._read_table(X))
        return self.estimator_.predict_proba(X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> Array:
        """The classifier's scores."""
        X = self._reduced(self._read_table(X))
        return self.estimator_.decision_function(X)

    def diagnostics(self) -> dict[str, Any]:
        return {} if self.selected_ is None else {"features": self._selected_names}


def _count(keep: float, n_features: int) -> int:
    if not isinstance(keep, Integral):
        return max(1, round(keep * n_features))
    if keep > n_features:
        warn(f"`keep` is more than the {n_features:,} features that there are, so all are kept.")
    return min(int(keep), n_features)
