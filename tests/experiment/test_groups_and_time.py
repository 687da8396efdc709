"""Whatever validates itself inside a training part respects the study's groups or times."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from mlx._learn.base.folds import Splitter
from mlx._learn.base.rows import Rows
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.validation.evidence.predictors import Evidence
from mlx._learn.validation.out_of_sample import InnerFolds, out_of_sample
from mlx.classifiers import AutoClassifier, EvidentialKNN, MLkNN, Thresholded
from mlx.datasets import load
from mlx.editing import KNNEditor, LikelihoodEditor
from mlx.errors import MlxWarning
from mlx.model import Model
from mlx.model.methods import METHODS

QUICK = {
    "random-forest": "n_estimators: 20",
    "boosting": "max_iter: 3, min_samples_leaf: 5",
    "ecc": "n_chains: 2",
    "stacking": "folds: 2",
    "select": "keep: 3",
    "sklearn": "class: sklearn.naive_bayes.GaussianNB",
}


def customers(n_customers=30, copies=4):
    """Each customer's rows are nearly the same, and so are their labels."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(n_customers, 4))
    labels = centres[:, :3] + rng.normal(size=(n_customers, 3)) > 0.3
    X = centres.repeat(copies, 0) + 0.05 * rng.normal(size=(n_customers * copies, 4))
    return X, labels.repeat(copies, 0).astype(int), np.arange(n_customers).repeat(copies)


@pytest.mark.usefixtures("few_trees")
@pytest.mark.parametrize("kind", ["group", "time"])
def test_an_editor_that_changes_nothing_changes_no_result(study, kind):
    X, Y, customer = customers()
    columns = pd.DataFrame(X).add_prefix("x").assign(customer=customer)
    columns.join(pd.DataFrame(Y).add_prefix("y")).to_csv(study.home / "d.csv", index=False)
    entries = [f"{{method: {name}, {QUICK.get(name, '')}}}" for name in METHODS["classifier"]]
    study.run(
        f"""
        datasets: [{{path: d.csv, labels: "last:3"}}]
        validation: {{folds: 2, {kind}: customer}}
        tuning: {{folds: 2}}
        threshold: tuned
        editors: [none, {{method: knn, remove: 0}}]
        classifiers: [{", ".join(entries)}]
        """,
        "--jobs=1",
    )
    results = {"none": [], "knn": []}
    for row in study.table():
        metrics = ("classifier", "accuracy", "micro_f1", "hamming_loss", "average_precision")
        results[row["editor"]].append([row[name] for name in metrics])
    assert len(results["none"]) == 2 * len(METHODS["classifier"])
    assert results["knn"] == results["none"]


@pytest.mark.parametrize("kind", ["folds", "group", "time"])
def test_free_scores_serve_only_independent_rows(kind):
    _, Y, customer = customers()
    splitter = Splitter(kind, column=None if kind == "folds" else customer)
    folds = InnerFolds(Y == 1, splitter, 3, np.random.default_rng(0))
    by_fold = list(out_of_sample(folds, lambda train, test: train, lambda: "free"))
    if kind == "folds":
        assert [answer for _, answer in by_fold] == ["free"]
        return
    assert len(by_fold) == 3
    for test, train in by_fold:
        assert not set(customer[train]) & set(customer[test])
        assert kind == "group" or customer[train].max() < customer[test].min()


def test_auto_is_not_too_sure_of_new_customers():
    X, _, customer = customers(60)
    Y = np.random.default_rng(1).integers(2, size=(60, 3)).repeat(4, 0)
    rows = Rows(X[:160], Y[:160], splitter=Splitter("group", column=customer[:160]))
    # The labels are coin tosses, so one half is the right probability.
    assert np.abs(AutoClassifier().fit_rows(rows).predict_proba(X[160:]) - 0.5).mean() < 0.15
    assert np.abs(AutoClassifier().fit(rows.X, rows.y).predict_proba(X[160:]) - 0.5).mean() > 0.2


@pytest.mark.parametrize("kind", ["group", "time"])
def test_an_editor_does_not_let_a_customers_rows_vouch_for_each_other(kind):
    X, Y, customer = customers()
    rows = Rows(FeatureMatrix(X, np.zeros(4, bool)), Y, splitter=Splitter(kind, column=customer))
    evidence, flipped = Evidence(LikelihoodEditor(), rows), Y.copy()
    flipped[customer == 0] ^= 1
    assert (customer[evidence.neighbors] != customer[:, None]).all()
    np.testing.assert_array_equal(evidence.scores(Y)[:4], evidence.scores(flipped)[:4])


def test_eml_knn_does_not_choose_its_k_on_a_customers_own_rows():
    X, Y, customer = customers(80)
    rows = Rows(X, Y, splitter=Splitter("group", column=customer))
    assert EvidentialKNN("auto").fit_rows(rows).k_ > EvidentialKNN("auto").fit(X, Y).k_


def test_a_training_part_of_one_group_is_divided_with_a_warning():
    X, Y, _ = customers()
    rows = Rows(X, Y, splitter=Splitter("group", column=np.zeros(len(X))))
    with pytest.warns(MlxWarning, match="only one group"):
        Thresholded(MLkNN()).fit_rows(rows)


@pytest.mark.parametrize("form", ["alone", "tuned", "edited", "label sets"])
def test_a_model_gives_a_foreign_classifier_categories_and_not_their_codes(form):
    frame = pd.DataFrame({"colour": ["amber", "blue", "cyan"] * 30})
    frame["kind"] = np.where(frame.colour == "blue", "yes", "no")
    data, model = load(frame, target="kind"), Model(LogisticRegression())
    expected = frame["kind"].to_numpy()
    if form == "tuned":
        model.set_params(tune={"classifier__C": [1e-6, 1]})
    elif form == "edited":
        model.set_params(editor=KNNEditor())
    elif form == "label sets":
        expected = data.label_matrix.astype(int)
        data = replace(data, Y=expected)
        model.set_params(classifier=OneVsRestClassifier(LogisticRegression()))
    assert model.fit(data).predict(frame).tolist() == expected.tolist()


def test_the_estimate_of_a_fit_keeps_copies_of_a_row_in_one_fold(mlx, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(40, 4)).round(3)).add_prefix("x")
    rows["kind"] = rng.choice(["a", "b"], 40)
    pd.concat([rows] * 4).to_csv(tmp_path / "d.csv", index=False)
    result = mlx("fit", tmp_path / "d.csv", "--target", "kind", "-o", tmp_path / "m.mlx")
    line = next(line for line in result.stdout.splitlines() if line.strip().startswith("auto"))
    assert float(line.split()[1]) < 0.8
    assert "120 rows are copies" in " ".join(result.stderr.split())


@pytest.mark.parametrize(("option", "noted"), [("", True), ("multilabel: per-label", False)])
def test_a_user_is_told_that_their_class_is_fitted_label_by_label(study, option, noted):
    code = "from sklearn.naive_bayes import GaussianNB\nclass Mine(GaussianNB):\n    pass\n"
    (study.home / "mine.py").write_text(code)
    text = "datasets: [synthetic-gardens]\nvalidation: {folds: 2}\n"
    result = study.run(f"{text}classifiers: [{{class: ./mine.py:Mine, {option}}}]", "--jobs=1")
    assert ("multilabel: native" in " ".join(result.stderr.split())) is noted
