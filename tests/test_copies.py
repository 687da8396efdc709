import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from mlx._learn.base.copies import find_copies
from mlx._learn.base.folds import Splitter
from mlx._learn.base.rows import Rows, fit_on
from mlx._learn.kernels import ridge
from mlx._learn.neighbors.index import NeighborIndex
from mlx._learn.validation.holdout import holdout
from mlx._learn.validation.out_of_sample import InnerFolds, classifier_scores
from mlx.classifiers import BRkNN
from mlx.errors import MlxError

QUICK = settings(max_examples=20, deadline=None, derandomize=True)


def same_groups(found, expected):
    return ((found[:, None] == found) == (expected[:, None] == expected)).all()


@pytest.mark.parametrize(
    "form",
    [
        lambda X: X,
        lambda X: np.where(X > 1.5, np.nan, X),
        lambda X: sparse.csr_array(np.where(X > 0, X, 0)),
        lambda X: pd.DataFrame(X.round()).astype(str),
    ],
)
@pytest.mark.parametrize("n_again", [1, 30, 200])
def test_repeated_rows_are_found_in_any_form(form, n_again):
    rng = np.random.default_rng(0)
    sources = rng.permutation(np.r_[np.arange(200), np.arange(n_again)])
    assert same_groups(find_copies(form(rng.normal(size=(200, 24))[sources])), sources)


@pytest.mark.parametrize("shape", [(300, 3, 3), (2000, 10, 4), (100, 1, 60), (500, 12, 2)])
def test_rows_that_are_equal_by_chance_are_not_copies(shape):
    X = np.random.default_rng(0).integers(shape[2], size=shape[:2])
    assert len(np.unique(X, axis=0)) < len(X)
    assert find_copies(X) is None


def test_nor_are_those_of_columns_that_go_together():
    rng = np.random.default_rng(0)
    votes = (rng.random((400, 1)) < 0.5) ^ (rng.random((400, 16)) < 0.1)
    assert find_copies(votes) is None


def test_a_small_table_that_was_pasted_twice_has_copies():
    X = np.random.default_rng(0).integers(3, size=(100, 4))
    copies = find_copies(np.vstack([X, X]))
    assert (copies[:100] == copies[100:]).all()


@pytest.mark.parametrize("word, space", [("w{}".format, " "), (lambda n: chr(0x4E00 + n), "")])
def test_a_long_text_makes_copies_whatever_the_other_columns(word, space):
    rng = np.random.default_rng(0)
    texts = [space.join(map(word, rng.integers(400, size=9))) for _ in range(60)]
    texts += [texts[0].upper() + " ", texts[1], "thanks", "thanks"]
    texts += ["the customer gave no description of the fault"] * 30
    expected = np.r_[np.arange(60), 0, 1, np.arange(60, 92)]
    assert same_groups(find_copies(rng.normal(size=(94, 1)), [np.array(texts)]), expected)


@QUICK
@given(st.integers(0, 999), st.sampled_from(["folds", "group", "time"]), st.booleans())
def test_no_test_row_has_a_copy_in_training(seed, kind, stratify):
    rng = np.random.default_rng(seed)
    copies = rng.permutation(np.r_[np.arange(100), rng.integers(100, size=20)])
    labels = rng.random((120, 3)) < 0.4
    column = None if kind == "folds" else rng.integers(60, size=120)
    splitter = Splitter(kind, stratify, column, copies)
    folds = splitter.split(labels, 3, rng)
    for train, test in [*folds, holdout(splitter, labels, 0.3, rng)]:
        assert len(test) and not set(copies[train]) & set(copies[test])
        assert column is None or not set(column[train]) & set(column[test])
    if kind != "time":
        assert sorted(np.concatenate([test for _, test in folds])) == list(range(120))


def test_a_neighbour_is_never_a_copy():
    rng = np.random.default_rng(0)
    copies = rng.integers(150, size=300)
    points = rng.normal(size=(150, 3))[copies]
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    distances[copies[:, None] == copies] = np.inf
    found = NeighborIndex(points, "euclidean", np.arange(300)).leave_one_out(4, copies=copies)
    assert np.allclose(found.distances, np.sort(distances)[:, :4])


@pytest.mark.parametrize("form", ["cholesky", "eigenvectors", "low rank"])
def test_the_ridge_leaves_copies_out_together(form, monkeypatch):
    rng = np.random.default_rng(0)
    copies = rng.permutation(np.r_[np.arange(40), rng.integers(20, size=20), np.zeros(30, int)])
    points, targets = rng.normal(size=(40, 3))[copies], rng.normal(size=(90, 2))
    if form == "low rank":
        monkeypatch.setattr(ridge, "EXACT_ROWS", 50)
    most = 100 if form == "cholesky" else 0
    fitted = ridge.KernelRidge(points, False, 0, penalty=0.3, cholesky_rows=most, copies=copies)
    left_out, model, _ = fitted.fit(targets)
    # The ridge is linear in its targets, so its hat matrix gives the kernel that it works with.
    plain = ridge.KernelRidge(points, False, 0, penalty=0.3, cholesky_rows=most)
    hat = plain.fit(np.eye(90))[1].predict(points).astype(float)
    kernel = 0.3 * np.linalg.solve(np.eye(90) - hat, hat)
    for number in range(40):
        held, rest = copies == number, copies != number
        weights = np.linalg.solve(kernel[rest][:, rest] + 0.3 * np.eye(rest.sum()), targets[rest])
        assert np.allclose(left_out[held], kernel[held][:, rest] @ weights, atol=5e-3)
    assert np.allclose(model.predict(points), hat @ targets, atol=5e-3)


@pytest.mark.parametrize("n_again", [20, 200])
def test_free_scores_do_not_serve_a_row_that_has_a_copy(n_again):
    rng = np.random.default_rng(0)
    sources = np.r_[np.arange(200), np.arange(n_again)]
    X, Y = rng.normal(size=(200, 5))[sources], (rng.random((200, 6)) < 0.5)[sources]
    rows = Rows(X, Y.astype(int), splitter=Splitter(copies=sources))
    folds = InnerFolds.for_method(rows, 0)
    scores = classifier_scores(BRkNN(k=1), fit_on(BRkNN(k=1), rows), rows, folds)
    assert ((scores > 0.5) == Y)[200:].mean() < 0.65


class Watcher(BRkNN):
    change = staticmethod(lambda X, y: (X, y))

    def fit(self, X, y):
        return super().fit(*self.change(X, y))

    def _fit(self, rows):
        self.groups_ = rows.splitter.column
        super()._fit(rows)


@pytest.mark.parametrize(
    "change, rows_kept",
    [
        (lambda X, y: (X, y), slice(None)),
        (lambda X, y: (X**2, y.copy()), slice(None)),
        (lambda X, y: (X[::-2], y[::-2]), slice(None, None, -2)),
        (lambda X, y: (X[::2] ** 2, y[::2]), None),
    ],
)
def test_a_subclass_that_overrides_fit_keeps_the_groups(change, rows_kept):
    rng, groups = np.random.default_rng(0), np.arange(40) // 4
    splitter = Splitter("group", column=groups)
    rows = Rows(rng.normal(size=(40, 3)), rng.integers(2, size=40), splitter=splitter)
    watcher = Watcher(k=3)
    watcher.change = change
    if rows_kept is None:
        with pytest.raises(MlxError, match="groups are lost"):
            fit_on(watcher, rows)
    else:
        assert (fit_on(watcher, rows).groups_ == groups[rows_kept]).all()
