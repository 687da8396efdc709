"""Columns that are no ordinary features, IDs and free text, and a row of totals."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array, dense, is_sparse
from mlx._learn.base.copies import find_copies
from mlx.datasets.columns.totals import find_totals
from mlx.datasets.concerns.finding import Finding, Subject, counted
from mlx.datasets.dataset import Dataset
from mlx.datasets.formats.words import as_indices, number_text
from mlx.datasets.options import as_names
from mlx.errors import listing, option

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uid|uuid|guid)$|^id[\W_]|^(key|index)$)|[a-z]I[dD]$")
# These may as well end the name of a measurement.
_NUMBER_NAME = re.compile(
    r"(?i:(^|[\W_])(key|index|no|nr|num|number|ref|serial|code|row|line)\.?|#)$"
)
_TIME_NAME = re.compile(
    r"(?i)(^|[\W_])(age|year|month|week|day|date|hour|time|timestamp)s?($|[\W_])"
)
_FEWEST_ROWS, _FEWEST_ROWS_UNNAMED = 10, 30
_MANY_VALUES = 200
_DISTINCT_SHARE = 0.9  # of rows, from which a column has nearly a value a row
_BETWEEN_WORDS = re.compile(r"[^\W\d_]{2}[\s;|,]+[^\W\d_]{2}")
_SAMPLED_TEXTS = 2000
_MOST_UNSPACED = 0.2  # of texts
# Of the disagreement between two rows' labels, the share that lying side by side must remove.
_LEAST_ORDER = 0.1


def _undeclared(subject: Subject) -> list[int]:
    """The features that the user has not listed as categories."""
    declared = set(as_names(subject.options.nominal))
    return [n for n, name in enumerate(subject.data.feature_names) if name not in declared]


def _cells(subject: Subject, index: int) -> Array:
    """A feature as text."""
    data = subject.data
    feature = data.features[index]
    if subject.loaded:
        table = subject.loaded.table
        return table.text(table.positions[feature.name])
    values = dense(data.X[:, [index]]).ravel()
    if feature.categories is None:
        return np.array(["" if np.isnan(v) else number_text(v) for v in values.tolist()], object)
    return np.array([*feature.categories, ""], dtype=object)[as_indices(values)]


def _set_aside(names: Sequence[str], role: str, subject: Subject) -> Subject:
    """These features as if the option ``role``, which is `drop` or `text`, had named them."""
    data = subject.data
    places = {name: index for index, name in enumerate(data.feature_names)}
    kept = [index for name, index in places.items() if name not in names]
    X = data.X[:, kept]
    named: dict[str, Any] = {role: (*as_names(getattr(subject.options, role)), *names)}
    return replace(subject, options=replace(subject.options, **named)).changed(
        X=X if is_sparse(X) else np.ascontiguousarray(X),
        features=tuple(data.features[index] for index in kept),
        aside=data.aside | {name: _cells(subject, places[name]) for name in names},
        text=(*data.text, *names) if role == "text" else data.text,
    )


def _is_text(categories: Sequence[str], n_rows: int) -> bool:
    """Sentences, or titles and lists so varied that only their words can recur."""
    if not _has_many_values(len(categories), n_rows):
        return False
    from mlx._learn.preprocessing.free_text import is_free_text  # It is slow to import.

    if is_free_text(categories, n_rows):
        return True
    if len(categories) < _DISTINCT_SHARE * n_rows:
        return False
    sample = categories[:: 1 + len(categories) // _SAMPLED_TEXTS]
    return 2 * sum(bool(_BETWEEN_WORDS.search(cell)) for cell in sample) > len(sample)


def free_text(subject: Subject) -> Iterator[Finding]:
    """Text that was read as categories."""
    data = subject.data
    if len(data) < _FEWEST_ROWS:
        return
    features = (data.features[index] for index in _undeclared(subject))
    names = [f.name for f in features if f.categories and _is_text(f.categories, len(data))]
    if names:
        yield Finding(
            f"{counted(len(names), 'column is', 'columns are')} free text: {listing(names)}.",
            f"The words are learned from, as with {option('text', names)}.",
            mend=partial(_set_aside, names, "text"),
            columns=names,
        )


def unspaced_text(subject: Subject) -> Iterator[Finding]:
    """Text that cannot be cut into words, unless the user has said what to count."""
    data = subject.data
    if not data.text or subject.options.text_features is not None:
        return
    from mlx._learn.preprocessing.text import share_without_words  # It is slow to import.

    step = 1 + len(data) // _SAMPLED_TEXTS
    names = [n for n in data.text if share_without_words(data.aside[n][::step]) > _MOST_UNSPACED]
    if names:
        kinds = ("words", "chars")
        yield Finding(
            f"much of the text in {listing(names)} cannot be cut into words.",
            f"Characters are counted too, as with {option('text_features', kinds)}.",
            mend=lambda subject: subject.changed(text_features=kinds, chose_text_features=True),
            columns=names,
        )


def _whole_number_columns(data: Dataset, indices: Sequence[int]) -> Iterator[tuple[str, Array]]:
    """The numeric features with varied whole numbers, found without reading the others through."""
    head = data.X[:_MANY_VALUES]
    if is_sparse(head):
        n_filled = np.bincount(head.indices, minlength=head.shape[1])
        indices = [index for index in indices if 2 * n_filled[index] > head.shape[0]]
    indices = [index for index in indices if data.features[index].categories is None]
    head = dense(head[:, indices])
    n_values = 1 + (np.diff(np.sort(head, axis=0), axis=0) > 0).sum(axis=0)
    is_named = np.array([bool(ID_NAME.search(data.features[n].name)) for n in indices], dtype=bool)
    may_be_ids = ~(head % 1 > 0).any(axis=0) & (is_named | (2 * n_values > len(head)))
    for index in np.compress(may_be_ids, indices):
        cells = dense(data.X[:, [index]]).ravel()
        if not (cells % 1 > 0).any():
            yield data.features[index].name, cells


def _has_many_values(n_values: int, n_rows: int) -> bool:
    return n_values >= min(n_rows / 2, _MANY_VALUES)


def _orders_the_labels(data: Dataset, cells: Array) -> bool:
    """Whether rows with neighbouring values share their labels more than chance explains."""
    labels = data.label_matrix[np.argsort(cells, kind="stable")]
    shares = labels.sum(axis=0) / len(data)
    expected = (2 * shares * (1 - shares)).sum()
    observed = (labels[1:] != labels[:-1]).sum() / (len(data) - 1)
    return bool(observed < expected * (1 - max(_LEAST_ORDER, 3 / len(data) ** 0.5)))


def _hides_copies(data: Dataset, name: str) -> bool:
    """Whether this feature is all that tells some copies apart."""
    others = [index for index, other in enumerate(data.feature_names) if other != name]
    return bool(others) and find_copies(data.X[:, others]) is not None


def _numeric_ids(subject: Subject) -> tuple[list[str], list[str]]:
    """The numbers that are surely IDs, and those that may be and would give the labels away."""
    data = subject.data
    surely: list[str] = []
    perhaps: list[str] = []
    may_be_unnamed = len(data) >= _FEWEST_ROWS_UNNAMED and len(data.features) + len(data.text) > 1
    with_units = data.notation.units or ()
    for name, cells in _whole_number_columns(data, _undeclared(subject)):
        values = np.unique(cells[~np.isnan(cells)])
        if ID_NAME.search(name):
            if _has_many_values(len(values), len(data)):
                surely.append(name)
            continue
        is_measure = name in with_units or _TIME_NAME.search(name)
        if is_measure or not may_be_unnamed or len(values) < _DISTINCT_SHARE * len(data):
            continue
        steps = np.diff(cells)
        is_sorted = (steps > 0).all() or (steps < 0).all()
        if len(values) == len(data) and values[-1] - values[0] == len(data) - 1:
            # A count may be a measurement, so it stays where it can do no harm.
            is_named = _NUMBER_NAME.search(name)
            if is_named or _orders_the_labels(data, cells) or _hides_copies(data, name):
                surely.append(name)
        elif (is_sorted or _NUMBER_NAME.search(name)) and _orders_the_labels(data, cells):
            perhaps.append(name)
    return surely, perhaps


def _nominal_ids(subject: Subject) -> list[str]:
    data = subject.data
    names = []
    for index in _undeclared(subject):
        feature = data.features[index]
        categories = feature.categories or ()
        if not _has_many_values(len(categories), len(data)) or _is_text(categories, len(data)):
            continue
        # A file may declare more categories than it uses.
        codes = dense(data.X[:, [index]])
        n_used = len(np.unique(codes[~np.isnan(codes)]))
        is_named = ID_NAME.search(feature.name) and _has_many_values(n_used, len(data))
        if is_named or n_used >= _DISTINCT_SHARE * len(data):
            names.append(feature.name)
    return names


def identifiers(subject: Subject) -> Iterator[Finding]:
    """Columns that name their rows. In a sorted file they also give the labels away."""
    data = subject.data
    if len(data) < _FEWEST_ROWS:
        return
    surely, perhaps = _numeric_ids(subject)
    found = {*surely, *_nominal_ids(subject)}
    if names := [name for name in data.feature_names if name in found]:
        seen = f"{counted(len(names), 'column is', 'columns are')} like an ID: {listing(names)}."
        if len(names) == len(data.features) and not data.text:
            remedy = f"No other column is left to learn from. Name any text with {option('text')}."
            yield Finding(seen, remedy, refuses=True, columns=names)
        else:
            remedy = f"IDs are left out, as with {option('drop', names)}."
            yield Finding(seen, remedy, partial(_set_aside, names, "drop"), columns=names)
    if perhaps:
        yield Finding(
            f"{listing(perhaps)} may be an ID, and the labels follow its order.",
            f"An ID would give the answer away, so leave it out with {option('drop', perhaps)}.",
            refuses=True,
            columns=perhaps,
        )


def row_of_totals(subject: Subject) -> Iterator[Finding]:
    """A last row that sums up the others. The reading has left out one that surely does."""
    if subject.loaded is None:
        return
    table = subject.loaded.whole
    for row, is_sure in find_totals(table):
        seen = f"the last row ({table.where(row)}) looks like a row of totals."
        remedy = "It is left out." if is_sure else "If it is not data, remove it."
        yield Finding(seen, remedy, refuses=not is_sure, row_sets=[np.array([row])])
