"""Editing with thousands of labels, which these tests reach by lowering the limits."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import average_precision_score

from mlx._learn.base.folds import Splitter
from mlx._learn.base.rows import Rows
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.validation.evidence.listed import FEATURES, OTHER_LABELS, listed_cells
from mlx._learn.validation.evidence.predictors import Evidence
from mlx._runtime import limits
from mlx.editing import LikelihoodEditor, ReviewEditor

N_ROWS, N_LABELS = 900, 120


@pytest.fixture(autouse=True)
def no_dense_labels(monkeypatch):
    monkeypatch.setattr(limits, "DENSE_CELLS", 1000)


def titles(kind):
    """Each label has a word. Returns the words, the given and true labels, and the wrong rows."""
    rng = np.random.default_rng(0)
    truth = rng.random((N_ROWS, N_LABELS)).argsort(axis=1) < rng.integers(2, 4, (N_ROWS, 1))
    X = sparse.csr_array(truth * (rng.random(truth.shape) < 0.95), dtype=float)
    given, wrong = truth.copy(), np.arange(N_ROWS) % 10 == 0
    for row in np.flatnonzero(wrong):
        if kind == "swap":
            given[row] = truth[row + 1]
        if kind in ("drop", "flip"):
            given[row, rng.choice(np.flatnonzero(truth[row]))] = False
        if kind in ("add", "flip"):
            given[row, rng.choice(np.flatnonzero(~truth[row]))] = True
    return X, sparse.csr_array(given), sparse.csr_array(truth), wrong


@pytest.mark.parametrize("kind", ["swap", "flip", "drop", "add"])
def test_sparse_labels_are_ranked_and_mended(kind):
    X, given, truth, wrong = titles(kind)
    editor = LikelihoodEditor("relabel", aim="labels", min_probability=0.5, scale="none")
    relabelled = editor.fit_resample(X, given)[1]
    assert sparse.issparse(relabelled)
    assert average_precision_score(wrong, editor.suspicion_) > 3 * wrong.mean()
    assert (relabelled != truth).sum() <= (given != truth).sum()
    doubted = editor.verdict_.doubted[wrong]
    assert (doubted * (given != truth)[wrong]).sum() > doubted.sum() / 2


def test_copies_do_not_vouch_for_each_other():
    X, given, _, wrong = titles("swap")
    twice = np.tile(np.arange(N_ROWS), 2)
    editor = LikelihoodEditor(scale="none")
    editor.edit_rows(Rows(X[twice], given[twice], splitter=Splitter(copies=twice)))
    assert average_precision_score(wrong[twice], editor.suspicion_) > 0.9


def test_a_review_corrects_the_checked_rows_alone():
    X, given, truth, wrong = titles("flip")
    editor = ReviewEditor(aim="labels", scale="none")
    labels = editor.fit_resample(X, given, truth=truth, checked=np.arange(100))[1]
    assert (labels != sparse.vstack([truth[:100], given[100:]])).sum() == 0
    assert editor.probability_[:100].tolist() == wrong[:100].tolist()


def test_the_shares_equal_a_count_over_the_other_rows():
    X, given, _, _ = titles("flip")
    rows = Rows(FeatureMatrix.numeric(X), given)
    cells = listed_cells(Evidence(LikelihoodEditor(), rows), X, given, given)
    words, labels = X.toarray() > 0, given.toarray()
    assert labels[cells.rows, cells.labels].sum() == labels.sum()
    for row, label, shares in zip(cells.rows[:200], cells.labels, cells.shares, strict=False):
        others = np.arange(N_ROWS) != row
        for kind, keys in ((FEATURES, words), (OTHER_LABELS, labels)):
            having = keys[others][:, keys[row]]
            expected = labels[others, label] @ having.astype(int) / (having.sum(axis=0) + 2)
            if kind == OTHER_LABELS:
                expected[np.flatnonzero(labels[row]) == label] = 0
            assert shares[kind] == pytest.approx([expected.mean(), expected.max()], abs=1e-6)
