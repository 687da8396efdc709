from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, ClassifierMixin

from mlx.classifiers import MLkNN
from mlx.datasets import Dataset, Feature
from mlx.editing import LikelihoodEditor, ReviewEditor
from mlx.editing.review.corrections import Corrections, is_borne_out
from mlx.errors import MlxError
from mlx.model import Model, load


def biased(n_rows=600, seed=0):
    """Three classes along a line. The annotator draws the first border far too late."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 3, (n_rows, 1)) + rng.normal(0, 0.05, (n_rows, 2))
    truth = np.digitize(X[:, 0], [1, 2])
    mistaken = (truth == 1) & (X[:, 0] < 1.7) & (rng.random(n_rows) < 0.7)
    return X, np.where(mistaken, 0, truth), truth


def as_dataset(X, Y, gold):
    names = tuple("abc"[: 3 if Y.ndim == 1 else Y.shape[1]])
    return Dataset("d", X, Y, (Feature("u"), Feature("v")), names, gold=gold)


@pytest.mark.parametrize("multilabel", [False, True])
def test_learning_mends_a_bias_that_correcting_alone_leaves(multilabel):
    X, y, truth = biased()
    if multilabel:
        y, truth = np.eye(3, dtype=int)[y], np.eye(3, dtype=int)[truth]
    errors = []
    for learn in (False, True):
        editor = ReviewEditor(0.15, choose="random", learn=learn)
        corrected = editor.fit_resample(X, y, truth=truth)[1]
        assert len(editor.checked_) == 90
        assert (corrected == truth)[editor.checked_].all()
        errors.append((corrected != truth).sum())
    assert editor.learned_
    assert errors[1] < 0.7 * errors[0]


def test_without_learning_just_the_top_suspects_are_corrected():
    X, y, truth = biased()
    top = np.argsort(-LikelihoodEditor().fit(X, y).suspicion_, kind="stable")[:30]
    expected = y.copy()
    expected[top] = truth[top]
    editor = ReviewEditor(0.05, choose="suspects", learn=False)
    assert editor.fit_resample(X, y, truth=truth)[1].tolist() == expected.tolist()


@pytest.mark.parametrize("errors", ["none", "swapped", "unrelated to anything"])
def test_it_holds_back_where_the_checked_rows_show_no_gain(errors):
    X, _, truth = biased()
    rng, y = np.random.default_rng(1), truth.copy()
    if errors == "swapped":
        truth = np.column_stack([X[:, 0] > border for border in (0.5, 1, 1.5, 2, 2.5)]).astype(int)
        y = np.vstack([rng.permutation(truth[:150]), truth[150:]])
    elif errors != "none":
        X, y[:100] = rng.random(X.shape), rng.integers(3, size=100)
    editor = ReviewEditor(0.1).fit(X, y, truth=truth)
    assert not editor.learned_
    assert np.delete(editor.suggested_ == y, editor.checked_, axis=0).all()


@settings(max_examples=5)
@given(st.sampled_from(["mixed", "suspects", "random"]), st.integers(0, 100))
def test_the_truth_of_unchecked_rows_changes_nothing_even_under_tuning(choose, seed):
    X, y, truth = biased(200, seed)
    Y, gold = np.eye(3, dtype=int)[y], np.eye(3, dtype=int)[truth]
    tune = {"classifier__k": [3, 9]}
    model = Model(MLkNN(), ReviewEditor(0.2, choose=choose), "tuned", tune=tune)
    expected = model.fit(as_dataset(X, Y, gold)).predict_and_score(X)
    scrambled, checked = 1 - gold, model.editor_.checked_
    scrambled[checked] = gold[checked]
    answers = model.fit(as_dataset(X, Y, scrambled)).predict_and_score(X)
    np.testing.assert_array_equal(answers, expected)


SEEN = []


class Spy(ClassifierMixin, BaseEstimator):
    """Takes the rows object if it is offered, as one of ours would."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    fit.__module__ = "mlx.spy"

    def fit_rows(self, rows):
        SEEN.append(rows.truth)
        return self.fit(rows.X, rows.y)


def test_nothing_else_is_shown_the_truth(monkeypatch):
    X, y, truth = biased(100)
    edit = LikelihoodEditor._edit
    spying = lambda self, rows: SEEN.append(rows.truth) or edit(self, rows)  # noqa: E731
    monkeypatch.setattr(LikelihoodEditor, "_edit", spying)
    SEEN.clear()
    for editor in (None, LikelihoodEditor(), ReviewEditor()):
        Model(Spy(), editor).fit(as_dataset(X, y, truth))
    assert SEEN == [None] * 4


def test_a_person_says_which_rows_were_checked_and_may_name_a_new_class():
    X, y, _ = biased(60)
    names = pd.Series(np.array(["a", "b", "c"])[y])
    truth = names.copy()
    truth[[3, 7]] = "something else"
    editor = ReviewEditor(learn=False)
    assert editor.fit_resample(X, names, truth=truth, checked=[3])[1].tolist() == [
        "something else" if row == 3 else name for row, name in enumerate(names)
    ]
    assert editor.probability_[3] == 1
    assert editor.fit_resample(X, names, truth=truth, checked=[])[1].equals(names)


def test_a_checked_cell_is_known_if_its_truth_is():
    X, _, classes = biased(60)
    truth = np.eye(3)[classes]
    Y = truth.copy()
    Y[:4] = truth[1, 0] = np.nan
    corrected = ReviewEditor().fit_resample(X, Y, truth=truth, checked=[0, 1])[1]
    np.testing.assert_array_equal(corrected, np.vstack([truth[:2], Y[2:]]))


def test_changes_go_only_as_far_as_the_bias():
    # Two rows probably lack the label and one has it wrongly, so 0.9 + 0.8 - 0.6 are missing.
    given, chances = np.array([[0], [0], [1]], bool), np.array([[0.8], [0.9], [0.4]])
    changes = Corrections.find(given, chances, True)
    assert changes.bias == pytest.approx([1.1, -1.1])
    sure = changes.against_bias([changes.bias] * 5)
    assert sure.applied_to(given, True).ravel().tolist() == [False, True, True]
    assert not len(changes.against_bias([changes.bias + shift for shift in (-1, 0, 1)]).rows)


@pytest.mark.parametrize(("mended", "expected"), [(14, True), (12, False)])
def test_the_checked_rows_must_favour_the_changes_by_a_sign_test(mended, expected):
    # Of 20, 14 lead by 8 and 12 by 4, against 1.28 times the root of 20, which is 5.7.
    given, truth = np.zeros((20, 1), bool), (np.arange(20) < mended)[:, None]
    changes = Corrections.find(given, np.full((20, 1), 0.7), True)
    assert is_borne_out(changes, 20, changes, given, truth, True) is expected


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "needs the true labels"),
        ({"truth": np.zeros((20, 3))}, "the shape of y"),
        ({"truth": np.full((20, 2), 2)}, "only 0 and 1"),
        ({"truth": np.zeros((20, 2)), "checked": [20]}, "a mask of the 20 rows"),
    ],
)
def test_bad_input_is_named(keywords, message):
    with pytest.raises(MlxError, match=message):
        ReviewEditor().fit(np.eye(20), np.eye(2)[np.arange(20) % 2], **keywords)


STUDY = "datasets: [synthetic-gardens-clean]\nvalidation: {folds: 2}\nclassifiers: [ml-knn]\n"


def test_a_study_without_a_truth_is_refused_before_it_starts(study):
    result = study.run(STUDY + "editors: [review]", code=2)
    assert "a `gold`, or add `noise`" in " ".join(result.stderr.split())


def test_checking_every_row_undoes_the_noise_and_checking_none_changes_nothing(study):
    editors = "editors: [none, {method: review, share: [0, 1]}]\nthreshold: tuned\n"
    study.run(STUDY + editors + "noise: [{kind: flip, rate: [0, 0.3]}]", "--jobs=1")
    clean, _, _, noisy, unchecked, checked = study.table("summary")
    assert (noisy["accuracy"], 0) == (unchecked["accuracy"], float(unchecked["errors_found"]))
    assert (clean["accuracy"], 1) == (checked["accuracy"], float(checked["errors_found"]))


def test_a_saved_model_keeps_the_unchecked_cells_unknown():
    X, _, truth = biased(100)
    gold = np.eye(3, dtype=bool)[truth]
    unknown = np.random.default_rng(0).random(gold.shape) < 0.3
    data = replace(as_dataset(X, gold & ~unknown, gold), unknown=unknown)
    model = Model(MLkNN(), ReviewEditor(0.2, learn=False)).fit(data)
    expected = unknown.copy()
    expected[model.editor_.checked_] = False
    assert (model.to_state().data.unknown == expected).all()


def test_a_study_of_injected_noise_gives_a_model_without_the_editor(mlx, tmp_path):
    config = tmp_path / "s.yaml"
    config.write_text(
        "datasets: [synthetic-gardens-clean]\nnoise: [{kind: swap, rate: 0.3}]\n"
        "editors: [review]\nclassifiers: [ml-knn]"
    )
    result = mlx("fit", config, "--keep-rows", "-o", tmp_path / "m.mlx")
    assert "nothing to correct" in result.stderr
    assert load(tmp_path / "m.mlx").editor is None
