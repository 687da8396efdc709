import csv
import json
import statistics
from pathlib import Path

import pytest

from mlx._learn.neighbors.index import NeighborIndex
from mlx.datasets.catalog import entries as catalog
from mlx.metrics import METRICS
from mlx.study.diagnostics import DIAGNOSTICS
from mlx.study.results.store import Store

SMALL = """
    datasets: [synthetic-gardens]
    validation: {folds: 3}
    editors: [none, {method: knn, remove: [0.1, 0.2]}]
    classifiers: [ml-knn]
    threshold: own
"""
MINE = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

class Mine(ClassifierMixin, BaseEstimator):
    def __init__(self, answer=0):
        self.answer = answer
    def fit(self, X, y):
        assert len(y) != 480 or self.answer != 2, "boom"
        self.classes_ = np.unique(y)
        return self
    def predict(self, X):
        return np.full(len(X), self.answer % 2)

class FirstHalf(BaseEstimator):
    def fit_resample(self, X, y):
        self.sample_indices_ = np.arange(len(y) // 2)
        return X[self.sample_indices_], y[self.sample_indices_]
"""


def write_table(path, n_rows=60, shift=0):
    rows = [
        f"{i},c{i % 7},2024-01-{i % 28 + 1:02},{i % 10 + shift},{int(i % 10 > 4)},{i % 2}\n"
        for i in range(n_rows)
    ]
    path.write_text("id,customer,day,x,big,odd\n" + "".join(rows))


def read(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_the_summary_is_the_mean_and_sample_deviation_of_the_folds(study):
    result = study.run(SMALL.replace("folds: 3", "folds: 3, repeats: 2"))
    summary = study.table("summary")
    assert [row["editor"] for row in summary] == ["none", "knn(remove=0.1)", "knn(remove=0.2)"]
    assert [float(row["removed"]) for row in summary] == [0, 0.1, 0.2]
    for row in summary:
        folds = [fold for fold in study.table() if fold["editor"] == row["editor"]]
        assert (row["folds"], row["noise"], float(row["noise_rate"])) == ("6", "none", 0)
        assert len({fold["accuracy"] for fold in folds}) == 6
        for metric in METRICS.keys() - {"mcc", "kappa", "hierarchical_f1", "hierarchy_violations"}:
            values = [float(fold[metric]) for fold in folds]
            assert float(row[metric]) == pytest.approx(statistics.mean(values), abs=1e-8)
            assert float(row[f"{metric}_std"]) == pytest.approx(statistics.stdev(values), abs=1e-8)
        assert row["lcard"] == study.table("datasets")[0]["lcard"]
    assert max(map(len, result.stdout.splitlines()[:-1])) <= 80
    assert "By editing" in result.stdout
    assert json.loads((study.folder / "run.json").read_text())["format_version"] == 4


def test_the_terminal_stars_the_changes_that_are_significant(study):
    text = "datasets: [synthetic-tic-tac-toe]\nclassifiers: [eml-knn]\n"
    lines = study.run(text + "editors: [none, {method: knn, remove: [0.002, 0.1]}]").stdout
    p = {
        row["editor_a"]: float(row["p_holm_editing"])
        for row in study.table("comparisons")
        if (row["metric"], row["editor_b"]) == ("accuracy", "none")
    }
    starred = [line.split()[0] for line in lines.splitlines() if "worse*" in line]
    assert starred == [editor for editor in p if p[editor] < 0.05] == ["knn(remove=0.1)"]


def test_an_id_column_is_left_out_and_that_is_said_once_and_recorded(study):
    write_table(study.home / "t.csv")
    result = study.run("datasets: [{path: t.csv, labels: last:2}]\nclassifiers: [ml-knn]")
    notes = json.loads((study.folder / "run.json").read_text())["notes"]
    assert notes[0] == {"dataset": "t", "message": "The concern `id` was mended, in id."}
    assert result.stderr.count("Note: t:") == 1


def test_the_resolved_config_describes_the_same_jobs(study):
    study.run(SMALL)
    resolved = json.loads((study.folder / "run.json").read_text())["config"]
    assert "0 jobs to run, 9 done" in study.run(json.dumps(resolved)).stderr


def test_one_seed_gives_one_result_and_another_seed_another(study):
    study.run(SMALL)
    first = study.table()
    assert "9 jobs to run" in study.run(SMALL, "--force").stderr
    assert study.table() == first
    study.run(SMALL + "    seed: 1")
    assert study.table() != first


def test_adding_a_classifier_runs_only_its_jobs_and_changes_no_other_row(study):
    noisy = SMALL + "    noise: {kind: flip, rate: 0.2}"
    study.run(noisy)
    first = study.table()
    more = noisy.replace("[ml-knn]", "[{method: eml-knn, k: 40}, ml-knn]")
    assert "9 jobs to run, 9 done" in study.run(more).stderr
    assert [row for row in study.table() if row["classifier"] == "ml-knn"] == first
    study.run(more, "--force")
    assert [row for row in study.table() if row["classifier"] == "ml-knn"] == first
    assert "0 jobs to run" in study.run(noisy).stderr
    assert study.table() == first


def test_changed_data_or_settings_are_never_served_stale(study):
    text = "datasets: [{path: t.csv, labels: last:2, drop: [id, day]}]\nvalidation: {folds: 2}\n"
    text += "classifiers: [{method: ml-knn, k: 10, tune: {smoothing: [1, 2]}}]\n"
    write_table(study.home / "t.csv")
    study.run(text)
    assert "0 jobs to run" in study.run(text.replace("k: 10", "name: renamed")).stderr
    for changed in (
        text.replace("k: 10", "k: 9"),
        text.replace("[1, 2]", "[1, 3]"),
        text.replace("day]", "day], distance: cosine"),
        text + "scale: none",
        text + "tuning: {folds: 2}",
    ):
        assert "2 jobs to run" in study.run(changed).stderr
    write_table(study.home / "t.csv", shift=1)
    assert "2 jobs to run" in study.run(text).stderr


def test_damaged_records_are_recomputed(study):
    study.run(SMALL)
    first, (a, b, c, d, *_) = study.table(), study.folder.glob("store/*/*.job")
    a.write_bytes(a.read_bytes()[:-1])
    b.write_bytes(b.read_bytes().replace(b'"removed": 0.', b'"removed": 1.'))
    c.write_bytes(d.read_bytes())
    assert "3 jobs to run, 6 done" in study.run(SMALL).stderr
    assert study.table() == first


def test_a_fold_searches_once_for_all_of_its_jobs(study, monkeypatch):
    calls, search = [], NeighborIndex._search
    monkeypatch.setattr(
        NeighborIndex, "_search", lambda *a, **k: calls.append(1) or search(*a, **k)
    )
    study.run(
        "datasets: [synthetic-gardens]\nvalidation: {folds: 2}\n"
        "classifiers: [{method: ml-knn, k: [3, 20, 8]}, eml-knn]",
        "--jobs=1",
    )
    assert len(calls) == 4  # training and test rows, in two folds


def test_only_narrows_the_run_and_dry_run_runs_nothing(study):
    assert "9 0 9" in " ".join(study.run(SMALL, "--dry-run").stdout.split())
    assert not study.folder.exists()
    study.run(SMALL, "--only", "knn(remove=0.2)")
    assert [row["editor"] for row in study.table("summary")] == ["knn(remove=0.2)"]
    assert "9 3 6" in " ".join(study.run(SMALL, "--dry-run").stdout.split())
    assert "Did you mean 'ml-knn'" in study.run(SMALL, "--only", "mlknn", code=2).stderr


def test_dry_run_lists_downloads_without_making_them(study, monkeypatch):
    monkeypatch.setattr(catalog, "local_path", lambda file: None)
    monkeypatch.setattr(catalog, "download", lambda file: pytest.fail("downloaded"))
    result = study.run("datasets: [emotions]\nclassifiers: [svm]", "--dry-run")
    assert "emotions.arff" in result.stdout
    assert "10 0 10" in " ".join(result.stdout.split())


def test_a_failed_job_stops_no_other_is_marked_and_is_tried_again(study):
    (study.home / "mine.py").write_text(MINE.replace("480", "638"))
    text = "datasets: [synthetic-tic-tac-toe]\nvalidation: {folds: 3}\n"
    text += "classifiers: [{class: ./mine.py:Mine, params: {answer: 2}}, ml-knn]"
    result = study.run(text, code=1)
    assert "AssertionError: boom (./mine.py, line 9)" in result.stderr
    assert "! marks" in result.stdout
    assert [(r["folds"], r["failed"]) for r in study.table("summary")] == [("2", "1"), ("3", "0")]
    assert "1 job to run, 5 done" in study.run(text, code=1).stderr


def test_changing_ones_own_file_reruns_its_jobs_and_no_others(study):
    (study.home / "mine.py").write_text(MINE)
    text = "datasets: [synthetic-tic-tac-toe]\nvalidation: {folds: 2}\n"
    text += "editors: [none, {class: ./mine.py:FirstHalf}]\n"
    text += "classifiers: [{class: ./mine.py:Mine, tune: {answer: [0, 1]}}, ml-knn]"
    study.run(text)
    mine, _, halved, _ = study.table("summary")
    assert float(mine["accuracy"]) == pytest.approx(626 / 958)
    assert study.table()[0]["tuned_answer"] == "1"
    assert float(halved["removed"]) == pytest.approx(240 / 479)
    (study.home / "mine.py").write_text(MINE + "# changed")
    assert "6 jobs to run, 2 done" in study.run(text).stderr


def test_a_busy_foreign_newer_or_unwritable_folder_is_left_alone(study, monkeypatch):
    study.folder.mkdir(parents=True)
    (study.folder / "labels.csv").write_text("mine")
    assert "not a result folder" in study.run(SMALL, code=2).stderr
    (study.folder / "labels.csv").unlink()
    study.run(SMALL)
    first = study.table()
    with Store(study.folder).locked():
        assert "Another run" in study.run(SMALL, code=2).stderr
    open_file = Path.open
    with monkeypatch.context() as patch:
        patch.setattr(
            Path,
            "open",
            lambda p, *a, **k: open_file(Path("/dev/full") if ".job." in p.name else p, *a, **k),
        )
        assert "Cannot write" in study.run(SMALL + "    seed: 1", code=2).stderr
    assert study.table() == first
    assert "0 jobs to run" in study.run(SMALL).stderr
    (study.folder / "run.json").write_text('{"format_version": 99}')
    assert "newer mlx" in study.run(SMALL, code=2).stderr


def test_a_missing_file_and_a_broken_row_each_get_one_message(study, mlx):
    text = "datasets: [d.arff]\nclassifiers: [svm]"
    assert "d.arff" in study.run(text, code=2).stderr
    (study.home / "d.arff").write_text("@relation r\n@attribute a real\n@attribute b {x}\n@data\n1")
    (message,) = study.run(text, code=2).stderr.splitlines()
    assert "d.arff, line 5" in message
    assert mlx("run", study.home / "absent.yaml").exit_code == 2


@pytest.mark.parametrize(("kind", "column"), [("group", "customer"), ("time", "day")])
def test_exported_folds_show_no_leak_and_predictions_give_the_tables(study, mlx, kind, column):
    write_table(study.home / "t.csv")
    other = "day" if kind == "group" else "customer"
    study.run(
        f"datasets: [{{path: t.csv, labels: last:2, drop: [id, {other}]}}]\n"
        f"validation: {{folds: 3, {kind}: {column}}}\n"
        "classifiers: [{method: eml-knn, tune: {k: [2, 5]}}]"
    )
    assert study.table("datasets")[0]["features"] == "1"
    assert mlx("report", study.folder, "--export", study.home / "x").exit_code == 0
    cells = [row[column] for row in read(study.home / "t.csv")]
    folds, predictions = (read(study.home / f"x/t-{n}.csv") for n in ("folds", "predictions"))
    for fold in study.table():
        train, test = (
            {cells[int(r["row"]) - 1] for r in folds if (r["fold"], r["part"]) == (fold["fold"], p)}
            for p in ("train", "test")
        )
        assert max(train) < min(test) if kind == "time" else not train & test
        rows = [row for row in predictions if row["fold"] == fold["fold"]]
        wrong = [r[f"true_{n}"] != r[f"predicted_{n}"] for r in rows for n in ("big", "odd")]
        assert float(fold["hamming_loss"]) == pytest.approx(statistics.mean(wrong), abs=1e-8)
    for label in study.table("labels"):
        name = label["label"]
        found = [r[f"predicted_{name}"] == "1" for r in predictions if r[f"true_{name}"] == "1"]
        assert int(label["support"]) == len(found)
        assert float(label["recall"]) == pytest.approx(statistics.mean(found), abs=1e-8)


def test_init_writes_a_config_that_runs_and_never_overwrites(mlx, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert mlx("init").exit_code == 0
    assert mlx("init").exit_code == 2
    assert mlx("run", "study.yaml", "--no-report").exit_code == 0
    assert len(read(tmp_path / "results/study/summary.csv")) == 9


def test_methods_lists_defaults(mlx):
    assert "judge eml-knn eml-knn, ml-knn" in " ".join(mlx("methods").stdout.split())


def test_cross_validating_a_factorial_design_warns_once_by_name(study, benchmark_data):
    result = study.run("datasets: [car]\nvalidation: {folds: 3}\nclassifiers: [svm-s]")
    assert result.stderr.count("bandwidth: none") == 1
    assert "safety" in result.stderr


def test_awkward_benchmarks_run_with_every_kind_of_method(study, benchmark_data):
    result = study.run(
        """
        datasets: [flags, lymph, {path: monks-1, validation: split}]
        validation: {folds: 3}
        editors: [none, knn]
        threshold: own
        classifiers: [ml-knn, eml-knn, naive-bayes, {method: svm-s, tune: {C: [1, 10]}}]
        """
    )
    assert "lymph: 1 class has under 3 rows" in result.stderr
    # Normal distributions fit the counts of flags so badly that naive Bayes ranks at chance.
    poor = {
        (row["dataset"], row["classifier"])
        for row in study.table("summary")
        if float(row["ranking_loss"]) > 0.4
    }
    assert poor <= {("flags", "naive-bayes")}
    assert study.table("summary")[-1]["accuracy_std"] == ""


@pytest.mark.parametrize("name", [*DIAGNOSTICS, "mean_comparisons"])
def test_a_users_file_is_not_removed_for_having_the_name_of_a_table(study, name):
    study.folder.mkdir(parents=True)
    (study.folder / f"{name}.csv").write_text("mine")
    assert f"{name}.csv" in study.run(SMALL, code=2).stderr
    assert (study.folder / f"{name}.csv").read_text() == "mine"
