"""The tables that describe: datasets, labels and an ensemble's members."""

import math

from mlx.report.analysis.ranking import best_methods
from mlx.report.analysis.study import Analysis
from mlx.report.analysis.wording import counted, decimals_for, metric_name, number, percent
from mlx.report.tables.table import Block, Cell, ReportTable
from mlx.study.results.reading import CLEAN, Combination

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
    if any(rows["roc_auc"].notna().any() for rows in results.labels.values()):
        columns |= {"ROC area": "roc_auc", "PR area": "pr_auc"}
    blocks = []
    for dataset in results.datasets:
        for method in best_methods(results, dataset, noise, results.metric)[:1]:
            labels = results.labels.get(Combination(dataset, noise, method))
            if labels is None:
                continue
            # Of equally weak labels, the more frequent matter more.
            weakest = labels[labels["support"] > 0]
            weakest = weakest.sort_values(["f1", "support"], ascending=[True, False])
            rows = [
                [
                    Cell(label["label"]),
                    *(Cell(number(label[name])) for name in columns.values()),
                    Cell(number(label["support"], 0)),
                ]
                for label in weakest[:most].to_dict("records")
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
