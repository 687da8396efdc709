import pytest

from mlx._runtime.files import read_csv, write_csv
from mlx.errors import MlxError
from mlx.report.analysis.significance import analyse
from mlx.report.output import write_report
from mlx.study.results.control import find_controls
from mlx.study.results.manifest import MethodFacts
from mlx.study.results.reading import read_results

from .studies import at_random, entry_of, write_study


def methods(*labels):
    return {label: MethodFacts(**entry_of(label)) for label in labels}


EDITORS = methods("none", "knn(k=3)")
CLASSIFIERS = methods("c++", "svm(C=1)", "svm(C=10)")


@pytest.mark.parametrize(
    ("name", "control"),
    [
        ("c++", ("none", "c++")),
        ("svm(C=10)", ("none", "svm(C=10)")),
        ("knn + c++", ("knn(k=3)", "c++")),
        ("knn(k=3)+svm(C=1)", ("knn(k=3)", "svm(C=1)")),
    ],
)
def test_one_control_for_all(name, control):
    found = find_controls(name, EDITORS, CLASSIFIERS)
    assert (set(found.values()), len(found)) == ({control}, 5)


def test_a_method_meets_a_swept_control_at_its_own_value():
    classifiers = methods("ours(n=1)", "ours(n=2)", "theirs(n=2)", "theirs(n=3)", "plain")
    expected = {("none", "theirs(n=2)"): ("none", "ours(n=2)")}
    assert find_controls("ours", methods("none"), classifiers) == expected


def test_an_editor_is_compared_under_each_classifier():
    expected = {("none", name): ("knn(k=3)", name) for name in CLASSIFIERS}
    assert find_controls("knn", EDITORS, CLASSIFIERS) == expected


def test_a_classifier_that_never_ran_unedited_is_compared_under_each_editor():
    found = find_controls("a", methods(*"xy"), methods(*"ab"))
    assert found == {("x", "b"): ("x", "a"), ("y", "b"): ("y", "a")}


@pytest.mark.parametrize(
    ("name", "editors", "message"),
    [
        ("knn", methods("knn(by=a)", "knn(by=b)"), r"is several methods.*knn\(by=a\)"),
        ("c+", EDITORS, r"Did you mean 'c\+\+'"),
        ("knn + tree", EDITORS, "no classifier or editor"),
        ("none", methods("none"), "nothing is left to test"),
    ],
)
def test_refusals(name, editors, message):
    with pytest.raises(MlxError, match=message):
        find_controls(name, editors, CLASSIFIERS)


def test_imported_predictions_follow_no_editor_and_still_meet_the_control(tmp_path):
    write_study(tmp_path, at_random(), editors=["knn"], classifiers=["a", "imported"], control="a")
    for name in "summary.csv", "folds.csv":
        rows = read_csv(tmp_path / name)
        unedited = {"imported": {"editor": "none"}}
        write_csv(tmp_path / name, [row | unedited.get(row["classifier"], {}) for row in rows])
    assert read_results(tmp_path).controls == {("none", "imported"): ("knn", "a")}
    assert "Against the control" in write_report(analyse(read_results(tmp_path))).read_text()
