"""Looking into the stages of a model, and preparing them for its data."""

from typing import Any

from mlx._learn.base.delegation import DelegatingClassifier
from mlx._learn.base.estimator import Estimator, our_estimators
from mlx.classifiers.adapter import ScikitClassifier
from mlx.classifiers.edited import EditedClassifier
from mlx.editing.adapter import ScikitEditor
from mlx.model.methods import estimator_class


def predictor_of(classifier: Any) -> Any:
    """The classifier inside any stages around it."""
    while isinstance(classifier, DelegatingClassifier):
        classifier = classifier.classifier
    return classifier


def is_auto(classifier: Any) -> bool:
    """Whether it is the default classifier."""
    return isinstance(classifier, estimator_class("classifier", "auto"))


def aim_at(metric: str, classifier: Any) -> None:
    """Have each estimator that picks its label sets for a metric take this, unless it has one."""
    for estimator in our_estimators(classifier):
        if getattr(estimator, "metric", None) == "accuracy":
            estimator.set_params(metric=metric)


def adapted(stage: Any, seed: int | None) -> Any:
    """The stage with each estimator that is not ours given categories as a study gives them."""
    if isinstance(stage, EditedClassifier) and not isinstance(stage.editor, Estimator):
        stage.editor = ScikitEditor(stage.editor, scale="none", random_state=seed)
    if isinstance(stage, DelegatingClassifier):
        stage.classifier = adapted(stage.classifier, seed)
    if isinstance(stage, Estimator):
        return stage
    return ScikitClassifier(stage, multilabel="native", scale="none", random_state=seed)
