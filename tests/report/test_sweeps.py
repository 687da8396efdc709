"""Sweeps as curves and as means, and the tables that papers print beside their scores."""

import numpy as np
import pytest
from scipy import stats

from mlx._runtime.files import read_csv, write_csv
from mlx.cli.overview import print_overview
from mlx.report.analysis.cautions import too_few_labels
from mlx.report.analysis.rank_tests import bonferroni_dunn, iman_davenport
from mlx.report.analysis.significance import analyse
from mlx.report.figures import canvas, curves, rank_figure
from mlx.report.figures.overview import draw_figures
from mlx.report.figures.sweep_figures import curve, heat_map
from mlx.report.findings import findings
from mlx.report.tables import paper_tables
from mlx.report.tables.latex import latex_forms
from mlx.report.tables.score_tables import metric_table
from mlx.study.results.columns import SECONDS
from mlx.study.results.reading import CLEAN, Pipeline, read_results

from ..analysis.studies import at_random, by_fold, write_study
from .test_figures import legend, points


@pytest.fixture
def analysed(monkeypatch, tmp_path):
    """The study in ``tmp_path``. Its figures come as (figure, caption), and are not saved."""
    for module in canvas, rank_figure:
        monkeypatch.setattr(module, "picture", lambda figure, *texts: (figure, texts[-1]))
    return lambda **asked: analyse(read_results(tmp_path, **asked))


def test_the_statistics_are_those_that_demsar_works_out():
    # The average ranks of his table 6: four variants of C4.5 on fourteen datasets.
    test = iman_davenport(np.tile([3.143, 2.000, 2.893, 1.964], (14, 1)))
    assert (test.chi_square, test.f, test.critical_f) == pytest.approx((9.28, 3.69, 2.85), abs=0.01)
    assert bonferroni_dunn(4, 14) == pytest.approx(1.16, abs=0.01)
    # His table 5(b), for 2 to 10 methods. Its 2.724 for nine is a misprint of 2.734.
    table = [1.960, 2.241, 2.394, 2.498, 2.576, 2.638, 2.690, 2.734, 2.773]
    ours = [bonferroni_dunn(k, 6) / np.sqrt(k * (k + 1) / 36) for k in range(2, 11)]
    assert ours == pytest.approx(table, abs=0.001)


def test_without_ties_f_is_an_analysis_of_variance_of_the_ranks():
    ranks = stats.rankdata(np.random.default_rng(0).random((9, 5)) + np.arange(5) / 9, axis=1)
    between = 9 * ((ranks.mean(axis=0) - 3) ** 2).sum() / 4
    within = ((ranks - ranks.mean(axis=0)) ** 2).sum() / (4 * 8)
    test = iman_davenport(ranks)
    assert test.chi_square == pytest.approx(stats.friedmanchisquare(*ranks.T).statistic)
    assert test.f == pytest.approx(between / within)


def test_the_table_and_the_diagram_show_them(tmp_path, analysed):
    """Ranks 3, 2, 1 on five datasets and 1, 2, 3 on one: χ² = 16/3, F = 4 and CD = 1.29."""

    def score(job):
        return 0.5 + "abc".index(job["classifier"]) * (-0.1 if job["dataset"] == "z" else 0.1)

    write_study(tmp_path, score, "uvwxyz", classifiers="abc", folds=1, control="b")
    row = [cell.text for cell in paper_tables.friedman(analysed()).blocks[0].rows[0]]
    assert row == ["Accuracy", "6", "3", "5.333", "4.000", "4.103", "0.072"]  # Friedman's own table
    figure, caption = rank_figure.bonferroni_dunn_diagram(analysed(control="c"))
    (bar,) = (line for line in figure.axes[0].lines if line.get_linewidth() > 2)
    assert bar.get_xdata() == pytest.approx([1, 4 / 3 + 2.241 / 3**0.5], abs=0.001)
    assert "does not show that any of the methods differ" in caption


def test_three_datasets_get_no_p_value(tmp_path, analysed):
    write_study(tmp_path, lambda job: "abc".index(job["classifier"]) / 9, "xyz", classifiers="abc")
    row = [cell.text for cell in paper_tables.friedman(analysed()).blocks[0].rows[0]]
    assert row == ["Accuracy", "3", "3", "6.000", "∞", "–", "–"]


def test_a_sweep_is_a_line_and_an_unswept_method_a_level(tmp_path, analysed):
    scores = {"f(by=a, n=20)": 0.6, "f(by=a, n=10)": 0.5, "f(by=b, n=10)": 0.3}
    scores |= {"f(by=b, n=20)": 0.4, "all": 0.55, "g(c=1)": 0.1, "g(c=2)": 0.2}
    write_study(tmp_path, lambda job: scores[job["classifier"]], "xy", classifiers=scores)
    figure, _ = curve(analysed(), "classifier.n")
    assert [axes.get_title() for axes in figure.axes] == ["x", "y"]
    assert legend(figure) == ["f(by=a)", "f(by=b)", "all"]
    assert sorted(points(figure.axes[1])) == [
        [[10, 0.3], [20, 0.4]],
        [[10, 0.5], [20, 0.6]],
        [[10, 0.55], [20, 0.55]],
    ]


def test_an_editors_sweep_shows_the_errors_found_and_the_unedited_score(tmp_path, analysed):
    scores = {"none": 0.5, "fix(share=0.1)": 0.6, "fix(share=0.2)": 0.7}

    def score(job):
        errors_found = (
            {} if job["editor"] == "none" else {"errors_found": scores[job["editor"]] / 2}
        )
        return {"accuracy": scores[job["editor"]]} | errors_found

    write_study(tmp_path, score, editors=scores, classifiers="a")
    figure, _ = curve(analysed(), "editor.share")
    assert legend(figure) == ["fix", "no editing"]
    assert points(figure.axes[0]) == [[[0.1, 0.6], [0.2, 0.7]], [[0.1, 0.5], [0.2, 0.5]]]
    assert points(figure.axes[1]) == [[[0.1, 0.3], [0.2, 0.35]]]


def test_two_parameters_make_a_heat_map(tmp_path, analysed):
    scores = {f"f(a={a}, b={b})": a / 10 + b / 100 for a in (3, 1, 2) for b in (4, 5)}
    write_study(tmp_path, lambda job: scores[job["classifier"]], classifiers=scores)
    (axes,) = heat_map(analysed(), "classifier.a", "classifier.b")[0].axes
    cells = axes.collections[0].get_array()
    np.testing.assert_allclose(cells, [[0.14, 0.24, 0.34], [0.15, 0.25, 0.35]])
    assert [tick.get_text() for tick in axes.get_yticklabels()] == ["4", "5"]


def test_a_swept_control_is_tested_on_its_mean_fold_by_fold(tmp_path, analysed):
    scores = {"ours(n=1)": [0.5, 0.7, 0.6, 0.8], "ours(n=2)": [0.9, 0.8, 0.7, 0.9]}
    scores["plain"] = [0.4, 0.5, 0.42, 0.56]
    write_study(tmp_path, by_fold(scores), classifiers=scores, folds=4, control="ours")
    differences = np.mean([scores["ours(n=1)"], scores["ours(n=2)"]], axis=0) - scores["plain"]
    t = differences.mean() / np.sqrt(differences.var(ddof=1) * (1 / 4 + 200 / 800))
    study = analysed()
    pair = study.means.with_control("songs", CLEAN, Pipeline("none", "plain"))
    assert (pair.mean_b, -pair.statistic) == pytest.approx((0.7375, t))
    verdict = findings(study)["Against the control (mean over n)"].headline
    assert verdict == "On accuracy, ours is significantly better than 1 of 1 other method."


def test_a_sweep_with_a_failed_point_has_no_mean(tmp_path, analysed):
    scores = {"a(n=1)": [0.9, 0.9], "a(n=2)": [0.9, None], "b": [0.1, 0.2], "c": [0.3, 0.2]}
    write_study(tmp_path, by_fold(scores), classifiers=scores, folds=2)
    assert [method.classifier for method in analysed().means.ranking(CLEAN).average] == ["c", "b"]


def test_two_sweeps_of_one_method_keep_their_own_means(tmp_path, analysed):
    labels = ["a", "a(k=1)", "a(k=2)", "a(s=1)", "a(s=2)", "b(k=1)"]
    write_study(tmp_path, at_random(), classifiers=labels)
    assert list(map(str, analysed().means.results.methods)) == ["a", "a(k=*)", "a(s=*)", "b(k=1)"]


def test_a_table_of_ten_methods_also_comes_compact_and_turned(tmp_path, analysed):
    write_study(tmp_path, at_random(), "mnopqrstuvwx", classifiers="abcdefghij", control="a")
    forms = latex_forms(metric_table(analysed(), "accuracy"))
    floats = {name: text.count(r"\caption") for name, text in forms.items()}
    assert floats == {"accuracy": 2, "compact/accuracy": 1, "turned/accuracy": 1}
    assert r"\pm" not in forms["compact/accuracy"]


OBJECTIVE = """
import numpy as np
from sklearn.neighbors import KNeighborsClassifier

class Halving(KNeighborsClassifier):
    def fit(self, X, y):
        self.loss_curve_ = 1 / 2 ** np.arange(self.n_neighbors)
        return super().fit(X, y)
"""


def test_a_run_writes_swept_columns_losses_and_times(study, monkeypatch):
    (study.home / "mine.py").write_text(OBJECTIVE)
    study.run("""
        datasets: synthetic-gardens
        validation: {folds: 2}
        control: Halving
        classifiers: [{class: ./mine.py:Halving, n_neighbors: [2, 3]}, br-knn, ml-knn]
    """)
    for table in "summary", "folds":
        assert list(study.table(table)[0].items())[-1] == ("classifier.n_neighbors", "2")
    assert {row["classifier_b"] for row in study.table("mean_comparisons")} == {"Halving"}

    analysis = analyse(read_results(study.folder))
    monkeypatch.setattr(canvas, "picture", lambda figure, *texts: figure)
    assert points(curves.convergence(analysis).axes[0]) == [[[1, 1], [2, 0.5], [3, 0.25]]]

    # ML-kNN comes second, and takes the neighbours that BRkNN searched for.
    jobs = [row for row in read_csv(study.folder / "folds.csv") if row["classifier"] == "ml-knn"]
    assert all(float(job["shared_seconds"]) > 0 for job in jobs)
    totals = [sum(float(job[name]) for name in SECONDS) for job in jobs]
    name, seconds = paper_tables.run_times(analysis).blocks[0].rows[-1]
    assert (name.text, seconds.text) == ("ml-knn", f"{np.median(totals):.3f}")
    _, fit, test = paper_tables.fit_and_test_times(analysis).blocks[0].rows[-1]
    tests = [float(job["score_seconds"]) + float(job["shared_score_seconds"]) for job in jobs]
    assert test.text == f"{np.median(tests):.3f}"
    assert fit.text == f"{np.median(np.subtract(totals, tests)):.3f}"


def test_ten_methods_all_get_a_line_and_the_control_always_does(tmp_path, analysed):
    labels = [f"{name}(n={n})" for name in "abcdefghij" for n in (1, 2)]
    write_study(tmp_path, at_random(), classifiers=labels, folds=1)
    lines = curve(analysed(), "classifier.n")[0].axes[0].lines
    assert len({line.get_color() for line in lines}) == 10

    labels = [f"{name}(n={n})" for name in "abcdefghijklmn" for n in (1, 2)]
    worst = at_random({"n(n=1)": -0.3, "n(n=2)": -0.3})
    write_study(tmp_path, worst, classifiers=labels, folds=1, control="n")
    assert "n" in legend(curve(analysed(), "classifier.n")[0])


def test_a_metric_of_the_users_own_gets_its_curve(tmp_path):
    def score(job):
        return {"accuracy": 0.5, "cost": 2.0}

    listed = {"config": {"metrics": ["./mine.py:cost"]}, "own_metrics": {"cost": False}}
    write_study(tmp_path, score, classifiers=["a(n=1)", "a(n=2)"], folds=1, **listed)
    pictures = draw_figures(analyse(read_results(tmp_path)))
    assert pictures["sweep-classifier-n-own_cost"].title == "Cost against classifier.n"


def test_the_means_of_a_study_with_gold_and_an_ensemble_reach_the_terminal(tmp_path, capsys):
    labels = ["auto(threshold=0.3)", "auto(threshold=0.4)", "b"]
    scores = {"accuracy": 0.5, "predicted_lcard": 0.1, "empty": 0.9}
    write_study(
        tmp_path, lambda job: scores, classifiers=labels, control="auto", facts={"gold": True}
    )
    member = {"dataset": "songs", "member": "trees", "weight": 1.0}
    write_csv(tmp_path / "members.csv", [member | {"classifier": name} for name in labels[:2]])
    study = analyse(read_results(tmp_path))
    print_overview(study)
    assert "Each sweep is shown as its mean over threshold" in capsys.readouterr().out
    assert study.means.results.members == {("songs", "auto"): {"trees": 1.0}}
    # Supports of 100, 50 and 33 in 1,000 test rows.
    assert "a row against 0.18" in too_few_labels(study.means)


def test_the_verdict_under_noise_is_on_the_setting_that_most_datasets_have(tmp_path, analysed):
    noises = [("none", 0.0), ("swap", 0.1), ("flip", 0.4)]
    write_study(tmp_path, at_random(), "xy", noises=noises)
    for name in "summary.csv", "folds.csv":
        rows = read_csv(tmp_path / name)
        write_csv(tmp_path / name, [r for r in rows if (r["dataset"], r["noise"]) != ("y", "flip")])
    assert list(map(str, analysed().main_noises)) == ["no added noise", "10% swap noise"]
