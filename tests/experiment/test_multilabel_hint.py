"""A user's class that gets the wrong shape of labels is told which key settles that."""

import pandas as pd
import pytest

from mlx.api.run import run

CLASS = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

class Joint(ClassifierMixin, BaseEstimator):
    def fit(self, X, Y):
        {needs_a_matrix}
        self.weights_ = np.linalg.lstsq(X, Y)[0].reshape(X.shape[1], -1)
        return self

    def predict(self, X):
        return (X @ self.weights_ > 0.5).astype(int)
"""
HINT = "set multilabel: native"
pytestmark = pytest.mark.filterwarnings("ignore::mlx.errors.MlxWarning")


def errors_of(folder, needs_a_matrix, **keys):
    (folder / "joint.py").write_text(CLASS.format(needs_a_matrix=needs_a_matrix))
    config = {
        "datasets": "synthetic-gardens",
        "validation": {"holdout": 0.3},
        "classifiers": [{"class": f"{folder / 'joint.py'}:Joint", **keys}],
    }
    return run(config, out=folder, jobs=1, report=False).folds["error"]


@pytest.mark.parametrize(
    ("needs_a_matrix", "cause"),
    [
        ("Y.sum(axis=1)", "AxisError: axis 1 is out of bounds"),
        ("rows, labels = Y.shape", "ValueError: not enough values"),
        ("Y[:, 0]", "IndexError: too many indices"),
        ("assert Y.ndim == 2", "AssertionError"),
        ("pass", "Joint.predict returned the shape"),
    ],
)
def test_a_failure_on_one_column_keeps_its_cause_and_names_the_key(tmp_path, needs_a_matrix, cause):
    (error,) = errors_of(tmp_path, needs_a_matrix)
    assert error.startswith(cause)
    assert error.count(HINT) == 1


def test_following_the_hint_works(tmp_path):
    (error,) = errors_of(tmp_path, "Y.sum(axis=1)", multilabel="native")
    assert pd.isna(error) or not error


def test_there_is_no_hint_for_one_who_chose_per_label(tmp_path):
    (error,) = errors_of(tmp_path, "Y.sum(axis=1)", multilabel="per-label")
    assert error.startswith("AxisError")
    assert HINT not in error
