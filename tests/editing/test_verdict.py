"""What holds for every editor: its declared abilities, unknown cells and copies."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.neighbors import KNeighborsClassifier

from mlx._learn.base.abilities import abilities_of
from mlx._learn.base.hierarchy import Hierarchy
from mlx._learn.base.rows import Rows
from mlx.classifiers import BinaryRelevance, BRkNN, EditedClassifier, MLkNN
from mlx.editing import (
    MLSMOTE,
    MLTL,
    DisambiguateEditor,
    ImputeEditor,
    KNNEditor,
    LikelihoodEditor,
    MLeNN,
    SampleEditor,
)
from mlx.editing.adapter import ScikitEditor
from mlx.errors import MlxError

FINDERS = [LikelihoodEditor(), KNNEditor(), MLeNN(), MLTL()]


def plain_to_see(hidden=0.0, n_rows=240):
    """Each label is one feature. Returns the features, the truth, and that with some NaN."""
    rng = np.random.default_rng(0)
    truth = (rng.random((n_rows, 4)) < 0.45).astype(int)
    X = truth + 0.15 * rng.normal(size=truth.shape)
    return X, truth, np.where(rng.random(truth.shape) < hidden, np.nan, truth)


@pytest.mark.parametrize("editor", [*FINDERS, ImputeEditor(), DisambiguateEditor()], ids=repr)
def test_a_verdict_agrees_with_the_rows_that_are_handed_on(editor):
    X, _, Y = plain_to_see(0.1)
    Y[:20] = 1 - Y[:20]
    editor = clone(editor)
    kept, labels = editor.fit_resample(X, Y)
    verdict = editor.verdict_
    np.testing.assert_array_equal(kept, X[verdict.keep])
    assert np.isnan(labels).any() != editor.can.fills_unknown
    assert (verdict.filled is not None) == editor.can.fills_unknown
    assert verdict.suspicion.shape == (len(X),)
    distances = np.linalg.norm((X[:, None] - X) / np.ptp(X, axis=0), axis=2)
    assert verdict.similar[:, 0].tolist() == distances.argsort(axis=1)[:, 1].tolist()


def test_other_editors_declare_nothing_and_scores_are_never_ignored():
    assert not any(abilities_of(KNeighborsClassifier())) and not any(abilities_of(None))
    X, Y, _ = plain_to_see()
    for editor in (KNNEditor(), SampleEditor()):
        with pytest.raises(MlxError, match="takes no scores"):
            editor.edit_rows(Rows(X, Y, scores=Y[:, None]))


@pytest.mark.parametrize("editor", FINDERS, ids=repr)
def test_an_unknown_cell_is_no_error(editor):
    X, _, Y = plain_to_see(0.3)
    verdict = clone(editor).fit(X, Y).verdict_
    assert verdict.keep.mean() > 0.95
    assert not verdict.doubted[np.isnan(Y)].any()


@pytest.mark.parametrize(
    "classifier",
    [
        MLkNN(),
        BinaryRelevance(KNeighborsClassifier()),
        EditedClassifier(LikelihoodEditor(), BRkNN()),
        EditedClassifier(MLSMOTE(), BRkNN()),
    ],
    ids=lambda classifier: type(classifier).__name__,
)
def test_an_unknown_cell_is_not_learned_as_off(classifier):
    X, truth, Y = plain_to_see(0.6)
    assert (clone(classifier).fit(X, pd.DataFrame(Y)).predict(X) == truth).mean() > 0.95


def test_the_baseline_for_impute_learns_them_as_off():
    X, _, Y = plain_to_see(0.6)
    baseline = BRkNN().fit_rows(Rows(X, Y, unknown_as_off=True).take(np.arange(len(X))))
    as_off = BRkNN().fit(X, np.nan_to_num(Y))
    np.testing.assert_array_equal(baseline.predict_proba(X), as_off.predict_proba(X))


def test_a_classifier_that_is_not_ours_is_not_left_to_learn_them_as_off():
    X, _, Y = plain_to_see(0.3)
    with pytest.raises(MlxError, match="ImputeEditor"):
        EditedClassifier(KNNEditor(), KNeighborsClassifier()).fit(X, Y)


class KeepsAll(BaseEstimator):
    def fit_resample(self, X, y):
        self.seen_ = y
        return X, y


def test_a_users_editor_sees_guesses_which_stay_unknown():
    X, truth, Y = plain_to_see(0.3)
    editor = ScikitEditor(KeepsAll())
    np.testing.assert_array_equal(editor.fit_resample(X, Y)[1], Y)
    assert (editor.estimator_.seen_ == truth).mean() > 0.98


def test_guesses_keep_to_a_hierarchy_and_change_no_known_cell():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    animal = rng.random(200) < 0.9
    truth = np.column_stack([animal, animal & (X[:, 0] > -1), animal & (X[:, 0] > 0)])
    unknown = rng.random(truth.shape) < 0.3
    unknown[~animal] = False, True, True
    tree = Hierarchy(["animal", "dog", "pug"], {"dog": ("animal",), "pug": ("dog",)})
    rows = Rows(X, (truth & ~unknown).astype(int), unknown, hierarchy=tree)
    filled = ImputeEditor().edit_rows(rows).y
    assert (filled == truth)[~unknown].all()
    assert (filled[:, :2] >= filled[:, 1:]).all()


@pytest.mark.parametrize("times", [2, 5])
@pytest.mark.parametrize("editor", [LikelihoodEditor(), KNNEditor(3), MLeNN(), MLTL()], ids=repr)
def test_copies_do_not_vouch_for_each_other(editor, times):
    X, truth, _ = plain_to_see(n_rows=120)
    Y = truth.copy()
    Y[:8] = 1 - Y[:8]
    suspicion = clone(editor).fit(np.tile(X, (times, 1)), np.tile(Y, (times, 1))).suspicion_
    is_wrong = np.tile(np.arange(120) < 8, times)
    assert np.median(suspicion[is_wrong]) > np.quantile(suspicion[~is_wrong], 0.85)


def test_for_right_labels_only_probable_errors_are_removed():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    Y = X @ rng.normal(size=(4, 4)) + 0.5 * rng.normal(size=(400, 4)) > 0.5
    Y[:60] = Y[rng.permutation(400)[:60]]
    for aim, least in (("classifier", 0.15), ("labels", 0.5)):
        verdict = LikelihoodEditor(aim=aim).fit(X, Y).verdict_
        assert least < verdict.probability[~verdict.keep].min() < least + 0.1


def test_the_br_knn_judge_predicts_as_that_classifier_does():
    X, Y, _ = plain_to_see(n_rows=60)
    Y[:10] = 1 - Y[:10]
    editor = KNNEditor(5, judge="br-knn", step=3, threshold=0.2, scale="none").fit(X, Y)
    expected = np.vstack(
        [
            KNeighborsClassifier(5)
            .fit(np.delete(X, row, 0), np.delete(Y, row, 0))
            .predict(X[[row]])
            for row in range(60)
        ]
    )
    np.testing.assert_array_equal(editor.suggested_, expected)
    assert editor.rounds_[0][1] == pytest.approx((expected != Y).mean())
    assert editor.stop_reason_ == "threshold"


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.DataFrame])
def test_texts_are_never_taken_for_categories(form):
    texts = [f"my parcel number {n} has still not come, so please look for it" for n in range(80)]
    with pytest.raises(MlxError, match="TfidfVectorizer"):
        LikelihoodEditor().fit(form(texts), np.arange(80) % 2)
