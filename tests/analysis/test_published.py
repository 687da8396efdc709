import math

import pytest

from mlx.report.analysis.published import match_published
from mlx.study.results.manifest import MethodFacts
from mlx.study.results.reading import read_results

from .studies import write_study

CLASSIFIERS = {
    "mine(k=5)": {"entry": "mine", "method": "ml-knn", "params": {"k": 5, "ties": "index"}},
    "mine(k=10)": {"entry": "mine", "method": "ml-knn", "params": {"k": 10, "ties": "index"}},
    "svm": {"entry": "svm", "method": "sklearn", "params": {"C": 1.0}},
}


def matched(folder, row, score=lambda job: 0.6):
    row = {"dataset": "songs", "classifier": "ml-knn", "metric": "accuracy", "value": 0.5} | row
    noises = [("none", 0.0), ("swap", 0.2)]
    write_study(folder, score, ["songs"], ["none", "knn"], CLASSIFIERS, noises, published=[row])
    results = read_results(folder)
    for label, facts in CLASSIFIERS.items():
        results.run.classifiers[label] = MethodFacts(**facts, swept={})
    return match_published(results)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({}, ["mine(k=5)", "mine(k=10)"]),
        ({"setting": "k=10", "validation": "5-fold"}, ["mine(k=10)"]),
        ({"classifier": "mine", "setting": " k = 5.0; ties=Index;"}, ["mine(k=5)"]),
        ({"classifier": "mine(k=5)", "editor": "", "setting": ""}, ["mine(k=5)"]),
        ({"classifier": "svm", "setting": "C=1", "editor": "knn"}, ["knn + svm"]),
    ],
)
def test_matches(tmp_path, row, expected):
    matches, _, unmatched = matched(tmp_path, row, lambda job: 0.6 - job["noise_rate"])
    assert [str(match.method) for match in matches] == expected
    assert [match.difference for match in matches] == pytest.approx([0.1] * len(expected))
    assert not unmatched


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ({"dataset": "yeast"}, "dataset"),
        ({"validation": "10-fold"}, "validation"),
        ({"validation": "split"}, "validation"),
        ({"setting": "k=1"}, "setting"),
        ({"setting": "k=10;degree=8"}, "setting"),
    ],
)
def test_what_differs_is_counted(tmp_path, row, reason):
    assert matched(tmp_path, row) == ([], [], {reason: 1})


def test_an_incomplete_mean_has_no_difference(tmp_path):
    (match,), _, _ = matched(tmp_path, {"setting": "k=5"}, lambda j: 0.6 if j["fold"] > 1 else None)
    assert match.ours == pytest.approx(0.6)
    assert math.isnan(match.difference)


@pytest.mark.parametrize("row", [{"classifier": "rank-svm"}, {"editor": "likelihood"}])
def test_a_method_that_was_not_run_is_kept(tmp_path, row):
    matches, (other,), unmatched = matched(tmp_path, row)
    assert (matches, other.value, unmatched) == ([], 0.5, {})
