import math
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from mlx._runtime.files import read_csv
from mlx.report.analysis.comparison import COLUMNS
from mlx.report.analysis.significance import write_comparisons
from mlx.study.results.reading import CLEAN, Pipeline

from .studies import at_random, by_fold, repeated, write_study

A = [0.50, 0.52, 0.48, 0.51, 0.49]
B = [0.51, 0.54, 0.51, 0.55, 0.54]  # A plus 0.01, 0.02, ..., 0.05.
EIGHT = [f"d{i}" for i in range(8)]


def comparisons(folder, **wanted):
    write_comparisons(folder)
    wanted = {"metric": "accuracy"} | wanted
    return [row for row in read_csv(folder / "comparisons.csv") if wanted.items() <= row.items()]


def test_folds_are_paired_and_the_variance_corrected(tmp_path):
    (row,) = comparisons(write_study(tmp_path, by_fold({"a": A, "b": B})))
    assert (row["classifier_a"], row["classifier_b"], row["favours"]) == ("b", "a", "a")
    assert (row["wins"], row["ties"], row["losses"]) == ("5", "0", "0")
    assert float(row["difference"]) == pytest.approx(0.03)
    assert float(row["p_holm"]) == pytest.approx(2 * stats.t.sf(8**0.5, 4), abs=1e-8)
    assert float(row["ci_low"]) == pytest.approx(0.03 - 2.7764 * 0.0106066, abs=1e-5)


def test_pairing_does_not_depend_on_the_order_of_rows(tmp_path):
    before = comparisons(write_study(tmp_path, by_fold({"a": A, "b": B})))
    header, *lines = (tmp_path / "folds.csv").read_text().splitlines()
    (tmp_path / "folds.csv").write_text("\n".join([header, *lines[:5], *lines[:4:-1]]))
    assert comparisons(tmp_path) == before


def test_a_lower_loss_is_a_win(tmp_path):
    (row,) = comparisons(write_study(tmp_path, by_fold({"a": A, "b": B})), metric="hamming_loss")
    assert float(row["difference"]) == pytest.approx(-0.03)
    assert (row["wins"], row["favours"]) == ("5", "a")


@pytest.mark.parametrize(
    ("scores", "options", "note"),
    [
        (B, {"folds": 2}, "too few folds"),
        (B, {"folds": 1, "validation": "split"}, "a single split"),
        (B, {"folds": 5, "validation": "split"}, "a single split"),
        ([*B[:4], None], {}, "some jobs failed"),
        ([a + 0.1 for a in A], {}, "the same in every fold"),
    ],
)
def test_no_p_value_without_grounds(tmp_path, scores, options, note):
    (row,) = comparisons(write_study(tmp_path, by_fold({"a": A, "b": scores}), **options))
    assert note in row["note"]
    assert row["p_value"] == row["p_holm"] == row["ci_low"] == ""


def test_five_datasets_are_too_few(tmp_path):
    write_study(tmp_path, at_random(), EIGHT[:5], classifiers="abc")
    rows = comparisons(tmp_path, dataset="")
    assert {row["test"] for row in rows} == {"wilcoxon", "friedman"}
    assert all("too few datasets" in row["note"] and not row["p_value"] for row in rows)


def test_across_datasets_against_scipy(tmp_path):
    write_study(tmp_path, at_random({"b": 0.004, "c": 0.05}), EIGHT, classifiers="abc")
    summary = read_csv(tmp_path / "summary.csv")
    means = {c: [float(r["accuracy"]) for r in summary if r["classifier"] == c] for c in "abc"}
    rows = comparisons(tmp_path, test="wilcoxon")
    assert len(rows) == 3
    for row in rows:
        expected = stats.wilcoxon(means[row["classifier_a"]], means[row["classifier_b"]])
        assert float(row["p_value"]) == pytest.approx(expected.pvalue, abs=1e-8)
    (friedman,) = comparisons(tmp_path, test="friedman")
    expected = stats.friedmanchisquare(*means.values())
    assert float(friedman["statistic"]) == pytest.approx(expected.statistic)
    assert float(friedman["p_value"]) < 0.001
    ranks = stats.rankdata(-np.array(list(means.values())), axis=0).mean(axis=1)
    (post_hoc,) = comparisons(tmp_path, test="nemenyi", classifier_a="c", classifier_b="a")
    assert float(post_hoc["difference"]) == pytest.approx(ranks[2] - ranks[0])
    assert post_hoc["favours"] == "a"


def test_no_post_hoc_test_unless_friedman_finds_a_difference(tmp_path):
    write_study(tmp_path, lambda job: 0.5, EIGHT, classifiers="abc")
    assert float(comparisons(tmp_path, test="friedman")[0]["p_value"]) == 1
    assert not comparisons(tmp_path, test="nemenyi")


def test_wilcoxon_favours_by_rank_and_not_by_mean(tmp_path):
    def score(job):
        gain = -0.4 if job["dataset"] == "d0" else 0.01
        return 0.5 + gain * (job["classifier"] == "b")

    (row,) = comparisons(write_study(tmp_path, score, EIGHT), test="wilcoxon")
    assert float(row["difference"]) < 0
    assert row["favours"] == "a"


def test_editing_has_a_family_of_its_own(tmp_path):
    write_study(tmp_path, at_random({"knn": 0.1}), editors=["knn", "none"])
    rows = comparisons(tmp_path)
    editing = [row for row in rows if row["p_holm_editing"]]
    assert len(rows) == 6
    assert [(row["editor_a"], row["editor_b"]) for row in editing] == [("knn", "none")] * 2
    for family, column in (rows, "p_holm"), (editing, "p_holm_editing"):
        first = min(family, key=lambda row: float(row["p_value"]))
        assert float(first[column]) == pytest.approx(len(family) * float(first["p_value"]), 1e-3)


def test_a_sweep_lists_few_pairs_and_adjusts_for_all(tmp_path):
    classifiers = [f"c{i}" for i in range(15)]
    score = at_random({"c7": 0.1, "knn": 0.05})
    rows = comparisons(write_study(tmp_path, score, ["d"], ["none", "knn"], classifiers))
    assert len(rows) == 29 + 14  # The best against the rest; the other before-and-after pairs.
    first = min(rows, key=lambda row: float(row["p_value"]))
    expected = math.comb(30, 2) * float(first["p_value"])
    assert float(first["p_holm"]) == pytest.approx(expected, rel=1e-3)


def test_noise_settings_are_kept_apart(tmp_path):
    write_study(tmp_path, at_random(), noises=[("none", 0.0), ("swap", 0.3)])
    rows = comparisons(tmp_path)
    assert [(row["noise"], row["n"]) for row in rows] == [("none", "5"), ("swap", "5")]


def test_one_method_gets_a_header_and_no_heavy_import(tmp_path):
    write_study(tmp_path, at_random(), classifiers=["a"])
    program = (
        "import sys, pathlib; from mlx.report.analysis.significance import write_comparisons;"
        "write_comparisons(pathlib.Path(sys.argv[1]));"
        "sys.exit(' '.join({'scipy', 'matplotlib'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)
    assert (tmp_path / "comparisons.csv").read_text() == ",".join(COLUMNS) + "\n"


@pytest.mark.parametrize("recorded", [True, False])
def test_repeats_of_one_split_count_once(tmp_path, recorded):
    """Without ``distinct_folds``, as in a released folder, equal jobs give the repeats away."""
    scores = by_fold({"a": A, "b": B})
    (once,) = comparisons(write_study(tmp_path, scores))
    facts = {"distinct_folds": [[1, fold] for fold in range(1, 6)]} if recorded else {}
    (tenfold,) = comparisons(write_study(tmp_path, repeated(scores), repeats=10, facts=facts))
    assert tenfold == once


def test_new_splits_in_a_repeat_do_count(tmp_path):
    write_study(tmp_path, at_random(), repeats=3)
    assert comparisons(tmp_path)[0]["n"] == "15"
    # The record decides, since noise makes the scores of equal splits differ.
    facts = {"distinct_folds": [[1, 1], [1, 2], [1, 3], [1, 4], [1, 5], [3, 2]]}
    write_study(tmp_path, at_random(), noises=[("swap", 0.2)], repeats=3, facts=facts)
    assert comparisons(tmp_path)[0]["n"] == "6"


def test_a_control_is_tested_against_each_other_method_only(tmp_path):
    score = at_random({"b": 0.02, "d": -0.01, "e": 0.04})
    rows = comparisons(write_study(tmp_path, score, classifiers="abcde", control="b"))
    pairs = sorted("".join(sorted(row["classifier_a"] + row["classifier_b"])) for row in rows)
    assert pairs == ["ab", "bc", "bd", "be"]
    rows.sort(key=lambda row: float(row["p_value"]))
    steps = np.maximum.accumulate([(4 - i) * float(row["p_value"]) for i, row in enumerate(rows)])
    assert [float(row["p_holm"]) for row in rows] == pytest.approx(steps.clip(max=1), abs=1e-8)


@pytest.mark.parametrize(("control", "column"), [(None, "p_holm_editing"), ("a", "p_holm")])
def test_a_pair_in_both_families_has_one_verdict(tmp_path, control, column):
    write_study(tmp_path, at_random({"knn": 0.02}), editors=["none", "knn"], control=control)
    (row,) = comparisons(
        tmp_path, editor_a="knn", classifier_a="a", editor_b="none", classifier_b="a"
    )
    assert row["p_holm"] != row["p_holm_editing"]
    assert row["p_adjusted"] == row[column]


@pytest.mark.parametrize(("n", "passes"), [(7, False), (8, True)])
def test_six_rivals_need_eight_datasets(tmp_path, n, passes):
    """The control wins everywhere, so its adjusted p is 6 · 2 / 2ⁿ: 0.094, and then 0.047."""
    write_study(tmp_path, at_random({"g": 0.2}), EIGHT[:n], classifiers="abcdefg", control="g")
    rows = comparisons(tmp_path, test="wilcoxon")
    assert [float(row["p_adjusted"]) for row in rows] == pytest.approx([12 / 2**n] * 6)
    assert {row["note"].endswith("needs 8") for row in rows} == {not passes}


def test_an_own_metric_is_tested_in_its_own_direction(tmp_path):
    def score(job):
        return {"accuracy": 0.5, "cost": by_fold({"a": A, "b": B})(job)}

    (row,) = comparisons(write_study(tmp_path, score, own_metrics={"cost": False}), metric="cost")
    assert (row["classifier_b"], row["favours"], row["losses"]) == ("a", "b", "5")
    assert float(row["p_value"]) == pytest.approx(2 * stats.t.sf(8**0.5, 4), abs=1e-8)


def test_a_pair_reads_as_if_the_methods_had_run_in_the_other_order(tmp_path):
    score = by_fold({"a": [0.5, 0.6, 0.55, 0.7, 0.6], "b": [0.6, 0.58, 0.7, 0.8, 0.75]})
    a, b = Pipeline("none", "a"), Pipeline("none", "b")
    one_way, other_way = (
        write_comparisons(write_study(tmp_path / order, score, classifiers=order))
        for order in ("ab", "ba")
    )
    swapped, direct = (study.pair("songs", CLEAN, a, b) for study in (one_way, other_way))
    assert (swapped.a, swapped.wins, swapped.losses) == (a, 1, 4)
    assert repr(swapped) == repr(direct)
