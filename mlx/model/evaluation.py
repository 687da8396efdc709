"""Setting a model's answers against the labels of rows that it has not learned from."""

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Matrix, is_sparse, parts
from mlx.datasets import Dataset
from mlx.errors import MlxError, note, option
from mlx.metrics.predictions import Predictions
from mlx.model.model import Model

TRAINING_ROWS = "training-rows"


def against_truth(data: Dataset, predicted: Matrix, scores: Matrix) -> Predictions:
    """A model's answers for these rows, whose last labels may be ones that it lacks."""
    shape = len(data), len(data.label_names)
    lacking = np.arange(shape[1]) >= scores.shape[1]
    if is_sparse(scores):
        predicted = sparse.csr_array(parts(predicted), shape)
        scores = sparse.csr_array(parts(scores), shape)
    else:
        padding = ((0, 0), (0, lacking.sum()))
        predicted = np.pad(predicted, padding)
        scores = np.pad(scores, padding, constant_values=-np.inf)
    return Predictions(
        data.label_matrix,
        predicted,
        scores,
        multilabel=data.multilabel,
        unknown=data.unknown,
        hierarchy=data.hierarchy,
        lacking=lacking if lacking.any() else None,
    )


def without_training_rows(model: Model, data: Dataset) -> Dataset:
    """The rows that the model has not learned from, since the others would flatter it."""
    is_left_out = model.rows_to_leave_out(data)
    to_count_them = f"To count every row, add {option('accept', TRAINING_ROWS)}."
    if is_left_out is None:
        _check_name(model, data, to_count_them)
        return data
    if not is_left_out.any():
        return data
    if is_left_out.all():
        raise MlxError(
            f"The model has learned from the rows of {data.name}, so they cannot measure it. "
            f"Give it other rows. {to_count_them}"
        )
    counts = f"{is_left_out.sum():,} of the {len(data):,} rows of {data.name} are left out"
    if model.keep_rows:
        note(f"{counts}, since the model has learned from them. {to_count_them}")
    else:
        note(
            f"{counts}. The model has learned from about {model.overlap(data):.0%} of the rows. "
            "It keeps no rows and cannot tell exactly which, so some others go with them, by "
            f"chance alone. {to_count_them}"
        )
    return data.take(np.flatnonzero(~is_left_out))


def _check_name(model: Model, data: Dataset, to_count_them: str) -> None:
    """A model of an earlier release that keeps no rows knows only its training file's name."""
    if data.name == model.schema.name:
        raise MlxError(
            f"The training data was called {data.name} too, and this model cannot tell whether "
            f"these are the rows that it learned from. Give it other rows. {to_count_them}"
        )
