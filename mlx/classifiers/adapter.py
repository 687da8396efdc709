"""Any scikit-learn classifier, on our raw features and for both kinds of labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse, parts
from mlx._learn.base.estimator import configured
from mlx._learn.base.parameters import SCALE, SEED, one_of
from mlx._learn.base.rows import Rows
from mlx._learn.base.scores import label_scores
from mlx._learn.base.unknown import with_nan
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.preprocessing.space import Coding, fit_space
from mlx._runtime import limits
from mlx.classifiers.base import LabelClassifier
from mlx.errors import MlxError, warn

FEATURES = one_of("auto", "one-hot", "raw")
UNKNOWN_AS = one_of("guess", "zero", "nan")
_SCORING = ("predict_proba", "decision_function", "predict")


def seeded_clone(estimator: Any, seed: int | None) -> Any:
    """A clone whose unset ``random_state`` parameters, nested ones too, take the seed."""
    unset = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))


def coding_for(estimator: Any, features: str, table: FeatureMatrix) -> tuple[Any, Coding]:
    """A clone that knows its nominal columns if it can, and the coding that ``features`` means."""
    takes_mask = "nominal" in estimator.get_params(deep=False)
    takes_categories = get_tags(estimator).input_tags.categorical
    if features == "one-hot" or (features == "auto" and not (takes_mask or takes_categories)):
        return configured(estimator, nominal="auto"), "one-hot"
    if takes_mask:
        return clone(estimator).set_params(nominal=table.nominal.copy()), "ordinal"
    if takes_categories and (parts(table.numeric_part())[0] % 1 > 0).any():
        warn(
            f"{type(estimator).__name__} takes categories, and some features here are fractional "
            "numbers, which it may cut to whole ones."
        )
    return clone(estimator), "ordinal"


def acceptable(points: Matrix, estimator: Any) -> Matrix:
    """A copy of the points, dense unless the estimator's tags say that it takes sparse input."""
    if not is_sparse(points) or get_tags(estimator).input_tags.sparse:
        return points.copy()
    if points.shape[0] * points.shape[1] > limits.DENSE_CELLS:
        raise MlxError(
            f"{type(estimator).__name__} takes no sparse input, and {points.shape[0]:,} × "
            f"{points.shape[1]:,} features are too many to make dense."
        )
    return points.toarray()


def _checked(model: Any, method: str, answer: Array, shape: tuple[int, ...]) -> Array:
    if answer.shape != shape or np.isnan(answer).any():
        fault = "NaN" if answer.shape == shape else f"the shape {answer.shape}"
        raise MlxError(
            f"{type(model).__name__}.{method} returned {fault}; expected numbers of the shape "
            f"{shape}."
        )
    return answer


def _answers(model: Any, points: Matrix, width: int, native: bool, method: str) -> list[Array]:
    """Predictions and scores, (rows, width), of a model fitted on a label matrix or on classes."""
    shape, n_values = (points.shape[0], width), 2 if native else width
    answer = dense(model.predict(points)).astype(float)
    _checked(model, "predict", answer, shape if native else shape[:1])
    if len(strays := np.setdiff1d(answer, np.arange(n_values))):
        raise MlxError(
            f"{type(model).__name__}.predict returned {strays[0]:g}, which is not among the "
            f"values 0 to {n_values - 1} that it was fitted on."
        )
    predicted = answer == 1 if native else answer[:, None] == np.arange(width)
    if method == "predict":
        return [predicted, predicted.astype(float)]
    only_that_method = SimpleNamespace(**{method: getattr(model, method)})
    return [predicted, _checked(model, method, label_scores(only_that_method, points), shape)]


class OneHotClassifier(LabelClassifier):
    """Runs clones of a scikit-learn classifier on scaled and one-hot features."""

    scale: str
    random_state: int | None

    def _fit_clones(
        self,
        estimator: Any,
        table: FeatureMatrix,
        native: bool,
        coding: Coding = "one-hot",
        as_nan: Array | None = None,
    ) -> None:
        """``native`` gives one clone a whole label matrix; otherwise each label has its own."""
        labels, multilabel = self._targets.matrix, self._targets.multilabel
        self._space, points = fit_space(table, self.scale, coding)
        self._sparse = is_sparse(points)
        # A label that is always on or always off is predicted so: most classifiers refuse it.
        self._varying = np.flatnonzero(labels.any(axis=0) & ~labels.all(axis=0))
        self._native = native and multilabel and len(self._varying) > 1
        varying = with_nan(labels.astype(int), as_nan)[:, self._varying]
        problems = [varying] if self._native else list(varying.T.copy())
        if problems and not multilabel:
            problems = [varying.argmax(axis=1)]
        self.estimators_ = [seeded_clone(estimator, self.random_state) for _ in problems]
        for model, y in zip(self.estimators_, problems, strict=True):
            model.fit(acceptable(points, estimator), y)

    def _predict(self, table: FeatureMatrix, methods: Any = _SCORING) -> tuple[Array, Array]:
        targets, models, width = self._targets, self.estimators_, len(self._varying)
        predicted = np.tile(targets.frequency == 1, (len(table), 1))
        if not models:
            return predicted, predicted.astype(float)
        points = self._space.transform(table)
        # libsvm, fitted on dense rows, refuses sparse ones.
        points = acceptable(points, models[0]) if self._sparse else dense(points)
        method = next(name for name in methods if hasattr(models[0], name))
        if targets.multilabel and not self._native:
            answers = np.array([_answers(model, points, 2, False, method) for model in models])
            on, learned = answers[:, 0, :, 1].T == 1, answers[:, 1, :, 1].T
        else:
            on, learned = _answers(models[0], points, width, self._native, method)
        if not targets.multilabel:
            # The model's own choice stands, except among classes of the very same probability.
            tied = learned == learned[on][:, None] if method == "predict_proba" else on
            return targets.decide(tied.astype(float), on), learned
        scores = predicted.astype(float)
        if method != "predict_proba":
            scores = (2 * scores - 1) * (np.abs(learned).max(axis=1, keepdims=True) + 1)
        predicted[:, self._varying], scores[:, self._varying] = on, learned
        return predicted, scores


@dataclass(eq=False, repr=False)
class ScikitClassifier(OneHotClassifier):
    """A scikit-learn classifier, given scaled features with no missing values, and the seed.

    Parameters
    ----------
    estimator : classifier
    multilabel : "auto", "native" or "per-label", default="auto"
        One model for the label matrix, or one for each label. "auto" follows the tags.
    features : "auto", "one-hot" or "raw", default="auto"
        "raw" leaves a nominal feature one column, with its categories numbered from 0, and gives
        the mask to a ``nominal`` parameter. "auto" is "raw" if there is such a parameter, or the
        tags say that the input is categorical.
    unknown_as : "guess", "zero" or "nan", default="guess"
        What the classifier gets in an unknown label cell.
    nominal, scale, random_state
        As for :class:`MLkNN`.
    """

    rules: ClassVar = {
        "multilabel": one_of("auto", "native", "per-label"),
        "features": FEATURES,
        "unknown_as": UNKNOWN_AS,
        "scale": SCALE,
        "random_state": SEED,
    }
    revision = 2

    estimator: Any
    _: KW_ONLY
    multilabel: str = "auto"
    features: str = "auto"
    unknown_as: str = "guess"
    nominal: Any = "auto"
    scale: str = "minmax"
    random_state: int | None = 0

    def _reads_unknown(self) -> bool:
        return self.unknown_as != "guess"

    def _fit(self, rows: Rows) -> None:
        table = rows.X
        tagged = getattr(get_tags(self.estimator).classifier_tags, "multi_label", False)
        native = tagged if self.multilabel == "auto" else self.multilabel == "native"
        estimator, coding = coding_for(self.estimator, self.features, table)
        self._native = native
        is_library = type(self.estimator).__module__.startswith("sklearn.")
        if rows.targets.multilabel and self.multilabel == "auto" and not (native or is_library):
            warn(
                f"{type(self.estimator).__name__} is fitted on one label at a time, so it cannot "
                "use the labels' correlations. To give it all labels at once set multilabel: "
                "native; multilabel: per-label says that you mean it."
            )
        as_nan = rows.unknown if self.unknown_as == "nan" else None
        with self._naming_the_guess():
            self._fit_clones(estimator, table, native, coding, as_nan)

    def _predict(self, table: FeatureMatrix, methods: Any = _SCORING) -> tuple[Array, Array]:
        with self._naming_the_guess():
            return super()._predict(table, methods)

    def diagnostics(self) -> dict[str, Any]:
        """``loss_curve_``. Models of single labels add up, each keeping its last loss."""
        try:
            curves = [[float(loss) for loss in model.loss_curve_] for model in self.estimators_]
        except (AttributeError, TypeError, ValueError):
            return {}
        if not (curves and all(curves)):
            return {}
        n_steps = max(map(len, curves))
        padded = [curve + curve[-1:] * (n_steps - len(curve)) for curve in curves]
        return {"convergence": [sum(losses) for losses in zip(*padded, strict=True)]}

    @contextmanager
    def _naming_the_guess(self) -> Iterator[None]:
        """Add to an error that ``multilabel`` was guessed. It keeps its type and traceback."""
        try:
            yield
        except Exception as error:
            if self.multilabel == "auto" and self._targets.multilabel:
                advice = (
                    "was given all labels at once. If it learns only one, set multilabel: per-label"
                    if self._native
                    else "was given one label at a time. If it learns all labels at once, as "
                    "scikit-multilearn's classes do, set multilabel: native"
                )
                hint = f"{type(self.estimator).__name__} {advice}."
                if isinstance(error, MlxError):
                    raise MlxError(f"{error} {hint}") from error
                # Not in its arguments, which NumPy's AxisError and others do not print.
                error.add_note(hint)
            raise

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        """Return the wrapped classifier's (rows, labels) probabilities."""
        return self.predict_and_score(X)[1]

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> Array:
        """Return its (rows, labels) margins; for two classes (rows,), positive for the second."""
        _, scores = self._predict(self._read_table(X), ["decision_function"])
        return scores if self._targets.multilabel or scores.shape[1] != 2 else scores[:, 1]
