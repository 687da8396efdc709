"""From a file to a model that is measured, cut for precision and explained."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import savemat
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.svm import LinearSVC

from mlx._learn.base.rows import Rows
from mlx._learn.validation.cuts import choose_cuts
from mlx.classifiers import Thresholded
from mlx.classifiers.adapter import ScikitClassifier
from mlx.classifiers.baselines import Logistic
from mlx.classifiers.naive_bayes import NaiveBayes
from mlx.datasets import load
from mlx.errors import MlxWarning
from mlx.metrics import intervals
from mlx.metrics.table import TABLE, Predictions
from mlx.model import Model
from mlx.model import load as load_model
from mlx.model.explanation import expected_accuracy

TOPICS = {"bills": "invoice", "login": "password", "post": "parcel"}
OPTIONS = ("--tags", "tags", "--text", "body", "--drop", "id")


def tickets(n_rows, seed):
    """A text has its topics' words, but a tenth of the tags are flipped."""
    rng = np.random.default_rng(seed)
    on = rng.random((n_rows, 3)) < 0.4
    filler = rng.choice(["please", "today", "again", "thanks", "hello"], (n_rows, 3))
    words, names = np.array(list(TOPICS.values())), np.array(list(TOPICS))
    return pd.DataFrame(
        {
            "id": [f"T{n}" for n in range(n_rows)],
            "channel": rng.choice(["web", "mail"], n_rows),
            "body": [" ".join([*f, *words[o]]) for f, o in zip(filler, on, strict=True)],
            "tags": [";".join(names[row]) for row in on ^ (rng.random(on.shape) < 0.1)],
        }
    )


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tickets(150, 0).to_csv("old.csv", index=False)
    tickets(100, 1).to_csv("test.csv", index=False)
    data = load("old.csv", tags="tags", text="body", drop="id")
    Model(Logistic(C=10), keep_rows=True).fit(data).save("m.mlx")


def test_evaluate_agrees_with_scikit_learn_and_scipy(home, mlx):
    test = tickets(100, 1)
    truth = test["tags"].str.get_dummies(";")[list(TOPICS)].to_numpy()
    predicted = load_model("m.mlx").predict(test)
    [overall] = json.loads(mlx("evaluate", "m.mlx", "test.csv", "--format", "json").stdout)
    assert overall["micro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="micro"))
    exact = binomtest(int((truth == predicted).all(axis=1).sum()), 100).proportion_ci(
        0.95, "wilson"
    )
    ends = overall["subset_accuracy_low"], overall["subset_accuracy_high"]
    assert ends == pytest.approx(tuple(exact), abs=0.025)
    by_label = mlx("evaluate", "m.mlx", "test.csv", "--by", "label", "--format", "json").stdout
    for row, true, on in zip(json.loads(by_label), truth.T, predicted.T, strict=True):
        assert row["f1"] == pytest.approx(metrics.f1_score(true, on))
        wilson = binomtest(true @ on, true.sum()).proportion_ci(0.95, "wilson")
        assert (row["recall_low"], row["recall_high"]) == pytest.approx(tuple(wilson), abs=1e-4)
    assert f"{overall['accuracy']:.3f}" in mlx("evaluate", "m.mlx", "test.csv").stdout


def test_a_mean_over_rare_labels_lies_inside_its_interval():
    rng = np.random.default_rng(0)
    truth = rng.random((300, 1500)) < 0.002
    predicted = (truth & (rng.random(truth.shape) < 0.3)) | (rng.random(truth.shape) < 0.002)
    values = intervals.overall(Predictions(sparse.csr_array(truth), sparse.csr_array(predicted)))
    assert values["macro_f1_low"] < values["macro_f1"] < values["macro_f1_high"]


def test_ten_right_rows_do_not_make_a_model_certain():
    truth = np.eye(2, dtype=bool).repeat(5, axis=0)
    low = intervals.overall(Predictions(truth, truth))["accuracy_low"]
    assert low == pytest.approx(binomtest(10, 10).proportion_ci(0.95, "wilson").low, abs=1e-4)


def test_evaluate_matches_labels_by_name_in_any_layout(home, mlx):
    def recall(*arguments):
        result = mlx("evaluate", "m.mlx", *arguments, "--format", "json")
        return json.loads(result.stdout)[0]["micro_recall"], result.stderr

    test, (expected, _) = tickets(100, 1), recall("test.csv")
    marks = test["tags"].str.get_dummies(";")[list(TOPICS)]
    test.drop(columns="tags").join(marks.iloc[:, ::-1]).to_parquet("wide.parquet")
    assert "lacks 'tags'" in mlx("evaluate", "m.mlx", "wide.parquet").stderr
    assert recall("wide.parquet", "--labels", "last:3")[0] == expected
    test.assign(tags=(test["tags"] + ";apps").str.strip(";")).to_csv("more.csv", index=False)
    lower, note = recall("more.csv")
    assert "count as missed: apps" in note
    assert lower == pytest.approx(expected * marks.sum().sum() / (marks.sum().sum() + 100))
    test.assign(tags=test["tags"].str[::-1]).to_csv("other.csv", index=False)
    assert "none of the model's labels" in mlx("evaluate", "m.mlx", "other.csv").stderr


def test_evaluate_reads_numbered_classes_as_training_did(tmp_path, mlx):
    (tmp_path / "names.txt").write_text("print\nbills\npost\n")
    (tmp_path / "old.tsv").write_text(
        "paper jam now\t0\nlate invoice now\t1\nlost parcel now\t2\n" * 5
    )
    (tmp_path / "test.tsv").write_text("lost parcel now\t2\nlate invoice now\t2\n")
    options = {"text": "column1", "target": "column2", "label_names": tmp_path / "names.txt"}
    data = load(tmp_path / "old.tsv", **options)
    with pytest.warns(MlxWarning, match="67% of the words .* fewer than 3"):
        Model(Logistic()).fit(data)
    Model(Logistic(), keep_rows=True).fit(data).save(tmp_path / "m.mlx")
    (tmp_path / "names.txt").unlink()
    result = mlx("evaluate", tmp_path / "m.mlx", tmp_path / "test.tsv", "--format", "json")
    assert json.loads(result.stdout)[0]["accuracy"] == 0.5


def test_evaluate_reads_the_matlab_variable_that_training_did(tmp_path, mlx):
    Y = np.eye(2).repeat(5, axis=0)
    savemat(path := tmp_path / "a.mat", {"data": Y, "target": 1 - Y.T, "given": Y.T})
    for options, expected in (({}, 1), ({"gold": "target"}, 0)):
        Model(Logistic()).fit(load(path, labels="given", **options)).save(tmp_path / "m.mlx")
        result = mlx("evaluate", tmp_path / "m.mlx", path, "--format", "json")
        assert json.loads(result.stdout)[0]["accuracy"] == expected


def test_fit_names_weak_labels_and_ships_a_cut_without_rows(home, mlx):
    result = mlx("fit", "old.csv", *OPTIONS, "--precision", "0.8", "--no-rows", "-o", "p.mlx")
    assert "The weakest labels" in result.stdout
    assert float(re.search(r"([\d.]+)% of the predicted tags", result.stdout)[1]) >= 77
    assert "holds no training row" in result.stderr
    assert "no rows to choose" in mlx("fit", "p.mlx", "--precision", "0.7", "-o", "q.mlx").stderr
    result = mlx("fit", "m.mlx", "--precision", "0.99", "--no-rows", "-o", "q.mlx")
    assert "0.99 cannot be reached" in result.stderr
    assert mlx("fit", "m.mlx", "--precision", "0.8", "-o", "q.mlx").exit_code == 0
    assert not load_model("q.mlx").keep_rows


def test_fit_takes_a_metric_and_fills_unknown_cells(home, mlx):
    old = tickets(60, 0)
    marks = old.pop("tags").str.get_dummies(";")[list(TOPICS)].mask(np.eye(60, 3, dtype=bool))
    old.join(marks.astype("Int64")).to_csv("gaps.csv", index=False)
    options = ("gaps.csv", "--labels", "last:3", "--blank-labels", "unknown", *OPTIONS[2:])
    result = mlx("fit", *options, "--metric", "macro_f1", "--no-estimate", "-o", "u.mlx")
    assert "Cross-validated" not in result.stdout
    assert "3 unknown label cells are filled" in result.stderr
    assert load_model("u.mlx").classifier.metric == "macro_f1"
    by_label = mlx(
        "evaluate",
        "u.mlx",
        "gaps.csv",
        "--accept",
        "training-rows",
        "--by",
        "label",
        "--format",
        "json",
    ).stdout
    assert [row["count"] for row in json.loads(by_label)] == marks.sum().tolist()
    assert (
        "Did you mean 'macro_f1'"
        in mlx("fit", *options, "--metric", "macrof1", "-o", "v.mlx").stderr
    )


@given(st.integers(0, 1000), st.sampled_from([0.5, 0.75]), st.booleans())
def test_the_cut_is_the_lowest_that_has_the_precision(seed, wanted, is_sparse):
    rng = np.random.default_rng(seed)
    scores = rng.integers(1, 30, (40, 3)) / 30
    truth = rng.random(scores.shape) < scores**2
    by_cut = {
        cut: truth[scores >= cut].mean()
        for cut in np.unique(scores)
        if (scores >= cut).sum() >= 5 / (1 - wanted)
    }
    lowest = min(cut for cut, share in by_cut.items() if share >= min(wanted, max(by_cut.values())))
    given_scores = sparse.csr_array(scores) if is_sparse else scores
    rows, rule = Rows(scores, truth), f"precision {wanted}"
    cuts = choose_cuts(rule, rows, np.arange(40), given_scores, TABLE["accuracy"])
    assert (cuts.apply(scores) == (scores >= lowest)).all()


def test_a_precision_that_noise_cannot_have_is_warned_of():
    rng = np.random.default_rng(0)
    with pytest.warns(MlxWarning, match="0.9 cannot be reached"):
        Thresholded(Logistic(), {"precision": 0.9}).fit(
            rng.random((99, 2)), rng.random((99, 3)) < 0.3
        )


def test_a_study_sweeps_the_precision(study):
    study.run(
        "datasets: [synthetic-gardens]\nclassifiers: [logistic]\nvalidation: {folds: 2}\n"
        "threshold: [{precision: 0.6}, {precision: 0.75}]"
    )
    reached = sorted(float(row["micro_precision"]) for row in study.table())
    assert reached == pytest.approx([0.6, 0.6, 0.75, 0.75], abs=0.07)


def test_confidence_is_the_expected_accuracy():
    chances = np.array([[0.9, 0.5, 0.1], [0.2, 0.1, 0.0]])
    predicted = np.array([[1, 1, 0], [0, 0, 0]], bool)
    assert expected_accuracy(predicted, chances) == pytest.approx([1.4 / 2.1, 0.8 * 0.9])


@pytest.mark.parametrize("classifier", [Logistic(), NaiveBayes(), ScikitClassifier(LinearSVC())])
@pytest.mark.parametrize("multilabel", [True, False])
def test_a_row_on_the_border_is_the_least_sure(classifier, multilabel):
    X = np.linspace(-1, 1, 40)[:, None]
    model = Model(classifier).fit(X, np.c_[X > 0, X < 0] if multilabel else X[:, 0] > 0)
    border, far = model.confidence([[0.01], [0.9]])
    assert 0 < border < far <= 1


def test_predict_explains_and_keeps_columns(home, mlx):
    options = ("--explain", "--keep", "body", "--keep", "channel", "--keep", "tags")
    assert mlx("predict", "m.mlx", "test.csv", "-o", "p.csv", *options).exit_code == 0
    written, test = pd.read_csv("p.csv", keep_default_na=False), tickets(100, 1)
    assert written[list(test)].equals(test)
    assert written["confidence"].between(0, 1).all()
    for label, word in TOPICS.items():
        rows = written[(written[f"predicted_{label}"] == 1) & test["body"].str.contains(word)]
        assert len(rows) > 20
        assert rows["why"].str.contains(f"{label}: {word}").all()
    result = mlx("predict", "m.mlx", "test.csv", "-o", "q.csv", "--keep", "bdy")
    assert "Did you mean 'body'" in result.stderr


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_features_explain_too(form):
    X = np.random.default_rng(0).integers(2, size=(80, 4)).astype(float)
    model = Model(Logistic()).fit(form(X), X[:, [2, 0]])
    [why] = model.explain(form(np.ones((1, 4))))
    assert {label: reasons[0] for label, reasons in why.items()} == {"0": "x2", "1": "x0"}


def test_a_label_with_a_semicolon_is_listed_as_json(tmp_path, mlx):
    frame = pd.DataFrame({"x": [0, 1] * 9, "a;b": [0, 1] * 9, "c": 1})
    Model(Logistic()).fit(load(frame, labels=["a;b", "c"])).save(tmp_path / "m.mlx")
    frame.to_csv(tmp_path / "new.csv", index=False)
    mlx("predict", tmp_path / "m.mlx", tmp_path / "new.csv", "-o", tmp_path / "p.csv")
    assert json.loads(pd.read_csv(tmp_path / "p.csv")["predicted"][1]) == ["a;b", "c"]
