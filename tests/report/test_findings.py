import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from mlx.report.analysis.significance import analyse
from mlx.report.findings import against_control, effect_of_editing, findings, winner
from mlx.report.output import _tables
from mlx.report.page import page
from mlx.report.tables.latex import latex
from mlx.study.results.reading import CLEAN, read_results

from ..analysis.studies import at_random, by_fold, write_study

TEN = [f"d{i}" for i in range(10)]


def study(folder, *arguments, **options):
    return analyse(read_results(write_study(folder, *arguments, **options)))


def text(finding):
    return " ".join([finding.headline, *finding.caveats])


@pytest.mark.parametrize("metric", ["accuracy", "hamming_loss"])
@pytest.mark.parametrize("datasets", [TEN[:1], TEN])
def test_a_clear_lead(tmp_path, datasets, metric):
    found = winner(study(tmp_path, at_random({"b": 0.1}), datasets, metric=metric), CLEAN)
    assert found.headline.startswith("b ")
    assert found.certainty == "significant"


def test_a_lead_over_the_last_does_not_make_the_lead_significant(tmp_path):
    scores = {"b": [0.5, 0.6, 0.55], "c": [0.6, 0.52, 0.56]}
    scores["a"] = [score - 0.4 - i / 1000 for i, score in enumerate(scores["c"])]
    found = winner(study(tmp_path, by_fold(scores), classifiers="abc", folds=3), CLEAN)
    assert found.headline == "c has the best accuracy on songs: 0.560 ± 0.040."
    assert found.certainty == "could be chance"


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"folds": 1, "validation": "split"}, "a single split"),
        ({"folds": 2}, "too few folds"),
    ],
)
def test_without_a_test_it_says_so(tmp_path, options, reason):
    found = winner(study(tmp_path, at_random({"b": 0.1}), **options), CLEAN)
    assert found.certainty == "not tested"
    assert reason in text(found)


@pytest.mark.parametrize("n_datasets", [2, 6])
def test_a_test_that_nothing_could_pass_is_pointed_out(tmp_path, n_datasets):
    found = winner(
        study(tmp_path, at_random({"b": 0.2}), TEN[:n_datasets], classifiers="abc"), CLEAN
    )
    assert found.certainty == "too few datasets"
    assert "could be chance: for this many comparisons, a test needs 7 datasets" in text(found)


def test_a_tie_has_no_winner(tmp_path):
    found = winner(study(tmp_path, lambda job: job["fold"] / 10), CLEAN)
    assert found.headline.startswith("a and b tie")
    assert "lead" not in text(found)


@pytest.mark.parametrize(
    ("control", "effects", "certainty"),
    [
        ("c", {"c": 0.2}, "significant"),
        ("a", {"c": 0.2}, "partly significant"),
        ("a", {}, "could be chance"),
    ],
)
def test_a_lead_is_marked_under_a_control_too(tmp_path, control, effects, certainty):
    made = study(tmp_path, at_random(effects), classifiers="abc", control=control)
    assert winner(made, CLEAN).certainty == certainty


def test_a_method_with_a_failed_job_does_not_win(tmp_path):
    scores = by_fold({"a": [0.5, 0.6, 0.4], "b": [0.3, 0.2, 0.3], "c": [0.9, 0.9, None]})
    found = winner(study(tmp_path, scores, classifiers="abc", folds=3), CLEAN)
    assert found.headline.startswith("a has")
    assert "jobs failed or gave no accuracy: c." in text(found)


def test_the_best_of_a_sweep_is_called_optimistic(tmp_path):
    found = winner(study(tmp_path, at_random(), classifiers=["a(k=1)", "a(k=2)"]), CLEAN)
    assert "picked from a sweep" in text(found)


@pytest.mark.parametrize("datasets", [TEN[:1], TEN])
@pytest.mark.parametrize(
    ("effects", "headline"),
    [
        ({"x": 0.1, "y": 0.1}, "significantly improved Hamming loss in both cases."),
        ({"x": -0.1}, "Editing with x significantly worsened Hamming loss."),
        ({"x": 0.1, "y": -0.1}, "with x significantly improved Hamming loss, and y worsened it."),
        ({}, "did not change Hamming loss."),
    ],
)
def test_whether_editing_helped(tmp_path, datasets, effects, headline):
    def score(job):
        effect = effects.get(job["editor"], 0)
        return 0.5 + effect * (1 + job["fold"] / 100)

    made = study(tmp_path, score, datasets, ["none", "x", "y"], ["a"], metric="hamming_loss")
    assert effect_of_editing(made, CLEAN).headline.endswith(headline)


@pytest.mark.parametrize(
    ("effects", "headline"),
    [
        (
            {"xa": 0.1, "xb": 0.2, "yb": -0.1},
            "Editing with x significantly improved accuracy in all of its 2 cases, and y worsened "
            "it in 1 of its 2 cases.",
        ),
        (
            {"xa": 0.1, "ya": 0.2, "yb": -0.1},
            "Editing significantly improved accuracy in 2 of 4 cases, and worsened it in 1.",
        ),
    ],
)
def test_each_editor_answers_for_its_own_cases(tmp_path, effects, headline):
    def score(job):
        effect = effects.get(job["editor"] + job["classifier"], 0)
        return 0.5 + effect * (1 + (job["fold"] - 3) / 100)

    found = effect_of_editing(study(tmp_path, score, editors=["none", "x", "y"]), CLEAN)
    assert found.headline == headline


@pytest.mark.parametrize(
    ("edited", "folds", "headline"),
    [
        ([0.9, 0.5, 0.7], 3, "Accuracy is higher after editing, but that could be chance."),
        ([0.1, 0.5, 0.3], 2, "Accuracy is lower after editing, but that is not tested."),
    ],
)
def test_a_change_that_is_not_significant_is_not_called_no_effect(
    tmp_path, edited, folds, headline
):
    scores = by_fold({("none", "a"): [0.5] * 3, ("knn", "a"): edited})
    made = study(tmp_path, scores, ["d"], ["none", "knn"], ["a"], folds=folds)
    assert effect_of_editing(made, CLEAN).headline == headline


def test_an_even_split_is_not_told_as_a_gain(tmp_path):
    scores = {("none", "a"): [0.5] * 3, ("x", "a"): [0.9, 0.5, 0.7], ("y", "a"): [0.1, 0.5, 0.3]}
    made = study(tmp_path, by_fold(scores), ["d"], ["none", "x", "y"], ["a"], folds=3)
    assert effect_of_editing(made, CLEAN).headline == (
        "Accuracy is higher after editing in 1 of 2 cases and lower in 1, but that could be chance."
    )


def test_editing_needs_a_baseline(tmp_path):
    assert (
        "cannot say"
        in effect_of_editing(study(tmp_path, at_random(), editors=["knn"]), CLEAN).headline
    )
    assert effect_of_editing(study(tmp_path, at_random()), CLEAN) is None


def test_clean_labels_lead_and_the_heaviest_noise_follows(tmp_path):
    noises = [("swap", 0.3), ("none", 0.0), ("swap", 0.1)]

    def score(job):
        return 0.5 + (0.2 - job["noise_rate"]) * (job["classifier"] == "a")

    found = findings(study(tmp_path, score, noises=noises))
    assert [(topic, finding.headline[0]) for topic, finding in found.items()] == [
        ("Best method, with no added noise", "a"),
        ("Best method, with 30% swap noise", "b"),
    ]


@settings(max_examples=25)
@given(
    st.sampled_from([1, 2, 7]),
    st.sampled_from([["none"], ["knn"], ["none", "knn"]]),
    st.sampled_from(["a", "ab", "abcdef"]),
    st.sampled_from([1, 3]),
    st.sampled_from([0, 0.03, 0.3, 1]),
    st.booleans(),
    st.randoms(use_true_random=True),
)
def test_any_pattern_of_failures_and_ties_gives_a_page(
    tmp_path, n_datasets, editors, classifiers, folds, failing, controlled, random
):
    def score(job):
        return None if random.random() < failing else random.choice([0.0, 0.5, 1.0])

    control = "a" if controlled and classifiers[1:] else None
    made = study(
        tmp_path, score, TEN[:n_datasets], editors, classifiers, folds=folds, control=control
    )
    tables = {table.name: table for table in _tables(made) if table and table.n_rows}
    for table in tables.values():
        assert {len(row) for block in table.blocks for row in block.rows + block.totals} == {
            len(table.header)
        }
        assert "nan" not in latex(table)
    html = page(made, tables, {}, "")
    assert " nan" not in html
    assert "None" not in html


def test_the_control_against_each_other_method(tmp_path):
    score = at_random({"a": -0.1, "d": 0.1})
    found = against_control(study(tmp_path, score, classifiers="abcd", control="b"), CLEAN)
    assert (
        found.headline
        == "On accuracy, b is significantly better than 1 and worse than 1 of 3 other methods."
    )


def test_too_few_datasets_for_the_control_are_said_to_be(tmp_path):
    made = study(tmp_path, at_random({"g": 0.2}), TEN[:7], classifiers="abcdefg", control="g")
    found = against_control(made, CLEAN)
    assert found.certainty == "too few datasets"
    assert "needs 8 datasets" in text(found)


@pytest.mark.parametrize(
    ("classifier", "metric", "is_doubted"),
    [("a", "accuracy", True), ("a", "ranking_loss", False), ("a(threshold=tuned)", "f1", False)],
)
def test_a_gain_under_a_fixed_cut_is_doubted(tmp_path, classifier, metric, is_doubted):
    made = study(
        tmp_path, at_random({"knn": 0.1}), ["d"], ["none", "knn"], [classifier], metric=metric
    )
    assert ("With a fixed cut" in text(effect_of_editing(made, CLEAN))) == is_doubted


def test_a_rival_that_beats_the_first_in_rank_is_not_put_down_to_chance(tmp_path):
    """On 17 datasets b is just ahead of a. On three it is last of eight, though barely."""
    datasets = [f"d{i:02}" for i in range(20)]
    scores = {name: np.full(20, 0.5 - i / 10_000) for i, name in enumerate("acdefgh")}
    scores["b"] = 0.5 + np.r_[-np.arange(1, 4), np.arange(4, 21)] / 1000
    assert stats.wilcoxon(scores["b"], scores["a"], alternative="greater").pvalue * 2 * 28 < 0.001

    def score(job):
        return float(scores[job["classifier"]][datasets.index(job["dataset"])])

    finding = winner(study(tmp_path, score, datasets, classifiers=scores, folds=1), CLEAN)
    assert finding.headline.startswith("a ranks first")
    assert "it is significantly worse than b." in text(finding)
    assert "lead over b" not in text(finding)
    assert finding.certainty == "could be chance"
