"""Views in a cell, and the variables that stand beside the data."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import loadmat, savemat
from scipy.sparse import csc_array

from mlx._learn.base.arrays import dense
from mlx.datasets import load
from mlx.datasets.formats.registry import read_table
from mlx.datasets.options import Options
from mlx.errors import MlxError, MlxNote

X = np.arange(18.0).reshape(6, 3)
Y = np.array([[1, 0], [0, 1], [1, 1], [0, 0], [1, 0], [0, 1]])
KEEP = np.array([1, 0, 1, 1, 0, 1], bool)
NAMES = np.array(["ann", "bob", "cé", "dan", "eve", "fay"])


def cell(*members):
    array = np.empty((1, len(members)), object)
    for place, member in enumerate(members):
        array[0, place] = member
    return array


@pytest.fixture
def mat(tmp_path):
    def write(**variables):
        savemat(tmp_path / "d.mat", variables)
        return tmp_path / "d.mat"

    return write


@pytest.mark.parametrize(
    "variables",
    [
        {"data": cell(X[:, :1], X[:, 1:])},
        {"X": cell(X[:, :1].T, X[:, 1:].T).T},
        {"data": cell(X[:, :1], csc_array(X[:, 1:]))},
        {"view": cell(X[:, :1], X[:, 1:]), "features": np.array([[1], [2]])},
    ],
)
def test_views_are_joined_and_stay_apart_in_an_edited_copy(mat, edited, variables):
    path = mat(**variables, label=Y)
    assert_array_equal(dense(load(path).X), X)
    out = edited(path, KEEP, 1 - Y)
    assert_array_equal(dense(load(out).X), X[KEEP])
    assert_array_equal(load(out).Y, 1 - Y[KEEP])
    assert loadmat(out)[next(iter(variables))].size == 2


def test_a_cell_that_holds_no_views_is_refused_by_name(mat, refusal):
    assert "data is 6 × 3, 4 × 3" in refusal(mat(data=cell(X, X[:4]), target=Y))
    assert "data must be a matrix" in refusal(mat(data=cell(X, "words"), target=Y))


def test_a_wrong_type_code_inside_a_cell_is_refused(mat, file, refusal):
    doubles = np.array([9, X.nbytes], dtype=np.uint32).tobytes()
    content = mat(data=cell(X), target=Y).read_bytes().replace(doubles, b"\x13" + doubles[1:])
    assert "data must be a matrix" in refusal(file("bad.mat", content))


def test_every_variable_with_an_entry_for_each_row_loses_the_removed_ones(mat, edited):
    path = mat(
        data=X,
        target=Y.T,
        ids=np.arange(6)[::-1],
        files=cell(*NAMES).T,
        letters=NAMES,
        similarity=csc_array(X @ X.T),
        images=np.arange(24).reshape(2, 2, 6),
        about={"year": 2020, "age": 10 * np.arange(6), "views": cell(X.T, "note")},
        label_names=cell("p", "q"),
    )
    with pytest.warns(MlxNote, match="out of ids, files, letters, similarity, images, about."):
        out = loadmat(edited(path, KEEP, Y), simplify_cells=True)
    assert out["ids"].tolist() == [5, 3, 2, 0]
    assert list(out["files"]) == list(np.char.strip(out["letters"])) == list(NAMES[KEEP])
    assert_array_equal(out["similarity"].toarray(), X[KEEP] @ X[KEEP].T)
    assert out["images"][0, 1].tolist() == [6, 8, 9, 11]
    assert (out["about"]["year"], out["about"]["age"].tolist()) == (2020, [0, 20, 30, 50])
    assert_array_equal(out["about"]["views"][0], X[KEEP].T)
    assert list(out["label_names"]) == ["p", "q"]


def test_each_part_has_its_own_companions(mat, edited):
    X4 = np.hstack([X, X[:, :1]])
    parts = {"train_data": X4[:3], "train_target": Y[:3], "test_data": X4[3:], "test_target": Y[3:]}
    keep = [1, 0, 1, 1, 1, 0]
    path = mat(**parts, train_age=[10, 11, 12], test_age=[13, 14, 15], age=np.arange(10, 16))
    with pytest.warns(MlxNote):
        out = loadmat(edited(path, keep, Y), squeeze_me=True)
    assert [*out["train_age"], *out["test_age"]] == list(out["age"]) == [10, 12, 13, 14]
    with pytest.raises(MlxError, match="weights could belong to the training or to the test part"):
        edited(mat(**parts, weights=[7, 8, 9]), keep, Y)


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({"data": X, "train_idx": [1, 4, 5, 6]}, "train_idx seems to hold row numbers"),
        ({"data": X, "waves": X * 1j}, "waves has an entry for each row"),
        ({"data": np.eye(6), "means": np.ones(6) / 2}, "means could have an entry for each row or"),
    ],
)
def test_a_variable_that_cannot_follow_allows_only_relabelling(mat, edited, variables, reason):
    path = mat(**variables, target=Y)
    with pytest.raises(MlxError, match=reason):
        edited(path, KEEP, Y)
    assert_array_equal(load(edited(path, [1] * 6, 1 - Y)).Y, 1 - Y)


def test_only_variables_with_the_values_of_labels_may_be_labels(mat):
    path = mat(data=X, target=Y, candidates=Y.T | 1, scores=Y / 3)
    assert read_table(path, Options()).other_labels == ("candidates",)
