"""Review for a user's file: every likely error is corrected, and no way of picking rows harms."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import average_precision_score, jaccard_score

from mlx.editing import KNNEditor, LikelihoodEditor, ReviewEditor
from mlx.editing.review.gains import expected_accuracy
from mlx.editing.review.selection import Selection
from mlx.errors import MlxError

N_ROWS = 800
RNG = np.random.default_rng(0)
ANY_ORDER = RNG.permutation(N_ROWS)


def annotated(blur, wrong_share, multilabel=False):
    """Four classes, blurred in the features. Wrong labels strike at random, so none is a bias."""
    rng = np.random.default_rng(1)
    truth = rng.integers(4, size=N_ROWS)
    X = np.eye(4)[truth] + rng.normal(0, blur, (N_ROWS, 4))
    y = np.where(rng.random(N_ROWS) < wrong_share, (truth + rng.integers(1, 4, N_ROWS)) % 4, truth)
    return (
        (X, np.eye(4, dtype=int)[y], np.eye(4, dtype=int)[truth]) if multilabel else (X, y, truth)
    )


def is_wrong(y, truth):
    return (y != truth).reshape(len(y), -1).any(axis=1)


def errors_left(X, y, truth, **keywords):
    """After the corrections alone, and after learning."""
    editor = ReviewEditor(aim="labels")
    learned = editor.fit_resample(X, y, truth=truth, **keywords)[1]
    return np.delete(is_wrong(y, truth), editor.checked_).sum(), is_wrong(learned, truth).sum()


@pytest.mark.parametrize("multilabel", [False, True])
def test_errors_that_are_no_bias_are_mended_for_a_file_and_left_for_a_classifier(multilabel):
    X, y, truth = annotated(0.3, 0.3, multilabel)
    for_file, for_classifier = (
        ReviewEditor(aim=aim).fit(X, y, truth=truth).verdict_ for aim in ("labels", "classifier")
    )
    gold = truth if multilabel else np.eye(4)[truth]
    wrong = is_wrong(for_file.relabelled, gold)
    assert for_file.learned == "all"
    assert wrong.sum() < 0.4 * is_wrong(for_classifier.relabelled, gold).sum()
    assert average_precision_score(wrong, for_file.still_wrong) > 5 * wrong.mean()


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("n_drawn", [0, 40])
@pytest.mark.parametrize("way", ["by hand", "by a second opinion", "one class", "wrong suspects"])
def test_no_way_of_picking_rows_leaves_the_file_worse(way, n_drawn, multilabel):
    X, y, truth = annotated(0.8, 0.15, multilabel)
    wrong = is_wrong(y, truth)
    ranking = np.argsort(-LikelihoodEditor().fit(X, y).suspicion_)
    picked = {
        "by hand": np.flatnonzero(wrong)[:60],
        "by a second opinion": ranking[(wrong | (ANY_ORDER < 40))[ranking]][:100],
        "one class": ranking[is_wrong(y, y[[0] * N_ROWS])[ranking] == 0][:80],
        "wrong suspects": ranking[:250][wrong[ranking[:250]]],
    }[way]
    drawn = ANY_ORDER[:n_drawn]
    alone, learned = errors_left(X, y, truth, checked=np.r_[picked, drawn], drawn=drawn)
    assert learned <= alone + 2


def test_rows_that_cannot_speak_for_the_others_are_named():
    X, y, truth = annotated(0.3, 0.3)
    by_hand = np.flatnonzero(y != truth)[:60]
    verdict = ReviewEditor(aim="labels").fit(X, y, truth=truth, checked=by_hand).verdict_
    assert (verdict.learned, verdict.held_out) == ("nothing", None)
    assert "drawn" in verdict.remarks[0]
    with pytest.raises(MlxError, match="among the checked"):
        ReviewEditor().fit(X, y, truth=truth, checked=[1], drawn=[2])


def test_a_second_opinion_counts_beside_the_features_and_may_be_silent():
    X, y, truth = annotated(0.7, 0.25)
    second = np.eye(4)[np.where(ANY_ORDER < 80, (truth + 1) % 4, truth)]
    rows = {"checked": ANY_ORDER[:100], "drawn": ANY_ORDER[:100]}
    assert (
        errors_left(X, y, truth, scores=second, **rows)[1]
        < 0.6 * errors_left(X, y, truth, **rows)[1]
    )
    useless = RNG.dirichlet(np.ones(4), N_ROWS)
    own, beside = (
        average_precision_score(y != truth, LikelihoodEditor().fit(X, y, scores=scores).suspicion_)
        for scores in (None, useless)
    )
    assert beside > own - 0.02


def test_a_checked_rows_held_out_labels_do_not_follow_its_truth():
    X, y, truth = annotated(0.3, 0.3)
    checked = ANY_ORDER[:120]
    odd = truth.copy()
    odd[checked[:5]] = (odd[checked[:5]] + 1) % 4
    verdict = (
        ReviewEditor(aim="labels").fit(X, y, truth=odd, checked=checked, drawn=checked).verdict_
    )
    assert (verdict.relabelled.argmax(axis=1) == odd)[checked].all()
    assert (verdict.held_out.argmax(axis=1) == odd)[checked[:5]].sum() <= 1


def test_the_top_run_ends_where_only_wrong_rows_were_marked():
    marks = np.array(list("wwrwr-rwrw--w-------"))
    checked, no_row = marks != "-", np.zeros(20, bool)
    assert Selection.find(-np.arange(20), checked, no_row, marks == "r").top.sum() == 5
    checked = np.array(list("wwww-wwwwwwwwwww----")) == "w"
    assert Selection.find(-np.arange(20), checked, no_row, no_row).top.sum() == 4


@settings(max_examples=15, deadline=None, derandomize=True)
@given(arrays(float, 4, elements=st.floats(0, 1)), arrays(bool, 4))
def test_the_expected_accuracy_is_the_mean_over_all_true_sets(chances, labels):
    sets = np.array(list(product([False, True], repeat=4)))
    weights = np.where(sets, chances, 1 - chances).prod(axis=1)
    expected = jaccard_score(
        sets, np.tile(labels, (16, 1)), average="samples", sample_weight=weights, zero_division=1
    )
    assert expected_accuracy(labels[None], chances[None], True)[0] == pytest.approx(expected)


@pytest.mark.parametrize("editor", [LikelihoodEditor, KNNEditor])
@pytest.mark.parametrize("beside_a_number", [False, True])
def test_a_text_with_no_known_word_is_nobodys_neighbour(editor, beside_a_number):
    from scipy import sparse

    rng = np.random.default_rng(0)
    topic = rng.integers(3, size=200)
    texts = [" ".join(f"w{t}x{n}" for n in rng.integers(60, size=6)) for t in topic]
    X = sparse.csr_array(TfidfVectorizer().fit_transform(["", "", "", *texts[3:]]))
    if beside_a_number:
        X = sparse.hstack([rng.uniform(0.4, 0.5, (200, 1)), X], "csr")
    similar = editor(scale="none").fit(X, topic).verdict_.similar
    assert (topic[similar[3:]] == topic[3:, None]).all()
    assert similar[3:].min() >= 3
    assert beside_a_number or (similar[:3] == -1).all()
