"""What is worth knowing about a dataset, though no result is wrong for it."""

from collections.abc import Iterator

import numpy as np

from mlx._learn.base.arrays import is_sparse
from mlx.datasets.concerns.finding import Finding, Subject, counted
from mlx.datasets.describe import RARE_LABEL_ROWS, constant_features
from mlx.errors import listing


def constant(subject: Subject) -> Iterator[Finding]:
    """Features with one value."""
    if names := constant_features(subject.data):
        features = counted(len(names), "feature is", "features are")
        yield Finding(f"{features} constant: {listing(names, 4)}.", columns=names)


def zero_rows(subject: Subject) -> Iterator[Finding]:
    """Rows without a feature, as a text without a known word has."""
    data = subject.data
    if data.text or not data.features:
        return
    # Code 0 is just the first category, unless that category is itself 0.
    if any(f.categories and f.categories[0] != "0" for f in data.features):
        return
    is_zero = np.diff(data.X.indptr) == 0 if is_sparse(data.X) else ~data.X.any(axis=1)
    if len(rows := np.flatnonzero(is_zero)):
        yield Finding(
            f"{counted(len(rows), 'row is', 'rows are')} all zero, so no neighbour is nearer "
            "than another.",
            row_sets=[subject.in_source(rows)],
        )


def rare_labels(subject: Subject) -> Iterator[Finding]:
    """Labels with too few rows to learn or to score."""
    data = subject.data
    labels = data.label_matrix
    counts = labels.sum(axis=0)
    rare = [place for place in np.argsort(counts, kind="stable") if counts[place] < RARE_LABEL_ROWS]
    if not rare:
        return
    forms = ("label has", "labels have") if data.multilabel else ("class has", "classes have")
    names = (f"{data.label_names[place]} ({counts[place]})" for place in rare)
    yield Finding(
        f"{counted(len(rare), *forms)} fewer than {RARE_LABEL_ROWS} rows, too few to learn or to "
        f"score: {listing(names, 4)}.",
        row_sets=[subject.in_source(np.flatnonzero(labels[:, rare].sum(axis=1)))],
    )
