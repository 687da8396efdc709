"""The base of classifiers that add a stage around one other."""

from typing import Any

from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from mlx._learn.base.arrays import Array
from mlx._learn.base.estimator import Estimator
from mlx._learn.base.scores import predict_and_score


class DelegatingClassifier(ClassifierMixin, Estimator):
    """Answers as ``classifier_``, the fitted clone of its parameter ``classifier``."""

    classifier: Any
    classifier_: Any

    def _passed_on(self, X: Any) -> Any:
        """New rows as ``classifier_`` takes them."""
        if not hasattr(self, "classifier_"):  # The check builds every stage's tags.
            check_is_fitted(self, "classifier_")
        return X

    def predict(self, X: Any) -> Array:
        """Return each row's class, or for multi-label data a (rows, labels) matrix of 0 and 1."""
        X = self._passed_on(X)
        return self.classifier_.predict(X)

    def predict_and_score(self, X: Any) -> tuple[Array, Array]:
        """The boolean predictions and the scores in one pass, both (rows, ``classes_``)."""
        X = self._passed_on(X)
        return predict_and_score(self.classifier_, X)

    @available_if(lambda self: hasattr(self.classifier, "predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        """The classifier's probabilities."""
        X = self._passed_on(X)
        return self.classifier_.predict_proba(X)

    @available_if(lambda self: hasattr(self.classifier, "decision_function"))
    def decision_function(self, X: Any) -> Array:
        """The classifier's scores."""
        X = self._passed_on(X)
        return self.classifier_.decision_function(X)

    @property
    def classes_(self) -> Array:
        return self.classifier_.classes_

    @property
    def n_features_in_(self) -> int:
        return self.classifier_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.classifier_.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.classifier)
        tags.input_tags = inner.input_tags
        tags.classifier_tags = inner.classifier_tags
        return tags
