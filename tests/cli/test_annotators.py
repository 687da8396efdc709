"""From a file of answers to a cleaned file, a model and a study."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

import mlx as api
from mlx.classifiers import MLkNN
from mlx.datasets import load
from mlx.editing import ConsensusEditor
from mlx.model import Model

OPTIONS = {"target": "kind", "item": "id", "annotator": "worker", "gold": "truth"}
FLAGS = [part for key, value in OPTIONS.items() for part in (f"--{key}", value)]
GUESSING = {"annabel": 0.9, "bartholomew": 0.1, "cordelia": 0.2, "desmond": 0.1}


@pytest.fixture
def answers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, kinds, rows = np.random.default_rng(0), ["ash", "elm", "oak"], []
    for item in range(150):
        truth = rng.integers(3)
        x, z = rng.normal([truth, truth == 1], 0.4).round(3)
        for worker in rng.choice(list(GUESSING), 2, replace=False):
            kind = rng.integers(3) if rng.random() < GUESSING[worker] else truth
            rows.append((f"i{item}", worker, x, z, kinds[kind], kinds[truth]))
    frame = pd.DataFrame(rows, columns=["id", "worker", "x", "z", "kind", "truth"])
    frame.to_csv("votes.csv", index=False)
    return frame


def run(mlx, *arguments):
    result = mlx(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_stats_find_the_annotator_who_guesses(answers, mlx):
    shown = run(mlx, "stats", "votes.csv", *FLAGS, "--by", "annotator", "--format", "csv")
    table = pd.read_csv(io.StringIO(shown)).set_index("annotator")
    assert table["quality"].idxmin() == "annabel"
    assert table["answers"].to_dict() == answers["worker"].value_counts().to_dict()


def test_the_cleaned_file_has_a_row_for_each_item_and_beats_the_vote(answers, mlx):
    run(mlx, "edit", "votes.csv", *FLAGS, "-o", "items.csv")
    items = pd.read_csv("items.csv")
    assert list(items) == ["id", "x", "z", "kind", "truth"]
    assert items["id"].tolist() == answers["id"].unique().tolist()
    data = load("votes.csv", **OPTIONS)
    assert (items["kind"] == items["truth"]).mean() > np.mean(data.gold == data.Y) + 0.15
    cleaned = api.edit(answers, **OPTIONS).cleaned()
    assert cleaned["kind"].tolist() == items["kind"].tolist()


def test_decisions_stand_in_the_cleaned_file(answers, mlx):
    run(mlx, "edit", "votes.csv", *FLAGS, "--suspects", "round1.csv")
    sheet = pd.read_csv("round1.csv", dtype=str)
    other = "ash" if sheet.loc[0, "suggested"] != "ash" else "elm"
    sheet.loc[0, ["decision", "suggested"]] = ["relabel", other]
    sheet.loc[1, "decision"] = "remove"
    sheet.to_csv("round1.csv", index=False)
    run(mlx, "edit", "votes.csv", *FLAGS, "--reviewed", "round1.csv", "-o", "items.csv")
    items = pd.read_csv("items.csv", index_col="id")
    assert items.loc[sheet.loc[0, "id"], "kind"] == other
    assert len(items) == 149
    assert sheet.loc[1, "id"] not in items.index


@pytest.mark.parametrize("item", ["id", None])
def test_a_saved_model_holds_no_answer_even_with_its_rows(answers, item):
    frame = answers if item else answers.drop_duplicates("id").drop(columns="id")
    data = load(frame, **OPTIONS | {"item": item})
    Model(MLkNN(), ConsensusEditor(), keep_rows=True).fit(data).save("model.mlx")
    with zipfile.ZipFile("model.mlx") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"oak" in content
    for name in GUESSING:
        assert name.encode() not in content
        assert name.encode("utf-32-le") not in content


def test_in_a_study_the_editor_sees_the_training_rows_answers_alone(answers, mlx, monkeypatch):
    seen, edit = [], ConsensusEditor._edit

    def watched(self, rows):
        seen.append((len(rows), len(rows.votes), rows.truth))
        return edit(self, rows)

    monkeypatch.setattr(ConsensusEditor, "_edit", watched)
    study = {
        "datasets": [{"path": "votes.csv", **OPTIONS}],
        "editors": ["none", "consensus"],
        "classifiers": [{"method": "br-knn", "k": 1}],
        "validation": {"folds": 3},
    }
    summary = api.run(study, out="results", jobs=1).summary.set_index("editor")
    assert seen == [(100, 200, None)] * 3
    assert summary.loc["consensus", "accuracy"] > summary.loc["none", "accuracy"] + 0.1


def test_answers_with_no_features_get_a_consensus_too(answers):
    bare = answers.drop(columns=["x", "z"])
    cleaned = api.edit(bare, **OPTIONS).cleaned()
    data = load(answers, **OPTIONS)
    _, expected = ConsensusEditor(features=False).fit_resample(data.X, data.Y, votes=data.votes)
    assert cleaned["kind"].tolist() == [data.label_names[code] for code in expected]
    assert (expected != data.Y).any()
