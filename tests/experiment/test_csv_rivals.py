"""Another program's predictions in a CSV file."""

import json

import pandas as pd
import pytest

from mlx.study.exchange.export import export_study

STUDY = "datasets: {path: d.csv, labels: 'last:3'}\nvalidation: {folds: 2}\n"
RIVAL = "classifiers: {method: imported, name: rival, path: rival.csv}"
NOISE = "noise: {kind: candidates, extra: 1}\n"
Y = [[1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [0, 0, 0], [1, 0, 0]] * 2


@pytest.fixture
def answer(study):
    """Write the data, and a rival that has each row's true labels, as ``spell`` lists them."""

    def write(names, spell, **more):
        data = pd.DataFrame(Y, columns=names)
        cells = [spell(list(row.index[row == 1])) for _, row in data.iterrows()]
        data.insert(0, "x", [row**2 % 13 + 0.5 for row in range(len(Y))])
        data.to_csv(study.home / "d.csv", index=False, quoting=1)
        rival = pd.DataFrame({"row": range(1, len(Y) + 1), "predicted": cells, **more})
        study.run(STUDY + "classifiers: ml-knn")
        export_study(study.folder, study.home / "x", {"folds"})
        folds = pd.read_csv(study.home / "x/d-folds.csv").query("part == 'test'")
        rival = rival.merge(folds[["row", "fold"]])
        rival.to_csv(study.home / "rival.csv", index=False)

    return write


def said(result):
    return " ".join(result.output.split())


@pytest.mark.parametrize(
    ("names", "spell"),
    [
        (["a", "b", "c"], ", ".join),
        (["a", "b", "c"], "|".join),
        (["a", "b", "c"], str),
        (["a", "b", "a,b"], ";".join),
        (["a", "b", "a;b"], json.dumps),
        (["a", "b", "c;d"], "|".join),
        (["1", "10", "5"], ",".join),
    ],
)
def test_a_list_of_labels_is_read_in_any_usual_form(study, answer, names, spell):
    answer(names, spell)
    study.run(STUDY + RIVAL)
    assert [float(row["hamming_loss"]) for row in study.table()] == [0, 0]


@pytest.mark.parametrize(
    ("names", "spell", "expected"),
    [
        (["a", "b", "a;b"], ";".join, "'a;b' may be one label or several"),
        (["0", "1", "2"], lambda on: [int(n in on) for n in "012"], "looks like a 0/1 vector"),
        (["a", "b", "c"], lambda on: ",".join(on).replace("c", "cc"), "has no label 'cc'"),
    ],
)
def test_an_unclear_list_is_refused(study, answer, names, spell, expected):
    answer(names, spell)
    assert expected in said(study.run(STUDY + RIVAL, code=2))


def test_answers_are_tied_to_every_parameter_of_the_noise(study, answer):
    answer(["a", "b", "c"], ";".join, noise_setting="candidates-extra=1")
    assert "noise_setting" not in said(study.run(STUDY + NOISE + RIVAL))
    export_study(study.folder, study.home / "x", {"folds"})
    exported = pd.read_csv(study.home / "x/d-noisy-labels.csv")
    assert set(exported["noise_setting"]) == {"candidates-extra=1"}
    refusal = said(study.run(STUDY + NOISE.replace("1", "2") + RIVAL, code=2))
    assert "for the noise 'candidates-extra=1', but the study has candidates-extra=2" in refusal


@pytest.mark.parametrize(
    ("noise", "columns", "is_refused"),
    [
        (NOISE, {"noise": "candidates", "noise_rate": 0}, True),
        ("noise: {kind: flip, rate: 0.2}\n", {"noise": "flip"}, True),
        ("noise: {kind: flip, rate: 0.2}\n", {"noise": "flip", "noise_rate": 0.2}, False),
        ("", {}, False),
    ],
)
def test_a_file_that_cannot_show_its_noise_is_refused(study, answer, noise, columns, is_refused):
    answer(["a", "b", "c"], ";".join, **columns)
    result = study.run(STUDY + noise + RIVAL, code=2 if is_refused else 0)
    assert ("`noise_setting`" in said(result)) == is_refused


def test_answers_without_their_fold_are_refused(study, answer):
    answer(["a", "b", "c"], ";".join)
    path = study.home / "rival.csv"
    pd.read_csv(path).drop(columns="fold").to_csv(path, index=False)
    assert "no column `fold`" in said(study.run(STUDY + RIVAL, code=2))
