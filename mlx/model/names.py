"""The names under which a saved model knows our classes, so that they are free to move."""

from functools import cache
from pkgutil import resolve_name
from typing import Any

from mlx.errors import MlxError
from mlx.model.methods import METHODS

_WITHOUT_ROWS = (
    *("auto", "logistic", "naive-bayes", "label-tree"),
    *("br", "chain", "ecc", "powerset", "rakel", "homer", "clr", "stacking", "select"),
)
_LIBRARY_OBJECTS = ("random-forest", "boosting", "sklearn")
# Beside those methods, a model without rows may hold only these. It cannot be fitted again, so each
# name must stay, and its class must go on reading its earlier states.
_PARTS = {
    "targets": "base.targets.Targets",
    "cuts": "validation.cuts.LabelCuts",
    "categories": "preprocessing.categories.Categories",
    "feature-reader": "preprocessing.matrix.FeatureReader",
    "scaler": "preprocessing.scaling.Scaler",
    "space": "preprocessing.space.Space",
    "nominal-coder": "preprocessing.space._NominalCoder",
    "term-weights": "preprocessing.text.TermWeights",
    "text-features": "model.features.TextFeatures",
    "edited": "classifiers.edited.EditedClassifier",
    "thresholded": "classifiers.thresholds.Thresholded",
    "auto/calibration": "classifiers.auto.calibration.Calibration",
    "auto/margin-scale": "classifiers.auto.calibration.MarginScale",
    "auto/best-set": "classifiers.decision.BestExpectedSet",
    "auto/forest": "classifiers.auto.forest.PlainForest",
    "auto/linear": "classifiers.auto.members.LinearMember",
    "auto/scaled": "classifiers.auto.members.ScaledMember",
    "auto/trees": "classifiers.auto.members.TreesMember",
    "auto/views": "classifiers.views.ViewMaker",
    "auto/numbers": "classifiers.views._NumberScaler",
    "auto/table": "classifiers.views._TableEncoder",
    "label-tree/level": "classifiers.label_tree.tree.Level",
    "label-tree/ranker": "classifiers.label_tree.ranker.Ranker",
    "label-tree/sets": "classifiers.decision.RankedSets",
    "label-tree/tree": "classifiers.label_tree.tree.Tree",
    "naive-bayes/nominal": "classifiers.naive_bayes._Nominal",
    "naive-bayes/numeric": "classifiers.naive_bayes._Numeric",
    "class-model": "classifiers.transformations.base.ClassModel",
    "label-models": "classifiers.transformations.binary_relevance.LabelModels",
    "chain/links": "classifiers.transformations.chain._Chain",
    "homer/node": "classifiers.transformations.homer._Node",
    "set-model": "classifiers.transformations.powerset.SetModel",
}
_PATHS = _PARTS | {
    f"{role}:{name}": row[0] for role, rows in METHODS.items() for name, row in rows.items()
}
# No two of our classes share a name.
_BY_CLASS_NAME = {path.rpartition(".")[2]: name for name, path in _PATHS.items()}


def stored_name(cls: Any) -> str | None:
    """Such as "classifier:auto". None for a class that is known only by its module."""
    is_ours = (getattr(cls, "__module__", None) or "").startswith("mlx.")
    return _BY_CLASS_NAME.get(cls.__name__) if is_ours else None


@cache
def stored_class(name: str) -> Any:
    """The class of a ``stored_name``, or None if this release has none."""
    return resolve_name(f"mlx.{_PATHS[name]}") if name in _PATHS else None


def check_needs_no_rows(classifier: Any) -> None:
    """Refuse a classifier that cannot be saved without rows, or whose base cannot, and say why."""
    method = (stored_name(type(classifier)) or "").removeprefix("classifier:")
    if method not in _WITHOUT_ROWS and method not in _PARTS:
        why = "it predicts from the training rows themselves"
        if not method or method in _LIBRARY_OBJECTS:
            why = "what it learns is another library's objects, which may hold rows and do not last"
        raise MlxError(
            f"{method or type(classifier).__name__} cannot be saved without rows, since {why}. "
            f"These can: {', '.join(_WITHOUT_ROWS)}."
        )
    for name in ("estimator", "classifier"):
        if (base := getattr(classifier, name, None)) is not None:
            check_needs_no_rows(base)
