"""Curves that are no sweep of one parameter: by share removed, noise rate, round and iteration."""

from itertools import product

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mlx.report.analysis.study import Analysis
from mlx.report.analysis.wording import counted, joined, metric_title, visible
from mlx.report.figures.canvas import Picture
from mlx.report.figures.lines import LinePlot, Series, dataset_columns, panel_title
from mlx.study.results.reading import CLEAN, NONE, Noise, Pipeline
from mlx.study.results.sweeps import label_without, sweep_names

_MOST_CLASSIFIER_PANELS = 8


def share_removed(study: Analysis) -> Picture | None:
    """The score against the share that editing removed; a sweep of ``remove`` is one curve."""
    results, metric = study.results, study.results.metric
    curves: dict[Series, list[Pipeline]] = {}
    for method in results.methods:
        if method.edited:
            family, threshold = study.apart_from_threshold(method)
            name = str(family._replace(editor=_editor_family(study, method.editor)))
            curves.setdefault(Series(name, threshold), []).append(method)
    plot = LinePlot(
        "Share of training rows removed", study.heading(), columns=dataset_columns(study)
    )
    for noise, dataset in product(study.main_noises, results.datasets):
        for series, methods in curves.items():
            points = [
                [results.score(dataset, noise, method, name) for name in ("removed", metric)]
                for method in methods
            ]
            # A resampler removes nothing, so it has no curve here.
            if any(removed > 0 for removed, _ in points):
                points.append([0.0, results.score(dataset, noise, methods[0].unedited, metric)])
            else:
                points = []
            plot.add(panel_title(study, dataset, noise), series, points, methods)
    title = f"{metric_title(metric)} against the share removed"
    caption = "Means over folds. At 0% is the classifier without editing, where the study has it."
    return plot.draw("removed", title, caption + _main_noises_note(study), plot.best_first(study))


def _editor_family(study: Analysis, editor: str) -> str:
    """An editor's label without how much it removes."""
    about = study.results.run.editor(editor)
    return label_without(about, ["share" if about.method == "sample" else "remove"])


def noise_rate(study: Analysis) -> Picture | None:
    """The mean score over datasets against the noise rate: with editors, a panel a classifier."""
    results, datasets = study.results, study.complete_datasets
    if not datasets:
        return None
    editors, classifiers = map(set, zip(*results.methods, strict=True))
    by_classifier = len(editors) > 1 and len(classifiers) <= _MOST_CLASSIFIER_PANELS
    plot = LinePlot("Noise rate", study.heading(), one_scale=True)
    if by_classifier and len(classifiers) > 1:
        plot.columns = min(4, len(classifiers))
    for kind in dict.fromkeys(noise.without_rate for noise in results.noises if noise.rate):
        noises = [n for n in results.noises if n == CLEAN or (n.rate and n.without_rate == kind)]
        for method in results.methods:
            family, threshold = study.apart_from_threshold(method)
            panel, series = visible(kind), Series(str(family), threshold)
            if by_classifier:
                name = family.classifier + (f", {threshold} threshold" if threshold else "")
                panel = f"{visible(name)}\n{panel}"
                series = Series("no editing" if method.editor == NONE else method.editor)
            points = [(noise.rate, results.mean_score(datasets, noise, method)) for noise in noises]
            plot.add(panel, series, points, [method])
    caption = "Means over folds"
    if len(datasets) > 1:
        caption = f"Mean over {counted(len(datasets), 'dataset')}"
        plot.y_label += f", {caption.lower()}"
    caption += f". {_really_changed(study)}"
    if left_out := [name for name in results.datasets if name not in datasets]:
        caption += f" Left out for lack of scores: {joined(left_out)}."
    title = f"{metric_title(results.metric)} against the noise rate"
    return plot.draw("noise", title, caption, plot.best_first(study, baseline=True))


def _really_changed(study: Analysis) -> str:
    heaviest = {noise.label: noise for noise in sorted(study.results.noises, key=lambda n: n.rate)}
    parts = [f"{share} with {n}" for n in heaviest.values() if (share := study.corrupted(n))]
    shares = f" The share that really changes is {joined(parts, 8)}." if parts else ""
    return f"Only training rows are corrupted.{shares}"


def rounds(study: Analysis) -> Picture | None:
    """The loss of each editor that works in rounds."""
    # A sweep of the amount retraces one curve, so its longest run stands for all.
    longest: dict[tuple[str, Noise, str], list[tuple[float, float]]] = {}
    for noise in study.main_noises:
        for (dataset, of_noise, editor), points in study.results.rounds.items():
            if of_noise == noise:
                key = dataset, noise, _editor_family(study, editor)
                longest[key] = max(longest.get(key, []), points, key=len)
    plot = LinePlot("Round", "Loss", _whole_number_axis, dataset_columns(study))
    for (dataset, noise, editor), points in longest.items():
        plot.add(panel_title(study, dataset, noise), Series(editor), points)
    caption = (
        "The loss on the training rows that remain, averaged over folds. It falls because the "
        "hardest rows are removed, which alone does not make a classifier better."
    ) + _main_noises_note(study)
    editors = [series.name for series in plot.methods]
    return plot.draw("rounds", "The editor's loss by round", caption, editors)


def convergence(study: Analysis) -> Picture | None:
    """The ``loss_curve_`` of each classifier that has one."""
    results = study.results
    sweeps: dict[str, list[str]] = {}
    for label, sweep in sweep_names(results.run.classifiers).items():
        sweeps.setdefault(sweep, []).append(label)
    middles = [labels[len(labels) // 2] for labels in sweeps.values()]
    plot = LinePlot("Iteration", "Loss", _whole_number_axis)
    for (dataset, classifier), losses in results.convergence.items():
        if classifier in middles:
            plot.add(visible(dataset), Series(classifier), losses)
    caption = "The loss that the classifier recorded while it learned the first training part."
    if len(middles) < len(results.run.classifiers):
        caption += " A sweep is drawn at its middle; convergence.csv has every setting."
    return plot.draw("convergence", "Convergence", caption, middles)


def _whole_number_axis(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5]))


def _main_noises_note(study: Analysis) -> str:
    if len(study.results.noises) > len(study.main_noises):
        return " The first and the heaviest noise setting are shown."
    return ""
