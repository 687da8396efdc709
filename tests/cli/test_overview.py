import numpy as np
import pytest
from scipy import stats

from mlx.analysis.significance import write_comparisons
from mlx.cli.overview import print_overview
from mlx.runtime.files import write_csv

from ..analysis.studies import at_random, by_fold, write_study


@pytest.fixture
def shown(tmp_path, capsys):
    """What a run prints for a study, with runs of blanks and line ends as one blank."""

    def show(*arguments, **options):
        print_overview(write_comparisons(write_study(tmp_path, *arguments, **options)))
        out, err = capsys.readouterr()
        assert max(map(len, out.splitlines())) <= 80
        return " ".join((out + err).split())

    return show


def test_only_a_significant_change_is_called_better(shown):
    scores = {"a": [0.5] * 5, ("luck", "a"): [0.52, 0.48, 0.51, 0.49, 0.51]}
    scores["sure", "a"] = [0.6, 0.61, 0.59, 0.6, 0.6]
    text = shown(by_fold(scores), editors=["none", "luck", "sure"], classifiers=["a"])
    assert "+0.002 0.502" in text
    assert "+0.100 better*" in text
    assert (text.count("better"), text.count("worse")) == (1, 0)


@pytest.mark.parametrize(
    ("datasets", "end"),
    [
        ("xyz", "that takes at least 7."),
        ("uvwxyz", "at least 7. Nemenyi's test of the ranks puts b ahead of a."),
        ("stuvwxyz", "across datasets."),
    ],
)
def test_several_datasets_end_with_their_ranking(shown, datasets, end):
    text = shown(at_random({"b": 0.2, "c": 0.1}), datasets, classifiers="abc")
    ranking = text.partition(f"Ranking on accuracy over {len(datasets)} datasets")[2]
    assert ranking.index(" b 1.00") < ranking.index(" c 2.00") < ranking.index(" a 3.00")
    assert ranking.endswith(end)
    assert ranking.count("worse*") == (2 if len(datasets) == 8 else 0)


@pytest.mark.parametrize(
    ("classifier", "labels", "remedy"),
    [("a", 0.3, "tuned"), ("a(threshold=tuned)", 0.3, "cardinality"), ("a", 1.3, None)],
)
def test_far_too_few_labels_are_told_with_the_remedy(shown, classifier, labels, remedy):
    columns = {"accuracy": 0.1, "predicted_lcard": labels, "empty": 0.79}
    text = shown(lambda job: columns, classifiers=[classifier])
    told = "0.30 a row against 1.50, and none to 79% of the rows."
    assert told in text and f"`threshold: {remedy}`" in text if remedy else "threshold" not in text


@pytest.mark.parametrize(
    "surplus",
    [{"noises": [("add", 0.5)]}, {"noises": [("mine.py:blur", 0.5)]}, {"facts": {"gold": True}}],
)
def test_no_learned_cut_is_advised_where_training_labels_are_surplus(shown, surplus):
    # The given labels are 1.5 a row, and the gold ones (100 + 50 + 33) / 1000.
    columns = {"accuracy": 0.1, "predicted_lcard": 0.1, "empty": 0.9}
    text = shown(lambda job: columns, classifiers=["a"], **surplus)
    assert "may be surplus" in text and "`threshold:" not in text


def test_the_number_of_labels_is_held_against_the_gold_ones(shown):
    columns = {"accuracy": 0.1, "predicted_lcard": 0.18, "empty": 0.9}
    assert "far fewer" not in shown(lambda job: columns, classifiers=["a"], facts={"gold": True})


@pytest.mark.parametrize(("labels", "heading"), [("yn", "ROC area"), ("abc", "avg prec")])
def test_two_classes_show_the_roc_area(shown, labels, heading):
    text = shown(at_random(), labels=labels, facts={"multilabel": False})
    assert [name for name in ("ROC area", "avg prec") if name in text] == [heading]


def test_members_are_told_once_for_a_sweep_of_the_threshold(shown, tmp_path):
    classifiers = ["auto(threshold=own)", "auto(threshold=tuned)"]
    rows = [
        {"dataset": "songs", "classifier": classifier, "member": member, "weight": weight}
        for classifier in classifiers
        for member, weight in (("trees", 0.3), ("ridge", 0.7), ("neighbours", 0.0))
    ]
    write_csv(tmp_path / "members.csv", rows)
    assert (
        shown(at_random(), classifiers=classifiers).count("auto used ridge 0.70 and trees 0.30.")
        == 1
    )


def test_an_own_metric_leads_against_a_control(shown):
    def score(job):
        return {
            "accuracy": 0.5,
            "cost": (9 if job["classifier"] == "a" else 5)
            + job["fold"] ** 0.5 * (job["classifier"] == "a"),
        }

    text = shown(score, own_metrics={"cost": False}, metric="cost", control="a")
    assert "classifier cost vs control" in text
    assert "-5.676 better*" in text


def test_the_ranking_denies_no_difference_that_it_does_not_show(shown):
    """The first is last on three datasets of ten, while b is ahead of c on all."""
    scores = {"a": np.r_[[0.1] * 3, [0.7] * 7], "b": 0.6 + np.arange(10) / 100, "c": [0.5] * 10}
    assert stats.wilcoxon(scores["b"], scores["c"]).pvalue * 3 < 0.05

    def score(job):
        return float(scores[job["classifier"]][int(job["dataset"])])

    text = shown(score, "0123456789", classifiers="abc", folds=1)
    assert "finds no significant difference from the first across datasets." in text
