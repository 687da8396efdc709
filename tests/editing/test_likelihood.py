import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict

from mlx import datasets
from mlx._learn.kernels import ridge
from mlx._runtime.cache import caching
from mlx._runtime.progress import reporting_to
from mlx.classifiers import EditedClassifier, MLkNN
from mlx.editing import KNNEditor, LikelihoodEditor
from mlx.errors import MlxError
from mlx.metrics import evaluate
from mlx.study.noise import corrupt

pytestmark = pytest.mark.filterwarnings("error")


def clusters(n_rows=400, seed=0):
    """Eight clusters, each with its own set of two or three of ten labels."""
    rng = np.random.default_rng(seed)
    sets = np.array([np.isin(range(10), [c, (c + 3) % 10, c // 2 * 2]) for c in range(8)], int)
    cluster = rng.integers(8, size=n_rows)
    return np.eye(8)[cluster] + rng.normal(0, 0.2, (n_rows, 8)), sets[cluster], cluster


def noisy(kind="flip", rate=0.2, n_rows=400):
    X, Y, _ = clusters(n_rows)
    _, given_labels, changed = corrupt(X, Y, 10, kind, rate, np.random.default_rng(1))
    return X, Y, given_labels, changed


def removed(editor):
    return ~np.isin(np.arange(len(editor.suspicion_)), editor.sample_indices_)


@pytest.mark.parametrize("kind", ["swap", "flip", "drop"])
@pytest.mark.parametrize("rate", [0.1, 0.3])
def test_finds_the_rows_the_share_and_the_kind(kind, rate):
    X, _, Y, changed = noisy(kind, rate)
    editor = LikelihoodEditor().fit(X, Y)
    assert average_precision_score(changed, editor.suspicion_) > 0.95
    assert 0.65 < editor.noise_kinds_[kind] / changed.mean() < 1.05
    assert sum(editor.noise_kinds_.values()) == pytest.approx(editor.noise_share_)
    assert (removed(editor) != changed).mean() < 0.05


def test_leaves_clean_data_nearly_alone():
    editor = LikelihoodEditor().fit(*clusters()[:2])
    assert editor.noise_share_ < 0.01
    assert removed(editor).mean() < 0.01


def test_features_that_say_nothing_are_not_taken_for_noise():
    rng = np.random.default_rng(0)
    Y = rng.random((400, 10)) < np.linspace(0.1, 0.5, 10)
    editor = LikelihoodEditor().fit(rng.random((400, 5)), Y)
    assert max(editor.noise_share_, editor.explained_variance_) < 0.1
    assert removed(editor).mean() < 0.02


@pytest.mark.usefixtures("benchmark_data")
def test_heavy_swapping_is_not_taken_for_hard_rows():
    data = datasets.load("emotions")
    shares = []
    for seed in range(5):
        _, Y, changed = corrupt(data.X, data.Y, 6, "swap", 0.4, np.random.default_rng(seed))
        shares.append(LikelihoodEditor().fit(data.X, Y).noise_share_ / changed.mean())
    assert np.mean(shares) > 0.5


def test_it_holds_back_on_weak_features_unless_given_a_probability():
    X, _, Y, _ = noisy(rate=0.3)
    weak = np.random.default_rng(0).random(X.shape)
    cautious, told = (LikelihoodEditor(min_probability=p).fit(weak, Y) for p in (None, 0.15))
    assert removed(cautious).mean() < 0.17 < removed(told).mean()
    assert cautious.held_back_ == removed(told).sum() - removed(cautious).sum()
    assert cautious.probability_[removed(cautious)].min() > 0.5
    assert told.held_back_ == LikelihoodEditor().fit(X, Y).held_back_ == 0


@pytest.mark.parametrize("kind", ["miss", "add", "confuse"])
def test_finds_peoples_kinds_of_errors_and_the_labels_at_fault(kind):
    X, truth, Y, changed = noisy(kind, 0.1)
    editor = LikelihoodEditor().fit(X, Y)
    assert average_precision_score(changed, editor.suspicion_) > 0.95
    assert average_precision_score((truth != Y).ravel(), editor.label_errors_.ravel()) > 0.9
    assert (editor.label_errors_ <= editor.probability_[:, None] + 1e-6).all()
    assert editor.noise_share_ < changed.mean()


def test_a_pair_of_classes_that_is_often_confused_is_learned():
    rng = np.random.default_rng(0)
    truth = np.arange(1200) % 4
    X = np.eye(4)[truth] + rng.normal(0, 0.35, (1200, 4))
    y = np.where((truth == 0) & (rng.random(1200) < 0.3), 1, truth)
    editor = LikelihoodEditor().fit(X, y)
    assert editor.noise_kinds_["confuse"] > 0.4 * (y != truth).mean()
    assert editor.noise_kinds_["confuse"] > 0.8 * editor.noise_share_
    assert (editor.suggested_[y != truth] == 0).mean() > 0.7


def test_own_scores_find_what_the_features_cannot():
    X, truth, Y, changed = noisy("swap")
    blank, scores = np.random.default_rng(0).random(X.shape), 0.1 + 0.8 * truth
    with caching():
        without, given_scores = (LikelihoodEditor().fit(blank, Y, scores=s) for s in (None, scores))
    assert average_precision_score(changed, without.suspicion_) < 0.4
    assert average_precision_score(changed, given_scores.suspicion_) > 0.95
    names = list("abcdefghij")
    backwards = pd.DataFrame(scores, columns=names).iloc[:, ::-1]
    by_name = LikelihoodEditor().fit(blank, pd.DataFrame(Y, columns=names), scores=backwards)
    np.testing.assert_allclose(by_name.probability_, given_scores.probability_, atol=1e-3)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ([0.1, 0.9], r"shape \(2, 2\).*sorted order"),
        ([[0.5, 0.5], [2, -1]], r"scores\[1, 0\] is 2"),
        ([[0.5, np.nan], [0, 1]], r"scores\[0, 1\] is nan"),
        ([["a", "b"], [0, 1]], "only numbers"),
    ],
)
def test_bad_scores(scores, message):
    with pytest.raises(MlxError, match=message):
        LikelihoodEditor().fit([[0], [1]], ["a", "b"], scores=scores)


@pytest.mark.parametrize("kind", ["swap", "flip"])
def test_relabelling_restores_the_truth(kind):
    X, truth, Y, changed = noisy(kind)
    kept_X, relabelled = LikelihoodEditor("relabel").fit_resample(X, Y)
    np.testing.assert_array_equal(kept_X, X)
    assert relabelled.dtype == Y.dtype
    assert (relabelled != truth).any(axis=1).sum() < 0.25 * changed.sum()


def test_relabelling_empties_rows_only_where_the_data_has_empty_rows():
    X, _, cluster = clusters()
    Y = np.eye(8, dtype=int)[cluster]
    # In a region where every label is unlikely, the threshold alone would leave none.
    Y[cluster == 0] = np.eye(8, dtype=int)[np.arange((cluster == 0).sum()) % 8]
    editor = LikelihoodEditor("relabel", min_probability=0)
    assert editor.fit_resample(X, Y)[1].any(axis=1).all()
    assert editor.suggested_.any(axis=1).all()

    Y[cluster == 0] = 0
    _, Y, changed = corrupt(X, Y, 8, "flip", 0.2, np.random.default_rng(0))
    strays = changed & (cluster == 0)
    assert editor.fit_resample(X, Y)[1][strays].any(axis=1).mean() < 0.5


@pytest.mark.parametrize("action", ["remove", "relabel"])
def test_the_cap_takes_the_most_suspect_rows(action):
    X, _, Y, _ = noisy()
    editor = LikelihoodEditor(action, remove=0.05)
    edited = editor.fit_resample(X, Y)[1]
    touched = removed(editor) if action == "remove" else (edited != Y).any(axis=1)
    assert touched.sum() == 20
    assert editor.suspicion_[touched].min() >= editor.suspicion_[~touched].max()


@pytest.mark.parametrize("action", ["remove", "relabel"])
def test_a_rare_label_that_the_features_cannot_explain_survives(action):
    X, _, Y, _ = noisy("swap")
    rare = np.zeros((400, 2), int)
    rare[:4, 0] = rare[4, 1] = 1
    edited = LikelihoodEditor(action, min_probability=0).fit_resample(X, np.hstack([Y, rare]))[1]
    assert edited[:, 10].sum() >= 2
    assert edited[:, 11].sum() == 1


def test_flips_onto_a_rare_label_are_not_protected():
    X, Y, _ = clusters()
    Y = np.hstack([Y, np.zeros((400, 10), int)])
    Y = corrupt(X, Y, 20, "flip", 0.3, np.random.default_rng(0))[1]
    edited = LikelihoodEditor().fit_resample(X, Y)[1]
    assert edited[:, 10:].sum() < 0.4 * Y[:, 10:].sum()


def test_a_frame_of_words_with_named_classes():
    X, _, cluster = clusters()
    frame = pd.DataFrame(np.where(X > 0.5, "yes", "no"), columns=list("abcdefgh"), dtype=object)
    frame.iloc[::7, 0] = None
    _, codes, changed = corrupt(X, cluster, 8, "flip", 0.1, np.random.default_rng(0))
    names = np.array(list("stuvwxyz"))
    editor = LikelihoodEditor("relabel")
    relabelled = editor.fit_resample(frame, pd.Series(names[codes]))[1]
    assert (relabelled != names[cluster]).sum() < 0.25 * changed.sum()
    assert editor.noise_kinds_["drop"] == 0


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_sparse_equals_dense(distance):
    X, _, Y, _ = noisy()
    X = np.where(X > 0.4, X, 0)
    one, other = (LikelihoodEditor(distance=distance).fit(x, Y) for x in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(one.probability_, other.probability_, atol=0.01)


def test_a_cache_changes_nothing():
    X, truth, Y, _ = noisy(n_rows=150)
    settings = [{}, {"action": "relabel"}, {"remove": 0.02}, {"distance": "cosine"}]
    jobs = [(LikelihoodEditor(**setting), Y) for setting in settings]
    jobs += [(LikelihoodEditor(scale="none"), Y), (LikelihoodEditor(), truth)]
    with caching():
        cached = [editor.fit_resample(X, labels)[1] for editor, labels in jobs]
    for (editor, labels), edited in zip(jobs, cached, strict=True):
        fresh = clone(editor)
        np.testing.assert_array_equal(fresh.fit_resample(X, labels)[1], edited)
        np.testing.assert_array_equal(
            fresh.suspicion_, pickle.loads(pickle.dumps(editor)).suspicion_
        )


def test_large_data_needs_no_square_matrix(monkeypatch):
    monkeypatch.setattr(ridge, "_LANDMARKS", 200)
    X, _, Y, changed = noisy(n_rows=9000)
    shares = []
    tracemalloc.start()
    with reporting_to(lambda stage, share: shares.append((stage, share))):
        editor = LikelihoodEditor().fit(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 9000 * 9000 * 4 / 2
    assert average_precision_score(changed, editor.suspicion_) > 0.95
    assert {("comparing rows", 1), ("editing", 1)} <= set(shares)


@given(st.data(), st.integers(2, 14), st.sampled_from(["remove", "relabel"]), st.booleans())
def test_any_small_data_gets_a_sound_verdict(data, n_rows, action, stored_sparse):
    cells = st.sampled_from([0, 0, 1, -2.5, 1e90, 1e-90, np.nan])
    X = data.draw(arrays(float, (n_rows, data.draw(st.integers(1, 3))), elements=cells))
    matrices = arrays(bool, st.tuples(st.just(n_rows), st.integers(1, 5)), fill=st.nothing())
    y = data.draw(matrices | arrays(int, n_rows, elements=st.integers(0, 5)))
    editor = LikelihoodEditor(
        action,
        min_probability=data.draw(st.sampled_from([None, 0])),
        distance=data.draw(st.sampled_from(["euclidean", "cosine"])),
        scale=data.draw(st.sampled_from(["minmax", "standard", "none"])),
        nominal=data.draw(st.sampled_from(["auto", "all"])),
    )
    edited = editor.fit_resample(sparse.csr_array(X) if stored_sparse else X, y)[1]
    assert np.isfinite(editor.suspicion_).all()
    assert sum(editor.noise_kinds_.values()) == pytest.approx(editor.noise_share_, abs=1e-6)
    assert len(edited) >= n_rows / 2
    assert editor.suggested_.shape == y.shape
    if y.ndim == 1:
        assert set(edited) == set(y)
    else:
        assert (edited.any(axis=0) >= y.any(axis=0)).all()
        assert edited.any(axis=1).all() or not y.any(axis=1).all()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"action": "relable"}, "Did you mean 'relabel'"),
        ({"remove": 10}, "remove must be a share"),
        ({"min_probability": -1}, "min_probability must be a share"),
    ],
)
def test_bad_parameters(setting, message):
    with pytest.raises(MlxError, match=message):
        LikelihoodEditor(**setting).fit([[0], [1]], [0, 1])


def test_one_row_is_refused():
    with pytest.raises(MlxError, match="at least two"):
        LikelihoodEditor().fit([[0]], [0])


def test_on_medical_it_beats_the_knn_editor_and_no_editing(benchmark_data):
    data = datasets.load("medical")
    train, test = np.arange(len(data)) % 4 > 0, np.arange(len(data)) % 4 == 0
    X = data.X[train]
    _, Y, changed = corrupt(X, data.Y[train], 45, "swap", 0.3, np.random.default_rng(0))
    edited = EditedClassifier(LikelihoodEditor(), MLkNN()).fit(X, Y)
    with_editor, without = (
        evaluate(data.Y[test], model.predict(data.X[test]))["accuracy"]
        for model in (edited, MLkNN().fit(X, Y))
    )
    assert with_editor > without + 0.1
    ours, theirs = (
        average_precision_score(changed, editor.suspicion_)
        for editor in (edited.editor_, KNNEditor().fit(X, Y))
    )
    assert ours > theirs + 0.1


def test_on_real_errors_it_beats_the_log_loss_of_logistic_regression(real_world):
    path = real_world / "wrong-labels" / "noisyag-news.csv"
    rows = pd.read_csv(path, nrows=1500)
    X, wrong = TfidfVectorizer().fit_transform(rows.text), rows.given != rows.gold
    scores = cross_val_predict(LogisticRegression(C=10), X, rows.given, method="predict_proba")
    theirs = average_precision_score(wrong, -scores[pd.get_dummies(rows.given).to_numpy()])
    editor = LikelihoodEditor(scale="none").fit(X, rows.given)
    assert average_precision_score(wrong, editor.suspicion_) > theirs + 0.05
    assert editor.noise_share_ < wrong.mean()


def test_clean_flags_keeps_most_of_its_rows(benchmark_data):
    data = datasets.load("flags")
    assert removed(LikelihoodEditor(nominal=data.nominal).fit(data.X, data.Y)).mean() < 0.2
