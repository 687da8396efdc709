"""The one place where the stages that learn are put in order."""

from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from itertools import compress
from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from mlx._learn.base.abilities import abilities_of
from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse
from mlx._learn.base.delegation import DelegatingClassifier
from mlx._learn.base.estimator import Estimator, configured, our_estimators
from mlx._learn.base.parameters import BOOLEAN, SCALE, UNSET
from mlx._learn.base.rows import Rows
from mlx._learn.base.scores import with_all_classes
from mlx._learn.preprocessing.estimator import naming_features
from mlx._learn.validation.cuts import as_rule
from mlx._learn.validation.out_of_sample import InnerFolds
from mlx._learn.validation.search import choose, settings_of
from mlx._runtime.cache import is_caching, shared, sharing
from mlx._runtime.fingerprint import fingerprint
from mlx.classifiers.edited import UNTUNABLE, EditedClassifier, edit
from mlx.classifiers.thresholds import Thresholded, as_metric
from mlx.datasets import Dataset
from mlx.datasets.concerns import settle, with_copies
from mlx.datasets.options import Names
from mlx.errors import MlxError, note
from mlx.metrics.table import Metric
from mlx.model.explanation import confidence, reasons
from mlx.model.features import TextFeatures, with_located_embedding, with_usual_text_features
from mlx.model.file import Fitted, ModelState, read_model, write_model
from mlx.model.methods import estimator_class
from mlx.model.overlap import ExactRowFilter, RowFilter
from mlx.model.privacy import without_private_categories
from mlx.model.recipe import grid_of_one
from mlx.model.rows import as_dataset, conformed
from mlx.model.stages import adapted, aim_at, is_auto, predictor_of
from mlx.model.stored import NeedsRows, check_needs_no_rows

if TYPE_CHECKING:
    from mlx.model.estimate import Estimate


@dataclass(eq=False, repr=False)
class Model(DelegatingClassifier):
    """All that is learned from labelled rows: columns, text features, editor, classifier, cuts.

    It is what a job of ``mlx run`` fits, and what ``mlx fit`` saves.

    Parameters
    ----------
    classifier : estimator
    editor : estimator with ``fit_resample``, default=None
        By default there is none, or ``consensus`` if the data has several annotators' answers.
    threshold : str, float or dict, default="own"
        As for :class:`mlx.classifiers.Thresholded`.
    tune : dict of str to list, default=None
        Values to choose among, as in ``{"classifier__k": [5, 10], "editor__remove": [0, 0.1]}``.
        Each inner fold is edited on its own, and validated on rows that were not.
    metric : str, default="accuracy"
        What tuning, the cuts and the label sets of ``auto`` aim for.
    folds : int, default=3
        The number of inner folds.
    scale : {"minmax", "standard", "none"}, default=None
        How numeric features are scaled. By default, as each stage says.
    random_state : int or None, default=0
        Seeds the inner folds.
    keep_rows : bool, default=None
        True lets ``save`` write the training rows. Otherwise it learns only what can be saved
        without them. Where that is impossible, as for ``MLkNN``, False refuses to fit, and None
        fits but refuses to save.
    unknown_as_off : bool, default=False
        Learn unknown label cells as off, where they would be guessed. It serves as a baseline.
    accept : str or list of str, optional
        Concerns to let through in a frame or an array, as for :func:`mlx.datasets.load`.

    Attributes
    ----------
    label_names_ : tuple of str
        The name of each column of the scores, and of multi-label predictions.
    best_params_ : dict
        What ``tune`` chose.
    editor_ : estimator or None
        The fitted editor. It is not saved.
    text_features_ : TextFeatures or None
        What turns the text into features.
    description_ : str
        What :func:`mlx.fit` has fitted, in words.
    estimate_ : Estimate or None
        Its cross-validation, with the data frames ``summary`` and ``by_label``, if that was asked.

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
        "keep_rows": BOOLEAN | UNSET,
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
    keep_rows: bool | None = None
    unknown_as_off: bool = False
    accept: Names = ()

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from a ``Dataset``, or from features and labels as any classifier takes them.

        As in ``mlx fit``, ``auto`` counts a text's characters too, unless the data has its own
        ``text_features``.
        """
        data, classes = self._read(X, y)
        data = with_located_embedding(data)
        if data.text and is_auto(predictor_of(self.classifier)):
            data = with_usual_text_features(data)
        editor = self.editor
        if editor is None and data.votes is not None:
            editor = estimator_class("editor", "consensus")()
            note("The labels that are learned are the annotators' `consensus`, not their vote.")
        with sharing():
            self._fit_stages(self.learn_features(data), editor)
        self._classes = classes
        return self

    def fit_as_given(self, data: Dataset) -> Self:
        """Learn as a study's job does, with no editor or text features but those that are named."""
        with sharing():
            return self.fit_features(self.learn_features(data))

    def _read(self, X: Any, y: Any) -> tuple[Dataset, Array]:
        declared = (e.nominal for e in our_estimators(self.classifier) if hasattr(e, "nominal"))
        nominal = next(declared, "auto")
        data, classes = as_dataset(X, y, nominal)
        if isinstance(X, Dataset):
            return data, classes
        if not hasattr(X, "columns"):
            return with_copies(data, self.accept), classes
        is_declared = not (isinstance(nominal, str) and nominal == "auto")
        categorical = list(compress(data.feature_names, data.nominal)) if is_declared else []
        data = settle(data, self.accept, categorical)
        for message in data.notices:
            note(message)
        return data, classes

    def learn_features(self, data: Dataset) -> Dataset:
        """The first half of ``fit_as_given``. Returns the rows with their text as features."""
        self.check_parameters()
        if not (data.features or data.text):
            raise MlxError(f"{data.name} has no column to learn from, beside its labels.")
        self._start(data)
        if not self.keep_rows:
            try:
                check_needs_no_rows(self.classifier)
                return self._learn_features(without_private_categories(data), keep_rows=False)
            except NeedsRows as refusal:
                if self.keep_rows is not None:
                    raise
                self._why_rows = str(refusal)
        return self._learn_features(data, keep_rows=True)

    def _start(self, data: Dataset) -> None:
        """Forget any earlier fit."""
        self.label_names_ = data.label_names
        self._classes = np.array(data.label_names, dtype=object)
        self.description_ = self._why_rows = self._text_key = ""
        self.estimate_: Estimate | None = None
        self.text_features_: TextFeatures | None = None
        self._row_filter: RowFilter | None = None

    def _learn_features(self, data: Dataset, keep_rows: bool) -> Dataset:
        self._schema = replace(data, gold=None, votes=None).take(np.arange(0))
        self._training = replace(data, gold=None, votes=None) if keep_rows else self._schema
        self._row_filter = None if keep_rows else RowFilter(data)
        if not data.text:
            return data

        def learn() -> tuple[TextFeatures, Dataset]:
            text = TextFeatures(data, self.scale or "minmax", shared_only=not keep_rows)
            return text, text.transform(data)

        settings = data.text_features, data.embedding, data.embedding_prefix, self.scale
        self._text_key = fingerprint(data.checksum, *settings, keep_rows)
        self.text_features_, features = shared(learn, "text", self._text_key)
        if self._reads_label_texts(features):
            text = self.text_features_
            self._text_key = fingerprint(self._text_key, list(data.label_names))
            self.text_features_, features = shared(
                lambda: text.with_label_matches(data, features), "matches", self._text_key
            )
        return replace(data, X=features.X, features=features.features)

    def _reads_label_texts(self, features: Dataset) -> bool:
        predictor = predictor_of(self.classifier)
        if not isinstance(predictor, Estimator) or (is_auto(predictor) and not features.multilabel):
            return False
        return predictor.reads_label_texts(len(features.label_names), *features.X.shape)

    @property
    def _holds_rows(self) -> bool:
        return len(self._training) > 0

    def fit_features(self, data: Dataset) -> Self:
        """The second half of ``fit_as_given``. A study corrupts the rows between the two."""
        return self._fit_stages(data, self.editor)

    def _fit_stages(self, data: Dataset, editor: Any) -> Self:
        self._editor = editor
        rows = Rows(
            data.X,
            data.Y,
            data.unknown,
            data.splitter,
            truth=data.gold if abilities_of(editor).reads_truth else None,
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
        self.editor_: Any = getattr(self.classifier_.classifier_, "editor_", None)
        return self

    def _stages(self, data: Dataset, setting: dict[str, Any]) -> Any:
        """The editor and the classifier at this setting, told what the features are."""
        own = clone(self).set_params(editor=clone(self._editor, safe=False), **setting)
        if isinstance(self.metric, str):
            aim_at(self.metric, own.classifier)
        stages = own.classifier
        if own.editor is not None:
            stages = EditedClassifier(own.editor, own.classifier)
        if data.nominal.any() or data.unknown is not None:
            stages = adapted(stages, self.random_state)
        supplied: dict[str, Any] = {"nominal": data.nominal}
        if not self._holds_rows:
            supplied["keep_rows"] = False
        if self.text_features_:
            # Scaling each word's column would undo its weight.
            supplied |= {"scale": "none", "feature_groups": self.text_features_.groups}
        elif self.scale:
            supplied["scale"] = self.scale
        return configured(stages, **supplied)

    def _tune(self, data: Dataset, rows: Rows) -> dict[str, Any]:
        settings = settings_of(self.tune or {})
        if len(settings) == 1:
            return settings[0]
        candidates = [(setting, self._stages(data, setting)) for setting in settings]
        if abilities_of(self._editor).repairs_labels:
            if any(name.startswith("editor") for name in settings[0]):
                raise MlxError(UNTUNABLE.format(type(self._editor).__name__))
            rows = edit(candidates[0][1].editor, rows)[0].trusted(rows)
            candidates = [(setting, stages.classifier) for setting, stages in candidates]
        labels = replace(data, Y=rows.y).label_matrix
        folds = InnerFolds.for_tuning(labels, rows.splitter, self.folds, self.random_state)
        return choose(candidates, rows, folds, as_metric(self.metric), as_rule(self.threshold))

    @property
    def classes_(self) -> Array:
        return self._classes

    def with_classes(self, classes: Array) -> Self:
        """Have ``predict`` give these values, one for each of ``label_names_``, in their place."""
        self._classes = classes
        return self

    @property
    def n_features_in_(self) -> int:
        return len(self._training.features) + len(self._training.text)

    @property
    def schema(self) -> Dataset:
        """The training data without its rows: how new rows are to be read."""
        if not hasattr(self, "classifier_"):
            check_is_fitted(self, "classifier_")
        return self._schema

    def features(self, X: Any) -> Matrix:
        """New rows as the classifier takes them, with their text turned into features."""
        rows, text = conformed(X, self.schema), self.text_features_
        if text is None:
            return rows.X
        if not (is_caching() and self._text_key):
            return text.matrix(rows)
        return shared(lambda: text.matrix(rows), "new", self._text_key, rows.checksum)

    def _passed_on(self, X: Any) -> Any:
        return self.features(X)

    def predict_and_score(self, X: Any) -> tuple[Array, Array]:
        """The boolean predictions and the scores, both (rows, ``label_names_``)."""
        return self.score_features(self.features(X))

    def score_features(self, features: Matrix) -> tuple[Array, Array]:
        """The same for a matrix that the method ``features`` has given."""
        predicted, scores = self.classifier_.predict_and_score(features)
        codes = np.arange(len(self.label_names_))
        predicted, scores = with_all_classes(predicted, scores, self.classifier_.classes_, codes)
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

    def overlap(self, X: Any) -> float | None:
        """About what share of these rows it has learned from: 0 unless that is beyond chance.

        None for a model without rows that an earlier release saved, which cannot tell.
        """
        found = self._overlap(X)
        return None if found is None else found[0]

    def rows_to_leave_out(self, X: Any) -> Array | None:
        """A mask of the rows that it has learned from, if there is any ``overlap``.

        A model without rows cannot tell exactly which. It also marks a random quarter of the
        others, so those that remain are still a fair sample.
        """
        found = self._overlap(X)
        return None if found is None else found[1]

    def _overlap(self, X: Any) -> tuple[float, Array] | None:
        rows = conformed(X, self.schema)
        seen = ExactRowFilter(with_copies(self._training)) if self._holds_rows else self._row_filter
        return None if seen is None else seen.overlap(rows, self.schema)

    def to_state(self) -> ModelState:
        """The fitted model as plain parts, which ``from_state`` puts together again."""
        check_is_fitted(self, "classifier_")
        data, chosen, classifier = self._training, self.best_params_, self.classifier_
        params = self.get_params(deep=False) | {"keep_rows": self._holds_rows}
        if not isinstance(self.metric, str):
            # Only fitting needs the user's function, so the state does without its code.
            classifier = copy(classifier).set_params(metric="accuracy")
            params["metric"] = "accuracy"
        can = abilities_of(self.editor_)
        is_informed = can.reads_truth or can.reads_votes
        if is_informed and self._holds_rows:
            # Verified labels and votes are not kept, so a new fit takes what came of them.
            repaired = self.editor_.trusted(Rows(data.X, data.Y))
            data = replace(data, Y=repaired.y, unknown=repaired.unknown)
        if is_informed or not self._holds_rows:
            params["editor"] = None
            chosen = {name: v for name, v in chosen.items() if not name.startswith("editor")}
        fitted = Fitted(classifier, self.text_features_, self._row_filter)
        return ModelState(params, chosen, data, self._classes, fitted)

    @classmethod
    def from_state(cls, state: ModelState) -> Self:
        """The model of ``to_state``. A state that has nothing ``fitted`` is fitted on its rows."""
        model = cls(**state.params)
        data = state.data
        if state.fitted is None:
            model.set_params(tune=grid_of_one(state.chosen, model)).fit_as_given(with_copies(data))
        else:
            model._start(data)
            model._training, model._schema = data, data.take(np.arange(0))
            model.classifier_, model.text_features_, model._row_filter = state.fitted
            model.best_params_, model._tune_seconds = state.chosen, 0.0
            model.editor_ = None
        model._classes = state.classes
        return model

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file for ``mlx predict`` and ``load``. Only with ``keep_rows`` does it hold rows.

        Raises
        ------
        MlxError
            If the model needs ``keep_rows``, or was asked for a precision that it cannot reach.
        """
        state = self.to_state()
        if self._holds_rows and not self.keep_rows:
            raise MlxError(self._why_rows or "This model was fitted with its rows. Fit it again.")
        self.classifier_.check_precision()
        own_metric = None if isinstance(self.metric, str) else self.metric.name
        write_model(state, Path(path), own_metric)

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
