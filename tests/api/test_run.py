"""``mlx.run``."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from mlx.api.run import StudyResult, run
from mlx.errors import MlxError, MlxWarning
from mlx.report.tables.main_table import main_table
from mlx.report.tables.paper_tables import grids
from mlx.report.tables.table import markdown

SMALL = {"datasets": "synthetic-gardens", "validation": {"folds": 3}, "classifiers": "br-knn"}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_frame_gives_the_commands_table_for_its_file(mlx):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 3)).round(4), columns=list("abc"))
    frame["kind"] = np.where(frame["a"] + frame["b"] > 0, "up", "down")
    frame.to_csv("2024.csv", index=False)
    Path("s.yaml").write_text(
        "datasets: {path: 2024.csv, target: kind}\nvalidation: {folds: 2}\nclassifiers:\n"
        "- {method: ml-knn, k: [3, 5]}\n- {class: sklearn.tree.DecisionTreeClassifier, "
        "params: {max_depth: null}}"
    )
    assert mlx("run", "s.yaml", "--no-report").exit_code == 0
    config = {
        "datasets": [{"path": frame, "target": "kind", "name": "2024", "text": None}],
        "validation": {"folds": np.int64(2)},
        "classifiers": (
            {"method": "ml-knn", "k": np.array([3, 5])},
            {"class": DecisionTreeClassifier, "params": {"max_depth": None}},
        ),
    }
    result = run(config, report=False)
    expected = pd.read_csv("results/s/summary.csv", dtype={"dataset": str})
    pd.testing.assert_frame_equal(result.summary, expected)
    assert result.folds["fold"].tolist() == [1, 2] * 3
    pd.testing.assert_frame_equal(StudyResult("results/s").summary, expected)
    assert "Best method" in repr(result)
    with pytest.raises(MlxError, match="data frame"):
        result.export("x", ["arff"])


def test_the_report_is_written_when_asked_and_only_for_its_own_results():
    config = SMALL | {"classifiers": {"method": "br-knn", "name": "<b>x"}, "tables": "f1"}
    result = run(config, report=False)
    assert "&lt;b&gt;x" in result._repr_html_()
    assert "<b>x" not in result._repr_html_()
    assert not (result.folder / "report.html").exists()
    assert result.report().is_file()
    assert {path.stem for path in result.folder.glob("tables/*.md")} >= {"accuracy", "f1"}
    assert not (result.folder / "tables/recall.md").exists()
    with pytest.warns(MlxWarning, match="earlier run"):
        run(SMALL, report=False)
    with pytest.raises(MlxError, match="another study's results"):
        result.report()


@pytest.mark.parametrize(
    ("changes", "keywords", "message"),
    [
        ({"classifiers": DecisionTreeClassifier()}, {}, "type DecisionTreeClassifier"),
        ({"validation": {"fold": 3}}, {}, "The config: validation.fold: .*'folds'"),
        ({"editors": [{"method": "knn", "rival": "x"}]}, {}, "`rival` of knn"),
        ({"tables": "acuracy"}, {}, "tables"),
        ({}, {"only": "brknn"}, "`only='brknn'`"),
        ({}, {"name": "../up"}, "not a path"),
        ({}, {"jobs": 0}, "`jobs`"),
    ],
)
def test_bad_input_gets_one_message_and_no_folder(changes, keywords, message):
    with pytest.raises(MlxError, match=message):
        run(SMALL | changes, **keywords)
    assert not Path("results").exists()


def test_a_failed_job_is_a_warning_and_a_cell():
    broken = {"class": "sklearn.naive_bayes.MultinomialNB", "params": {"class_prior": [1]}}
    with pytest.warns(MlxWarning, match="3 jobs without a result"):
        result = run(SMALL | {"classifiers": ["br-knn", broken]}, report=False)
    assert result.folds["error"].notna().tolist() == [False] * 3 + [True] * 3


def test_an_editor_is_tested_against_its_rival_and_a_ceiling_is_only_shown():
    editors = [
        "none",
        {"method": "knn", "k": 3, "name": "b", "remove": [0.2, 0.4], "rival": "a"},
        {"method": "knn", "name": "a", "remove": [0.2, 0.4]},
        {"method": "review", "name": "top", "share": 1, "learn": False, "ceiling": True},
    ]
    noise = {"kind": "swap", "rate": 0.5}
    result = run(SMALL | {"editors": editors, "noise": noise, "threshold": 0.5}, report=False)
    tests = pd.read_csv(result.folder / "comparisons.csv").query("metric == 'accuracy'")
    edits = tests.dropna(subset="p_holm_editing").set_index("editor_a")
    assert edits["editor_b"].to_dict() == {
        "a(remove=0.2)": "none",
        "a(remove=0.4)": "none",
        "b(remove=0.2)": "a(remove=0.2)",
        "b(remove=0.4)": "a(remove=0.4)",
    }
    accuracy = result.summary.set_index("editor")["accuracy"]
    gain = accuracy["b(remove=0.4)"] - accuracy["a(remove=0.4)"]
    assert edits["difference"]["b(remove=0.4)"] == pytest.approx(gain, abs=1e-8)
    assert accuracy.idxmax() == "top"
    assert "top" not in {*tests["editor_a"], *tests["editor_b"]}
    assert f"| top + br-knn | {accuracy['top']:.3f}" in markdown(main_table(result.analysis))


def test_the_grids_show_what_most_folds_chose():
    tuned = {"method": "br-knn", "tune": {"k": [250, 10]}}
    result = run(SMALL | {"classifiers": tuned}, report=False)
    assert result.folds["tuned_k"].tolist() == [10] * 3
    assert "| br-knn | k | 250, 10 | 10 (3 of 3) |" in markdown(grids(result.analysis))
