"""How well a model does on rows that it has not seen, for when there is no study."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.base import clone

from mlx.base.arrays import Array, Matrix, is_sparse, parts
from mlx.base.folds import Splitter, generator
from mlx.base.many_labels import stacked
from mlx.base.targets import label_sets
from mlx.datasets import Dataset
from mlx.datasets.describe import row_keys
from mlx.errors import warn
from mlx.experiment.task import truth_of, unknown_truth
from mlx.metrics.table import Predictions
from mlx.model import Model
from mlx.validation.out_of_sample import InnerFolds, out_of_sample

_FOLDS = 5
# Enough to tell a share to about a point and a half. Larger data is spared the other folds.
_TEST_ROWS = 1000
# Fewer copies than this share of the rows cannot move an estimate enough to mention.
_NOTABLE_COPIES = 0.05


def _splitter(data: Dataset) -> Splitter:
    """One that keeps the copies of a row in one fold, where a model cannot look them up."""
    numbers: dict[tuple, int] = {}
    groups = np.array([numbers.setdefault(key, len(numbers)) for key in row_keys(data)])
    copies = len(data) - 1 - groups.max()
    if copies >= _NOTABLE_COPIES * len(data):
        warn(
            f"{copies:,} of the {len(data):,} rows have the same features as an earlier row. "
            "The estimate keeps such copies in one fold, so it is for rows unlike any seen."
        )
    return Splitter("group", column=groups) if copies and groups.any() else Splitter()


def warn_of_training_rows(model: Model, data: Dataset) -> None:
    """A model that keeps its rows can tell which it has seen. Others know only the file's name."""
    if not model.keep_rows:
        if data.name == model.schema.name:
            warn(
                f"The training data was called {data.name} too. Rows that a model has learned from "
                "flatter it, and one that keeps no rows cannot tell whether these are such."
            )
        return
    seen = set(row_keys(model.to_state().data))
    copies = sum(key in seen for key in row_keys(data))
    if copies >= _NOTABLE_COPIES * len(data):
        warn(
            f"{copies:,} of the {len(data):,} rows have the features of a training row, which "
            "flatters the model. Measure it on rows that it has not learned from."
        )


def held_out_predictions(model: Model, data: Dataset) -> Predictions:
    """From folds of the data, one after another until enough rows have been tested."""

    def fit_and_score(train: Array, test: Array) -> tuple[Array, Array]:
        fitted = clone(model).fit(replace(data.take(train), gold=None))
        return fitted.predict_and_score(data.take(test))

    labels, tested = data.label_matrix, []
    rng = generator(model.random_state, labels, "folds", 1)
    folds = InnerFolds(labels, _splitter(data), min(_FOLDS, len(data)), rng)
    for test, answers in out_of_sample(folds, fit_and_score):
        tested.append((test, *answers))
        if sum(len(rows) for rows, *_ in tested) >= _TEST_ROWS:
            break
    rows, predicted, scores = zip(*tested, strict=True)
    return predictions_for(data.take(np.concatenate(rows)), stacked(predicted), stacked(scores))


def predictions_for(data: Dataset, predicted: Matrix, scores: Matrix) -> Predictions:
    """A model's answers for these rows. Their last labels may be ones that it does not know."""
    shape = len(data), len(data.label_names)
    if is_sparse(scores):
        predicted, scores = (
            sparse.csr_array(parts(matrix), shape) for matrix in (predicted, scores)
        )
    else:
        missing = ((0, 0), (0, shape[1] - scores.shape[1]))
        predicted = np.pad(predicted, missing)
        scores = np.pad(scores, missing, constant_values=-np.inf)
    return Predictions(
        truth_of(data),
        predicted,
        scores,
        multilabel=data.multilabel,
        unknown=unknown_truth(data),
        hierarchy=data.hierarchy,
    )


def commonest_answer(answers: Predictions) -> Predictions:
    """The same rows, each given the label set that most of them have."""
    sets = label_sets(answers.truth)
    row = (sets == np.bincount(sets).argmax()).argmax()
    return replace(answers, predicted=answers.truth[np.full(len(sets), row)], scores=None)
