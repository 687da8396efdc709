"""Each method beside scikit-learn, scikit-multilearn-ng or a naive version of its description."""

import csv
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn import metrics, multioutput
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC, LinearSVC

from mlx._learn.base.folds import Splitter
from mlx.classifiers import MLkNN
from mlx.classifiers.baselines import Logistic
from mlx.classifiers.boosting import Boosting
from mlx.classifiers.br_knn import BRkNN
from mlx.classifiers.naive_bayes import NaiveBayes
from mlx.classifiers.svm_s import OneHotSVM
from mlx.classifiers.transformations.binary_relevance import BinaryRelevance
from mlx.classifiers.transformations.chain import ClassifierChain, EnsembleOfChains
from mlx.classifiers.transformations.homer import HOMER
from mlx.classifiers.transformations.iblr import IBLR
from mlx.classifiers.transformations.label_ranking import CalibratedLabelRanking
from mlx.classifiers.transformations.powerset import LabelPowerset
from mlx.classifiers.transformations.rakel import RAkEL
from mlx.classifiers.transformations.stacking import Stacking
from mlx.datasets import load
from mlx.errors import MlxError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(90, 4)), rng.normal(size=(30, 4))
Y = (X @ rng.normal(size=(4, 5)) + rng.normal(size=(90, 5)) > 0.5).astype(int)
BASE = GaussianNB()
WRAPPERS = [
    BinaryRelevance,
    ClassifierChain,
    EnsembleOfChains,
    LabelPowerset,
    RAkEL,
    HOMER,
    CalibratedLabelRanking,
    Stacking,
    IBLR,
]


def positive(X, y, new):
    return clone(BASE).fit(X, y).predict_proba(new)[:, 1]


def per_label(X, Y, new):
    return np.column_stack([positive(X, y, new) for y in Y.T])


def naive_powerset(X, Y, new, base=BASE):
    model = clone(base).fit(X, ["".join(map(str, row)) for row in Y])
    sets = np.array([list(name) for name in model.classes_], dtype=int)
    chances = model.predict_proba(new)
    return sets[chances.argmax(axis=1)], chances @ sets


def check(model, scores, predicted=None):
    model.fit(X, Y)
    assert model.predict_proba(NEW) == pytest.approx(scores)
    assert (model.predict(NEW) == (scores > 0.5 if predicted is None else predicted)).all()


def test_br_is_one_against_the_rest():
    check(BinaryRelevance(BASE), OneVsRestClassifier(BASE).fit(X, Y).predict_proba(NEW))
    check(BinaryRelevance(), Logistic().fit(X, Y).predict_proba(NEW))


def test_margins_keep_their_order_and_their_cut():
    model, peer = BinaryRelevance(LinearSVC()).fit(X, Y), OneVsRestClassifier(LinearSVC()).fit(X, Y)
    assert (model.predict(NEW) == peer.predict(NEW)).all()
    assert (model.predict_proba(NEW).argsort() == peer.decision_function(NEW).argsort()).all()


@pytest.mark.parametrize("order", ["given", "random"])
def test_the_chain_is_scikit_learns(order):
    model = ClassifierChain(LogisticRegression(), order=order)
    used = model.fit(X, Y).order_.tolist()
    assert (used == [0, 1, 2, 3, 4]) == (order == "given")
    peer = multioutput.ClassifierChain(LogisticRegression(), order=used).fit(X, Y)
    check(model, peer.predict_proba(NEW))


def test_ecc_averages_scikit_learns_chains_on_bootstrap_samples():
    draws, scores = np.random.default_rng(7), []
    for _ in range(3):
        order, rows = draws.permutation(5), draws.integers(90, size=90)
        chain = multioutput.ClassifierChain(BASE, order=order).fit(X[rows], Y[rows])
        scores.append(chain.predict_proba(NEW))
    check(EnsembleOfChains(BASE, n_chains=3, random_state=7), np.mean(scores, axis=0))


def test_powerset_is_the_base_on_label_sets():
    predicted, scores = naive_powerset(X, Y, NEW)
    check(LabelPowerset(BASE), scores, predicted)


def test_powerset_is_scikit_multilearns():
    peer = pytest.importorskip("skmultilearn.problem_transform").LabelPowerset(BASE).fit(X, Y)
    check(LabelPowerset(BASE), peer.predict_proba(NEW).toarray(), peer.predict(NEW).toarray())


def test_the_default_base_reaches_the_optimum_of_logistic_regression():
    exact = LogisticRegression(C=3, tol=1e-10, max_iter=10_000)
    _, expected = naive_powerset(minmax_scale(X), Y, minmax_scale(X), exact)
    found = LabelPowerset(Logistic(C=3)).fit(X, Y).predict_proba(X)
    assert found == pytest.approx(expected, abs=2e-3)


def test_rare_sets_go_to_their_commonest_subsets():
    common = [[1, 0, 0, 0]] * 4 + [[1, 1, 0, 0]] * 3 + [[0, 1, 0, 0]] * 2 + [[0, 0, 1, 0]] * 2
    labels = np.array([*common, [1, 1, 1, 0], [0, 0, 0, 1]])
    # Row 11 becomes three: {1} would add nothing to {0} and {0, 1}. Row 12 has no common subset.
    rows, split = [*range(11), 11, 11, 11], [*common, [1, 0, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0]]
    _, expected = naive_powerset(X[rows], np.array(split), NEW)
    found = LabelPowerset(BASE, min_count=2).fit(X[:13], labels).predict_proba(NEW)
    assert found == pytest.approx(expected)


def test_with_a_cap_rare_sets_go_to_their_largest_subsets():
    common = [[1, 0, 0, 0]] * 4 + [[1, 1, 0, 0]] * 2 + [[0, 1, 0, 0]] * 3 + [[0, 0, 1, 0]] * 2
    # The pair comes first, though it is the rarest, and then the commonest single label.
    split = np.array([*common, [1, 1, 0, 0], [1, 0, 0, 0]])
    _, expected = naive_powerset(X[[*range(12), 11]], split, NEW)
    model = LabelPowerset(BASE, min_count=2, max_subsets=2).fit(X[:12], [*common, [1, 1, 1, 0]])
    assert model.predict_proba(NEW) == pytest.approx(expected)


def test_rakel_averages_powersets():
    model, answers = RAkEL(BASE, n_models=4), [[] for _ in range(5)]
    for subset in model.fit(X, Y).subsets_:
        found = np.array(naive_powerset(X, Y[:, subset], NEW))
        for place, label in enumerate(subset):
            answers[label].append(found[:, :, place])
    votes, scores = np.stack([np.mean(own, axis=0) for own in answers], axis=2)
    check(model, scores, votes > 0.5)


@given(st.integers(1, 12), st.integers(1, 5), st.integers(0, 99), st.booleans())
def test_rakels_subsets_differ_and_hold_every_label(n_labels, size, seed, fewest):
    count = -(-n_labels // size) if fewest else None
    model = RAkEL(subset_size=size, n_models=count, random_state=seed)
    subsets = model.fit(X[:2], np.ones((2, n_labels))).subsets_
    possible = len(list(combinations(range(n_labels), min(size, n_labels))))
    assert len(set(map(frozenset, subsets))) == len(subsets) == min(count or 2 * n_labels, possible)
    assert {len(set(subset)) for subset in subsets} == {min(size, n_labels)}
    assert set(subsets.ravel()) == set(range(n_labels))


def test_homer_groups_labels_that_occur_together_and_asks_downwards():
    groups = np.column_stack([X[:, 0] > 0.3, X[:, 0] < -0.3])
    labels = np.tile(groups, 2) & (np.random.default_rng(1).random((90, 4)) < 0.8)
    scores, predicted = np.empty((30, 4)), np.empty((30, 4), bool)
    for branch in ([0, 2], [1, 3]):
        rows = labels[:, branch].any(axis=1)
        above, below = (
            positive(X, rows, NEW)[:, None],
            per_label(X[rows], labels[rows][:, branch], NEW),
        )
        scores[:, branch], predicted[:, branch] = above * below, (above > 0.5) & (below > 0.5)
    for seed in range(5):
        model = HOMER(BASE, n_branches=2, random_state=seed).fit(X, labels)
        assert model.predict_proba(NEW) == pytest.approx(scores)
        assert (model.predict(NEW) == predicted).all()


def test_homers_tree_is_balanced():
    labels = np.random.default_rng(1).random((90, 20)) < np.linspace(0, 0.5, 20)
    sizes = [sorted(map(len, node.branches)) for node in HOMER(BASE).fit(X, labels)._nodes]
    assert sizes[0] == [6, 7, 7]
    assert all(own[-1] - own[0] <= 1 for own in sizes)


def test_clr_counts_votes_against_a_neutral_label():
    votes = np.zeros((30, 6))
    for first, second in combinations(range(6), 2):
        rows = np.ones(90, bool) if second == 5 else Y[:, first] != Y[:, second]
        wins = positive(X[rows], Y[rows, first], NEW) > 0.5
        votes[:, first] += wins
        votes[:, second] += ~wins
    model = CalibratedLabelRanking(BASE).fit(X, Y)
    assert (model.predict(NEW) == (votes[:, :5] > votes[:, 5:])).all()
    ranked = np.take_along_axis(votes, model.predict_proba(NEW).argsort(axis=1), axis=1)
    assert (np.diff(ranked) >= 0).all()


def test_stacking_learns_from_scores_of_held_out_rows():
    held_out = np.empty(Y.shape)
    for train, test in Splitter().split(Y == 1, 5, np.random.default_rng(0)):
        held_out[test] = per_label(X[train], Y[train], X[test])
    expected = per_label(np.hstack([X, held_out]), Y, np.hstack([NEW, per_label(X, Y, NEW)]))
    check(Stacking(BASE), expected)


def test_iblr_regresses_on_the_neighbours_shares():
    search = NearestNeighbors(n_neighbors=6).fit(X)
    own, new = (Y[search.kneighbors(rows)[1]].mean(axis=1) for rows in (None, NEW))
    expected = OneVsRestClassifier(LogisticRegression()).fit(own, Y).predict_proba(new)
    check(IBLR(Logistic(scale="none"), k=6, scale="none"), expected)


@pytest.mark.parametrize("n_labels", [1, 2, 3, 5])
def test_br_knn_decides_a_tie_as_mulans_smoothing_does(n_labels):
    labels = Y[:, :n_labels]
    votes = labels[NearestNeighbors(n_neighbors=4).fit(X).kneighbors(NEW)[1]].sum(axis=1)
    # (votes + 1/n) / (k + Q/n) >= 1/2, in whole numbers.
    expected = 2 * (90 * votes + 1) >= 90 * 4 + n_labels
    assert (votes == 2).any()
    assert (BRkNN(4, scale="none").fit(X, labels).predict(NEW) == expected).all()


@pytest.mark.parametrize(("name", "accuracy"), [("emotions", 0.5099), ("yeast", 0.4818)])
def test_br_knn_gives_mulans_accuracy_at_the_default_k(name, accuracy, benchmark_data):
    train, test = load(name, split=True).train_test()
    predicted = BRkNN().fit(train.X, train.Y).predict(test.X)
    ours = metrics.jaccard_score(test.Y, predicted, average="samples")
    assert ours == pytest.approx(accuracy, abs=5e-5)


def test_br_knn_scores_by_the_neighbours_shares():
    search = NearestNeighbors(n_neighbors=4).fit(X)
    own, new = (Y[search.kneighbors(rows)[1]].mean(axis=1) for rows in (None, NEW))
    model = BRkNN(4, scale="none")
    check(model, new)
    assert model.free_scores() == pytest.approx(own)


@pytest.mark.parametrize("name", ["emotions", "yeast"])
def test_br_knn_gives_mulans_figures(name, benchmark_data, reference):
    train, test = load(name, split=True).train_test()
    predicted, scores = BRkNN(11).fit(train.X, train.Y).predict_and_score(test.X)
    found = {
        "hamming_loss": metrics.hamming_loss(test.Y, predicted),
        "accuracy": metrics.jaccard_score(test.Y, predicted, average="samples"),
        "f1": metrics.f1_score(test.Y, predicted, average="samples"),
        "subset_accuracy": metrics.accuracy_score(test.Y, predicted),
    }
    for mean in ("micro", "macro"):
        parts = metrics.precision_recall_fscore_support(test.Y, predicted, average=mean)[:3]
        found |= dict(
            zip([f"{mean}_{n}" for n in ("precision", "recall", "f1")], parts, strict=True)
        )
        found[f"{mean}_auc"] = metrics.roc_auc_score(test.Y, scores, average=mean)
    with (reference / "mulan-more-metrics.csv").open() as file:
        rows = [
            r for r in csv.DictReader(file) if (r["dataset"], r["classifier"]) == (name, "br-knn")
        ]
    assert found == pytest.approx({r["metric"]: float(r["value"]) for r in rows}, abs=1e-6)


def test_boosting_is_scikit_learns_for_each_label():
    peer = OneVsRestClassifier(HistGradientBoostingClassifier(max_iter=5)).fit(X, Y)
    check(Boosting(5, scale="none"), peer.predict_proba(NEW))


@pytest.mark.parametrize("wrapper", WRAPPERS)
@settings(max_examples=8)
@given(labels=arrays(bool, st.tuples(st.integers(2, 8), st.integers(1, 3))))
def test_any_label_matrix_is_learned_and_constant_labels_stay(wrapper, labels):
    labels = np.column_stack([labels, np.zeros(len(labels)), np.ones(len(labels))]).astype(int)
    model = wrapper(KNeighborsClassifier(1)).fit(X[: len(labels)], labels)
    predicted, scores = model.predict_and_score(NEW)
    assert ((scores >= 0) & (scores <= 1)).all()
    assert (predicted[:, -2:] == [False, True]).all()


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_scikit_learn_base_takes_sparse_rows_as_dense_ones(wrapper):
    thin = np.hstack([X, np.zeros((90, 30))])
    expected = wrapper(SVC(gamma=0.3, tol=1e-9)).fit(X, Y[:, :3]).predict_proba(X)
    found = wrapper(SVC(gamma=0.3, tol=1e-9)).fit(sparse.csr_array(thin), Y[:, :3])
    assert found.predict_proba(thin) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("wrapper", [BinaryRelevance, ClassifierChain, RAkEL])
def test_the_base_learns_which_columns_are_nominal(wrapper):
    codes = np.digitize(X, [-0.5, 0.5])
    expected = wrapper(CategoricalNB()).fit(codes, Y).predict_proba(codes)
    words = np.array(["b", "c", "a"])[codes]
    for model, rows in [
        (wrapper(NaiveBayes(), nominal="all"), codes),
        (wrapper(NaiveBayes(nominal="all")), codes),
        (wrapper(NaiveBayes()), words),
        (wrapper(CategoricalNB()), words),
    ]:
        assert model.fit(rows, Y).predict_proba(rows) == pytest.approx(expected)


@pytest.mark.parametrize(
    "model",
    [RAkEL(OneHotSVM()), HOMER(LabelPowerset()), Stacking(ClassifierChain(MLkNN()), folds=2)],
)
def test_bases_of_every_kind_beat_guessing(model):
    labels, truth = X > 0, NEW > 0
    assert (model.fit(X, labels).predict(NEW) == truth).mean() > 0.75


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CalibratedLabelRanking(), "would fit 45,150 models for 300 labels"),
        (LabelPowerset(), "6,000 label sets.*Raise min_count"),
        (LabelPowerset(min_count=2), "No label set has min_count = 2 rows"),
        (RAkEL(n_models=5), "Raise n_models to at least 100"),
    ],
)
def test_what_cannot_work_is_refused_from_the_labels_alone(model, message):
    with pytest.raises(MlxError, match=message):
        model.check_labels(np.random.default_rng(0).random((6000, 300)) < 0.5, True)


@pytest.mark.parametrize("method", [*WRAPPERS, BRkNN])
def test_accuracy_on_emotions_is_in_the_published_range(method, benchmark_data, reference):
    with (reference / "published-26-methods.csv").open() as file:
        known = [float(r["accuracy"]) for r in csv.DictReader(file) if r["dataset"] == "emotions"]
    train, test = load("emotions", split=True).train_test()
    predicted = method().fit(train.X, train.Y).predict(test.X)
    # The lowest published runs are degenerate.
    lowest = np.quantile(known, 0.15)
    assert lowest < metrics.jaccard_score(test.Y, predicted, average="samples") < max(known)
