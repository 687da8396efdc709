"""The one place where the stages that learn are put in order."""

from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from mlx.base.abilities import abilities_of
from mlx.base.arrays import Array, dense, is_sparse
from mlx.base.delegation import DelegatingClassifier
from mlx.base.estimator import Estimator, configured, our_estimators
from mlx.base.parameters import BOOLEAN, SCALE, UNSET
from mlx.base.rows import Rows
from mlx.base.scores import with_all_classes
from mlx.classifiers.adapter import ScikitClassifier
from mlx.classifiers.edited import UNTUNABLE, EditedClassifier, edit, repairs_labels
from mlx.classifiers.thresholds import Thresholded, as_metric
from mlx.datasets import Dataset
from mlx.editing.adapter import ScikitEditor
from mlx.errors import MlxError
from mlx.metrics.table import Metric
from mlx.model.explanation import confidence, reasons
from mlx.model.features import TextFeatures
from mlx.model.file import ModelState, read_model, write_model
from mlx.model.names import check_needs_no_rows
from mlx.model.privacy import without_rare_categories
from mlx.model.rows import as_dataset, conformed
from mlx.preprocessing.estimator import naming_features
from mlx.runtime.cache import shared, sharing
from mlx.runtime.fingerprint import fingerprint
from mlx.validation.cuts import as_rule
from mlx.validation.out_of_sample import InnerFolds
from mlx.validation.search import choose, settings_of


def _adapted(stage: Any, seed: int | None) -> Any:
    """The stage with each estimator that is not ours given categories as a study gives them."""
    if isinstance(stage, EditedClassifier) and not isinstance(stage.editor, Estimator):
        stage.editor = ScikitEditor(stage.editor, scale="none", random_state=seed)
    if isinstance(stage, DelegatingClassifier):
        stage.classifier = _adapted(stage.classifier, seed)
    if isinstance(stage, Estimator):
        return stage
    return ScikitClassifier(stage, multilabel="native", scale="none", random_state=seed)


@dataclass(eq=False, repr=False)
class Model(DelegatingClassifier):
    """All that is learned from labelled rows: columns, text features, editor, classifier, cuts.

    It is what a job of ``mlx run`` fits, and what ``mlx fit`` saves.

    Parameters
    ----------
    classifier : estimator
    editor : estimator with ``fit_resample``, default=None
    threshold : str, float or dict, default="own"
        As for :class:`mlx.classifiers.Thresholded`.
    tune : dict of str to list, default=None
        Values to choose among, as in ``{"classifier__k": [5, 10], "editor__remove": [0, 0.1]}``.
        Each inner fold is edited on its own, and validated on rows that were not.
    metric : str, default="accuracy"
        What tuning and the cuts aim for.
    folds : int, default=3
        The number of inner folds.
    scale : {"minmax", "standard", "none"}, default=None
        How numeric features are scaled. By default, as each stage says.
    random_state : int or None, default=0
        Seeds the inner folds.
    keep_rows : bool, default=True
        False learns only what can be saved with no training row, text or feature vector.
    unknown_as_off : bool, default=False
        Learn unknown label cells as off, where they would be guessed. It serves as a baseline.

    Attributes
    ----------
    label_names_ : tuple of str
        The name of each column of the scores, and of multi-label predictions.
    best_params_ : dict
        What ``tune`` chose.
    editor_ : estimator or None
        The fitted editor.

    Examples
    --------
    >>> from mlx.classifiers import MLkNN
    >>> from mlx.datasets import load
    >>> gardens = load("synthetic-gardens")
    >>> model = Model(MLkNN(), threshold="tuned").fit(gardens)
    >>> model.predict(gardens.frame()[:2]).shape
    (2, 5)
    """

    rules: ClassVar = {
        **Thresholded.rules,
        "scale": SCALE | UNSET,
        "keep_rows": BOOLEAN,
        "unknown_as_off": BOOLEAN,
    }

    classifier: Any
    editor: Any = None
    threshold: str | float | dict[str, float] = "own"
    _: KW_ONLY
    tune: dict[str, list[Any]] | None = None
    metric: str | Metric = "accuracy"
    folds: int = 3
    scale: str | None = None
    random_state: int | None = 0
    keep_rows: bool = True
    unknown_as_off: bool = False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from a ``Dataset``, or from features and labels as any classifier takes them."""
        with sharing():
            return self.fit_features(self.learn_features(X, y))

    def learn_features(self, X: Any, y: Any = None) -> Dataset:
        """The first half of ``fit``. Returns the rows with their text turned into features."""
        self.check_parameters()
        declared = (e.nominal for e in our_estimators(self.classifier) if hasattr(e, "nominal"))
        data, self._classes = as_dataset(X, y, next(declared, "auto"))
        if not self.keep_rows:
            check_needs_no_rows(self.classifier)
            data = without_rare_categories(data)
        self._training, self.label_names_ = replace(data, gold=None), data.label_names
        self._schema = self._training.take(np.arange(0))
        self._text = None
        if not data.text:
            return data

        def learn() -> tuple[TextFeatures, Dataset]:
            text = TextFeatures(data, self.scale or "minmax", shared_only=not self.keep_rows)
            return text, text.transform(data)

        settings = data.text_features, data.embedding, data.embedding_prefix, self.scale
        self._text_key = fingerprint(data.checksum, *settings, self.keep_rows)
        self._text, features = shared(learn, "text", self._text_key)
        return replace(data, X=features.X, features=features.features)

    def fit_features(self, data: Dataset) -> Self:
        """The second half of ``fit``. A study corrupts the rows between the two."""
        rows = Rows(
            data.X,
            data.Y,
            data.unknown,
            data.splitter,
            truth=data.gold if abilities_of(self.editor).reads_truth else None,
            votes=data.votes,
            hierarchy=data.hierarchy,
            unknown_as_off=self.unknown_as_off,
        )
        with sharing(), naming_features(data.feature_names):
            start = perf_counter()
            self.best_params_ = self._tune(data, rows)
            self._tune_seconds = perf_counter() - start
            self.classifier_ = Thresholded(
                self._stages(data, self.best_params_),
                self.threshold,
                metric=self.metric,
                folds=self.folds,
                random_state=self.random_state,
            ).fit_rows(rows)
        self.editor_ = getattr(self.classifier_.classifier_, "editor_", None)
        return self

    def _stages(self, data: Dataset, setting: dict[str, Any]) -> Any:
        """The editor and the classifier at this setting, told what the features are."""
        own = clone(self).set_params(**setting)
        stages = own.classifier
        if own.editor is not None:
            stages = EditedClassifier(own.editor, own.classifier)
        if data.nominal.any() or data.unknown is not None:
            stages = _adapted(stages, self.random_state)
        supplied: dict[str, Any] = {"nominal": data.nominal}
        if not self.keep_rows:
            supplied["keep_rows"] = False
        if self._text:
            # Scaling each word's column would undo its weight.
            supplied |= {"scale": "none", "feature_groups": self._text.groups}
        elif self.scale:
            supplied["scale"] = self.scale
        return configured(stages, **supplied)

    def _tune(self, data: Dataset, rows: Rows) -> dict[str, Any]:
        settings = settings_of(self.tune or {})
        if len(settings) == 1:
            return settings[0]
        candidates = [(setting, self._stages(data, setting)) for setting in settings]
        if repairs_labels(self.editor):
            if any(name.startswith("editor") for name in settings[0]):
                raise MlxError(UNTUNABLE.format(type(self.editor).__name__))
            rows = edit(candidates[0][1].editor, rows)[0].trusted(rows)
            candidates = [(setting, stages.classifier) for setting, stages in candidates]
        labels = replace(data, Y=rows.y).label_matrix
        folds = InnerFolds.for_tuning(labels, rows.splitter, self.folds, self.random_state)
        return choose(candidates, rows, folds, as_metric(self.metric), as_rule(self.threshold))

    @property
    def classes_(self) -> Array:
        return self._classes

    @property
    def n_features_in_(self) -> int:
        return len(self._training.features) + len(self._training.text)

    @property
    def schema(self) -> Dataset:
        """The training data without its rows: how new rows are to be read."""
        if not hasattr(self, "classifier_"):
            check_is_fitted(self, "classifier_")
        return self._schema

    def _passed_on(self, X: Any) -> Any:
        rows, text = conformed(X, self.schema), self._text
        if text is None:
            return rows.X
        if len(rows) == 1:
            return text.matrix(rows)
        return shared(lambda: text.matrix(rows), "new", self._text_key, rows.checksum)

    def predict_and_score(self, X: Any) -> tuple[Array, Array]:
        """The boolean predictions and the scores, both (rows, ``label_names_``)."""
        answers, codes = super().predict_and_score(X), np.arange(len(self.label_names_))
        predicted, scores = with_all_classes(*answers, self.classifier_.classes_, codes)
        return self._lifted(predicted), self._lifted(scores)

    def _lifted(self, values: Array) -> Array:
        """Under a hierarchy, no label is predicted without its ancestors, or scores above them."""
        hierarchy = self._training.hierarchy
        return hierarchy.lifted(values) if hierarchy else values

    def predict(self, X: Any) -> Array:
        """Label a data frame, a ``Dataset``, a file, or an array of the training columns.

        Returns each row's class, or a (rows, ``label_names_``) matrix of 0 and 1.
        """
        predicted, data = self.predict_and_score(X)[0], self._training
        if not data.multilabel:
            return self._classes[predicted.argmax(axis=1)]
        return (predicted if is_sparse(data.Y) else dense(predicted)).astype(int)

    @available_if(lambda self: hasattr(self.classifier, "predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        """The classifier's probabilities, (rows, ``label_names_``)."""
        chances, codes = super().predict_proba(X), np.arange(len(self.label_names_))
        chances = with_all_classes(chances, chances, self.classifier_.classes_, codes)[1]
        return self._lifted(chances if is_sparse(chances) else chances.clip(min=0))

    @available_if(lambda self: hasattr(self.classifier, "decision_function"))
    def decision_function(self, X: Any) -> Array:
        """The classifier's scores: (rows, ``label_names_``), or (rows,) for two classes."""
        whole = len(self.classifier_.classes_) == len(self.label_names_)
        return self._lifted(super().decision_function(X)) if whole else self.predict_and_score(X)[1]

    def confidence(self, X: Any) -> Array:
        """How right each row's prediction is expected to be, from 0 to 1.

        Only probabilities that are calibrated, as those of ``auto`` are, make it a true share.
        Other scores still put the rows in order.
        """
        return confidence(self, *self.predict_and_score(X), self.schema.multilabel)

    def explain(self, X: Any) -> list[dict[str, list[str]]]:
        """For each row, the few words or features that most raised each predicted label."""
        rows = conformed(X, self.schema)
        rows = replace(rows, label_names=self.label_names_)
        return reasons(rows, *self.predict_and_score(rows), lambda r: self.predict_and_score(r)[1])

    def to_state(self) -> ModelState:
        """The fitted model as plain parts, which ``from_state`` puts together again."""
        data = self._training if self.keep_rows else self.schema
        params = self.get_params(deep=False)
        kept_apart = {*params, "_training", "_schema", "_classes"}
        fitted = {name: value for name, value in vars(self).items() if name not in kept_apart}
        if not isinstance(self.metric, str):
            # Only fitting needs the user's function, so the state does without its code.
            fitted["classifier_"] = copy(self.classifier_).set_params(metric="accuracy")
            params["metric"] = "accuracy"
        chosen = self.best_params_
        reads_truth = abilities_of(self.editor).reads_truth
        if reads_truth and self.keep_rows:
            # The verified labels are not kept, so a new fit takes the labels that came of them.
            repaired = fitted["editor_"].trusted(Rows(data.X, data.Y))
            data = replace(data, Y=repaired.y, unknown=repaired.unknown)
        if reads_truth or not self.keep_rows:
            params["editor"] = fitted["editor_"] = None
            chosen = {name: v for name, v in chosen.items() if not name.startswith("editor")}
        return ModelState(params, chosen, data, self._classes, fitted)

    @classmethod
    def from_state(cls, state: ModelState) -> Self:
        """The model of ``to_state``. A state that has nothing ``fitted`` is fitted on its rows."""
        model = cls(**state.params)
        if state.fitted is None:
            model.set_params(tune={name: [value] for name, value in state.chosen.items()})
            model.fit(state.data)
        else:
            model.__dict__.update(state.fitted)
            model._training, model._schema = state.data, state.data.take(np.arange(0))
        model._classes = state.classes
        return model

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file for ``mlx predict`` and ``load``. With ``keep_rows`` it holds the rows."""
        check_is_fitted(self, "classifier_")
        own_metric = None if isinstance(self.metric, str) else self.metric.name
        write_model(self.to_state(), Path(path), own_metric)

    def diagnostics(self) -> dict[str, Any]:
        facts, stage = {"tune_seconds": self._tune_seconds}, self.classifier_
        while stage is not None:
            for part in (stage, getattr(stage, "editor_", None)):
                if isinstance(part, Estimator):
                    facts |= part.diagnostics()
            stage = stage.classifier_ if isinstance(stage, DelegatingClassifier) else None
        return facts


def load(path: str | PathLike[str], *, trust_code: bool = False) -> Model:
    """Read a model that ``mlx fit`` or ``Model.save`` wrote.

    If its fitted state does not serve this release of mlx or its libraries, the model is fitted
    again on the rows that the file holds, with a warning. One without rows never is.

    Parameters
    ----------
    path : str or path
    trust_code : bool, default=False
        Allow a model with a class that is neither ours nor scikit-learn's. That runs its code.

    Raises
    ------
    MlxError
        If the file is not a whole model, or needs ``trust_code``.
    """
    state = read_model(Path(path), trust_code)
    try:
        return Model.from_state(state)
    except MlxError:
        raise
    except (ValueError, TypeError) as error:
        raise MlxError(f"{path} cannot be fitted under the installed libraries: {error}") from error
