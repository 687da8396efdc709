"""The tables on editing and noise: before and after, the mean by noise setting, and detection."""

import math
from collections.abc import Callable

from mlx.report.analysis.comparison import Comparison
from mlx.report.analysis.study import Analysis
from mlx.report.analysis.wording import capitalized, joined, metric_name, number, percent
from mlx.report.tables.score_tables import (
    against,
    decimals,
    noise_heading,
    score_cell,
    spread_note,
    tests_note,
)
from mlx.report.tables.table import Block, Cell, ReportTable
from mlx.study.results.reading import CLEAN, Noise, Pipeline

# What an editor did, as columns of summary.csv. Each is shown if any editor did it.
_SHARES = ("removed", "relabelled", "added", "errors_found")


def _editing_blocks(
    study: Analysis, cells: Callable[[str, Noise, Pipeline], list[Cell]]
) -> list[Block]:
    blocks = []
    for noise in study.results.noises:
        for dataset in study.results.datasets_under(noise):
            heading = noise_heading(study, noise)
            if not study.only_dataset:
                heading = f"{dataset}, {study.noise_title(noise, dataset)}" if heading else dataset
            rows = [
                [Cell(method.classifier), Cell(method.editor), *cells(dataset, noise, method)]
                for method in study.edited
            ]
            blocks.append(Block(heading, rows))
    return blocks


def rivals_note(study: Analysis) -> str:
    """Which editors are held against another one, and not against no editing."""
    editors = study.results.run.editors.items()
    pairs = [f"{label} against {about.rival}" for label, about in editors if about.rival]
    return f" Editors with a rival are tested against that: {joined(pairs, 6)}." if pairs else ""


def _note(study: Analysis, pairs: list[Comparison | None]) -> str:
    controls, rival = study.results.controls, study.results.rival
    includes_control = any(
        controls.get(m) == rival(m) or controls.get(rival(m)) == m for m in study.edited
    )
    note = f"{rivals_note(study)}{tests_note(pairs)} {study.scoring}"
    if includes_control:
        return f" A pair with the control keeps the p-value of the standings.{note}"
    return note


def before_and_after(study: Analysis) -> ReportTable:
    """The leading metric of each classifier, without and with each editor."""
    results, metric = study.results, study.results.metric
    digits = decimals(study, metric)
    outcomes = results.outcomes.values()
    shares = [name for name in _SHARES if any(outcome.means[name] > 0 for outcome in outcomes)]
    counts_labels = results.has("predicted_lcard") and study.multilabel
    pairs: list[Comparison | None] = []

    def cells(dataset: str, noise: Noise, method: Pipeline) -> list[Cell]:
        after = results.outcome(dataset, noise, method)
        pair = study.with_rival(dataset, noise, method)
        pairs.append(pair)
        change, _, p_value = against(pair, digits)
        effects = [percent(after.means[name] if after else math.nan) for name in shares]
        if counts_labels:
            sizes = results.before_and_after(dataset, noise, method, "predicted_lcard")
            effects.append(" to ".join(number(size, 2) for size in sizes))
        return [
            *map(Cell, effects),
            score_cell(
                results.outcome(dataset, noise, results.rival(method)), metric, digits=digits
            ),
            score_cell(after, metric, digits=digits),
            change,
            p_value,
        ]

    blocks = _editing_blocks(study, cells)
    return ReportTable(
        "editing",
        f"{study.heading(metric)} before and after editing",
        [
            "Classifier",
            "Editor",
            *(capitalized(name.replace("_", " ")) for name in shares),
            *(["Labels predicted a row"] if counts_labels else []),
            "Before",
            "After",
            "Change",
            "p",
        ],
        blocks,
        f"{spread_note(study)}. The p-value is of the corrected t-test, Holm-adjusted for the "
        "before-and-after pairs of a dataset and noise setting." + _note(study, pairs),
        text_columns=2,
    )


def editing_changes(study: Analysis) -> ReportTable:
    """What each editor changes in every metric."""
    digits = {metric: decimals(study, metric) for metric in study.metrics}

    def cells(dataset: str, noise: Noise, method: Pipeline) -> list[Cell]:
        pairs = {m: study.with_rival(dataset, noise, method, m) for m in digits}
        return [against(pairs[m], digits[m])[0] for m in digits]

    return ReportTable(
        "editing_metrics",
        "Change in each metric after editing",
        ["Classifier", "Editor", *map(study.heading, digits)],
        _editing_blocks(study, cells),
        "After minus before. Each metric is tested on its own, with the corrected t-test and "
        "Holm's adjustment for the before-and-after pairs of a dataset and noise setting."
        + _note(study, []),
        text_columns=2,
    )


def editing_overall(study: Analysis) -> ReportTable | None:
    """What each editor changes across datasets."""
    results = study.results
    if study.only_dataset:
        return None
    digits = decimals(study, results.metric)
    blocks, pairs = [], []
    for noise in results.noises:
        rows = []
        for method in study.edited:
            pair = study.with_rival(None, noise, method)
            pairs.append(pair)
            means = (pair.mean_b, pair.mean_a) if pair else (math.nan, math.nan)
            cells = [method.classifier, method.editor, *(number(mean, digits) for mean in means)]
            rows.append([*map(Cell, cells), *against(pair, digits)])
        blocks.append(Block(noise_heading(study, noise), rows))
    return ReportTable(
        "editing_overall",
        f"Effect of editing on {metric_name(results.metric)} across datasets",
        ["Classifier", "Editor", "Before", "After", "Mean change", "Wins/ties/losses", "p"],
        blocks,
        "Means over datasets. A win is a dataset on which editing is ahead. The p-value is of "
        "Wilcoxon's test, Holm-adjusted for the rows of a noise setting." + _note(study, pairs),
        text_columns=2,
    )


def by_noise(study: Analysis) -> ReportTable | None:
    """The mean of the leading metric over datasets: methods down, and noise settings across."""
    results, datasets, metric = study.results, study.complete_datasets, study.results.metric
    if len(results.noises) < 2 or not datasets:
        return None
    digits = decimals(study, metric)
    rows = []
    for method in results.methods:
        means = (number(results.mean_score(datasets, n, method), digits) for n in results.noises)
        rows.append(list(map(Cell, (method.classifier, method.editor, *means))))
    shares = [study.corrupted(noise) for noise in results.noises]
    totals = [list(map(Cell, ("Rows really changed", "", *shares)))] if any(shares) else []
    header = ["No noise" if n == CLEAN else str(n).removesuffix(" noise") for n in results.noises]
    over = f"{len(datasets)} datasets" if len(datasets) > 1 else f"the folds of {datasets[0]}"
    return ReportTable(
        "noise",
        f"{study.heading()} by noise setting",
        ["Classifier", "Editor", *header],
        [Block("", rows, totals)],
        f"Means over {over}. Noise may leave a row as it was, so its rate need not be the share "
        f"of training rows that it changed. {study.scoring}",
        text_columns=2,
    )


def detection(study: Analysis) -> ReportTable:
    """How well each editor finds the wrong rows."""
    shares = {"corrupted": "Corrupted"} if any(map(study.corrupted, study.results.noises)) else {}
    shares |= {"removed": "Removed", "estimated_noise": "Estimated noise (lower bound)"}
    blocks: dict[Noise, dict[tuple[str, str], list[Cell]]] = {}
    for (dataset, noise, method), outcome in study.results.outcomes.items():
        means = outcome.means
        if not outcome.failed and not math.isnan(means["detection_auc"]):
            blocks.setdefault(noise, {})[dataset, study.editor_name(method)] = [
                Cell(dataset),
                Cell(study.editor_name(method)),
                *(Cell(percent(means[name])) for name in shares),
                Cell(number(means["detection_auc"])),
                Cell(number(means["detection_ap"])),
            ]
    gold = any(about.gold for about in study.results.run.datasets.values())
    wrong = "differ from their verified labels" if gold else "were corrupted"
    if gold and study.results.has_noise:
        wrong += " or were corrupted"
    return ReportTable(
        "detection",
        "Finding the wrong rows",
        ["Dataset", "Editor", *shares.values(), "AUC ↑", "Average precision ↑"],
        [Block(noise_heading(study, noise), list(rows.values())) for noise, rows in blocks.items()],
        f"How well an editor's suspicion ranks the training rows that {wrong}; means over folds. "
        "Guessing gives an AUC of 0.5, and an average precision near the share of wrong rows. The "
        "estimate is a lower bound, because errors that follow the features cannot be counted.",
        text_columns=2,
    )
