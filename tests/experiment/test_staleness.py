"""No stored job is shown for anything but what it was computed from."""

import json

import pytest

from mlx.study import job

BOARDS = "datasets: [synthetic-tic-tac-toe]\nvalidation: {folds: 2}\n"
WINS = 626 / 958
MINE = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

class Mine(ClassifierMixin, BaseEstimator):
    def __init__(self, shift=0):
        self.shift = shift
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self
    def predict(self, X):
        %s
        return np.full(len(X), (answer() + self.shift) %% 2)
"""


def accuracies(study):
    return [float(row["accuracy"]) for row in study.table("summary")]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize(
    ("statement", "file", "workers"),
    [
        ("from helper import answer", "helper.py", 1),
        ("from helper import answer", "helper.py", 2),
        ("from between import answer", "helper.py", 1),
        ("from tools.deep.helper import answer", "tools/deep/helper.py", 1),
        (
            "import importlib; answer = importlib.import_module('hel' + 'per').answer",
            "helper.py",
            1,
        ),
    ],
)
def test_a_changed_helper_redoes_its_jobs(study, statement, file, workers):
    write(study.home / "mine.py", MINE % statement)
    write(study.home / "between.py", "from helper import answer")
    text = BOARDS + "classifiers: [{class: ./mine.py:Mine}]"
    for answer, expected in ((1, WINS), (0, 1 - WINS)):
        write(study.home / file, f"def answer(): return {answer}")
        assert "2 jobs to run" in study.run(text, f"--jobs={workers}").stderr
        assert accuracies(study) == pytest.approx([expected])
    assert "0 jobs to run" in study.run(text).stderr


def test_a_file_that_the_class_does_not_import_redoes_nothing(study):
    write(study.home / "mine.py", MINE % "answer = lambda: 1")
    text = BOARDS + "classifiers: [{class: ./mine.py:Mine, shift: [0, 1]}]"
    study.run(text)
    assert [row["classifier"] for row in study.table("summary")] == [
        "Mine(shift=0)",
        "Mine(shift=1)",
    ]
    assert accuracies(study) == pytest.approx([WINS, 1 - WINS])
    write(study.home / "plots.py", "raise SystemExit")
    assert "0 jobs to run" in study.run(text).stderr


def test_a_change_anywhere_in_the_users_installed_package_redoes_its_jobs(study, monkeypatch):
    package = study.home / "site-packages" / "lab"
    monkeypatch.syspath_prepend(package.parent)
    write(package / "__init__.py", "")
    write(package / "models.py", MINE % "from .helper import answer")
    for answer, expected in ((1, WINS), (0, 1 - WINS)):
        write(package / "helper.py", f"def answer(): return {answer}")
        study.run(BOARDS + "classifiers: [{class: lab.models.Mine}]")
        assert accuracies(study) == pytest.approx([expected])


def test_a_forced_run_that_fails_leaves_no_old_record(study):
    answer = study.home / "answer.txt"
    write(study.home / "mine.py", MINE % f"answer = lambda: int(open({str(answer)!r}).read())")
    text = BOARDS + "classifiers: [{class: ./mine.py:Mine}]"
    answer.write_text("1")
    study.run(text)
    answer.write_text("broken")
    study.run(text, "--force", code=1)
    answer.write_text("0")
    assert "2 jobs to run" in study.run(text).stderr
    assert accuracies(study) == pytest.approx([1 - WINS])


def test_a_forced_run_that_stops_half_way_mixes_no_old_fold_with_new_ones(study, monkeypatch):
    text = BOARDS + "classifiers: [naive-bayes]"
    study.run(text)

    def stop(meter):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr("mlx.cli.progress.Meter.job_ended", stop)
        study.run(text, "--force", "--jobs=1", code=2)
    assert "1 job to run, 1 done" in study.run(text).stderr


def test_versions_are_those_that_computed_the_jobs(study, monkeypatch):
    def versions():
        return json.loads((study.folder / "run.json").read_text())["versions"]["scikit-learn"]

    installed = job.installed_versions()["scikit-learn"]
    study.run(BOARDS + "classifiers: [naive-bayes]")
    monkeypatch.setitem(job.installed_versions(), "scikit-learn", "99.0")
    assert f"scikit-learn {installed}" in study.run(BOARDS + "classifiers: [naive-bayes]").stderr
    assert versions() == installed
    study.run(BOARDS + "classifiers: [naive-bayes, ml-knn]", "--jobs=1")
    assert versions() == f"{installed}, 99.0"
    result = study.run(BOARDS + "classifiers: [naive-bayes]", "--force", "--jobs=1")
    assert (versions(), "Warning" in result.stderr) == ("99.0", False)


def test_a_warning_has_a_columns_present_name(study):
    rows = "".join(f"{'ab'[i % 2]},{'xxxy'[i % 7 % 4]},{'pq'[i % 7 > 2]}\n" for i in range(80))
    text = "datasets: [{path: t.csv, target: y}]\nvalidation: {folds: 2}\nclassifiers: [svm-s]"
    for name, jobs in (("before", 2), ("after", 0)):
        write(study.home / "t.csv", f"{name},other,y\n{rows}")
        said = study.run(text).stderr
        assert f"{jobs} jobs to run" in said
        assert f"vanish: {name} (λ" in said


@pytest.mark.parametrize("damage", ["[]", "{", '{"labels": {}, "jobs": [{"key": 3}]}'])
def test_a_damaged_index_gets_one_message(study, mlx, damage):
    study.run(BOARDS + "classifiers: [naive-bayes]")
    (study.folder / "store/index.json").write_text(damage)
    result = mlx("report", study.folder, "--export", study.home / "x")
    assert result.exit_code == 2
    assert "index.json is damaged" in result.stderr
