"""Critical-difference diagrams: average ranks, with bars over those that no test separates."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mlx.report.analysis.comparison import MIN_DATASETS
from mlx.report.analysis.inference import ALPHA
from mlx.report.analysis.rank_tests import (
    bonferroni_dunn,
    critical_difference,
    friedman,
    least_significant_difference,
)
from mlx.report.analysis.study import Analysis
from mlx.report.analysis.wording import counted, joined, metric_name, shortened, visible
from mlx.report.figures.canvas import COLOURS, FAINT, WIDTH, Picture, cut_note, picture
from mlx.study.results.reading import Noise, Pipeline

_MOST_METHODS = 24
_MOST_DIAGRAMS = 4
_LONGEST_NAME = 32


class _Diagram(NamedTuple):
    noise: Noise
    critical_difference: float
    bars: list[tuple[float, float]]  # Each from one rank to another.


def cliques(ranks: Sequence[float], distance: float) -> list[tuple[int, int]]:
    """First and last position of each longest run of sorted ranks within ``distance``.

    >>> cliques([1.0, 1.5, 2.2, 4.0], 1.0)
    [(0, 1), (1, 2)]
    """
    runs: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = sum(other - rank < distance for other in ranks) - 1
        if last > first and not (runs and runs[-1][1] == last):
            runs.append((first, last))
    return runs


def critical_difference_diagram(study: Analysis) -> Picture | None:
    """Nemenyi's test of all pairs, for each noise setting that has enough datasets."""
    diagrams = []
    for noise in _ranked_noises(study):
        ranking = study.ranking(noise)
        ranks = list(ranking.average.values())[:_MOST_METHODS]
        bars = [(ranks[i], ranks[j]) for i, j in cliques(ranks, _distance(study, noise))]
        distance = critical_difference(len(ranking.methods), len(ranking.datasets))
        diagrams.append(_Diagram(noise, distance, bars))
    if not diagrams:
        return None
    caption = (
        "A bar joins methods that Nemenyi's test does not tell apart at the 5% level: their ranks "
        "differ by less than the critical difference (CD), or shuffled ranks differ as much, or "
        "Friedman's test is not significant."
    ) + _disagreement(study, [diagram.noise for diagram in diagrams[:_MOST_DIAGRAMS]])
    return _stacked(study, diagrams, "critical_difference", "Critical-difference diagram", caption)


def bonferroni_dunn_diagram(study: Analysis) -> Picture | None:
    """Each method against the control, if all have the same one."""
    controls = set(study.results.controls.values())
    noises = [
        noise for noise in _ranked_noises(study) if controls <= {*study.ranking(noise).methods}
    ]
    if len(controls) != 1 or not noises:
        return None
    (control,) = controls
    diagrams = []
    for noise in noises:
        ranking = study.ranking(noise)
        distance = bonferroni_dunn(len(ranking.methods), len(ranking.datasets))
        rank = ranking.average[control]
        diagrams.append(_Diagram(noise, distance, [(rank - distance, rank + distance)]))
    caption = (
        f"The bar reaches one critical difference (CD) to each side of the control, {control}. "
        "A method outside it differs from the control in the Bonferroni-Dunn test at the 5% level."
    )
    if doubtful := [n for n in noises if friedman(study.ranking(n).ranks)[1] >= ALPHA]:
        caption += (
            f" But with {joined(doubtful)}, Friedman's test does not show that any of "
            "the methods differ."
        )
    return _stacked(study, diagrams, "bonferroni_dunn", "Bonferroni-Dunn diagram", caption)


def _ranked_noises(study: Analysis) -> list[Noise]:
    return [
        noise
        for noise in study.results.noises
        if len(study.ranking(noise).datasets) >= MIN_DATASETS
        and len(study.ranking(noise).methods) > 1
    ]


def _stacked(
    study: Analysis, diagrams: list[_Diagram], name: str, title: str, caption: str
) -> Picture:
    """The diagrams, one below the other."""
    drawn, figure = diagrams[:_MOST_DIAGRAMS], Figure()
    panels = zip(figure.subplots(len(drawn), squeeze=False).flat, drawn, strict=True)
    heights = [_draw(axes, study, diagram) for axes, diagram in panels]
    figure.set_size_inches(WIDTH, len(drawn) * (max(heights) + 0.5))
    caption = f"Average rank on {metric_name(study.results.metric)}; left is better. {caption}"
    if any(len(study.ranking(noise).methods) > _MOST_METHODS for noise, *_ in diagrams):
        caption += f" The best {_MOST_METHODS} methods are shown."
    caption += cut_note(len(diagrams), _MOST_DIAGRAMS, "first", "noise settings")
    return picture(figure, name, title, caption)


def _distance(study: Analysis, noise: Noise) -> float:
    """The difference of average ranks that the diagram calls significant."""
    ranking = study.ranking(noise)
    overall = study.friedman(noise)
    if overall and not overall.p_value < ALPHA:
        return math.inf
    by_formula = critical_difference(len(ranking.methods), len(ranking.datasets))
    return max(by_formula, least_significant_difference(ranking.ranks))


def _disagreement(study: Analysis, noises: list[Noise]) -> str:
    """A sentence on the pairs that the diagram and the tables judge differently."""
    distances = {noise: _distance(study, noise) for noise in noises}
    ranks = {noise: study.ranking(noise).average for noise in noises}
    differing = [
        pair
        for pair in study.comparisons
        if pair.test == "wilcoxon" and pair.metric == study.results.metric and pair.noise in ranks
        if pair.a in (average := ranks[pair.noise]) and pair.b in average
        if (abs(average[pair.a] - average[pair.b]) >= distances[pair.noise]) != bool(pair.winner)
    ]
    if not differing:
        return ""
    others = f" and {counted(len(differing) - 1, 'other pair')}" if len(differing) > 1 else ""
    return (
        f" On {differing[0].a} against {differing[0].b}{others}, this test and Wilcoxon's in the "
        "tables disagree. Nemenyi's sees only ranks, which depend on the other methods in the "
        "study, so the findings and the marks rest on Wilcoxon's."
    )


def _draw(axes: Axes, study: Analysis, diagram: _Diagram) -> float:
    """Draw one diagram, with ranks across and inches downwards; return its height."""
    noise, distance, bars = diagram
    ranking = study.ranking(noise)
    k = len(ranking.methods)
    ranked = list(ranking.average.items())[:_MOST_METHODS]
    names = [_name(method) for method, _ in ranked]
    pitch = 0.32 if "\n" in "".join(names) else 0.2
    ranks = [rank for _, rank in ranked]
    last = max(k if k <= _MOST_METHODS else math.ceil(ranks[-1]), math.ceil(1 + distance))
    start, half = 0.24 + 0.07 * len(bars), math.ceil(len(ranked) / 2)
    height = start + pitch * half

    axes.set(xlim=(1, last), ylim=(height, 0), yticks=[])
    axes.set_xticks(range(1, last + 1, math.ceil(last / 10)))
    axes.tick_params(top=True, labeltop=True, bottom=False, labelbottom=False, length=3)
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    title = f"Average rank on {metric_name(study.results.metric)}{study.with_noise(noise)}"
    axes.set_title(visible(title), loc="center")
    axes.plot([1, 1 + distance], [height] * 2, "k|-", lw=0.8, ms=5, clip_on=False)
    axes.text(1 + distance / 2, height + 0.14, f"CD = {distance:.2f}", ha="center", size=7.5)
    for row, (low, high) in enumerate(bars):
        span = max(low, 1), min(high, last)
        axes.plot(span, [0.11 + 0.07 * row] * 2, color=COLOURS[0], lw=2.4, zorder=3, clip_on=False)
    reach = (last - 1) / 50
    for position, (name, (method, rank)) in enumerate(zip(names, ranked, strict=True)):
        on_left = position < half
        y = start + pitch * (position if on_left else len(ranked) - 1 - position)
        edge, side = (1 - reach, "right") if on_left else (last + reach, "left")
        axes.plot([rank, rank, edge], [0, y, y], color=FAINT, lw=0.7, clip_on=False)
        label = f"{name} ({rank:.2f})\u00a0" if on_left else f"\u00a0({rank:.2f}) {name}"
        weight = "bold" if method in study.results.controls.values() else "normal"
        axes.text(edge, y, label, ha=side, va="center", size=7.5, weight=weight)
    return height


def _name(method: Pipeline) -> str:
    too_long = method.edited and len(str(method)) > _LONGEST_NAME
    lines = [method.editor, f"+ {method.classifier}"] if too_long else [str(method)]
    return "\n".join(shortened(line, _LONGEST_NAME) for line in lines)
