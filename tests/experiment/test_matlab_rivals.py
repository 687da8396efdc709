import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import loadmat, savemat

from mlx.datasets import load
from mlx.study.exchange.export import export_study

GUIDE = Path(__file__).parents[2] / "docs/guides/matlab.md"
STUDY = "datasets: synthetic-gardens\nvalidation: {folds: 2}\n"
RIVAL = "classifiers: [br-knn, {method: imported, name: rival, path: 'ridge/{dataset}'}]"
# Each metric by its textbook definition, after the guide's rival has run.
MEASURE = """
for name = {'repeat1-fold1.mat', 'repeat1-fold2.mat'}
  load(['exported/synthetic-gardens/' name{1}]); load(['ridge/synthetic-gardens/' name{1}]);
  on = test_target == 1; said = Pre_Labels == 1; precision = []; loss = [];
  for i = find(any(on) & !all(on))
    s = Outputs(:, i); t = s(on(:, i));
    precision(end + 1) = mean(sum(t >= t') ./ sum(s >= t'));
    loss(end + 1) = mean(mean(s(!on(:, i)) >= t'));
  end
  printf('%.12f %.12f %.12f %.12f\\n', mean(on(:) != said(:)), ...
    2 * nnz(on & said) / (nnz(on) + nnz(said)), mean(precision), mean(loss));
end
"""


@pytest.fixture
def export(study):
    def run(text, *options):
        study.run(text + "classifiers: br-knn")
        export_study(study.folder, study.home / "exported", set(options or ["mat"]))
        return study.home / "exported"

    return run


@pytest.fixture
def answer(study, export):
    """Write each fold's file from a function of its exported variables."""

    def write(variables, text=STUDY):
        for path in export(text).glob("*/*.mat"):
            back = study.home / "ridge" / path.parent.name / path.name
            back.parent.mkdir(parents=True, exist_ok=True)
            savemat(back, variables(loadmat(path)))

    return write


def test_the_guides_rival_comes_back_from_octave_with_its_own_metrics(study, export, program):
    command = [program("octave"), "--no-gui", "--norc", "rival.m"]
    export(STUDY)
    [script] = re.findall(r"```matlab\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)
    (study.home / "rival.m").write_text(script + MEASURE)
    ran = subprocess.run(command, cwd=study.home, capture_output=True, check=True)
    study.run(STUDY + RIVAL)
    names = ("hamming_loss", "micro_f1", "average_precision", "ranking_loss")
    ours = [float(row[name]) for row in study.table()[2:] for name in names]
    assert ours == pytest.approx(list(map(float, ran.stdout.split())), abs=1e-8)


def test_a_fold_has_the_datas_rows_and_the_noise_of_the_study(export):
    out = export(STUDY + "noise: {kind: flip, rate: 0.5}\n", "mat", "folds")
    fold, data = (
        loadmat(out / "synthetic-gardens/flip-0.5-repeat1-fold2.mat"),
        load("synthetic-gardens"),
    )
    noisy = pd.read_csv(out / "synthetic-gardens-noisy-labels.csv").query("fold == 2")
    assert (fold["train_rows"].ravel() == noisy["row"]).all()
    assert (2 * noisy.filter(like="given_").to_numpy() - 1 == fold["train_target"].T).all()
    test = fold["test_rows"].ravel().astype(int) - 1
    assert (2.0 * data.Y[test] - 1 == fold["test_target"].T).all()
    columns = []
    for _, column in data.frame().items():
        many = column.dtype == "category" and len(column.cat.categories) > 2
        codes = column.cat.codes if column.dtype == "category" else column
        columns.append(pd.get_dummies(column) if many else codes)
    expected = pd.concat(columns, axis=1).astype(float)
    expected = expected.fillna(expected.drop(index=test).mean())
    assert fold["test_data"] == pytest.approx(expected.to_numpy()[test])
    assert not list(out.glob("*/*.arff")) + list(out.glob("*predictions*"))


@pytest.mark.parametrize(
    "variables",
    [
        lambda on: {"Outputs": on, "Pre_Labels": on},
        lambda on: {"scores": on.T, "predicted": on.T > 0},
        lambda on: {"outputs": on.T, "pre_labels": sparse.csc_array(on > 0)},
    ],
)
def test_matrices_are_read_either_way_round_and_in_either_coding(study, answer, variables):
    answer(lambda fold: variables(fold["test_target"]))
    study.run(STUDY + RIVAL)
    assert {(float(r["accuracy"]), float(r["ranking_loss"])) for r in study.table()[2:]} == {(1, 0)}
    assert len(list(study.folder.glob("source/ridge/*/*.mat"))) == 2


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        (lambda on: {"Pre_Labels": on[:, 1:]}, "is 5 × 299, but this fold has 5 labels and 300"),
        (lambda on: {"Pre_Labels": on / 2}, "holds -0.5, 0.5, but must hold 0/1 or"),
        (lambda on: {"Pre_Labels": on * np.arange(300).clip(0, 1)}, "holds -1, 0, 1"),
        (lambda on: {"Outputs": on}, "needs the predicted labels in Pre_Labels"),
        (lambda on: {"Pre_Labels": on, "Outputs": on * np.nan}, "Outputs holds NaN"),
        (lambda on: {"Pre_Labels": "yes"}, "must be a matrix of real numbers"),
        (lambda on: {"Pre_Labels": on, "test_rows": np.arange(300)}, "not those of this fold"),
    ],
)
def test_a_wrong_matrix_is_refused_with_the_cause(study, answer, variables, said):
    answer(lambda fold: variables(fold["test_target"]))
    assert said in " ".join(study.run(STUDY + RIVAL, code=2).output.split())


def test_a_square_matrix_must_say_which_way_round_it_is(study, answer):
    rows = [f"{n},{n % 2},{int(n < 4)},{int(n % 3 == 0)}" for n in range(6)]
    (study.home / "d.csv").write_text("\n".join(["x,a,b,c", *rows]))
    text = "datasets: {path: d.csv, labels: 'last:3'}\nvalidation: {folds: 2}\n"
    answer(lambda fold: {"Pre_Labels": fold["test_target"]}, text)
    assert "which way round" in " ".join(study.run(text + RIVAL, code=2).output.split())
    for turn, flag in ((np.asarray, 1), (np.transpose, 0)):
        answer(lambda f: {"Pre_Labels": turn(f["test_target"]), "labels_by_rows": flag}, text)  # noqa: B023
        study.run(text + RIVAL)
        assert [float(row["hamming_loss"]) for row in study.table()[2:]] == [0, 0]


def test_the_forms_of_an_export_can_be_chosen(study, mlx):
    study.run(STUDY + "classifiers: br-knn")
    out = study.home / "x"
    assert "'mat'" in mlx("report", study.folder, "--export", out, "--forms", "matlab").output
    assert mlx("report", study.folder, "--export", out, "--forms", "mat,folds").exit_code == 0
    assert {path.name for path in out.rglob("*.*")} == {
        *("synthetic-gardens-folds.csv", "repeat1-fold1.mat", "repeat1-fold2.mat")
    }


def test_candidates_are_on_and_unknown_cells_are_zero(export):
    out = export(STUDY + "noise: [{kind: candidates, extra: 1}, {kind: hide, rate: 0.5}]\n")
    Y = load("synthetic-gardens").Y.T
    candidates, hidden = map(loadmat, sorted(out.glob("*/*fold1.mat")))
    true = 2.0 * Y[:, hidden["train_rows"].ravel().astype(int) - 1] - 1
    added = (candidates["train_target"] - true) / 2
    assert added.min() == 0
    assert (added.sum(axis=0) == ((true == -1).sum(axis=0) > 1)).all()
    known = hidden["train_target"] != 0
    assert known.mean() == pytest.approx(0.5, abs=0.04)
    assert (hidden["train_target"] == true)[known].all()
    assert hidden["test_target"].all()


def test_answers_under_one_noise_are_not_taken_for_those_under_another(study, answer):
    noisy = STUDY + "noise: {kind: candidates, extra: 1}\n"
    answer(lambda fold: {"Pre_Labels": fold["test_target"]}, noisy)
    study.run(noisy + RIVAL)
    refusal = study.run(noisy.replace("extra: 1", "extra: 2") + RIVAL, code=2).stderr
    assert "candidates-extra=2-repeat1-fold1.mat" in refusal
