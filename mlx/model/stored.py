"""The classes that a saved model may hold, by names that stay, and what each stores.

A file never has the path of a module of ours, so classes are free to move.
"""

from functools import cache
from pkgutil import resolve_name
from typing import Any

from mlx.errors import MlxError, option
from mlx.model.methods import METHODS

_CLASSIFIER = ("classes_", "n_features_in_", "_reader", "_targets")
_WRAPPER = (*_CLASSIFIER, "_space", "_sparse")

# A model without rows holds these attributes, an estimator's parameters, and nothing else. The
# file has each name without a leading underscore. Such a model cannot be fitted again, so a name
# must stay, and a new attribute needs a default on its class, which serves the earlier files.
_METHOD_FIELDS = {
    "auto": (
        *_CLASSIFIER,
        *("members_", "_tree", "_view_maker", "_members", "_calibration", "_decision"),
    ),
    "logistic": (*_CLASSIFIER, "_space", "_sparse", "_varying", "_native", "estimators_"),
    "naive-bayes": (*_CLASSIFIER, "_log_prior", "_parts"),
    "label-tree": (
        *_CLASSIFIER,
        *("_view_maker", "_ranker", "_coefficients", "_decision", "_best_only", "_n_listed"),
    ),
    "br": (*_WRAPPER, "_models"),
    "chain": (*_WRAPPER, "order_", "_chain"),
    "ecc": (*_WRAPPER, "_chains"),
    "powerset": (*_WRAPPER, "_model"),
    "rakel": (*_WRAPPER, "subsets_", "_models"),
    "homer": (*_WRAPPER, "_nodes"),
    "clr": (*_WRAPPER, "_against_neutral", "_contests"),
    "stacking": (*_WRAPPER, "_first", "_second"),
    "select": (
        *_CLASSIFIER,
        *("selected_", "_selected_names", "_columns", "_transformer", "estimator_"),
    ),
}
_PARTS = {
    "targets": ("mlx._learn.base.targets.Targets", "compact classes multilabel dtype came_sparse"),
    "cuts": ("mlx._learn.validation.cuts.LabelCuts", "values frequency"),
    "categories": (
        "mlx._learn.preprocessing.categories.Categories",
        "attribute code counts sizes first implicit n_rows _codes _keys",
    ),
    "feature-reader": ("mlx._learn.preprocessing.matrix.FeatureReader", "nominal words"),
    "scaler": ("mlx._learn.preprocessing.scaling.Scaler", "mean offset factor"),
    "space": (
        "mlx._learn.preprocessing.space.Space",
        "feature_of _scaler _coder _order _overlap _n_features",
    ),
    "nominal-coder": (
        "mlx._learn.preprocessing.space._NominalCoder",
        "categories columns heights unseen_place unseen_aside",
    ),
    "term-weights": ("mlx._learn.preprocessing.text.TermWeights", "_unit _terms _idf"),
    "text-features": (
        "mlx.model.features.TextFeatures",
        "groups _weights _numeric _nominal _scaler _embedding _prefix _matcher",
    ),
    "label-matcher": ("mlx.classifiers.label_tree.label_text.LabelMatcher", "label_texts"),
    "row-filter": ("mlx.model.overlap.RowFilter", "_bits _chance_of_equal"),
    "edited": ("mlx.classifiers.edited.EditedClassifier", "classifier_ editor_ _changes"),
    "thresholded": (
        "mlx.classifiers.thresholds.Thresholded",
        "classifier_ thresholds_ reached_ _cuts _dtype _came_sparse",
    ),
    "ridge": ("mlx._learn.kernels.ridge.KernelExpansion", "standardizer kernel centres weights"),
    "ridge/scale": ("mlx._learn.kernels.ridge._Standardizer", "_unit_length _centre _factor"),
    "auto/calibration": (
        "mlx.classifiers.auto.calibration.Calibration",
        "_weights _multilabel _prior _context _shared _means _own",
    ),
    "auto/margin-scale": ("mlx.classifiers.auto.calibration.MarginScale", "_coefficients"),
    "auto/best-set": (
        "mlx.classifiers.decision.BestExpectedSet",
        "_metric _sets _counts _coverage _may_be_empty",
    ),
    "auto/forest": (
        "mlx.classifiers.auto.forest.PlainForest",
        "_roots _is_leaf _children _features _thresholds _values",
    ),
    "auto/centres": ("mlx.classifiers.auto.members.CentresMember", "_view _model"),
    "auto/linear": ("mlx.classifiers.auto.members.LinearMember", "_weights"),
    "auto/scaled": ("mlx.classifiers.auto.members.ScaledMember", "_svm _scale"),
    "auto/trees": ("mlx.classifiers.auto.members.TreesMember", "_view _forest"),
    "auto/views": (
        "mlx.classifiers.views.ViewMaker",
        "_columns _table _term_spans _embedding_spans _centre _spread",
    ),
    "auto/numbers": (
        "mlx.classifiers.views._NumberScaler",
        "_graded _scaler _quantiles _centres _spreads",
    ),
    "auto/table": ("mlx.classifiers.views._TableEncoder", "_space _flipped _is_term _numbers _idf"),
    "label-tree/level": ("mlx.classifiers.label_tree.tree.Level", "children weights intercepts"),
    "label-tree/ranker": (
        "mlx.classifiers.label_tree.ranker.Ranker",
        "_trees _centroids _commonness _seen _beam _match_records",
    ),
    "label-tree/sets": ("mlx.classifiers.decision.RankedSets", "_aim _cut _may_be_empty"),
    "label-tree/tree": ("mlx.classifiers.label_tree.tree.Tree", "_labels _levels"),
    "naive-bayes/nominal": ("mlx.classifiers.naive_bayes._Nominal", "_categories _assumed _marked"),
    "naive-bayes/numeric": (
        "mlx.classifiers.naive_bayes._Numeric",
        "_scaler _origin _mean _precision _constant",
    ),
    "class-model": ("mlx.classifiers.transformations.base.ClassModel", "model seen n_classes"),
    "label-models": ("mlx.classifiers.transformations.binary_relevance.LabelModels", "models"),
    "chain/links": ("mlx.classifiers.transformations.chain._Chain", "order links"),
    "homer/node": ("mlx.classifiers.transformations.homer._Node", "branches constant model"),
    "set-model": ("mlx.classifiers.transformations.powerset.SetModel", "sets counts model"),
}
# Only a model with rows may hold these. It stores all their attributes, and is fitted again once a
# class has gone or has raised its `state_version`.
_PARTS_WITH_ROWS = {
    "model": "mlx.model.model.Model",
    "feature-matrix": "mlx._learn.preprocessing.matrix.FeatureMatrix",
    "ordinal-coder": "mlx._learn.preprocessing.space._OrdinalCoder",
    "neighbourhood": "mlx._learn.neighbors.neighborhood.Neighborhood",
    "neighbours/index": "mlx._learn.neighbors.index.NeighborIndex",
    "neighbours/rows": "mlx._learn.neighbors.index._SearchRows",
    "neighbours/screen": "mlx._learn.neighbors.screen.Screen",
    "kernel": "mlx._learn.kernels.kernel.Kernel",
    "kernel/geometry": "mlx._learn.kernels.geometry.Geometry",
    "kernel/points": "mlx._learn.kernels.geometry.Points",
    "kdtm": "mlx.symbolic.kdtm.KDTM",
    "kdtm/embedding": "mlx.symbolic.embedding.Embedding",
    "kdtm/learned": "mlx.symbolic.learned.LearnedEmbedding",
    "machines": "mlx.classifiers.kernel_classifier.Machines",
    "svm/pairs": "mlx.classifiers.svm_s._OneAgainstOne",
    "eml-knn/sets": "mlx.classifiers.evidential_knn.FocalSets",
    "select/own": "mlx.classifiers.selection.own.FittedSelector",
    "auto/ridge": "mlx.classifiers.auto.members.RidgeMember",
    "auto/weighted-ridge": "mlx.classifiers.auto.members.WeightedRidgeMember",
    "auto/neighbours": "mlx.classifiers.auto.members.NeighborsMember",
    "auto/rare-terms": "mlx.classifiers.auto.members.RareTermsMember",
    "auto/svm-s": "mlx.classifiers.auto.members.SymbolicMember",
}
_LIBRARY_OBJECTS = ("random-forest", "boosting", "sklearn")

PATHS = {
    **{name: path for name, (path, _) in _PARTS.items()},
    **_PARTS_WITH_ROWS,
    **{
        f"{role}:{name}": f"mlx.{row[0]}" for role in METHODS for name, row in METHODS[role].items()
    },
}
_ATTRIBUTES = {
    **{name: tuple(attributes.split()) for name, (_, attributes) in _PARTS.items()},
    **{f"classifier:{method}": attributes for method, attributes in _METHOD_FIELDS.items()},
}
# No two of these classes share a name.
_BY_CLASS_NAME = {path.rpartition(".")[2]: name for name, path in PATHS.items()}


class NeedsRows(MlxError):
    """A model of this kind, or of this data, cannot be saved without its training rows."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"{reason} With {option('keep_rows', True)} the file holds the training rows, so share "
            "it only with those who may see them."
        )


@cache
def stored_class(name: str) -> Any:
    """The class of a ``stored_name``, or None if this release has none."""
    return resolve_name(PATHS[name]) if name in PATHS else None


def class_once_called(class_name: str) -> Any:
    """Our class that formats 1 and 2 name by its module, wherever it is now, or None."""
    return stored_class(_BY_CLASS_NAME.get(class_name, ""))


def stored_name(cls: Any) -> str | None:
    """Such as "classifier:auto". None for a class that is not in the tables."""
    class_name = getattr(cls, "__name__", "")
    return _BY_CLASS_NAME[class_name] if class_once_called(class_name) is cls else None


@cache
def stored_fields(name: str | None) -> dict[str, str] | None:
    """The attribute of each field that it stores without rows. None if it cannot do without."""
    if name not in _ATTRIBUTES:
        return None
    # A public attribute keeps its trailing underscore, which tells it from a parameter.
    return {attribute.lstrip("_"): attribute for attribute in _ATTRIBUTES[name]}


def check_needs_no_rows(classifier: Any) -> None:
    """Raise NeedsRows for a classifier that cannot be saved without them, or whose base cannot."""
    name = stored_name(type(classifier))
    if stored_fields(name) is None:
        method = (name or "").removeprefix("classifier:")
        why = "it predicts from the training rows themselves"
        if not method or method in _LIBRARY_OBJECTS:
            why = "what it learns is another library's objects, which may hold rows and do not last"
        raise NeedsRows(
            f"{method or type(classifier).__name__} cannot be saved without rows, since {why}. "
            f"These can: {', '.join(_METHOD_FIELDS)}."
        )
    for parameter in ("estimator", "classifier"):
        if (base := getattr(classifier, parameter, None)) is not None:
            check_needs_no_rows(base)
