"""The tables that describe: datasets, labels, an ensemble's members and published figures."""

import math
from collections import Counter
from typing import Any

from mlx.analysis.published import Match
from mlx.analysis.ranking import best_methods
from mlx.analysis.study import Analysis
from mlx.analysis.wording import counted, decimals_for, metric_name, number, percent, signed
from mlx.report.score_tables import score_cell
from mlx.report.table import Block, Cell, ReportTable
from mlx.results.manifest import PublishedFigure
from mlx.results.reading import CLEAN, NONE, Combination, Pipeline

PUBLISHED_COLUMNS = (
    *("source", "dataset", "validation", "editor", "classifier", "setting", "metric"),
    *("published", "published_std", "ours", "ours_std", "difference", "failed", "protocol"),
)

# Columns of datasets.csv, with their headings.
_SIZES = {"instances": "Rows", "features": "Features", "numeric": "Numeric", "nominal": "Nominal"}
_LABEL_STATISTICS = {"labels": "Labels", "lcard": "LCard", "lden": "LDen", "dl": "DL"}


def datasets(study: Analysis) -> ReportTable:
    """The size and validation of each dataset."""
    headings, rows = _SIZES | _LABEL_STATISTICS, []
    for dataset, row in study.results.descriptions.items():
        if dataset in study.results.run.datasets:
            digits = {"lcard": 3, "lden": decimals_for(row["lden"])}
            figures = (number(row[name], digits.get(name, 0)) for name in headings)
            rows.append(list(map(Cell, (dataset, study.protocol(dataset), *figures))))
    return ReportTable(
        "datasets",
        "The datasets",
        ["Dataset", "Validation", *headings.values()],
        [Block("", rows)],
        "LCard is the mean number of labels in a row, LDen is LCard over the number of labels, "
        "and DL is the number of distinct label sets.",
        text_columns=2,
    )


def label_counts(study: Analysis) -> ReportTable:
    """How many labels each method predicts, beside how many the data has."""
    results = study.results
    blocks = []
    for noise in study.main_noises if results.has("predicted_lcard") else []:
        for dataset in results.datasets_under(noise):
            if results.run.datasets[dataset].multilabel:
                lcard = number(results.true_lcard(dataset), 2)
                rows = [
                    [
                        Cell(str(method)),
                        Cell(number(results.score(dataset, noise, method, "predicted_lcard"), 2)),
                        Cell(lcard),
                        Cell(percent(results.score(dataset, noise, method, "empty"))),
                    ]
                    for method in results.methods
                ]
                heading = f"{dataset}, {noise}" if results.has_noise else dataset
                blocks.append(Block(heading, rows))
    return ReportTable(
        "predicted_lcard",
        "Labels predicted for a row",
        ["Method", "Predicted", "In the data", "Rows given none"],
        blocks,
        "Means over folds. A method that predicts far fewer labels than the data has usually "
        "scores higher with a tuned threshold, unless the training labels are surplus.",
    )


def members(study: Analysis) -> ReportTable:
    """The weight that an ensemble gave each of its members."""
    weights = study.results.members
    names = list(dict.fromkeys(name for by_member in weights.values() for name in by_member))
    rows = [
        [*map(Cell, key), *(Cell(number(by_member.get(name, math.nan), 2)) for name in names)]
        for key, by_member in weights.items()
    ]
    return ReportTable(
        "members",
        "Members and their weights",
        ["Dataset", "Classifier", *names],
        [Block("", rows)],
        "Means over training folds. A dash means that the member was not used on that dataset.",
        text_columns=2,
    )


def weakest_labels(study: Analysis) -> ReportTable:
    """The labels with the lowest F1 under each dataset's best method."""
    results, noise = study.results, study.results.noises[0]
    most = 10 if study.only_dataset else 3
    columns = {"Precision": "precision", "Recall": "recall", "F1": "f1"}
    if any(not math.isnan(row.roc_auc) for rows in results.labels.values() for row in rows):
        columns |= {"ROC area": "roc_auc", "PR area": "pr_auc"}
    blocks = []
    for dataset in results.datasets:
        for method in best_methods(results, dataset, noise, results.metric)[:1]:
            labels = results.labels.get(Combination(dataset, noise, method), [])
            # Of equally weak labels, the more frequent matter more.
            weakest = sorted(
                (label for label in labels if label.support > 0),
                key=lambda label: (label.f1, -label.support),
            )
            rows = [
                [
                    Cell(label.label),
                    *(Cell(number(getattr(label, name))) for name in columns.values()),
                    Cell(number(label.support, 0)),
                ]
                for label in weakest[:most]
            ]
            heading = f"{dataset}, with {method} ({len(rows)} of {counted(len(weakest), 'label')})"
            blocks.append(Block(heading, rows))
    return ReportTable(
        "weakest_labels",
        "The weakest labels" + ("" if noise == CLEAN else f", with {noise}"),
        ["Label", *columns, "Support"],
        blocks,
        f"The lowest F1 under the method with the best {metric_name(results.metric)} on the "
        "dataset. Support counts the test rows that have the label, over all folds and repeats. "
        "A label that was never predicted has no precision. Every label is in labels.csv.",
    )


def published(study: Analysis, matches: list[Match], unmatched: Counter[str]) -> ReportTable:
    """Published figures beside ours, by source."""
    blocks: dict[str, list[list[Cell]]] = {}
    for match in matches:
        row, digits = match.row, _printed_digits(match.row)
        blocks.setdefault(_source(row), []).append(
            [
                Cell(row.dataset),
                Cell(str(match.method)),
                Cell(study.heading(row.metric)),
                _published_cell(row),
                score_cell(match.outcome, row.metric, digits=digits),
                Cell(signed(match.difference, digits)),
            ]
        )
    return ReportTable(
        "published",
        "Published figures beside ours",
        ["Dataset", "Method", "Metric", "Published", "Ours", "Difference"],
        [Block(source, rows) for source, rows in blocks.items()],
        "The difference is ours minus the published figure. Folds and unstated settings may "
        f"differ, so it is not tested. {study.scoring} {unmatched_note(unmatched)}",
        text_columns=3,
    )


def published_others(study: Analysis, figures: list[PublishedFigure]) -> ReportTable:
    """Published figures of methods that were not run, under their protocol, beside our best."""
    results = study.results
    metrics = list(dict.fromkeys(figure.metric for figure in figures))
    grouped: dict[tuple[str, str], dict[str, dict[str, Cell]]] = {}
    for row in figures:
        name = str(Pipeline(row.editor or NONE, row.classifier))
        if row.setting:
            name += f" ({row.setting})"
        by_method = grouped.setdefault((_source(row), row.dataset), {})
        by_method.setdefault(name, {})[row.metric] = _published_cell(row)

    blocks: dict[str, list[list[Cell]]] = {}
    for (source, dataset), by_method in grouped.items():
        rows = blocks.setdefault(source, [])
        for name, cells in by_method.items():
            rows.append([Cell(dataset), Cell(name), *(cells.get(m, Cell("")) for m in metrics)])
        printed = {metric for cells in by_method.values() for metric in cells}
        for method in best_methods(results, dataset, CLEAN, results.metric)[:1]:
            outcome = results.outcome(dataset, CLEAN, method)
            ours = (
                score_cell(outcome, m, best=True) if m in printed else Cell("") for m in metrics
            )
            rows.append([Cell(dataset), Cell(f"This study: {method}", bold=True), *ours])
    protocols = " or ".join(dict.fromkeys(study.validation(name) for _, name in grouped))
    return ReportTable(
        "published_others",
        "Published figures of other methods",
        ["Dataset", "Method", *map(study.heading, metrics)],
        [Block(source, rows) for source, rows in blocks.items()],
        f"In bold is this study's method with the best {metric_name(results.metric)} on the "
        "dataset. Figures compare only where the published protocol is this study's "
        f"({protocols}). {study.scoring}",
        text_columns=2,
    )


def _source(row: PublishedFigure) -> str:
    protocol = row.protocol or row.validation
    return f"{row.source or 'No source given'}. Protocol: {protocol or 'not given'}"


def _published_cell(row: PublishedFigure) -> Cell:
    digits = _printed_digits(row)
    return Cell(number(row.value, digits), "" if row.std is None else number(row.std, digits))


def _printed_digits(row: PublishedFigure) -> int:
    """Four decimals if the source gives more than three."""
    return 4 if abs(round(row.value, 3) - row.value) > 1e-9 else 3


def unmatched_note(unmatched: Counter[str]) -> str:
    """How many published figures match no run, and why."""
    if not unmatched:
        return ""
    reasons = ", ".join(f"{count} with another {fact}" for fact, count in unmatched.most_common())
    return f"Published figures that match no run of this study: {reasons}."


def published_row(match: Match) -> dict[str, Any]:
    """A row of tables/published.csv."""
    return {
        **match.row.model_dump(),
        **match.method._asdict(),
        "published": match.row.value,
        "published_std": match.row.std,
        "ours": match.ours,
        "ours_std": match.outcome.stds[match.row.metric],
        "difference": match.difference,
        "failed": match.outcome.failed,
    }
