"""A fold as the MATLAB code of multi-label papers takes it, and the matrices that it returns."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, Matrix, dense
from mlx._learn.preprocessing.scaling import Scaler
from mlx.datasets import Dataset
from mlx.datasets.formats.matlab import file_content, read_variables
from mlx.datasets.formats.storage import read_bytes
from mlx.errors import MlxError, listing

# Much MATLAB code cannot take sparse features, so they stay sparse only where they must.
_MOST_DENSE_CELLS = 20_000_000
_SCORE_NAMES = ("outputs", "output", "scores", "score")
_LABEL_NAMES = ("pre_labels", "pre_label", "prelabels", "predicted", "predictions")
ANSWER_VARIABLES = (*_SCORE_NAMES, *_LABEL_NAMES, "test_rows", "test_target", "labels_by_rows")


def _numeric(data: Dataset) -> Matrix:
    """The features in their order, with a 0/1 column for each of three or more categories."""
    sizes = np.array([len(feature.categories or ()) for feature in data.features])
    widths = np.where(sizes > 2, sizes, 1)
    feature_of = np.repeat(np.arange(len(widths)), widths)
    spread = np.flatnonzero(sizes[feature_of] > 2)
    plain = np.flatnonzero(sizes[feature_of] <= 2)
    codes = spread - (widths.cumsum() - widths)[feature_of[spread]]
    blocks = data.X[:, feature_of[plain]], dense(data.X[:, feature_of[spread]]) == codes
    joined = sparse.hstack([sparse.csr_array(block, dtype=float) for block in blocks], "csr")
    return joined[:, np.argsort(np.append(plain, spread))]


def _target(data: Dataset) -> Array:
    """(labels, rows) of +1 for on, −1 for off and 0 for unknown."""
    signs = np.where(dense(data.label_matrix), 1.0, -1.0)
    if data.unknown is not None:
        signs[data.unknown] = 0
    return signs.T


def fold_content(train: Dataset, test: Dataset, rows: tuple[Array, Array]) -> bytes:
    """The ``.mat`` file of a fold. A missing number takes the training rows' mean."""
    features = _numeric(train), _numeric(test)
    filler = Scaler(features[0], "none", any_origin=False)
    is_small = len(train) * features[0].shape[1] <= _MOST_DENSE_CELLS
    variables: dict[str, Any] = {}
    for name, part, X, numbers in zip(
        ("train", "test"), (train, test), features, rows, strict=True
    ):
        X = filler.transform(X)
        variables[f"{name}_data"] = dense(X) if is_small else X
        variables[f"{name}_target"] = _target(part)
        variables[f"{name}_rows"] = numbers[:, None] + 1.0
    variables["label_names"] = np.array(train.label_names, dtype=object)[:, None]
    if train.hierarchy:
        variables["hierarchy"] = np.reshape(train.hierarchy.links, (-1, 2)) + 1.0
    return file_content(variables)


class _AnswerFile:
    """The matrices of a rival's file, each as (test rows, labels)."""

    def __init__(self, path: Path, shape: tuple[int, int]) -> None:
        self.path, self._shape = path, shape
        self.variables = read_variables(path, read_bytes(path))

    def named(self, spellings: tuple[str, ...]) -> str | None:
        names = [name for name in self.variables if name.lower() in spellings]
        if len(names) > 1:
            raise MlxError(f"{self.path} has both {names[0]} and {names[1]}. Save only one.")
        return names[0] if names else None

    def matrix(self, name: str) -> Array:
        if isinstance(self.variables[name], bytes):
            raise MlxError(f"{self.path}: {name} must be a matrix of real numbers.")
        matrix, (n_rows, n_labels) = dense(self.variables[name]).astype(float), self._shape
        if matrix.shape not in ((n_rows, n_labels), (n_labels, n_rows)):
            raise MlxError(
                f"{self.path}: {name} is {' × '.join(map(str, matrix.shape))}, but this fold has "
                f"{n_labels} labels and {n_rows} test rows. It must be {n_labels} × {n_rows} or "
                f"{n_rows} × {n_labels}, for the test_data of the exported file of that fold."
            )
        if np.isnan(matrix).any():
            raise MlxError(f"{self.path}: {name} holds NaN, which cannot be ranked or counted.")
        if n_rows != n_labels:
            return matrix if matrix.shape == self._shape else matrix.T
        if "labels_by_rows" not in self.variables:
            raise MlxError(
                f"{self.path}: this fold has {n_rows} test rows and as many labels, so it is "
                f"unclear which way round {name} is. Also save labels_by_rows: 1 if it is labels "
                "× test rows, like test_target, and 0 if it is test rows × labels."
            )
        return matrix.T if np.all(self.variables["labels_by_rows"] == 1) else matrix

    def marks(self, name: str) -> Array:
        matrix = self.matrix(name)
        values = np.unique(matrix).tolist()
        if not (set(values) <= {0, 1} or set(values) <= {-1, 1}):
            raise MlxError(
                f"{self.path}: {name} holds {listing((f'{v:zg}' for v in values), 3)}, but must "
                "hold 0/1 or −1/+1 throughout. Scores go in Outputs, and sign(0) is 0."
            )
        return matrix == 1


def read_answers(path: Path, data: Dataset, test_rows: Array) -> dict[str, Array]:
    """``predicted`` and any ``scores`` of one fold, from a rival's ``.mat`` file."""
    file = _AnswerFile(path, (len(test_rows), len(data.label_names)))
    if not np.array_equal(np.ravel(file.variables.get("test_rows", test_rows + 1)), test_rows + 1):
        raise MlxError(
            f"{path}: its test_rows are not those of this fold. Export the folds again, and run "
            "the rival on those."
        )
    labels, scores = file.named(_LABEL_NAMES), file.named(_SCORE_NAMES)
    if labels is None:
        raise MlxError(
            f"{path} has the variables {listing(file.variables) or '(none)'}. It needs the "
            "predicted labels in Pre_Labels, such as Outputs > 0, and any scores in Outputs."
        )
    answers = {"predicted": file.marks(labels)}
    if scores is not None:
        answers["scores"] = file.matrix(scores)
    return answers
