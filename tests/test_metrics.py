import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics as sk

from mlx.classifiers import MLkNN
from mlx.datasets import load
from mlx.errors import MlxError
from mlx.metrics import METRICS, evaluate
from mlx.metrics.table import Predictions, by_label

# scikit-learn warns of each edge case.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")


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
    assert ours["normalized_coverage"] == (0 + 2 + 0 + 1) / 4 / 3
    assert evaluate(truth, predicted, [1, 1, 1, -1])["one_error"] == 0.5


@pytest.mark.parametrize(
    "arguments", [([1, 0], [[1, 0]]), ([[1, -1]], [[1, 0]]), ([[1, 0]], [[1, 0]], [[np.nan, 0]])]
)
def test_other_input_is_refused(arguments):
    with pytest.raises(MlxError):
        evaluate(*arguments)


@pytest.mark.parametrize("prefix", ["", "score_"])
def test_data_frames_are_paired_by_their_column_names(prefix):
    truth = pd.DataFrame({"a": [1, 0, 1], "b": [0, 1, 0], "c": [0, 0, 1]})
    shuffled = truth[["c", "a", "b"]]
    ours = evaluate(truth, shuffled, truth[["b", "c", "a"]].add_prefix(prefix) * 0.9)
    assert (ours["accuracy"], ours["ranking_loss"]) == (1, 0)
    assert evaluate(truth, pd.DataFrame(truth.to_numpy()))["accuracy"] == 1
    with pytest.raises(MlxError, match="differ in c, d"):
        evaluate(truth, shuffled.rename(columns={"c": "d"}))
    assert evaluate(truth, shuffled.add_prefix("p_"))["accuracy"] == 1
    with pytest.raises(MlxError, match="pass arrays to pair them by position"):
        evaluate(truth, shuffled.set_axis(["x", "y", "z"], axis=1))


@pytest.mark.parametrize("classes", [None, ["ash", "elm", "oak"]])
def test_a_data_frame_of_scores_is_paired_with_the_classes(classes):
    scores = pd.DataFrame({"oak": [0.1, 0.1], "elm": [0.2, 0.7], "ash": [0.7, 0.2]})
    assert evaluate(["ash", "elm"], ["ash", "elm"], scores, classes=classes)["one_error"] == 0


def test_unknown_conventions_are_refused():
    with pytest.raises(MlxError, match="mulan"):
        evaluate([[1]], [[1]], conventions="MEKA")


def scikit_learn_counts(truth, predicted):
    measures = {"precision": sk.precision_score, "recall": sk.recall_score, "f1": sk.f1_score}
    return {
        "hamming_loss": sk.hamming_loss(truth, predicted),
        "subset_accuracy": sk.accuracy_score(truth, predicted),
    } | {
        f"{average}_{name}".removeprefix("samples_"): measure(truth, predicted, average=average)
        for name, measure in measures.items()
        for average in ["micro", "macro"] + ["samples"] * (np.ndim(truth) == 2)
    }


def scikit_learn_orders(truth, scores):
    return {
        "coverage": sk.coverage_error(truth, scores),
        "ranking_loss": sk.label_ranking_loss(truth, scores),
        "average_precision": sk.label_ranking_average_precision_score(truth, scores),
        "macro_auc": sk.roc_auc_score(truth, scores),
        "micro_ap": sk.average_precision_score(truth, scores, average="micro"),
        "micro_auc": sk.roc_auc_score(truth, scores, average="micro"),
        "macro_ap": sk.average_precision_score(truth, scores),
    }


def assert_agree(ours, theirs, **tolerance):
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, nan_ok=True, **tolerance)


@settings(max_examples=40)
@given(cases())
def test_under_its_conventions_scikit_learn_is_matched_on_label_sets(case):
    truth, predicted, scores = case
    theirs = scikit_learn_counts(truth, predicted) | scikit_learn_orders(truth, scores)
    theirs["accuracy"] = sk.jaccard_score(truth, predicted, average="samples")
    theirs |= dict.fromkeys(("mcc", "kappa", "hierarchical_f1", "hierarchy_violations"), np.nan)
    assert {name for name in METRICS.keys() - theirs if "_at_" not in name} == {
        "one_error",
        "normalized_coverage",
    }
    assert_agree(evaluate(*case, conventions="sklearn"), theirs)


@settings(max_examples=40)
@given(st.integers(1, 12), st.integers(2, 4), st.integers(0, 10**6))
def test_under_its_conventions_scikit_learn_is_matched_on_classes(rows, n_classes, seed):
    rng, classes = np.random.default_rng(seed), np.arange(n_classes)
    truth, predicted = rng.integers(n_classes, size=(2, rows))
    scores = rng.multinomial(4, [1 / n_classes] * n_classes, size=rows) / 4
    theirs = scikit_learn_counts(truth, predicted)
    theirs |= scikit_learn_orders(truth[:, None] == classes, scores) | {
        "accuracy": sk.accuracy_score(truth, predicted),
        "mcc": sk.matthews_corrcoef(truth, predicted),
        "kappa": sk.cohen_kappa_score(truth, predicted),
    }
    assert_agree(evaluate(truth, predicted, scores, classes=classes, conventions="sklearn"), theirs)


@settings(max_examples=40)
@given(cases())
def test_labels_without_an_area_are_left_out_of_the_mean(case):
    truth, predicted, scores = case
    columns = list(zip(truth.T, scores.T, strict=True))
    roc = [sk.roc_auc_score(t, s) if t.any() and not t.all() else np.nan for t, s in columns]
    pr = [sk.average_precision_score(t, s) if t.any() else np.nan for t, s in columns]
    scores = np.where(scores == -1, -np.inf, scores)
    found, ours = (
        by_label(Predictions(truth, predicted, scores)),
        evaluate(truth, predicted, scores),
    )
    for column, mean, areas in [("roc_auc", "macro_auc", roc), ("pr_auc", "macro_ap", pr)]:
        assert found[column] == pytest.approx(areas, nan_ok=True)
        defined = [area for area in areas if not np.isnan(area)]
        assert ours[mean] == pytest.approx(np.mean(defined or [np.nan]), nan_ok=True)


def test_blocks_of_rows_and_of_labels_join_up():
    rng = np.random.default_rng(0)
    truth = rng.random((1500, 800)) < 0.02
    scores = (truth + rng.normal(size=truth.shape)).round(1)
    found = by_label(Predictions(truth, truth, scores))
    for j in (0, 799):
        assert found["roc_auc"][j] == pytest.approx(sk.roc_auc_score(truth[:, j], scores[:, j]))
    ours = evaluate(truth, truth, scores, conventions="sklearn")
    assert ours["coverage"] == pytest.approx(sk.coverage_error(truth, scores))


def test_two_classes_get_the_usual_roc_area_whatever_their_scores_sum_to():
    rng = np.random.default_rng(0)
    truth, scores = rng.integers(2, size=200), rng.random((200, 2))
    for given_scores, usual in [
        (scores, scores[:, 1] / scores.sum(axis=1)),
        (scores - 0.5, scores[:, 1] - scores[:, 0]),
        (scores[:, 1], scores[:, 1]),
        (scores - [np.inf, 0], np.ones(200)),
    ]:
        area = evaluate(truth, truth, given_scores)["macro_auc"]
        assert area == pytest.approx(sk.roc_auc_score(truth, usual))


def test_mulan_conventions_on_a_worked_case():
    truth = [[1, 0, 0], [0, 0, 0], [0, 1, 0], [1, 1, 0]]
    predicted = [[1, 0, 0], [0, 0, 0], [1, 0, 0], [1, 0, 0]]
    # Ties go to the later label, so the true labels rank (2), (), (1) and (2, 3).
    scores = [[0.5, 0.5, 0], [0.5, 0, 0], [0.5, 0.5, 0], [0.2, 0.2, 0.2]]
    expected = {
        "one_error": 3 / 4,
        "coverage": (1 + 0 + 0 + 2) / 4,
        "ranking_loss": (1 / 2 + 0 + 0 + 1) / 4,
        "average_precision": (1 / 2 + 1 + (1 / 2 + 2 / 3) / 2) / 3,
        "macro_precision": (2 / 3 + 0 + 1) / 3,
        "macro_f1": (4 / 5 + 0 + 1) / 3,
        "macro_auc": np.nan,
        # Ties go to the earlier row, so the positive rows rank (1, 4) and (2, 3).
        "macro_ap": ((1 + 2 / 4) / 2 + (1 / 2 + 2 / 3) / 2) / 2,
    }
    assert_agree(evaluate(truth, predicted, scores, conventions="mulan"), expected)


@pytest.mark.parametrize("name", ["emotions", "yeast", "birds"])
def test_under_its_conventions_mulan_is_matched(name, benchmark_data, reference):
    train, test = load(name, split=True).train_test()
    model = MLkNN(nominal=train.nominal).fit(train.X, train.Y)
    ours = evaluate(test.Y, model.predict(test.X), model.predict_proba(test.X), conventions="mulan")
    with (reference / "mulan-more-metrics.csv").open() as file:
        rows = [row[2:] for row in csv.reader(file) if row[:2] == [name, "ml-knn"]]
    assert len(rows) == 16
    for metric, value in rows:
        # Rounding splits some of MULAN's tied scores, which moves the ROC areas.
        tolerance = 2e-4 if metric.endswith("auc") else 6e-7
        assert ours[metric] == pytest.approx(float(value), abs=tolerance), metric
