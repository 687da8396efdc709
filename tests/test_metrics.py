import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics as sk

from mlx.errors import MlxError
from mlx.metrics import METRICS, evaluate


@st.composite
def cases(draw):
    shape = (draw(st.integers(1, 8)), draw(st.integers(2, 6)))
    tied_scores = arrays(float, shape, elements=st.sampled_from([-1, 0, 0.25, 0.5, 1]))
    return draw(arrays(bool, shape)), draw(arrays(bool, shape)), draw(tied_scores)


@given(cases())
def test_set_metrics_agree_with_scikit_learn(case):
    truth, predicted, _ = case
    ours = evaluate(truth, predicted)
    both_empty = (~(truth | predicted).any(axis=1)).mean()
    for name, theirs in [
        ("accuracy", sk.jaccard_score),
        ("precision", sk.precision_score),
        ("recall", sk.recall_score),
        ("f1", sk.f1_score),
    ]:
        expected = theirs(truth, predicted, average="samples", zero_division=0) + both_empty
        assert ours[name] == pytest.approx(expected)
    assert ours["hamming_loss"] == pytest.approx(sk.hamming_loss(truth, predicted))
    assert ours["subset_accuracy"] == pytest.approx(sk.accuracy_score(truth, predicted))
    occurring = np.flatnonzero((truth | predicted).any(axis=0))
    for average in ("micro", "macro"):
        expected = 1
        if len(occurring):
            expected = sk.f1_score(truth, predicted, average=average, labels=occurring)
        assert ours[f"{average}_f1"] == pytest.approx(expected)


@given(cases())
def test_ranking_metrics_agree_with_scikit_learn_on_the_rows_that_define_them(case):
    truth, predicted, scores = case
    ours = evaluate(truth, predicted, scores)
    some = truth.any(axis=1)
    for name, theirs, rows, shift in [
        ("coverage", sk.coverage_error, some, -1),
        ("average_precision", sk.label_ranking_average_precision_score, some, 0),
        ("ranking_loss", sk.label_ranking_loss, some & ~truth.all(axis=1), 0),
    ]:
        expected = theirs(truth[rows], scores[rows]) + shift if rows.any() else np.nan
        assert ours[name] == pytest.approx(expected, nan_ok=True)
    wrong_top = [not t[s == s.max()].all() for t, s in zip(truth, scores, strict=True)]
    assert ours["one_error"] == pytest.approx(np.mean(wrong_top))
    assert list(ours) == list(METRICS)


def test_single_label_data_takes_classes():
    truth, predicted = ["b", "a", "b", "b"], ["b", "b", "b", "a"]
    scores = [[0, 0.1, 0.9], [0.3, 0.2, 0.5], [0, 0.4, 0.6], [0.1, 0.6, 0.3]]
    ours = evaluate(truth, predicted, scores, classes=["c", "a", "b"])
    assert ours["accuracy"] == sk.accuracy_score(truth, predicted)
    assert ours["macro_f1"] == pytest.approx(sk.f1_score(truth, predicted, average="macro"))
    assert ours["coverage"] == (0 + 2 + 0 + 1) / 4
    assert evaluate(truth, predicted, [1, 1, 1, -1])["one_error"] == 0.5


@pytest.mark.parametrize(
    "arguments", [([1, 0], [[1, 0]]), ([[1, -1]], [[1, 0]]), ([[1, 0]], [[1, 0]], [[np.nan, 0]])]
)
def test_other_input_is_refused(arguments):
    with pytest.raises(MlxError):
        evaluate(*arguments)
