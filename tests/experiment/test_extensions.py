"""What a researcher brings to a study: wrappers, metrics, noise, gold labels and rivals."""

import json
import shutil

import arff
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, coverage_error, roc_auc_score

from mlx.classifiers import BinaryRelevance, ClassifierChain, MLkNN
from mlx.datasets import load
from mlx.editing import KNNEditor

GARDENS = "datasets: [synthetic-gardens]\nvalidation: {folds: 2}\n"
MINE = """
from weights import MISS

def cost(truth, predicted):
    return (MISS * (truth > predicted) + (truth < predicted)).sum(axis=1).mean()

def top_score(truth, scores):
    return scores[truth == 1].mean()

def constant(truth, predicted):
    return 1

def first_off(X, Y, rate, rng):
    Y[: int(rate * len(Y)), 0] = 0
    return Y
"""


@pytest.fixture
def exported(study, mlx):
    (study.home / "mine.py").write_text(MINE)
    (study.home / "weights.py").write_text("MISS = 10")

    def export(name="synthetic-gardens", *options):
        result = mlx("report", study.folder, "--export", study.home / "x", *options)
        assert result.exit_code == 0, result.output
        return pd.read_csv(study.home / f"x/{name}-predictions.csv")

    return export


def matrices(rows):
    return (rows.filter(regex=f"^{kind}_").to_numpy() for kind in ("true", "predicted", "score"))


def test_a_nested_entry_is_the_nested_estimator(study, exported):
    study.run(
        GARDENS + "classifiers: [{method: chain, base: {method: br, base: ml-knn},"
        " base.base.k: [3, 20], tune: {base.base.smoothing: [2]}}]"
    )
    assert study.table()[0]["tuned_base.base.smoothing"] == "2"
    rows, data = exported().query("fold == 1"), load("synthetic-gardens")
    for k in (3, 20):
        own = rows[rows["classifier"] == f"chain(base.base.k={k})"]
        test = own["row"].to_numpy() - 1
        train = np.setdiff1d(np.arange(600), test)
        model = ClassifierChain(BinaryRelevance(MLkNN(k, smoothing=2)), nominal=data.nominal)
        expected = model.fit(data.X[train], data.Y[train]).predict_proba(data.X[test])
        assert list(matrices(own))[2] == pytest.approx(expected, abs=1e-8)


def test_a_new_metric_convention_or_lead_needs_no_refit(study, exported):
    text = GARDENS + "classifiers: [ml-knn]\n"
    study.run(text)
    text += "metrics: [./mine.py:cost, ./mine.py:top_score]\nconventions: sklearn\n"
    assert "0 jobs to run" in study.run(text + "tuning: {metric: cost}").stderr
    rows = exported()
    for fold in study.table():
        truth, predicted, scores = matrices(rows[rows["fold"] == int(fold["fold"])])
        wrong = 10 * ((truth == 1) & (predicted == 0)) + ((truth == 0) & (predicted == 1))
        assert float(fold["cost"]) == pytest.approx(wrong.sum() / 300)
        assert float(fold["coverage"]) == pytest.approx(coverage_error(truth, scores))
    first = study.table("labels")[0]
    folds = [list(matrices(part)) for _, part in rows.groupby("fold")]
    for area, measure in (("roc_auc", roc_auc_score), ("pr_auc", average_precision_score)):
        expected = np.mean([measure(truth[:, 0], scores[:, 0]) for truth, _, scores in folds])
        # The export's nine decimals turn near-ties into ties.
        assert float(first[area]) == pytest.approx(expected, abs=2e-3)
    run = json.loads((study.folder / "run.json").read_text())
    assert run["own_metrics"] == {"cost": False, "top_score": True}


def test_ones_own_metric_tunes_and_a_change_to_it_redoes_the_jobs(study, exported):
    text = GARDENS + "classifiers: [ml-knn]\nthreshold: tuned\n"
    text += "metrics: [./mine.py:cost]\ntuning: {metric: cost}"
    sizes = []
    for cost_of_a_miss in (10, 0.1):
        (study.home / "weights.py").write_text(f"MISS = {cost_of_a_miss}")
        assert "2 jobs to run" in study.run(text).stderr
        sizes.append(float(study.table("summary")[0]["predicted_lcard"]))
    assert sizes[0] > float(study.table("datasets")[0]["lcard"]) > sizes[1]


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("metrics: [./mine.py:constant]", "higher_is_better"),
        ("metrics: [./mine.py:first_off]", "must take (truth, predicted)"),
        ("metrics: [./mine.py:cots]", "Did you mean 'cost'"),
        ("tuning: {metric: acuracy}", "Did you mean 'accuracy'"),
        ("tuning: {metric: mcc}", "not defined on synthetic-gardens"),
        ("noise: {kind: swop, rate: 0.1}", "Did you mean 'swap'"),
        ("threshold: tune", "Did you mean 'tuned'"),
        ("control: mlknn", "Did you mean 'ml-knn'"),
    ],
)
def test_a_mistake_is_named_before_the_run(study, exported, more, said):
    assert said in study.run(GARDENS + f"classifiers: [ml-knn]\n{more}", code=2).stderr
    assert not study.folder.exists()


def test_the_export_has_the_noisy_labels_and_each_part_as_arff(study, exported):
    study.run(GARDENS + "noise: {kind: [swap, ./mine.py:first_off], rate: 0.4}\nclassifiers: [svm]")
    exported()
    assert set(pd.read_csv(study.home / "x/synthetic-gardens-noisy-labels.csv")["noise"]) == {
        "swap"
    }
    exported("synthetic-gardens", "--trust-code")
    noisy = pd.read_csv(study.home / "x/synthetic-gardens-noisy-labels.csv")
    data = load("synthetic-gardens")
    for fold in study.table():
        rows = noisy[(noisy["noise"] == fold["noise"]) & (noisy["fold"] == int(fold["fold"]))]
        given = rows.filter(like="given_").to_numpy()
        changed = (given != data.Y[rows["row"] - 1]).any(axis=1)
        assert 0 < float(fold["corrupted"]) == pytest.approx(changed.mean())
        assert changed.mean() < 0.4
        name = f"{fold['noise']}-0.4-repeat1-fold{fold['fold']}-train.arff"
        path = study.home / "x/synthetic-gardens" / name
        assert len(arff.loads(path.read_text())["data"]) == 300
        again = load(path, labels=path.with_name("labels.xml"))
        assert (given == again.Y).all()
        np.testing.assert_array_equal(again.X, data.X[rows["row"] - 1])


def test_imported_predictions_score_as_they_did_and_a_wrong_file_is_refused(study, exported):
    study.run(GARDENS + "classifiers: [ml-knn]")
    rows, file = exported(), study.home / "rival.csv"
    text = GARDENS + "editors: [none, knn]\nthreshold: own\n"
    text += "classifiers: [ml-knn, {method: imported, name: MEKA, path: rival.csv}]"
    rows[::-1].to_csv(file, index=False, sep=";", decimal=",")
    study.run(text)
    ours, _, theirs = study.table("summary")
    assert (theirs["editor"], theirs["classifier"]) == ("none", "MEKA")
    assert [theirs[m] for m in ("accuracy", "coverage")] == [ours["accuracy"], ours["coverage"]]

    rows.filter(regex="^(row|fold|predicted_)").to_csv(file, index=False)
    study.run(text)
    assert (study.folder / "source/rival.csv").read_text() == file.read_text()
    theirs = study.table("summary")[2]
    assert (theirs["accuracy"], theirs["coverage"]) == (ours["accuracy"], "")

    true_first = rows.filter(like="true_").columns[0]
    for broken, said in [
        (rows.rename(columns=lambda name: name.replace("score_", "scores_")), "no column 'score_"),
        (rows[1:], "lacks 1 of the 600"),
        (rows.assign(row=rows["row"] - 1), "is no test row"),
        (rows.assign(fold=3 - rows["fold"]), "is no test row"),
        (pd.concat([rows, rows[:1]]), "twice"),
        (rows.assign(**{true_first: 1}), "true labels"),
        (rows.drop(columns=rows.filter(like="predicted_").columns[1]), "has no column"),
    ]:
        broken.to_csv(file, index=False)
        assert said in study.run(text, code=2).stderr


def test_gold_labels_score_and_teach_nothing(study, exported):
    noisy, clean = load("synthetic-gardens"), load("synthetic-gardens-clean")

    def run(gold):
        tags = {
            column: [";".join(np.array(noisy.label_names)[row == 1]) for row in Y]
            for column, Y in (("given", noisy.Y), ("gold", gold))
        }
        noisy.frame().assign(**tags).to_csv(study.home / "g.csv", index=False)
        study.run(
            "datasets: [{path: g.csv, tags: given, gold: gold}]\nvalidation: {folds: 2}\n"
            "threshold: tuned\neditors: [knn]\nclassifiers: [{method: ml-knn, tune: {k: [3, 9]}}]"
        )
        return exported("g")

    other, rows = run(clean.Y[::-1]), run(clean.Y)
    assert rows.filter(like="predicted_").equals(other.filter(like="predicted_"))
    truth = rows[[f"true_{name}" for name in noisy.label_names]].to_numpy()
    assert (truth == clean.Y[rows["row"] - 1]).all()
    train = np.sort(rows.query("fold == 2")["row"] - 1)
    data = load(study.home / "g.csv", tags="given", drop="gold").take(train)
    suspicion = KNNEditor().fit(data.frame(), data.Y).suspicion_
    expected = average_precision_score((noisy.Y != clean.Y).any(axis=1)[train], suspicion)
    assert float(study.table()[0]["detection_ap"]) == pytest.approx(expected)


def test_a_co_author_can_run_the_study_from_its_folder(study, exported, mlx, tmp_path_factory):
    study.run(GARDENS + "classifiers: [ml-knn]\nmetrics: [./mine.py:cost]")
    expected, elsewhere = (study.folder / "summary.csv").read_text(), tmp_path_factory.mktemp("co")
    shutil.copytree(study.folder, elsewhere / "received")
    shutil.rmtree(study.home)
    config = elsewhere / "received/source/study.yaml"
    assert mlx("run", config, "--out", elsewhere, "--no-report").exit_code == 0
    assert (elsewhere / "study/summary.csv").read_text() == expected


def test_a_resampler_reports_what_it_added(study):
    study.run(GARDENS + "editors: [none, mlros]\nthreshold: own\nclassifiers: [naive-bayes]")
    none, grown = study.table("summary")
    assert float(none["added"]) == float(grown["removed"]) == 0
    assert 0 < float(grown["added"]) <= 0.1
