"""Unknown cells and candidate labels, from a file through a study to its exports."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from mlx._learn.base.rows import Rows
from mlx._learn.validation.cuts import choose_cuts
from mlx.classifiers import MLkNN
from mlx.classifiers.adapter import ScikitClassifier
from mlx.datasets import load
from mlx.editing import DisambiguateEditor, ImputeEditor
from mlx.metrics import evaluate
from mlx.metrics.table import TABLE
from mlx.model import Model
from mlx.study.noise import corrupt

pytestmark = pytest.mark.filterwarnings("ignore::mlx.errors.MlxWarning")

GARDENS = load("synthetic-gardens-clean")
DATA = "datasets: [{path: data.csv, labels: [a, b, c], blank_labels: unknown}]\n"
CLASSES = DATA.replace("labels: [a, b, c]", "target: a")
OWN_CODE = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

class Share(ClassifierMixin, BaseEstimator):
    def fit(self, X, Y):
        self.share_ = np.isnan(Y).mean(axis=0)
    def predict(self, X):
        return self.predict_proba(X) > 0.5
    def predict_proba(self, X):
        return np.tile(self.share_, (len(X), 1))

class FillFirst(BaseEstimator):
    def fit_resample(self, X, Y):
        Y[np.isnan(Y[:, 0]), 0] = 0
        return X, Y
"""


@pytest.fixture
def labels(study):
    rng = np.random.default_rng(0)
    X = rng.random((60, 3))
    Y = np.where(rng.random((60, 3)) < 0.3, np.nan, X + rng.normal(0, 0.2, X.shape) > 0.5)
    table = pd.DataFrame(np.hstack([X, Y]), columns=list("xyzabc"))
    table.to_csv(study.home / "data.csv", index=False)
    (study.home / "own.py").write_text(OWN_CODE)
    return Y


def exported(mlx, study, name):
    assert mlx("report", study.folder, "--export", study.home / "export").exit_code == 0
    return pd.read_csv(study.home / "export" / f"data-{name}.csv")


def test_hide_and_candidates_change_what_they_say():
    Y = np.tril(np.ones((6, 6), np.int8))
    _, hidden, changed = corrupt(np.eye(6), Y, 6, "hide", 0.25, np.random.default_rng(0))
    assert np.isnan(hidden).sum() == 9
    assert (np.isnan(hidden) | (hidden == Y)).all()
    assert changed.tolist() == np.isnan(hidden).any(axis=1).tolist()
    _, more, changed = corrupt(
        np.eye(6), Y, 6, "candidates", None, np.random.default_rng(0), {"extra": 3}
    )
    assert (more >= Y).all()
    assert more.sum(axis=1).tolist() == [4, 5, 5, 5, 5, 6]
    assert changed.tolist() == [True] * 4 + [False] * 2


def test_a_study_scores_known_cells_and_exports_the_others_blank(mlx, study, labels):
    config = DATA + "validation: {folds: 2}\nclassifiers: [ml-knn]\n"
    study.run(config)
    lines = exported(mlx, study, "predictions")
    truth, predicted = (
        lines.filter(regex=f"^{part}_").to_numpy() for part in ("true", "predicted")
    )
    np.testing.assert_array_equal(truth, labels[lines["row"] - 1])
    wrong = np.abs(truth - predicted)
    by_fold = [np.nanmean(wrong[lines["fold"] == fold]) for fold in (1, 2)]
    for _ in ("run", "recalled"):
        folds = pd.read_csv(study.folder / "folds.csv")
        assert folds["hamming_loss"].tolist() == pytest.approx(by_fold, abs=1e-6)
        study.run(config)
    test = load(
        study.home / "export" / "data" / "repeat1-fold1-test.arff",
        labels="last:3",
        blank_labels="unknown",
    )
    np.testing.assert_array_equal(test.unknown, np.isnan(truth[lines["fold"] == 1]))

    study.run(config.replace("ml-knn", "{method: imported, path: export/data-predictions.csv}"))
    folds = pd.read_csv(study.folder / "folds.csv")
    assert folds["hamming_loss"].tolist() == pytest.approx(by_fold, abs=1e-6)


def test_users_code_may_see_and_make_unknown_cells(mlx, study, labels):
    study.run(
        DATA + "validation: {folds: 2}\nnoise: [{kind: hide, rate: 0.5}]\n"
        "editors: [{class: ./own.py:FillFirst, unknown_as: nan}]\n"
        "classifiers: [{class: ./own.py:Share, multilabel: native, unknown_as: nan}]\n"
    )
    noisy = exported(mlx, study, "noisy-labels")
    hidden = noisy.filter(like="given_").isna()
    assert hidden.to_numpy()[np.isnan(labels[noisy["row"] - 1])].all()
    assert 0.55 < hidden.to_numpy().mean() < 0.75
    seen = exported(mlx, study, "predictions").groupby("fold").first().filter(like="score_")
    assert seen.to_numpy() == pytest.approx(hidden.groupby(noisy["fold"]).mean() * [0, 1, 1])
    _, Y, _ = corrupt(
        np.eye(2), np.eye(2, dtype=int), 2, lambda X, Y, rate, rng: np.where(Y, np.nan, 0), 0, None
    )
    assert np.isnan(Y).tolist() == [[True, False], [False, True]]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (CLASSES + "editors: [impute]", "impute needs multi-label"),
        (CLASSES + "editors: [disambiguate]", "needs multi-label"),
        (
            CLASSES + "noise: [{kind: hide, rate: 0.1}]",
            "multi-label",
        ),
        (DATA + "noise: [{kind: hide, rate: 1}]", "below 1"),
        (DATA + "noise: [{kind: candidates, extra: 0.5}]", "whole number"),
        (DATA + "noise: [{kind: candidates, rate: 0.5}]", "extra"),
        (DATA + "editors: [{method: disambiguate, tune: {errors: [surplus, missing]}}]", "tuned"),
        (DATA.replace("}", ", unknown_mark: 0}") + "editors: [impute]", "errors: missing"),
    ],
)
def test_bad_input_stops_the_study_before_it_starts(study, labels, config, message):
    result = study.run(config + "\nclassifiers: [ml-knn]\n", code=2)
    assert message in " ".join(result.output.split())
    assert not list(study.folder.glob("**/*.job"))


@pytest.mark.parametrize("rule", ["tuned", "per-label", "cardinality"])
def test_cuts_pass_over_unknown_cells(rule):
    """The scores tell the truth, and the hidden positives would pull any cut up."""
    rng = np.random.default_rng(0)
    scores = rng.random((100, 3))
    hidden = (scores > 0.5) & (scores < 0.8) & (rng.random(scores.shape) < 0.8)
    rows = Rows(scores, np.where(hidden, np.nan, scores > 0.5))
    cuts = choose_cuts(rule, rows, np.arange(100), scores, TABLE["accuracy"])
    assert (cuts.apply(scores) == (scores > 0.5))[~hidden].all()


def test_tuning_passes_over_unknown_cells():
    rng = np.random.default_rng(0)
    Y = np.where(rng.random((90, 2)) < 0.7, np.nan, rng.random((90, 2)) < 0.8)
    grid = {"classifier__estimator__constant": [0, 1]}
    constant = ScikitClassifier(DummyClassifier(strategy="constant"), multilabel="per-label")
    for labels, best in ((Y, 1), (np.nan_to_num(Y), 0)):
        model = Model(constant, tune=grid, metric="hamming_loss").fit(rng.random((90, 2)), labels)
        assert list(model.best_params_.values()) == [best]


@pytest.mark.parametrize(
    ("editor", "kind", "rate", "parameters"),
    [(ImputeEditor(), "hide", 0.5, {}), (DisambiguateEditor(), "candidates", None, {"extra": 2})],
)
def test_a_tuned_cut_keeps_an_editors_gain(editor, kind, rate, parameters):
    X, Y = GARDENS.frame(), GARDENS.Y
    noisy = corrupt(GARDENS.X, Y, 5, kind, rate, np.random.default_rng(0), parameters)[1]
    plain, edited, tuned = (
        evaluate(Y[400:], model.fit(X[:400], labels[:400]).predict(X[400:]))["accuracy"]
        for model, labels in (
            (Model(MLkNN()), np.nan_to_num(noisy)),
            (Model(MLkNN(), editor), noisy),
            (Model(MLkNN(), editor, "tuned"), noisy),
        )
    )
    assert min(edited, tuned) > plain + 0.1
    assert tuned - plain > 0.75 * (edited - plain)
