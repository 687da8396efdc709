import numpy as np
import pytest
from scipy import stats

from mlx.cli.overview import print_overview
from mlx.report.analysis.cautions import too_few_labels
from mlx.report.analysis.significance import write_comparisons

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
    assert "+0.002 12.0%" in text
    assert "+0.100 better*" in text
    assert (text.count("better"), text.count("worse")) == (1, 0)


@pytest.mark.parametrize(
    ("datasets", "end"),
    [("xyz", "needs 7 datasets."), ("uvwxyz", "needs 7 datasets."), ("stuvwxyz", "(significant).")],
)
def test_several_datasets_end_with_their_ranking(shown, datasets, end):
    text = shown(at_random({"b": 0.2, "c": 0.1}), datasets, classifiers="abc")
    ranking = text.partition("Standings on accuracy")[2]
    assert ranking.index(" b 1.00") < ranking.index(" c 2.00") < ranking.index(" a 3.00")
    assert ranking.endswith(end)
    assert ranking.count("worse*") == (2 if len(datasets) == 8 else 0)


@pytest.mark.parametrize(
    ("labels", "options", "is_told", "is_advised"),
    [
        (0.3, {}, True, True),
        (1.3, {}, False, False),
        (0.3, {"classifiers": ["a(threshold=tuned)"]}, True, False),
        # A cut that is learned from surplus labels would give far too many.
        (0.1, {"noises": [("add", 0.5)]}, True, False),
        (0.1, {"noises": [("mine.py:blur", 0.5)]}, True, False),
        # The given labels are 1.5 a row, and the gold ones (100 + 50 + 33) / 1000.
        (0.1, {"facts": {"gold": True}}, True, False),
        (0.18, {"facts": {"gold": True}}, False, False),
    ],
)
def test_far_too_few_labels_are_told(tmp_path, labels, options, is_told, is_advised):
    columns = {"accuracy": 0.1, "predicted_lcard": labels}
    write_study(tmp_path, lambda job: columns, **{"classifiers": ["a"]} | options)
    text = too_few_labels(write_comparisons(tmp_path))
    assert (f"{labels:.2f} a row" in text, "`threshold: tuned`" in text) == (is_told, is_advised)


@pytest.mark.parametrize(("labels", "heading"), [("yn", "ROC area"), ("abc", "Average precision")])
def test_two_classes_show_the_roc_area(shown, labels, heading):
    text = shown(at_random(), labels=labels, facts={"multilabel": False})
    assert [name for name in ("ROC area", "Average precision") if name in text] == [heading]


def test_an_own_metric_leads_against_a_control(shown):
    def score(job):
        return {
            "accuracy": 0.5,
            "cost": (9 if job["classifier"] == "a" else 5)
            + job["fold"] ** 0.5 * (job["classifier"] == "a"),
        }

    text = shown(score, own_metrics={"cost": False}, metric="cost", control="a")
    assert "Method Cost" in text
    assert "b 5.000±0.000 better*" in text


def test_the_ranking_marks_a_lead_that_could_be_chance(shown):
    """The first is last on three datasets of ten, while b is ahead of c on all."""
    scores = {"a": np.r_[[0.1] * 3, [0.7] * 7], "b": 0.6 + np.arange(10) / 100, "c": [0.5] * 10}
    assert stats.wilcoxon(scores["b"], scores["c"]).pvalue * 3 < 0.05

    def score(job):
        return float(scores[job["classifier"]][int(job["dataset"])])

    text = shown(score, "0123456789", classifiers="abc", folds=1)
    assert "a ranks first on accuracy over 10 datasets (could be chance)." in text
