import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from threadpoolctl import threadpool_limits

from mlx._learn.base.folds import Splitter
from mlx._learn.base.rows import Rows
from mlx._learn.solvers.linear_svm import fit_linear_svms
from mlx._runtime import limits
from mlx.classifiers import AutoClassifier, LabelTree, MLkNN
from mlx.classifiers.decision import RankedSets
from mlx.classifiers.label_tree import clusters
from mlx.classifiers.label_tree.ranker import label_centroids
from mlx.classifiers.label_tree.tree import Tree, child_products
from mlx.errors import MlxError
from mlx.metrics import evaluate


def topics(n_rows, n_labels, seed=0):
    """Two labels a row. Each brings its topic's word, and in 70% of its rows its own word."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_labels, size=(n_rows, 2))
    own = np.where(
        rng.random(labels.shape) < 0.7, labels, rng.integers(n_labels, size=labels.shape)
    )
    X, Y = np.zeros((n_rows, n_labels + n_labels // 8 + 1)), np.zeros((n_rows, n_labels), int)
    np.put_along_axis(X, np.hstack([own, n_labels + labels // 8]), 1, axis=1)
    np.put_along_axis(Y, labels, 1, axis=1)
    return sparse.csr_array(X), Y


X, Y = topics(2500, 128)
TRAIN, TEST = slice(1500), slice(1500, None)


@pytest.fixture
def many(monkeypatch):
    monkeypatch.setattr(limits, "FEW_LABELS", 100)
    monkeypatch.setattr(limits, "SCORE_CELLS", 1000)
    monkeypatch.setattr(limits, "BEST_SCORES", 20)


def test_the_solver_nears_scikit_learns_svm():
    from sklearn.svm import LinearSVC

    points, labels = X[:300, -17:], Y[:300, :8].any(axis=1) ^ (np.arange(300) % 7 == 0)
    theirs = LinearSVC(C=0.2, intercept_scaling=0.3**0.5, tol=1e-8).fit(points.toarray(), labels)
    ours = fit_linear_svms(points, 0, labels[:, None], 0.2, 0)[:, 0]
    assert ours == pytest.approx([*theirs.coef_[0], *theirs.intercept_], abs=1e-3)


@settings(max_examples=15, deadline=None)
@given(st.integers(1, 128), st.integers(3, 40))
def test_the_leaves_are_balanced_and_hold_each_label_once(n_labels, leaf_size):
    centroids = label_centroids(X.astype(np.float32), sparse.csr_array(Y[:, :n_labels].T))
    order, bounds = clusters.cluster_labels(centroids, leaf_size, 0)
    sizes = np.diff(bounds[-2])
    assert sorted(order) == list(range(n_labels))
    assert sizes.max() <= min(leaf_size, sizes.min() + 1)


def test_labels_of_one_topic_share_a_leaf():
    centroids = label_centroids(X.astype(np.float32), sparse.csr_array(Y.T))
    order, _ = clusters.cluster_labels(centroids, 16, 0)
    # At random a leaf would hold some ten topics; at best it holds two.
    assert np.mean([len(set(leaf // 8)) for leaf in order.reshape(8, 16)]) < 4


def test_the_compiled_products_are_those_of_numpy():
    rng = np.random.default_rng(0)
    points, weights = (rng.normal(size=(n, 9)) * (rng.random((n, 9)) < 0.5) for n in (6, 7))
    children, nodes = np.array([0, 3, 4, 7]), rng.integers(3, size=(6, 2))
    matrices = (sparse.csr_array(matrix, dtype=np.float32) for matrix in (points, weights))
    products = child_products(*matrices, children, nodes)
    for (row, place), node in np.ndenumerate(nodes):
        expected = weights[children[node] : children[node + 1]] @ points[row]
        assert products[row, place, : len(expected)] == pytest.approx(expected, abs=1e-5)


def test_a_deep_trees_scores_are_the_products_along_its_paths(monkeypatch):
    monkeypatch.setattr(clusters, "_MOST_HALVINGS", 2)
    points, by_label = X.astype(np.float32) / 2, sparse.csr_array(Y[:, :125].T == 1)
    order, bounds = clusters.cluster_labels(label_centroids(points, by_label), 8, 0)
    tree, expected = Tree(points, 0, by_label, (order, bounds), 0.5, 0), np.ones((30, 125))
    assert len(bounds) == 4
    for level, edges in zip(tree._levels, bounds[1:], strict=True):
        margins = (points[:30] @ level.weights.T).toarray() + level.intercepts
        expected[:, order] *= np.repeat(np.exp(-((1 - margins).clip(0, 3) ** 2)), np.diff(edges), 1)
    labels, scores = tree.search(points[:30], beam=16, k=5)
    assert scores == pytest.approx(np.take_along_axis(expected, labels, axis=1), rel=1e-4)
    assert np.sort(scores) == pytest.approx(np.sort(expected)[:, -5:], rel=1e-4)


@pytest.mark.usefixtures("many")
def test_it_gives_each_rows_best_scores_calibrated_and_on_any_number_of_threads():
    answers = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            model = LabelTree(2, leaf_size=8).fit(X[TRAIN], Y[TRAIN])
            answers.append(model.predict_and_score(X[TEST]))
    (predicted, scores), again = answers
    assert (predicted != again[0]).nnz == (scores != again[1]).nnz == 0
    assert set(np.diff(scores.indptr)) == {20}
    # A row has a label with its own word in 91% of the cases.
    assert evaluate(Y[TEST], predicted, scores)["p_at_1"] > 0.85
    chances = model.predict_proba(X[TEST])
    for low, high in [(0.01, 0.2), (0.2, 1)]:
        cells = (chances > low) & (chances <= high)
        assert Y[TEST][cells].mean() == pytest.approx(chances[cells].mean(), rel=0.25)
    assert (model.predict_and_score(X[-1:])[1] != scores[-1:]).nnz == 0


@pytest.mark.usefixtures("many")
def test_auto_is_the_tree_where_labels_are_many_and_answers_in_the_form_of_y():
    auto = AutoClassifier().fit(X[:300], sparse.csr_matrix(Y[:300]))
    tree = LabelTree(5).fit(X[:300], Y[:300])
    assert auto.members_ == {"label tree": 1.0}
    np.testing.assert_array_equal(auto.predict(X[TEST]).toarray(), tree.predict(X[TEST]))
    np.testing.assert_array_equal(
        auto.predict_proba(X[TEST]).toarray(), tree.predict_proba(X[TEST])
    )


def test_copies_of_a_row_in_one_group_do_not_make_it_sure():
    rows = np.repeat(np.arange(150), 4)
    noise = np.random.default_rng(0).random((200, 300)) < 0.05
    grouped = Rows(noise[rows], Y[rows, :32], splitter=Splitter("group", column=rows))
    chances = LabelTree(1).fit_rows(grouped).predict_proba(noise[150:])
    assert chances.mean() == pytest.approx(Y[:150, :32].mean(), rel=0.25)


def test_the_sets_follow_the_metric():
    chances, hits = np.array([[0.3, 0.6, 0.05], [0.1, 0.02, 0.2]]), np.eye(3, dtype=bool)[[1, 2]]

    def sets(metric, n_true=2):
        return RankedSets(metric, chances, hits, n_true, False).apply(chances).astype(int).tolist()

    assert sets("hamming_loss") == [[0, 1, 0], [0, 0, 0]]
    assert sets("subset_accuracy") == [[0, 1, 0], [0, 0, 1]]
    # With 7 labels that were not listed, the best F1 is 2·2 / (9 + 3), and the cut half of that.
    assert sets("micro_f1", n_true=9) == [[1, 1, 0], [0, 0, 1]]


def test_another_classifier_refuses_what_no_dense_matrix_holds(monkeypatch):
    monkeypatch.setattr(limits, "DENSE_CELLS", 1000)
    with pytest.raises(MlxError, match="too many labels for MLkNN: 2,500 rows × 128 labels"):
        MLkNN().fit(X, sparse.csr_array(Y))


@pytest.mark.usefixtures("many")
@pytest.mark.parametrize("n_used", [0, 3])
def test_labels_without_rows_and_rows_without_features_do_no_harm(n_used):
    labels = Y[:200] * (np.arange(128) < n_used)
    points = sparse.vstack([X[:190], sparse.csr_array((10, X.shape[1]))])
    model = LabelTree(1, leaf_size=4, beam=2).fit(points, labels)
    chances = model.predict_proba(points)
    assert ((chances >= 0) & (chances < 1)).all()
    assert not model.predict(points)[:, n_used:].any()


def test_parts_that_do_not_fit_never_reach_the_compiled_loop():
    model = LabelTree(1).fit(X[:50], Y[:50, :8])
    model._ranker._trees[0]._levels[0].children[-1] += 1
    with pytest.raises(MlxError, match="damaged"):
        model.predict(X[:1])
