import csv
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import LinearConstraint, minimize
from sklearn.metrics.pairwise import pairwise_kernels

from mlx._runtime.memory import sharing_memory
from mlx._runtime.progress import reporting_to
from mlx.classifiers import RankSVM
from mlx.classifiers.rank_svm import best_thresholds
from mlx.datasets import load
from mlx.errors import MlxError, MlxWarning
from mlx.metrics import evaluate

YAHOO = (
    "arts business computers education entertainment health recreation reference science social "
    "society"
)


def problem(seed=0, n_rows=14, n_labels=4):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 3))
    Y = X @ random.normal(size=(3, n_labels)) + random.normal(size=(n_rows, n_labels)) > 0.3
    return X, Y


def pair_matrix(Y, C):
    """A row for each pair, over the flattened (rows, labels) scores; and the pairs' costs."""
    signs, costs = [], []
    for i, row in enumerate(Y):
        for on in np.flatnonzero(row):
            for off in np.flatnonzero(~row):
                signs.append(np.zeros(Y.shape))
                signs[-1][i, on], signs[-1][i, off] = 1, -1
                costs.append(C / (row.sum() * (~row).sum()))
    return np.reshape(signs, (len(costs), -1)), np.array(costs)


def general_solver(gram, Y, C):
    """The optimum and the scores without biases, by SLSQP on the dual."""
    signs, costs = pair_matrix(Y, C)
    expanded = np.kron(gram, np.eye(Y.shape[1]))
    hessian = signs @ expanded @ signs.T
    # The last balance follows from the others.
    balance = signs.reshape(-1, *Y.shape).sum(axis=1).T[:-1]
    found = minimize(
        lambda a: (a @ hessian @ a / 2 - a.sum(), hessian @ a - 1),
        np.zeros(len(costs)),
        jac=True,
        method="SLSQP",
        bounds=[(0, cost) for cost in costs],
        constraints=LinearConstraint(balance, 0, 0),
        options={"ftol": 1e-11, "maxiter": 2000},
    )
    return -found.fun, (expanded @ signs.T @ found.x).reshape(Y.shape)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("C", [0.05, 10])
@pytest.mark.parametrize("awkward", [False, True])
def test_matches_a_general_solver(kernel, C, awkward):
    X, Y = problem(seed=awkward + 1)
    if awkward:
        Y[0], Y[1], X[2], Y[2] = False, True, X[3], ~Y[3]
        Y = np.column_stack([np.zeros(len(Y), bool), Y])
    gram = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=0.5, degree=2, coef0=1)
    optimum, unbiased = general_solver(gram, Y, C)
    model = RankSVM(kernel=kernel, C=C, gamma=0.5, degree=2, scale="none")
    assert model.fit(X, Y).objective_ == pytest.approx(optimum, rel=2e-3)
    assert model.set_params(tol=1e-7).fit(X, Y).objective_ == pytest.approx(optimum, rel=1e-5)
    # The scores that a user gets attain that optimum: w is unique, and the biases do the rest.
    scores, (signs, costs) = model.decision_function(X), pair_matrix(Y, C)
    assert np.ptp((scores - unbiased)[:, Y.any(axis=0)], axis=0).max() < 5e-3
    half_square = np.vdot(unbiased, np.linalg.pinv(gram, 1e-10) @ unbiased) / 2
    primal = half_square + costs @ np.maximum(0, 1 - signs @ scores.ravel())
    assert primal == pytest.approx(optimum, rel=1e-3)


def naive_threshold(scores, labels):
    values = np.unique(scores)
    options = [values[0] - 1, *(values[1:] + values[:-1]) / 2, values[-1] + 1]
    return min(options, key=lambda threshold: np.sum((scores > threshold) != labels))


@given(arrays(float, (4, 5), elements=st.integers(-3, 3)), arrays(bool, (4, 5)))
def test_best_thresholds_match_a_search(scores, labels):
    assert best_thresholds(scores, labels).tolist() == list(map(naive_threshold, scores, labels))


def test_label_sets_come_from_the_least_squares_threshold():
    X, Y = problem(n_rows=150)
    model = RankSVM().fit(X[:100], Y[:100])
    scores = model.decision_function(X)
    design = np.column_stack([scores[:, :-1], np.ones(len(X))])
    wanted = list(map(naive_threshold, scores[:100], Y[:100]))
    thresholds = design @ np.linalg.lstsq(design[:100], wanted)[0]
    np.testing.assert_array_equal(model.predict(X), scores > thresholds[:, None])


def test_single_label_data_gets_the_top_label():
    X, _ = problem(n_rows=60)
    y = np.array(["a", "b", "c"])[X.argmax(axis=1)]
    model = RankSVM().fit(X, y)
    assert (model.predict(X) == model.classes_[model.decision_function(X).argmax(axis=1)]).all()
    assert model.score(X, y) > 0.9


@pytest.mark.filterwarnings("ignore:No two labels")
@pytest.mark.filterwarnings("error")
@given(
    arrays(float, (6, 2), elements=st.sampled_from([0, 0.5, 1])),
    arrays(bool, st.tuples(st.just(6), st.integers(1, 4)), fill=st.nothing()),
    st.sampled_from(["rbf", "linear", "poly"]),
    st.sampled_from([0.001, 1, 100]),
)
def test_any_small_problem_converges_and_keeps_constant_labels(X, Y, kernel, C):
    model = RankSVM(kernel=kernel, C=C).fit(X, Y)
    predicted, constant = model.predict(X), Y.all(axis=0) | ~Y.any(axis=0)
    assert model.duality_gap_ < 1e-3
    np.testing.assert_array_equal(predicted[:, constant], Y[:, constant])


def test_nested_labels_are_ranked_by_frequency_with_a_warning():
    with pytest.warns(MlxWarning, match="learns nothing"):
        model = RankSVM().fit([[0], [1], [2]], [[0, 1, 0], [1, 1, 0], [1, 1, 1]])
    assert np.argsort(-model.decision_function([[5]])[0]).tolist() == [1, 0, 2]


def test_stopping_early_warns_and_reports_progress():
    heard = []
    with (
        reporting_to(lambda stage, share: heard.append(share)),
        pytest.warns(MlxWarning, match="did not reach a duality gap of 0.001 in 4 passes"),
    ):
        model = RankSVM(max_iter=4, C=100).fit(*problem(n_rows=80))
    assert model.duality_gap_ > 1e-3 and model.n_iter_ == 4
    assert heard == sorted(heard) and heard[-1] == 1


@pytest.mark.parametrize(("memory", "way_out"), [(10**8, "fewer rows"), (10**10, "--jobs 2")])
def test_too_many_rows_are_refused_at_once(memory, way_out, monkeypatch):
    monkeypatch.setattr("mlx._runtime.memory.total_memory", lambda: memory)
    with sharing_memory(4), pytest.raises(MlxError, match=rf"needs 3\.2\d GB.*{way_out}"):
        RankSVM().fit(*problem(n_rows=20_000))


def test_numba_waits_for_a_fit():
    code = "import sys, mlx.classifiers as c; c.RankSVM(); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_compiles_where_no_cache_can_be_written():
    from mlx._runtime.compiled import compiled

    # numba finds no cache folder for code without a file, just as in a read-only installation.
    assert compiled(eval(compile("lambda x: x + 1", "nowhere.py", "eval")))(1) == 2


def results(name, **settings):
    train, test = load(name, split=True).train_test()
    model = RankSVM(nominal=train.nominal, scale="none", **settings).fit(train.X, train.Y)
    return model, evaluate(test.Y, *model.predict_and_score(test.X))


def test_yeast_matches_elisseeff_and_weston(benchmark_data, reference):
    _, found = results("yeast", kernel="poly", degree=8, C=1)
    with (reference / "published.csv").open() as file:
        published = {
            row[5]: float(row[6])
            for row in csv.reader(file)
            if row[1:5] == ["yeast", "split", "rank-svm", "degree=8"]
        }
    assert len(published) == 4
    assert {metric: found[metric] for metric in published} == pytest.approx(published, abs=0.012)


def test_yahoo_average_precision(benchmark_data):
    found = [results(f"yahoo-{name}")[1]["average_precision"] for name in YAHOO.split()]
    assert np.mean(found) > 0.69


@pytest.mark.parametrize("name", ["enron", "medical"])
@pytest.mark.parametrize("C", [1, 10])
def test_rare_labels_do_not_slow_the_solver(name, C, benchmark_data):
    assert results(name, C=C)[0].n_iter_ < 60
