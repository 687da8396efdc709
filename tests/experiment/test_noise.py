import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from mlx._learn.base.arrays import dense
from mlx.errors import MlxError
from mlx.study.noise import KINDS, corrupt


def rng(seed=0):
    return np.random.default_rng(seed)


def data(n_rows=200, n_features=6, n_labels=5, seed=1):
    generator = rng(seed)
    X = generator.choice([0, 0, 1, 2, np.nan], (n_rows, n_features))
    return X, (generator.random((n_rows, n_labels)) < 0.4).astype(np.int8)


@given(
    st.sampled_from([kind for kind in KINDS if kind not in ("hide", "candidates")]),
    st.floats(0, 1),
    st.integers(1, 12),
    st.integers(1, 4),
    st.integers(1, 4),
    st.sampled_from([sparse.csr_array, sparse.csr_matrix]),
    st.integers(0, 99),
)
def test_the_mask_tells_what_changed_and_sparse_equals_dense(kind, rate, n, d, q, form, seed):
    X, Y = data(n, d, q, seed)
    noisy_X, noisy_Y, changed = corrupt(X, Y, q, kind, rate, rng(seed))
    for given_now, original in zip((X, Y), data(n, d, q, seed), strict=True):
        np.testing.assert_array_equal(given_now, original)
    moved = (np.nan_to_num(noisy_X, nan=-1) != np.nan_to_num(X, nan=-1)).any(axis=1)
    assert changed.tolist() == (moved | (noisy_Y != Y).any(axis=1)).tolist()
    assert changed.sum() <= rate * n + 0.5
    assert (noisy_X is X) == (not moved.any())
    assert noisy_Y.dtype == Y.dtype

    stored = form(X)
    sparse_X, sparse_Y, _ = corrupt(stored, Y, q, kind, rate, rng(seed))
    assert type(sparse_X) is form
    np.testing.assert_array_equal(dense(stored), X)
    np.testing.assert_array_equal(dense(sparse_X), noisy_X)
    np.testing.assert_array_equal(sparse_Y, noisy_Y)


@pytest.mark.parametrize("kind", ["flip", "drop"])
def test_one_label_goes_off_and_under_flip_one_goes_on(kind):
    X, Y = data()
    noisy = corrupt(X, Y, 5, kind, 1, rng())[1]
    assert ((noisy < Y).sum(axis=1) == Y.any(axis=1)).all()
    assert ((noisy > Y).sum(axis=1) == (~Y.all(axis=1) & (kind == "flip"))).all()


def test_a_flipped_class_is_any_other_one_evenly():
    _, y, changed = corrupt(np.ones((6000, 1)), np.full(6000, 2), 4, "flip", 0.5, rng())
    assert changed.sum() == 3000
    np.testing.assert_allclose(np.bincount(y), [1000, 1000, 3000, 1000], atol=90)


def test_swap_takes_whole_label_sets():
    X, Y = data(n_labels=30)
    _, noisy, changed = corrupt(X, Y, 30, "swap", 0.3, rng())
    assert 57 <= changed.sum() <= 60
    assert set(map(tuple, noisy)) <= set(map(tuple, Y))


def test_half_of_the_features_come_from_other_rows_of_the_same_column():
    X = np.arange(400.0).reshape(40, 10)
    noisy, _, changed = corrupt(X, np.zeros(40, int), 1, "features", 0.25, rng())
    assert (noisy != X).sum(axis=1).tolist() == (5 * changed).tolist()
    assert changed.sum() == 10
    assert (noisy % 10 == np.arange(10)).all()


@pytest.mark.parametrize(
    ("kind", "rate", "message"),
    [("drop", 0, "needs multi-label"), ("flop", 0.1, "Did you mean"), ("swap", 2, "from 0 to 1")],
)
def test_refusals(kind, rate, message):
    with pytest.raises(MlxError, match=message):
        corrupt(np.eye(3), np.arange(3), 3, kind, rate, rng())


@pytest.mark.parametrize("kind", ["miss", "add"])
def test_single_labels_go_off_or_on_each_at_its_own_rate(kind):
    X, Y = data(4000, n_labels=8)
    _, noisy, changed = corrupt(X, Y, 8, kind, 0.3, rng())
    assert changed.sum() == 1200
    assert ((noisy - Y).sum(axis=1) == changed * {"miss": -1, "add": 1}[kind]).all()
    by_label = (noisy != Y).sum(axis=0)
    assert by_label.sum() == 1200
    assert by_label.max() > 3 * by_label.min()
    with pytest.raises(MlxError, match="needs multi-label"):
        corrupt(X, Y[:, 0], 2, kind, 0.3, rng())


@pytest.mark.parametrize("as_matrix", [False, True])
def test_a_label_is_confused_with_the_one_whose_rows_are_alike(as_matrix):
    y = np.arange(400) % 4
    # Classes 0 and 3 lie together, and so do 1 and 2. The last feature is only large.
    X = np.array([[0, 0.1, 0], [5, 5, 0], [5.1, 5, 0], [0, 0, 0]])[y]
    X += rng().normal(size=X.shape) * [1, 1, 1e6]
    Y = np.eye(4, dtype=int)[y] if as_matrix else y
    _, noisy, changed = corrupt(X, Y, 4, "confuse", 0.25, rng())
    assert changed.sum() == 100
    assert ((noisy.argmax(axis=1) if as_matrix else noisy) == np.where(changed, 3 - y, y)).all()


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_an_own_function_works_on_copies(form):
    def vandal(X, Y, rate, rng):
        X = dense(X)
        X[3] = 7
        Y[: int(100 * rate)] ^= 1
        return X, Y.tolist()

    X, Y = data()
    stored = form(X)
    noisy_X, noisy_Y, changed = corrupt(stored, Y, 5, vandal, 0.02, rng())
    assert np.flatnonzero(changed).tolist() == [0, 1, 3]
    assert (type(noisy_X), noisy_Y.dtype) == (type(stored), Y.dtype)
    assert (dense(noisy_X)[3] == 7).all()
    np.testing.assert_array_equal(dense(stored), data()[0])
    np.testing.assert_array_equal(Y, data()[1])
    assert corrupt(stored, Y, 5, lambda X, Y, rate, rng: (X, 1 - Y), 1, rng())[0] is stored


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "but gave None"),
        ([0, 1], r"Y in the shape \(3,\)"),
        ([0, 1, 3], "class numbers 0 to 2"),
        ([0, 0.5, 1], "class numbers"),
        (["a", "b", "c"], "arrays of numbers"),
        ((np.eye(2), [0, 1, 2]), r"X in the shape \(3, 3\)"),
    ],
)
def test_an_own_functions_answer_is_checked(answer, message):
    with pytest.raises(MlxError, match=message):
        corrupt(np.eye(3), np.arange(3), 3, lambda X, Y, rate, rng: answer, 0.1, rng())
