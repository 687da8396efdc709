"""A model's quality in the terminal, for ``mlx fit`` and ``mlx evaluate``."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from mlx.cli.terminal import decimals, print_table
from mlx.metrics.table import TABLE
from mlx.model.estimate import Estimate

_OF_LABELS = ("accuracy", "subset_accuracy", "micro_precision", "micro_recall", "micro_f1")
_OF_CLASSES = ("accuracy", "macro_precision", "macro_recall")
_OF_BEST = ("p_at_1", "p_at_5", "ndcg_at_5")
_WEAKEST_LABELS = 5
# A label that fewer tested rows have may look weak by chance.
_ENOUGH_ROWS = 10


def _interval(record: Mapping[str, Any], name: str, as_text: Callable[[float], str]) -> str:
    return f"{as_text(record[f'{name}_low'])}–{as_text(record[f'{name}_high'])}"


def print_overall(record: Mapping[str, Any], multilabel: bool, title: str) -> None:
    """Print the main metrics of ``mlx.metrics.intervals.overall``."""
    names = (*(_OF_LABELS if multilabel else _OF_CLASSES), "macro_f1", "hamming_loss")
    rows = [[TABLE[n].title, decimals(record[n]), _interval(record, n, decimals)] for n in names]
    if multilabel and "coverage" not in record:
        rows += [[TABLE[n].title, f"{record[n]:.3f}", ""] for n in _OF_BEST if n in record]
    print_table(["metric", "value", "interval"], rows, title=title)


def print_labels(records: Sequence[Mapping[str, Any]], title: str) -> None:
    """Print rows of ``mlx.metrics.intervals.each_label``."""
    measures = ("precision", "recall", "f1")

    def cell(record: Mapping[str, Any], name: str) -> str:
        if record[name] is None:
            return ""
        return f"{record[name]:.2f} {_interval(record, name, '{:.2f}'.format)}"

    rows = [
        [record["label"], f"{record['count']:,}", *(cell(record, name) for name in measures)]
        for record in records
    ]
    print_table(["label", "rows", *measures], rows, title=title)


def print_estimate(estimate: Estimate) -> None:
    """Print the model's metrics beside a blind guess, and its weakest labels."""
    rows = [
        [who, *(decimals(value).replace("nan", "") for value in measures.values())]
        for who, measures in estimate.measures.items()
    ]
    headings = [TABLE[name].heading for name in estimate.measures["auto"]]
    title = f"Cross-validated on {estimate.n_rows:,} rows together, against {estimate.truth}"
    print_table(["", *headings], rows, title=title)
    click.echo()
    labels = [label for label in estimate.labels if label["count"]]
    labels = [label for label in labels if label["count"] >= _ENOUGH_ROWS] or labels
    labels.sort(key=lambda label: (label["f1"], -label["count"]))
    print_labels(labels[:_WEAKEST_LABELS], "The weakest labels, with 95% intervals")
    click.echo()


def print_precision(reached: Mapping[str, float]) -> None:
    """Print a ``Thresholded``'s ``reached_``. That of an earlier release has no interval."""
    interval = ""
    if "precision_low" in reached:
        interval = f" (95% interval {_interval(reached, 'precision', '{:.0%}'.format)})"
    click.echo(
        f"Out of sample, {reached['precision']:.1%} of the predicted tags are right{interval}, "
        f"which leaves a recall of {reached['recall']:.1%}."
    )
