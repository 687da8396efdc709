import csv

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from mlx.classifiers import MLkNN
from mlx.datasets import load
from mlx.errors import MlxWarning
from mlx.metrics import evaluate


def naive_scores(X, Y, queries, k, s):
    own = np.argsort(cdist(X, X) + 1e9 * np.eye(len(X)))[:, :k]
    near = np.argsort(cdist(queries, X))[:, :k]
    scores = np.empty((len(queries), Y.shape[1]))
    for j, y in enumerate(Y.T):
        prior, counts = (s + y.sum()) / (2 * s + len(y)), y[own].sum(axis=1)
        for i, count in enumerate(y[near].sum(axis=1)):
            on, off = (
                (s + (counts[y == v] == count).sum()) / (s * (k + 1) + (y == v).sum())
                for v in (1, 0)
            )
            scores[i, j] = prior * on / (prior * on + (1 - prior) * off)
    return scores


@pytest.mark.parametrize(("k", "smoothing"), [(1, 1), (5, 0.3), (270, 1)])
def test_scores_follow_the_formula(k, smoothing):
    rng = np.random.default_rng(k)
    X, queries = rng.random((300, 3)), rng.random((20, 3))
    Y = (X + rng.normal(0, 0.2, X.shape) > [0.5, 9, -0.3]).astype(int)
    model = MLkNN(k, smoothing=smoothing, scale="none").fit(X, Y)
    expected = naive_scores(X, Y, queries, k, smoothing)
    assert model.predict_proba(queries) == pytest.approx(expected)
    assert (model.predict(queries) == (expected > 0.5)).all()


def test_too_large_a_k_is_reduced_with_a_warning():
    with pytest.warns(MlxWarning, match="using k = 2"):
        MLkNN().fit([[0], [1], [2]], [0, 1, 1])


def test_kdtm_distance_uses_the_worked_bandwidth():
    X = np.repeat([0, 1, 2], [10, 6, 4])[:, None]
    model = MLkNN(4, nominal="all", nominal_distance="kdtm").fit(X, X[:, 0])
    distances = model._neighborhood.leave_one_out(4).distances[-1]
    assert distances**2 == pytest.approx([0, 0, 0, 0.722062], abs=1e-6)


@pytest.mark.parametrize("name", ["emotions", "yeast"])
def test_mulan_is_matched_to_six_decimals(name, benchmark_data, reference):
    train, test = load(name, split=True).train_test()
    model = MLkNN().fit(train.X, train.Y)
    scores = model.predict_proba(test.X)
    ours = evaluate(test.Y, model.predict(test.X), scores)
    with (reference / "mulan-ml-knn.csv").open() as file:
        theirs = {r["metric"]: r["value"] for r in csv.DictReader(file) if r["dataset"] == name}
    assert len(theirs) == 9
    assert {metric: f"{ours[metric]:.6f}" for metric in theirs} == theirs
    if name == "emotions":
        path = reference / "mulan-ml-knn-emotions-scores.csv"
        assert scores == pytest.approx(np.loadtxt(path, delimiter=",", skiprows=1), abs=1e-12)
