import numpy as np
import pandas as pd
import pytest

from mlx.study.results.store import Store

CHANNELS = ["web", "mail"]
CONFIG = """
    datasets: [{path: old.csv, tags: topics, drop: [id], text: [body]}]
    validation: {folds: 2}
    classifiers: [{class: sklearn.dummy.DummyClassifier, multilabel: per-label}, eml-knn]
"""


@pytest.fixture
def predict(study, mlx):
    rows = [f"{i},{CHANNELS[i % 2]},printer jam {i},print" for i in range(20)]
    rows += [f"{i},{CHANNELS[i % 2]},late invoice {i},bills;late" for i in range(20, 40)]
    (study.home / "old.csv").write_text("id,channel,body,topics\n" + "\n".join(rows))
    (study.home / "new.csv").write_text(
        "body,id,channel\nmy invoice is late,=A1,fax\njam,007,web\n"
    )
    study.config.write_text(CONFIG)

    def call(*options, new=study.home / "new.csv", output=study.home / "p.csv"):
        return mlx(
            "predict", study.config, new, "-o", output, "--out", study.folder.parent, *options
        )

    return call


def test_the_winner_labels_new_rows_in_order_with_their_ids(study, predict):
    assert "Using eml-knn, editor none: the best of 2" in predict().stdout
    rows = pd.read_csv(study.home / "p.csv", dtype=str)
    assert rows[["id", "predicted", "predicted_print"]].to_numpy().tolist() == [
        ["'=A1", "bills;late", "0"],
        ["007", "print", "1"],
    ]
    assert "0 jobs to run" in study.run(CONFIG).stderr


def test_options_choose_and_nothing_is_overwritten_unasked(study, predict):
    assert "Using DummyClassifier" in predict("--classifier", "DummyClassifier").stdout
    assert not study.folder.exists()
    assert "--force" in predict().stderr
    assert "is an input" in predict("--force", output=study.home / "old.csv").stderr
    assert "Did you mean 'eml-knn'" in predict("--force", "--classifier", "emlknn").stderr
    (study.home / "new.csv").write_text("body,id\njam,1\n")
    result = predict("--force")
    assert result.exit_code == 2
    assert "channel" in result.stderr


def test_predictions_equal_those_of_the_split_run(study, predict, benchmark_data):
    methods = "editors: [knn]\nclassifiers: [{method: ml-knn, tune: {k: [5, 10, 15]}}]\n"
    methods += "threshold: own\n"
    study.run(methods + "datasets: [emotions]\nvalidation: split")
    store = Store(study.folder)
    stored = store.read(store.read_index().jobs[0].key).arrays
    folder = benchmark_data / "multilabel/emotions"
    study.config.write_text(methods + f"datasets: ['{folder}/emotions-train.arff']")
    assert predict(new=folder / "emotions-test.arff").exit_code == 0
    rows = pd.read_csv(study.home / "p.csv")
    np.testing.assert_array_equal(rows.filter(like="predicted_"), stored["predicted"])
    np.testing.assert_allclose(rows.filter(like="score_"), stored["scores"], atol=1e-9)


def test_rows_with_unknown_labels_are_labelled(study, predict, benchmark_data):
    study.config.write_text(f"datasets: ['{benchmark_data}/meka/Music.arff']\nclassifiers: [svm]")
    assert predict(new=benchmark_data / "meka/Music_missing_classes.arff").exit_code == 0
    marks = pd.read_csv(study.home / "p.csv").filter(like="predicted_")
    assert marks.shape == (592, 6)
    assert marks.sum(axis=1).mean() == pytest.approx(1.87, abs=0.3)
