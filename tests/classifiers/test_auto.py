import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from mlx._learn.base.folds import Splitter
from mlx._learn.base.rows import Rows
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.solvers import linear_svm as linear
from mlx._learn.solvers.logistic import fit_logistic
from mlx._learn.solvers.proportional_fitting import fit_proportions
from mlx._learn.validation.out_of_sample import InnerFolds
from mlx._runtime.progress import reporting_to
from mlx.classifiers import AutoClassifier
from mlx.classifiers.auto.calibration import blend_weights
from mlx.classifiers.auto.members import members_for
from mlx.classifiers.decision import BestExpectedSet, decision_for
from mlx.classifiers.views import ViewMaker
from mlx.datasets import load
from mlx.errors import MlxError
from mlx.metrics import evaluate

pytestmark = pytest.mark.filterwarnings("error")


def coin_tosses(n_rows, n_labels=5):
    """Features, labels, and the probabilities that the labels were drawn with."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4))
    chances = expit(X @ rng.normal(size=(4, n_labels)) + np.sin(2 * X[:, :1]) - 1)
    return X, rng.random(chances.shape) < chances, chances


def keywords(n_rows, n_terms=3000):
    """Ten random terms a row, and one of each of its three labels' twenty own."""
    rng = np.random.default_rng(0)
    Y = rng.random((n_rows, 3)) < 0.4
    own = np.where(Y, rng.integers(20, size=Y.shape) + np.array([0, 20, 40]), 60)
    columns = np.hstack([own, rng.integers(61, n_terms, (n_rows, 10))]).ravel()
    rows = np.repeat(np.arange(n_rows), 13)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (n_rows, n_terms)), Y


def test_its_probabilities_are_near_the_true_ones_on_new_rows_and_out_of_sample():
    X, Y, chances = coin_tosses(2500)
    model = AutoClassifier().fit(X[:800], Y[:800])
    found = model.predict_proba(X[800:])
    guessing = np.abs(chances - chances.mean(axis=0)).mean()
    assert np.abs(found - chances[800:]).mean() < guessing / 3
    assert np.abs(model.free_scores() - chances[:800]).mean() < guessing / 3
    for low in (0, 0.2, 0.4, 0.6, 0.8):
        cells = (found >= low) & (found < low + 0.2)
        assert found[cells].mean() == pytest.approx(Y[800:][cells].mean(), abs=0.04)
    assert sum(model.members_.values()) == pytest.approx(1)
    assert model.diagnostics() == {"members": model.members_}


@pytest.mark.parametrize("splitting", ["folds", "group", "time"])
@pytest.mark.parametrize("kind", ["numbers", "terms", "categories"])
def test_no_member_scores_a_row_by_its_own_labels_or_those_of_its_group(kind, splitting):
    rng = np.random.default_rng(1)
    X = keywords(200)[0] if kind == "terms" else rng.integers(4, size=(200, 12)).astype(float)
    y, splitter = rng.integers(3, size=200), Splitter()
    if splitting != "folds":
        twins = np.arange(200) // 2
        X, y, splitter = X[twins], y[twins], Splitter(splitting, column=twins)
    table = FeatureMatrix(X, np.full(X.shape[1], kind == "categories"))
    rows, views = Rows(table, y, splitter=splitter), ViewMaker(table, {}).transform(table)
    labels, folds = rows.targets.matrix, InnerFolds.for_method(rows, 0)
    members = members_for(views, labels, False, 0)
    assert len(members) >= 4
    for name, member in members.items():
        scores = member.validate(views, labels, folds)
        assert (scores.argmax(axis=1) == y[folds.scored]).mean() < 0.5, name


def test_svm_s_carries_a_rule_that_only_it_finds():
    X = np.array(list(itertools.product(range(3), repeat=6)), float)
    X = X[np.random.default_rng(0).permutation(len(X))]
    y = (X == 0).sum(axis=1) == 2
    model = AutoClassifier(nominal="all").fit(X[:250], y[:250])
    assert model.score(X[250:], y[250:]) > 0.95
    assert next(iter(model.members_)).startswith("SVM-S (learned")


def test_each_label_learns_from_its_own_kind_of_feature():
    terms, Y = keywords(3600)
    rng = np.random.default_rng(1)
    numbers, vectors = rng.normal(500, 100, (3600, 2)), rng.normal(size=(3600, 8)) / 8**0.5
    Y = np.column_stack([Y, np.abs(numbers[:, 0] - 500) < 50, vectors[:, 0] * vectors[:, 1] > 0])
    X = sparse.hstack([numbers, terms / 13**0.5, vectors], "csr")
    groups = {"words": (2, 3002), "embedding": (3002, 3010)}
    model = AutoClassifier("hamming_loss", feature_groups=groups).fit(X[:2600], Y[:2600])
    assert (model.predict(X[2600:]) == Y[2600:]).mean(axis=0).min() > 0.85


def test_much_text_needs_no_square_matrix_and_shows_progress():
    X, Y = keywords(13_000)
    AutoClassifier().fit(X[:20], Y[:20])  # Compiling takes memory too.
    stages = set()
    tracemalloc.start()
    with reporting_to(lambda stage, share: stages.add(stage)):
        model = AutoClassifier().fit(X[:12_000], Y[:12_000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12_000**2
    assert "fitting linear SVMs" in stages
    assert (model.predict(X[12_000:]) == Y[12_000:]).mean() > 0.99


def test_the_number_of_threads_changes_no_bit():
    X, Y, _ = coin_tosses(600)
    answers = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            answers.append(AutoClassifier().fit(X, Y).predict_proba(X + 0.1))
    np.testing.assert_array_equal(*answers)


def test_odd_data_gives_probabilities():
    X, Y = np.full((6, 3), [7, np.nan, 0]), np.array([[1, 0, 1], [1, 0, 0]] * 3)
    assert AutoClassifier().fit(X, Y).predict([[1e90, 0, 1]])[0, :2].tolist() == [1, 0]
    assert not AutoClassifier().fit(X, 0 * Y).predict(X).any()
    assert AutoClassifier().fit(np.eye(2), ["a", "a"]).predict_proba([[3, 3]]).tolist() == [[1]]


@pytest.mark.parametrize(
    ("groups", "message"),
    [({"a": (2, 9)}, "'a' ends at 9"), ({"a": (2, 2)}, "start, stop"), ([1], "mapping")],
)
def test_bad_groups_are_named(groups, message):
    with pytest.raises(MlxError, match=message):
        AutoClassifier(feature_groups=groups).fit(np.eye(4), [0, 1, 0, 1])


def test_a_bag_of_words_looks_the_same_however_it_is_stored():
    X = keywords(50, 200)[0].sign()

    def terms(values, nominal):
        table = FeatureMatrix(values, np.full(200, nominal))
        views = ViewMaker(table, {}).transform(table)
        return (views.all @ views.all.T).toarray()

    expected = terms(X, False)
    for values, nominal in ((X.toarray(), False), (X, True), (1 - X.toarray(), True)):
        np.testing.assert_allclose(terms(values, nominal), expected, atol=1e-9)


def test_the_linear_svms_are_liblinears_on_rescaled_terms():
    X, Y = keywords(150, 100)
    X = X.toarray() / 13**0.5
    found = linear.fit_linear_svms(X, 100, Y, 0.5, 0)
    for weights, y in zip(found.T, Y.T, strict=True):
        prior = (y.sum() + 0.5) / (len(y) + 1)
        odds = ((X[y] > 0).sum(axis=0) + 1) / ((X[~y] > 0).sum(axis=0) + (1 - prior) / prior)
        scale = np.sqrt(np.abs(np.log(odds * (1 - prior) / prior)) ** 1.5 + 0.02)
        scale *= np.linalg.norm(X) / np.linalg.norm(X * scale)
        svm = LinearSVC(C=0.5, intercept_scaling=0.3**0.5, tol=1e-8).fit(X * scale, y)
        np.testing.assert_allclose(weights, [*svm.coef_[0] * scale, *svm.intercept_], atol=1e-3)


def test_the_logistic_regression_is_scikit_learns():
    X, Y, _ = coin_tosses(300)
    theirs = LogisticRegression(C=0.25, fit_intercept=False, tol=1e-9).fit(X, Y[:, 0])
    np.testing.assert_allclose(fit_logistic(X.T, Y[:, 0], 4.0), theirs.coef_[0], atol=1e-3)


def test_the_weights_are_the_best_convex_mix():
    _, Y, chances = coin_tosses(20_000, 1)
    noise = np.random.default_rng(1).normal(size=(2, *Y.shape))
    scores = [chances + 0.1 * noise[0], chances + 0.2 * noise[1], chances + 0.3 * noise[0]]
    best = optimize.minimize(
        lambda weights: np.square(np.tensordot(weights, scores, 1) - Y).mean(),
        [0.3, 0.3, 0.4],
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-12,
    )
    assert blend_weights(scores, Y)[:, 0] == pytest.approx(best.x, abs=0.01)


SETS = np.array(list(itertools.product([False, True], repeat=3)))


@pytest.mark.parametrize("metric", ["accuracy", "f1", "subset_accuracy"])
@given(st.lists(st.floats(0.02, 0.98), min_size=3, max_size=3))
def test_with_independent_labels_the_set_is_the_best_of_all_by_brute_force(metric, chances):
    weights = np.where(SETS, chances, 1 - np.array(chances)).prod(axis=1)

    def expected(guess):
        both, sizes = (SETS & guess).sum(axis=1), SETS.sum(axis=1) + guess.sum()
        ratio = {"accuracy": both / (sizes - both).clip(1), "f1": 2 * both / sizes.clip(1)}
        same = (guess == SETS).all(axis=1)
        return weights @ np.where(same, 1, ratio.get(metric, 0))

    picked = BestExpectedSet(metric, np.repeat(SETS, 5, axis=0)).apply(np.array([chances]))[0]
    assert expected(picked) == pytest.approx(max(map(expected, SETS)), abs=0.005)


@given(st.integers(0, 2**32 - 1))
def test_proportional_fitting_reaches_any_marginals_that_the_sets_can_have(seed):
    rng = np.random.default_rng(seed)
    sets = rng.random((60, 12)) < 0.2
    # A parent that is on with any of its children made the simultaneous steps swing.
    sets[:, 0] = sets[:, 1:6].any(axis=1)
    wanted = rng.dirichlet(np.full(60, 0.1), 5) @ sets
    shares = fit_proportions(sets, rng.integers(1, 50, 60), wanted)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_allclose(shares @ sets, wanted, atol=0.03)


def test_no_row_gets_an_absurd_set_where_labels_come_in_large_families():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 6))
    family = rng.random((1500, 3)) < expit(3 * X[:, :3] - 2)
    Y = np.hstack([family, np.repeat(family, 8, axis=1) & (rng.random((1500, 24)) < 0.5)])
    predicted, scores = AutoClassifier().fit(X[:700], Y[:700]).predict_and_score(X[700:])
    assert not (predicted & (scores < 0.1)).any()
    assert predicted[scores.max(axis=1) > 0.8].any(axis=1).all()


def test_labels_that_never_meet_are_not_predicted_together():
    chances, apart = np.array([[0.45, 0.4, 0.15]]), np.repeat(np.eye(3, dtype=bool), 5, axis=0)
    assert BestExpectedSet("accuracy", apart).apply(chances).tolist() == [[True, False, False]]
    together = np.repeat([[True, True, False], [False, False, True]], 5, axis=0)
    chances = np.array([[0.45, 0.45, 0.55], [0.55, 0.55, 0.45]])
    assert (BestExpectedSet("accuracy", together).apply(chances) == together[[9, 0]]).all()


def test_each_metric_is_best_under_its_own_rule():
    rng = np.random.default_rng(0)
    chances = expit(rng.normal([0, -1, -2, -3, -4], 1.2, (20_000, 5)))
    Y, names = (
        rng.random(chances.shape) < chances,
        ["hamming_loss", "accuracy", "micro_f1", "macro_f1"],
    )
    predicted = {name: decision_for(name, chances, Y).apply(chances) for name in names}
    scores = {name: evaluate(Y, predicted[name]) for name in names}
    assert min(names, key=lambda rule: scores[rule]["hamming_loss"]) == "hamming_loss"
    for metric in names[1:]:
        assert max(names, key=lambda rule: scores[rule][metric]) == metric
    for other in ("my_cost", "average_precision", "macro_auc"):
        assert (decision_for(other, chances, Y).apply(chances) == predicted["accuracy"]).all()


def test_it_passes_the_published_figure_on_emotions(benchmark_data):
    train, test = load("emotions", split=True).train_test()
    predicted = AutoClassifier().fit(train.X, train.Y).predict(test.X)
    assert evaluate(test.Y, predicted)["micro_f1"] > 0.673
