import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from mlx._learn.base.folds import Splitter
from mlx._learn.base.rows import Rows
from mlx._learn.base.unknown import has_empty_rows
from mlx._learn.validation.evidence.predictors import keyword_shares
from mlx._learn.validation.out_of_sample import InnerFolds
from mlx.editing import (
    MLROS,
    MLRUS,
    MLSMOTE,
    MLTL,
    DisambiguateEditor,
    ImputeEditor,
    KNNEditor,
    LikelihoodEditor,
    MLeNN,
    SampleEditor,
)
from mlx.errors import MlxError


def clusters(n_rows=400, empty=0.0):
    """Eight blurred clusters, each with a label; half of them also have the next one."""
    rng = np.random.default_rng(0)
    cluster = rng.integers(8, size=n_rows)
    sets = np.eye(10, dtype=bool)[:8]
    sets[:4, 8], sets[3:5, 9] = True, True
    has_labels = rng.random((n_rows, 1)) >= empty
    X = np.eye(8)[cluster] * has_labels + rng.normal(0, 0.25, (n_rows, 8))
    return X, sets[cluster] & has_labels, rng


def with_false_labels(Y, extra, rng):
    candidates = Y.copy()
    for row in candidates:
        row[rng.choice(np.flatnonzero(~row), extra, replace=False)] = True
    return candidates


def test_impute_recovers_hidden_cells_and_keeps_the_known_ones():
    X, Y, rng = clusters()
    hidden = rng.random(Y.shape) < 0.5
    given = pd.DataFrame(np.where(hidden, np.nan, Y), index=np.arange(400)[::-1])
    filled = ImputeEditor().fit_resample(X, given)[1]
    assert filled.index.equals(given.index)
    assert given.isna().to_numpy().sum() == hidden.sum()
    filled = filled.to_numpy()
    assert (filled == Y)[~hidden].all()
    assert (filled != Y).sum() < 0.15 * Y[hidden].sum()
    assert filled.sum() == pytest.approx(Y.sum(), rel=0.05)


def test_impute_reads_a_label_from_the_others_where_the_features_say_nothing():
    rng = np.random.default_rng(0)
    Y = (rng.random((300, 4)) < 0.4)[:, [0, 1, 2, 3, 0]].astype(float)
    given = Y.copy()
    given[:100, 4] = np.nan
    assert (ImputeEditor().fit_resample(rng.random((300, 3)), given)[1] != Y).sum() <= 5


@pytest.mark.parametrize("empty", [0, 0.4])
def test_empty_rows_are_told_from_rows_whose_labels_are_hidden(empty):
    _, Y, rng = clusters(empty=empty)
    hidden = rng.random(Y.shape) < 0.5
    assert has_empty_rows(Y & ~hidden, hidden) == bool(empty)


def test_impute_refuses_what_it_cannot_learn_from():
    X, Y, _ = clusters(30)
    frame = pd.DataFrame(Y[:, :2], columns=["ash", "elm"]).assign(elm=np.nan)
    with pytest.raises(MlxError, match="whether it has the label elm"):
        ImputeEditor().fit(X, frame)
    with pytest.raises(MlxError, match="errors: missing"):
        ImputeEditor().fit(X, np.where(Y, 1, np.nan)[:, 8:])


@pytest.mark.parametrize(("extra", "empty"), [(1, 0), (3, 0), (2, 0.4)])
def test_disambiguate_counts_and_removes_false_candidates(extra, empty):
    X, Y, rng = clusters(empty=empty)
    candidates = with_false_labels(Y, extra, rng)
    editor = DisambiguateEditor()
    edited = editor.fit_resample(X, candidates)[1]
    assert editor.errors_per_row_ == extra
    assert not (edited & ~candidates).any()
    assert (edited != Y).sum() < 0.15 * (candidates != Y).sum()


@pytest.mark.parametrize("errors", ["surplus", "missing"])
def test_disambiguate_estimates_a_rate_of_errors_and_leaves_clean_labels(errors):
    X, Y, rng = clusters()
    struck = rng.random(Y.shape) < 0.3
    given = Y | struck if errors == "surplus" else Y & ~struck
    editor = DisambiguateEditor(errors)
    edited = editor.fit_resample(X, given)[1]
    assert editor.errors_per_row_ == pytest.approx((given != Y).sum() / 400, rel=0.25)
    assert (edited != Y).sum() < 0.4 * (given != Y).sum()
    assert (editor.fit_resample(X, Y)[1] == Y).all()
    assert editor.held_back_


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.integers(0, 999), st.integers(2, 25), st.integers(1, 5), st.sampled_from([0, 0.3, 0.9, 1])
)
def test_tiny_and_constant_labels_change_only_where_they_may(seed, n_rows, n_labels, density):
    rng = np.random.default_rng(seed)
    X, Y = rng.integers(3, size=(n_rows, 2)), rng.random((n_rows, n_labels)) < density
    for errors, allowed in (("surplus", np.less_equal), ("missing", np.greater_equal)):
        editor = DisambiguateEditor(errors).fit(X, Y)
        assert allowed(editor.suggested_, Y).all()
        assert np.isfinite(editor.suspicion_).all()
    hidden = rng.random(Y.shape) < 0.4
    hidden[0] = Y[0] = False
    filled = ImputeEditor().fit_resample(X, np.where(hidden, np.nan, Y))[1]
    assert np.isin(filled, (0, 1)).all()
    assert (filled == Y)[~hidden].all()


def test_keyword_shares_take_probabilities():
    rng = np.random.default_rng(0)
    words, chances = rng.random((40, 12)) < 0.1, rng.random((40, 2))
    rare = words[:, (words.sum(axis=0) > 1) & (words.sum(axis=0) <= 8)]
    expected = np.zeros((40, 2))
    for row, word in np.argwhere(rare):
        others = rare[:, word] & (np.arange(40) != row)
        expected[row] = np.maximum(expected[row], chances[others].sum(axis=0) / (others.sum() + 2))
    folds = InnerFolds(chances > 0.5, Splitter(), 5, rng)
    assert keyword_shares(words * 1.0, chances, folds) == pytest.approx(expected, abs=1e-6)


def test_samples_are_nested_and_differ_by_seed():
    X, Y, _ = clusters(50)
    small, large, other = (
        SampleEditor(share, random_state=seed).fit(sparse.csr_array(X), Y).sample_indices_
        for share, seed in ((0.2, 0), (0.5, 0), (0.5, 1))
    )
    assert (len(small), len(large)) == (10, 25)
    assert set(small) < set(large) != set(other)
    assert (SampleEditor(1).fit_resample(X, Y)[0] == X).all()


@pytest.mark.parametrize(
    "editor", [KNNEditor, LikelihoodEditor, MLeNN, MLTL, MLROS, MLRUS, MLSMOTE, SampleEditor]
)
def test_other_editors_keep_each_rows_unknown_cells(editor):
    X, Y, rng = clusters(120)
    given, editor = np.where(rng.random(Y.shape) < 0.2, np.nan, Y), editor()
    edited, sources = editor.fit_resample(X, given)[1], editor.sample_indices_
    np.testing.assert_array_equal(edited[sources >= 0], given[sources[sources >= 0]])
    assert not np.isnan(edited[sources < 0]).any()


def test_a_cell_that_an_editor_puts_on_is_known():
    rows = Rows(np.eye(2), [[np.nan, 1], [np.nan, 0]])
    edited = rows.resampled(rows.X, np.array([[1, 1], [0, 0]]), np.arange(2))
    assert edited.unknown.tolist() == [[False, False], [True, False]]
