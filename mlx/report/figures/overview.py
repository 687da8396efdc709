"""The figures of a study. Each is drawn only if the study has something for it to show."""

import math
from collections.abc import Iterable

from mlx.report.analysis.study import Analysis
from mlx.report.analysis.wording import metric_title, shortened, visible
from mlx.report.figures import canvas, curves
from mlx.report.figures.canvas import COLOURS, FAINT, MOST_PANELS, MOST_SERIES, Picture, cut_note
from mlx.report.figures.rank_figure import bonferroni_dunn_diagram, critical_difference_diagram
from mlx.report.figures.sweep_figures import noise_rate_by_dataset, sweep_figures
from mlx.report.tables.score_tables import table_name

_MOST_SCORE_ROWS = 25  # In one row of panels; with more rows of panels, about as many in all.
_FEWEST_SCORE_ROWS = 8
_MOST_NAMED_ATTRIBUTES = 25


def draw_figures(study: Analysis) -> dict[str, Picture]:
    """Every figure that the study has something for, by name."""
    results = study.results
    names = [*results.datasets, *map(str, results.methods)]
    names += [name for values in results.bandwidths.values() for name, _ in values]
    with canvas.style(names):
        pictures = [
            scores(study),
            *_on_one_metric(study),
            bandwidths(study),
            curves.share_removed(study),
            curves.noise_rate(study),
            noise_rate_by_dataset(study),
            curves.rounds(study),
            curves.convergence(study),
        ]
        for metric in (*results.run.own_metrics, *results.run.config.get("metrics", [])):
            if metric in results.metrics and metric != results.metric:
                others, suffix = _on_one_metric(study.led_by(metric)), table_name(study, metric)
                pictures += [other._replace(name=f"{other.name}-{suffix}") for other in others]
    return {picture.name: picture for picture in pictures if picture}


def _on_one_metric(study: Analysis) -> list[Picture]:
    """The figures that papers repeat for each of several metrics."""
    diagrams = critical_difference_diagram, bonferroni_dunn_diagram
    pictures = [*sweep_figures(study), *(draw(study) for draw in diagrams)]
    for draw in diagrams:
        if study.means and (diagram := draw(study.means)):
            title = f"{diagram.title}, on the {study.mean_over}"
            pictures.append(diagram._replace(name=f"mean_{diagram.name}", title=title))
    return [picture for picture in pictures if picture]


def scores(study: Analysis) -> Picture | None:
    """Every fold of every method, best first, with a panel for each dataset."""
    results, metric, noise = study.results, study.results.metric, study.results.noises[0]
    known = [
        (dataset, method)
        for method in dict.fromkeys([*study.ranking(noise).average, *results.methods])
        for dataset in results.datasets
        if not math.isnan(results.score(dataset, noise, method, metric))
    ]
    if not known:
        return None
    methods = list(dict.fromkeys(method for _, method in known))
    datasets = [name for name in results.datasets if name in dict(known)]
    titles = datasets[:MOST_PANELS]
    columns = 3 if len(titles) in (5, 6, 9) else 4
    most = max(_FEWEST_SCORE_ROWS, _MOST_SCORE_ROWS // math.ceil(len(titles) / columns))
    controls = set(results.controls.values())
    drawn = [m for position, m in enumerate(methods) if position < most or m in controls]

    height = (0.2 if len(titles) > 1 else 0.24) * len(drawn)
    if len(titles) > columns:
        height -= 0.2
    figure, panels = canvas.panels(
        list(map(visible, titles)),
        {},
        (visible(study.heading() + study.with_noise(noise)), ""),
        max(height, 0.4),
        columns,
        one_y_axis=True,
    )
    for axes, dataset in zip(panels, titles, strict=True):
        means, folds = [], []
        for row, method in enumerate(drawn):
            if (outcome := results.outcome(dataset, noise, method)) and not outcome.failed:
                means.append((outcome.means[metric], row))
                folds += [(score, row) for score in results.jobs_of(dataset, noise, method)[metric]]
        axes.plot(*zip(*folds, strict=True), "o", color=FAINT, alpha=0.55, mew=0)
        axes.plot(*zip(*means, strict=True), "D", color=COLOURS[0], ms=4.5)
        axes.locator_params(axis="x", nbins=3 if len(titles) > 2 else 6)
        axes.margins(x=0.08)
        axes.grid()
    names = [shortened(method, 40 if len(titles) > 2 else 50) for method in drawn]
    panels[0].set_yticks(range(len(drawn)), names)
    panels[0].set_ylim(len(drawn) - 0.4, -0.6)
    caption = (
        "Diamonds are means and grey dots are single folds. All methods share the folds, so "
        "overlapping dots do not rule out a steady difference."
        if results.has_folds
        else "Scores on the one test set."
    )
    if len(titles) > 1:
        caption += " Each panel has its own scale."
    caption += cut_note(len(methods), len(drawn), "best", "methods")
    caption += cut_note(len(datasets), MOST_PANELS, "first", "datasets")
    return canvas.picture(figure, "scores", f"{metric_title(metric)} by method", caption)


def bandwidths(study: Analysis) -> Picture | None:
    """The λ of each nominal attribute, largest first."""
    by_dataset: dict[str, dict[str, dict[str, float]]] = {}
    for (dataset, classifier), values in study.results.bandwidths.items():
        known = {name: value for name, value in values if not math.isnan(value)}
        others = by_dataset.get(dataset, {}).values()
        # A sweep of C repeats the same bandwidths.
        if known and known not in others:
            by_dataset.setdefault(dataset, {})[classifier] = known
    if not by_dataset:
        return None
    classifiers = list(dict.fromkeys(name for values in by_dataset.values() for name in values))
    legend, datasets = classifiers[:MOST_SERIES], list(by_dataset)[:MOST_PANELS]
    attributes = {name: _by_largest(by_dataset[name].values()) for name in datasets}
    most_named = _MOST_NAMED_ATTRIBUTES if len(datasets) <= 6 else 10
    named = [names for names in attributes.values() if len(names) <= most_named]
    longest = 15 if len(datasets) > 1 else 35
    figure, panels = canvas.panels(
        [visible(name) for name in datasets],
        {name: canvas.series_style(i) | {"ls": ""} for i, name in enumerate(legend)},
        ("Bandwidth λ", "Attribute"),
        height=max(1.2 if len(datasets) > 2 else 1.8, *(0.125 * len(names) for names in named), 0),
        columns=2 if len(datasets) == 4 else 3,
    )
    for axes, dataset in zip(panels, datasets, strict=True):
        names = attributes[dataset]
        # Thousands of attributes are a curve, which a hundred of them trace as well.
        rows = canvas.spaced(len(names))
        for position, classifier in enumerate(legend):
            if values_by_name := by_dataset[dataset].get(classifier):
                x = [values_by_name.get(names[row], math.nan) for row in rows]
                size = 4 if len(names) <= most_named else 2
                axes.plot(
                    x, rows + 1, ls="", ms=size, clip_on=False, **canvas.series_style(position)
                )
        if len(names) <= most_named:
            axes.set_yticks(rows + 1, [shortened(name, longest) for name in names])
        axes.set(xlim=(0, None), ylim=(len(names) + 0.5, 0.5))
        axes.grid()
    caption = (
        "Means over training folds, largest first; a larger λ smooths an attribute's categories "
        "more. Where attributes are too many to name they are counted, and bandwidths.csv names "
        "them. Classifiers with the same bandwidths are drawn once."
    )
    caption += cut_note(len(by_dataset), MOST_PANELS, "first", "datasets")
    caption += cut_note(len(classifiers), MOST_SERIES, "first", "classifiers")
    return canvas.picture(figure, "bandwidths", "Bandwidth by attribute", caption)


def _by_largest(bandwidths: Iterable[dict[str, float]]) -> list[str]:
    largest: dict[str, float] = {}
    for values in bandwidths:
        for name, value in values.items():
            largest[name] = max(value, largest.get(name, value))
    return sorted(largest, key=lambda name: -largest[name])
