import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat
from scipy.sparse import csc_array

from mlx._learn.base.arrays import dense, is_sparse
from mlx.datasets import load

X = np.arange(15.0).reshape(5, 3)
Y = np.array([[1, 0], [0, 1], [1, 1], [0, 0], [1, 0]])


@pytest.fixture
def mat(tmp_path):
    def write(**variables):
        savemat(tmp_path / "d.mat", variables, do_compression=True)
        return tmp_path / "d.mat"

    return write


@pytest.mark.parametrize("data", [X, X.T, csc_array(X)])
@pytest.mark.parametrize("target", [Y, Y.T, 2 * Y.T - 1, csc_array(Y), Y.astype(bool)])
def test_either_way_round_in_either_coding(mat, data, target):
    found = load(mat(data=data, target=target))
    assert_array_equal(dense(found.X), X)
    assert_array_equal(found.Y, Y)
    assert (is_sparse(found.X), found.n_train) == (is_sparse(data), None)


def test_the_test_part_settles_a_square_training_target(mat):
    path = mat(train_data=X[:2], train_target=Y[1:3], test_data=X[2:], test_target=Y[2:])
    found = load(path)
    assert (found.n_train, found.Y.tolist()) == (2, [*Y[1:3].tolist(), *Y[2:].tolist()])


def test_a_vector_holds_classes(mat):
    found = load(mat(X=X, y=[3, -1, 3, 10, -1]))
    assert (found.label_names, found.Y.tolist()) == (("-1", "3", "10"), [1, 0, 1, 2, 0])


@pytest.mark.parametrize(
    ("variables", "mention"),
    [
        ({"stuff": X}, "has the variables stuff"),
        ({"data": X, "target": Y[:4]}, "target is 4 × 2"),
        ({"data": X, "target": Y - Y[::-1]}, "unclear what 0 means"),
        ({"data": X, "target": 2 * Y}, "row 1: the label 'label1' is '2'"),
        ({"data": "words", "target": Y}, "real numbers"),
        ({"data": X + np.inf, "target": Y}, "infinite"),
    ],
)
def test_refusals(mat, refusal, variables, mention):
    assert mention in refusal(mat(**variables))


def test_other_versions_and_damage(file, refusal, mat):
    assert "-v7" in refusal(file("new.mat", b"MATLAB 7.3 MAT-file" + bytes(500)))
    assert "damaged" in refusal(file("cut.mat", mat(data=X, target=Y).read_bytes()[:-20]))


def test_a_wrong_type_code_is_refused_before_scipy_sees_it(file, refusal, tmp_path):
    savemat(tmp_path / "d.mat", {"data": X, "target": Y})
    doubles = np.array([9, X.nbytes], dtype=np.uint32).tobytes()
    content = (tmp_path / "d.mat").read_bytes().replace(doubles, b"\x13" + doubles[1:])
    path = file("bad.mat", content)
    assert "does not hold numbers" in refusal(path)
    # Once SciPy raises an error here, in place of crashing, the check of type codes can go.
    alone = [sys.executable, "-c", "import sys, scipy.io; scipy.io.loadmat(sys.argv[1])", path]
    assert subprocess.run(alone, capture_output=True, cwd=tmp_path).returncode not in (0, 1)


def test_version_4(tmp_path):
    savemat(tmp_path / "d.mat", {"data": X, "target": Y}, format="4")
    assert_array_equal(load(tmp_path / "d.mat").Y, Y)
