import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from mlx._learn.kernels import geometry
from mlx._learn.kernels import kernel as kernels
from mlx._learn.solvers import kernel_svm, svm_machines
from mlx._runtime.cache import caching
from mlx._runtime.memory import sharing_memory
from mlx.classifiers import SVMS
from mlx.classifiers.svm_s import OneHotSVM
from mlx.datasets import load
from mlx.errors import MlxError, MlxWarning
from mlx.symbolic import KDTM, learned

pytestmark = pytest.mark.filterwarnings("ignore:KDTM smooths")

NOMINAL = [True, True, False, True]
KERNELS = ["rbf", "linear", "poly"]


def problem(kind, n_rows=120):
    """Training rows, their labels, and new rows with missing cells and unseen categories."""
    random = np.random.default_rng(0)
    X = random.binomial([1, 3, 50, 4], 0.3, (n_rows + 40, 4)).astype(float)
    X[random.random(X.shape) < 0.05] = np.nan
    X[-5:, 1], X[-10:-3, 0] = 9, 7
    signal = np.nan_to_num(X[:n_rows, [0, 1, 3]]) + random.normal(0, 0.4, (n_rows, 3))
    y = {
        "labels": (signal > 0.7).astype(int),
        "two": np.where(signal[:, 1] > 0.7, "yes", "no"),
        "four": np.digitize(signal.sum(axis=1), [1, 2, 3]),
    }[kind]
    return X[:n_rows], y, X[n_rows:]


@pytest.mark.parametrize("kind", ["labels", "two", "four"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("bandwidth", ["mse", "classwise", 0.2])
@pytest.mark.parametrize("libsvm_rows", [0, 1000])
def test_equals_libsvm_on_the_explicit_embedding(kind, kernel, bandwidth, libsvm_rows, monkeypatch):
    monkeypatch.setattr(svm_machines, "_LIBSVM_ROWS", libsvm_rows)
    X, y, new = problem(kind)
    model = SVMS(bandwidth, kernel=kernel, C=2, gamma_factor=0.5, nominal=NOMINAL).fit(X, y)
    embedding = KDTM(bandwidth, nominal=NOMINAL).fit(X, y)
    points, new_points = embedding.transform(X), embedding.transform(new)
    gamma = 0.5 / (cdist(points, points, "sqeuclidean").mean() if kernel == "rbf" else 1)
    peer = SVC(kernel=kernel, C=2, gamma=gamma, coef0=1, break_ties=True)
    scores, predicted = [], []
    for column in y.T if kind == "labels" else [y]:
        scores.append(peer.fit(points, column).decision_function(new_points))
        predicted.append(peer.predict(new_points))
    assert model.gamma_ == pytest.approx(gamma)
    expected = np.column_stack(scores).squeeze()
    # A margin within the solvers' tolerance of 0 may cast its vote either way.
    margins = peer.set_params(decision_function_shape="ovo").decision_function(new_points)
    clear = np.abs(margins).reshape(len(new), -1).min(axis=1) > 0.002
    assert clear.mean() > 0.6
    np.testing.assert_allclose(model.decision_function(new)[clear], expected[clear], atol=0.02)
    predicted = np.column_stack(predicted).squeeze()
    np.testing.assert_array_equal(model.predict(new)[clear], predicted[clear])


@pytest.mark.parametrize("C", [0.01, 1, 300])
@pytest.mark.parametrize("n_classes, most_bytes", [(2, 0), (2, 10**8), (3, 10**8)])
def test_working_sets_of_category_codes_equal_libsvm(C, n_classes, most_bytes, monkeypatch):
    monkeypatch.setattr(svm_machines, "_LIBSVM_ROWS", 0)
    monkeypatch.setattr(svm_machines, "_stored_bytes", lambda: most_bytes)
    monkeypatch.setattr(kernel_svm, "_WORKING_ROWS", 64)
    random = np.random.default_rng(0)
    X = random.binomial([1, 1, 2, 3, 3, 4, 5, 9, 20], 0.3, (800, 9)).astype(float)
    y = np.digitize(X[:, :5].sum(axis=1) + random.normal(0, 0.7, 800), [2.5, 4][: n_classes - 1])
    X[random.random(X.shape) < 0.02] = np.nan
    model = SVMS(C=C, nominal="all").fit(X[:700], y[:700])
    points = KDTM(nominal="all").fit(X[:700]).transform(X)
    peer = SVC(C=C, gamma=model.gamma_, tol=1e-6).fit(points[:700], y[:700])
    expected = peer.decision_function(points[700:])
    np.testing.assert_allclose(model.decision_function(X[700:]), expected, atol=0.01)


def test_a_solver_that_runs_out_of_steps_says_so(monkeypatch):
    monkeypatch.setattr(svm_machines, "_LIBSVM_ROWS", 0)
    monkeypatch.setattr(svm_machines, "_MOST_STEPS", 5)
    with pytest.warns(MlxWarning, match="short of its optimum"):
        SVMS(nominal=NOMINAL).fit(*problem("two")[:2])


@pytest.mark.parametrize("kind", ["labels", "four"])
@pytest.mark.parametrize("n_rows", [11, 80])
def test_the_learned_bandwidth_follows_numerical_gradients(kind, n_rows):
    X, y, new = problem(kind, n_rows)
    # At 11 rows there are more one-hot columns than rows.
    X, new, nominal = np.tile(X, 2), np.tile(new, 2), NOMINAL * 2
    embedding = KDTM("none", nominal=nominal).fit(X)
    points, new_points = embedding.transform(X), embedding.transform(new)
    Y = y if kind == "labels" else y[:, None] == np.unique(y)
    ridge = KernelRidge(alpha=0.1, kernel="rbf", gamma=0.5 / points.var(axis=0).sum())
    ridge.fit(points, Y - Y.mean(axis=0))
    steps = 1e-4 * np.eye(points.shape[1])
    slopes = np.array(
        [(ridge.predict(points + h) - ridge.predict(points - h)).ravel() for h in steps]
    )
    vectors, values, _ = np.linalg.svd(slopes, full_matrices=False)
    points, new_points = (each @ vectors * np.sqrt(values) for each in (points, new_points))
    peer = SVC(C=10, gamma=0.5 / points.var(axis=0).sum())
    columns = y.T if kind == "labels" else [y]
    expected = np.column_stack([peer.fit(points, c).decision_function(new_points) for c in columns])
    found = SVMS("learned", nominal=nominal).fit(X, y).decision_function(new)
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_the_learned_bandwidth_sees_past_irrelevant_attributes(monkeypatch):
    monkeypatch.setattr(learned, "_MOST_ROWS", 250)
    X = np.random.default_rng(0).integers(4, size=(900, 12))
    y = X[:, 0] % 2 == X[:, 1] // 2
    plain, stretched = (
        SVMS(bandwidth, nominal="all").fit(X[:300], y[:300]).score(X[300:], y[300:])
        for bandwidth in ("none", "learned")
    )
    assert stretched > plain + 0.05


@pytest.mark.filterwarnings("ignore:X holds", "ignore:KDTM smooths")
@pytest.mark.filterwarnings("error")
@given(
    arrays(float, (6, 2), elements=st.sampled_from([0, 1, 2, np.nan])),
    arrays(int, 6, elements=st.integers(0, 2)) | arrays(bool, (6, 3)),
    st.sampled_from(["mse", "classwise", "learned"]),
    st.sampled_from(KERNELS),
)
def test_any_small_problem_gets_finite_scores(X, y, bandwidth, kernel):
    model = SVMS(bandwidth, kernel=kernel, nominal=[True, False]).fit(X, y)
    assert np.isfinite(model.decision_function([[0, 0], [5, np.nan]])).all()


def test_the_baseline_is_an_svm_on_one_hot_features():
    X, y, _ = problem("four")
    X = np.nan_to_num(X[:, NOMINAL], nan=-1)
    points = OneHotEncoder(sparse_output=False).fit_transform(X)
    expected = SVC(C=10, gamma=0.2).fit(points, y).decision_function(points)
    for model in OneHotSVM(gamma=0.2, nominal="all"), SVMS("none", gamma=0.2, nominal="all"):
        np.testing.assert_allclose(model.fit(X, y).decision_function(X), expected, atol=0.01)


@pytest.mark.parametrize("kind", ["labels", "four"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("wide", [False, True])
def test_short_of_memory_it_gives_the_same_results(kind, kernel, wide, monkeypatch):
    X, y, new = problem(kind)
    nominal = NOMINAL
    if wide:
        words = np.random.default_rng(0).random((160, 200)) < 0.02
        both = sparse.csr_array(np.hstack([np.vstack([X, new]), words]))
        X, new, nominal = both[:120], both[120:], NOMINAL + [True] * 200
    model = SVMS(kernel=kernel, gamma_factor=0.1, nominal=nominal)
    expected = model.fit(X, y).decision_function(new)
    monkeypatch.setattr("mlx._learn.solvers.svm_machines.memory_budget", lambda: 1000)
    monkeypatch.setattr(kernels, "_SHARED_CELLS", 2000)
    monkeypatch.delattr(kernels.Kernel, "gram")
    np.testing.assert_allclose(model.fit(X, y).decision_function(new), expected, atol=0.01)


def test_short_of_memory_it_holds_no_gram_matrix(monkeypatch):
    X, y, _ = problem("two", n_rows=3000)
    SVMS(C=1, nominal=NOMINAL).fit(X, y)  # Loading the compiled code takes memory too.
    monkeypatch.setattr("mlx._runtime.memory.total_memory", lambda: 2**29)
    peaks = []
    for workers in 1, 64:
        tracemalloc.start()
        with sharing_memory(workers):
            SVMS(C=1, nominal=NOMINAL).fit(X, y)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[0] > 8 * 3000**2 > 10 * peaks[1]


def test_a_lent_cache_saves_distances_and_changes_nothing(monkeypatch):
    X, y, new = problem("four")
    grid = [
        SVMS(bandwidth, kernel=kernel, C=C, gamma_factor=factor, nominal=NOMINAL)
        for bandwidth in ("mse", "classwise", "learned")
        for kernel in KERNELS
        for C in (1, 5)
        for factor in (0.5, 1)
    ]
    expected = [model.fit(X, y).decision_function(new) for model in grid]
    calls, against = [], geometry.Points.against
    monkeypatch.setattr(geometry.Points, "against", lambda *a: calls.append(1) or against(*a))
    with caching():
        found = [model.fit(X, y).decision_function(new) for model in grid]
    np.testing.assert_array_equal(found, expected)
    assert len(calls) == 3 * len(KERNELS) * 2 + 1


def test_constant_labels_are_predicted_and_ranked_as_constants():
    X, Y, new = problem("labels")
    padded = np.column_stack([np.zeros(len(Y), int), Y, np.ones(len(Y), int)])
    model = SVMS(nominal=NOMINAL).fit(X, padded)
    scores, predicted = model.decision_function(new), model.predict(new)
    assert (scores[:, [0]] < scores[:, 1:]).all() and (scores[:, [-1]] > scores[:, :-1]).all()
    np.testing.assert_array_equal(predicted, scores > 0)
    assert not predicted[:, 0].any() and predicted[:, -1].all()
    assert model.fit(X, padded[:, [0, -1]]).predict(new).tolist() == [[0, 1]] * len(new)
    assert model.fit(X, ["one"] * len(X)).predict(new).tolist() == ["one"] * len(new)


def test_identical_rows_predict_the_commoner_class():
    model = SVMS().fit([[0.1, 0.7]] * 7, list("abbbcca"))
    assert (model.gamma_, model.predict([[0.1, 0.7], [3, 4]]).tolist()) == (1, ["b", "b"])


def test_undeclared_codes_warn():
    with pytest.warns(MlxWarning, match="pass nominal="):
        SVMS().fit([[0], [1], [2]], [0, 1, 1])


def test_an_overflowing_kernel_is_explained():
    model = SVMS(kernel="poly", degree=9, scale="none")
    with pytest.raises(MlxError, match="Lower gamma or degree"):
        model.fit([[0.5], [1e30]], [0, 1])
    with pytest.raises(MlxError, match="far outside"):
        model.fit([[0.5], [1]], [0, 1]).predict([[1e90]])


@pytest.mark.parametrize("name", ["car", "balance-scale"])
def test_designed_data_is_refused_whole_and_warns_in_folds(name, benchmark_data):
    data = load(name)
    with pytest.raises(MlxError, match=r"one point.*factorial.*bandwidth: none"):
        SVMS().fit(data.frame(), data.Y)
    data = data.take(np.random.default_rng(0).permutation(len(data)))
    with pytest.warns(MlxWarning, match="nearly vanish.*bandwidth: none"):
        cross_val_score(SVMS(), data.frame(), data.Y, cv=3)
    with warnings.catch_warnings(action="error"):
        assert cross_val_score(SVMS("none"), data.frame(), data.Y, cv=3).mean() > 0.85
