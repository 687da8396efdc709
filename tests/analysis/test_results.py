import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlx.errors import MlxError
from mlx.report.analysis.ranking import best_methods, rank_methods
from mlx.study.results.reading import CLEAN, Pipeline, read_results

from .studies import HOSTILE, at_random, by_fold, write_study

A, B, C = (Pipeline("none", name) for name in "abc")


def test_names_come_back_as_written(tmp_path):
    results = read_results(write_study(tmp_path, at_random(), HOSTILE, classifiers=HOSTILE))
    assert results.datasets == [method.classifier for method in results.methods] == HOSTILE


def test_the_folder_above_names_the_studies_in_it(tmp_path):
    write_study(tmp_path / "first", at_random())
    with pytest.raises(MlxError, match=r"not a result folder.*first"):
        read_results(tmp_path)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("run.json", '"format_version": 1', '"format_version": 99', "Upgrade mlx"),
        ("run.json", "{", "", "not JSON"),
        ("run.json", '"accuracy"', '"fame"', "'metric'"),
        ("run.json", '"warnings": []', '"warnings": [3]', "'warnings'"),
        ("summary.csv", "classifier", "model", "no column 'classifier'"),
        ("summary.csv", "0.500000000", "half", "row 2.*half"),
        ("folds.csv", ",b,", ",c,", "summary.csv does not have"),
        ("folds.csv", ",a,1,2,", ",a,1,1,", "not those that summary.csv counts"),
        ("folds.csv", ",800,", ",0,", "number of rows"),
    ],
)
def test_damage_is_named(tmp_path, name, old, new, message):
    path = write_study(tmp_path, lambda job: 0.5) / name
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(MlxError, match=f"{name}.*{message}"):
        read_results(tmp_path)


@given(st.sampled_from(["run.json", "summary.csv", "folds.csv"]), st.floats(0, 0.9))
def test_a_file_cut_short_is_refused(tmp_path, name, share):
    path = write_study(tmp_path, lambda job: 0.5, folds=2) / name
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(MlxError, match="damaged"):
        read_results(tmp_path)


def test_json_that_is_no_object_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps([1]))
    with pytest.raises(MlxError, match="format_version"):
        read_results(tmp_path)


def test_ties_share_the_lead_and_an_incomplete_mean_cannot_win(tmp_path):
    scores = by_fold({"a": [0.4, 0.6], "b": [0.5, 0.5], "c": [0.9, None]})
    results = read_results(write_study(tmp_path, scores, classifiers="abc", folds=2))
    for metric in "accuracy", "hamming_loss":
        assert best_methods(results, "songs", CLEAN, metric) == [A, B]
        assert rank_methods(results, CLEAN, metric).average == {A: 1.5, B: 1.5}


def test_ranks_drop_a_method_that_mostly_fails_and_a_dataset_with_a_gap(tmp_path):
    table = {
        "a": {"w": 0.5, "x": 0.5, "y": 0.9, "z": 0.1},
        "b": {"w": 0.6, "x": 0.6, "y": 0.6, "z": None},
        "c": {"w": 1.0, "x": None, "y": None, "z": None},
    }
    write_study(tmp_path, lambda j: table[j["classifier"]][j["dataset"]], "wxyz", classifiers="abc")
    ranking = rank_methods(read_results(tmp_path), CLEAN, "accuracy")
    assert ranking.datasets == ["w", "x", "y"]
    assert ranking.average == pytest.approx({B: 4 / 3, A: 5 / 3})
