import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_svg import RendererSVG

from mlx._runtime.files import write_csv
from mlx.report.analysis.significance import analyse
from mlx.report.figures import canvas, curves, rank_figure, sweep_figures
from mlx.report.figures import overview as figures
from mlx.report.figures.rank_figure import cliques, critical_difference_diagram
from mlx.study.results.reading import read_results

from ..analysis.studies import at_random, write_study


@pytest.fixture
def drawn(monkeypatch, tmp_path):
    """Draw a figure, and return it and its caption in place of its files."""
    for module in canvas, rank_figure:
        monkeypatch.setattr(module, "picture", lambda figure, *texts: (figure, texts[-1]))
    return lambda draw: draw(analyse(read_results(tmp_path)))


def points(axes):
    return [line.get_xydata().round(6).tolist() for line in axes.lines]


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_a_sweep_of_the_amount_is_one_curve_from_the_unedited_score(tmp_path, drawn):
    scores = {"none": 0.5, "knn(k=3, remove=0.2)": 0.7, "knn(k=3, remove=0.1)": 0.6, "_own": 0.4}
    write_study(tmp_path, lambda job: scores[job["editor"]], ["d"], scores, ["a"])
    figure, _ = drawn(curves.share_removed)
    assert legend(figure) == ["knn(k=3) + a", "_own + a"]
    assert points(figure.axes[0]) == [[[0, 0.5], [0.1, 0.6], [0.2, 0.7]], [[0, 0.5], [0.12, 0.4]]]


def test_each_kind_of_noise_starts_from_clean_labels_and_skips_failures(tmp_path, drawn):
    def score(job):
        return None if (job["noise_rate"], job["fold"]) == (0.3, 1) else 0.9 - job["noise_rate"]

    noises = [("none", 0.0), ("swap", 0.1), ("swap", 0.3), ("flip", 0.2)]
    write_study(tmp_path, score, classifiers=["a"], noises=noises)
    swap, flip = drawn(curves.noise_rate)[0].axes
    assert points(swap) == [[[0, 0.9], [0.1, 0.8]]]
    assert points(flip) == [[[0, 0.9], [0.2, 0.7]]]


def test_a_large_study_is_cut_and_the_caption_says_so(tmp_path, drawn):
    datasets, classifiers = [f"d{i}" for i in range(25)], [f"c{i}" for i in range(13)]
    noises = [("none", 0.0), ("swap", 0.1)]
    score = at_random({"c0": -0.2})
    write_study(tmp_path, score, datasets, ["none"], classifiers, noises, 1, labels=["x"])
    figure, caption = drawn(sweep_figures.noise_rate_by_dataset)
    assert (len(figure.axes), set(legend(figure))) == (24, set(classifiers[1:]))
    assert "24 of 25 panels" in caption
    assert "Of 13 lines, 12" in caption


def test_thousands_of_bandwidths_keep_their_extremes(tmp_path, drawn):
    write_study(tmp_path, at_random())
    rows = [
        {"dataset": "songs", "classifier": name, "attribute": f"word{i}", "lambda": i / 4000}
        for name in "ab"
        for i in range(3001)
    ]
    write_csv(tmp_path / "bandwidths.csv", rows)
    (line,) = points(drawn(figures.bandwidths)[0].axes[0])
    assert len(line) <= 100
    assert (line[0], line[-1]) == ([0.75, 1], [0, 3001])


def test_no_critical_difference_from_too_few_datasets(tmp_path, drawn):
    write_study(tmp_path, at_random(), "vwxyz")
    assert drawn(critical_difference_diagram) is None


@given(st.lists(st.integers(1, 20), min_size=2, max_size=8).map(sorted), st.integers(1, 10))
def test_a_bar_joins_exactly_the_ranks_within_the_distance(ranks, distance):
    bars = cliques(ranks, distance)
    for j in range(len(ranks)):
        for i in range(j):
            joined = any(first <= i and j <= last for first, last in bars)
            assert joined == (ranks[j] - ranks[i] < distance)


def test_the_noise_figure_has_the_mean_over_datasets_with_own_beside_tuned(tmp_path, drawn):
    def score(job):
        level = {"x": 0.4, "y": 0.6}[job["dataset"]] + 0.1 * ("tuned" in job["classifier"])
        return level - job["noise_rate"] * (job["editor"] == "none")

    classifiers = ["a(threshold=own)", "a(threshold=tuned)"]
    noises = [("none", 0.0), ("swap", 0.2)]
    write_study(tmp_path, score, "xy", ["none", "knn"], classifiers, noises)
    figure, _ = drawn(curves.noise_rate)
    own, tuned = figure.axes
    assert own.get_title() == "a, own threshold\nswap noise"
    assert legend(figure) == ["no editing", "knn"]
    assert points(own) == [[[0, 0.5], [0.2, 0.3]], [[0, 0.5], [0.2, 0.5]]]
    assert points(tuned) == [[[0, 0.6], [0.2, 0.4]], [[0, 0.6], [0.2, 0.6]]]
    assert own.get_ylim() == tuned.get_ylim()

    figure, _ = drawn(sweep_figures.noise_rate_by_dataset)
    assert legend(figure) == ["a", "knn + a", "own threshold", "tuned threshold"]
    assert [line.get_linestyle() for line in figure.axes[0].lines] == ["--", "--", "-", "-"]


def test_two_methods_on_two_datasets_get_a_picture(tmp_path, drawn):
    table = {"xa": 0.1, "xb": 0.2, "ya": 0.3, "yb": 0.4}
    write_study(tmp_path, lambda job: table[job["dataset"] + job["classifier"]], "xy")
    x, y = drawn(figures.scores)[0].axes
    assert [label.get_text() for label in x.get_yticklabels()] == ["b", "a"]
    assert (points(x)[-1], points(y)[-1]) == ([[0.2, 0], [0.1, 1]], [[0.4, 0], [0.3, 1]])


def test_the_diagram_names_its_metric_and_owns_up_to_another_verdict(tmp_path, drawn):
    """Ranks 1, 2 and 3 on eight datasets: Wilcoxon parts all, and CD = 1.17 only the outer two."""
    write_study(
        tmp_path, at_random({"b": 0.1, "c": 0.2}), "stuvwxyz", classifiers="abc", metric="f1"
    )
    figure, caption = drawn(critical_difference_diagram)
    assert figure.axes[0].get_title("center") == "Average rank on F1"
    assert "On b against a and 1 other pair, this test and Wilcoxon's" in caption


@pytest.mark.parametrize("draw", [critical_difference_diagram, figures.scores])
def test_long_names_stay_inside_the_picture(tmp_path, monkeypatch, draw):
    names = ["likelihood-likelihood(k=10)", "illicit-little-trill-is-still-it", "c"]
    study = analyse(read_results(write_study(tmp_path, at_random(), "uvwxyz", classifiers=names)))
    made, save = [], canvas.picture
    for module in canvas, rank_figure:
        monkeypatch.setattr(module, "picture", lambda *given: made.append(given[0]) or save(*given))
    with canvas.style(names):
        draw(study)
        made[0].set_dpi(72)
        box = made[0].get_tightbbox(RendererSVG(1, 1, io.StringIO()))
    assert 0 <= box.x0 < box.x1 <= canvas.WIDTH
