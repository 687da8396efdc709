"""Copies of a row, which must never fall on both sides of a split."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.copies import find_copies, sets_of_copies
from mlx._learn.base.targets import label_sets
from mlx.datasets.concerns.finding import Finding, Subject, counted
from mlx.datasets.dataset import Dataset
from mlx.errors import option

_CONFLICTS_OF_ANSWERS = 0.1  # of rows, beyond which copies look like several people's answers


def marked_copies(data: Dataset) -> Dataset:
    """The dataset with a splitter that knows its copies."""
    numbers = find_copies(data.X, [data.aside[name] for name in data.text])
    return replace(data, splitter=replace(data.splitter, copies=numbers))


def count_conflicts(groups: Array, data: Dataset) -> int:
    """How many rows have a set of labels that no earlier row of their group has, but the first."""
    pairs = np.column_stack([groups, label_sets(data.label_matrix)])
    return len(np.unique(pairs, axis=0)) - len(np.unique(groups))


def copies(subject: Subject) -> Iterator[Finding]:
    """Rows that repeat one another, and test rows that repeat training rows."""
    data = marked_copies(subject.data)
    numbers = data.splitter.copies
    if numbers is None:
        return
    n_repeats = len(data) - len(np.unique(numbers))
    seen = f"{counted(n_repeats, 'row is a copy', 'rows are copies')} of an earlier row"
    if n_conflicts := count_conflicts(numbers, data):
        seen += f", {n_conflicts:,} with other labels"
    remedy = "Copies stay together in every fold and split."
    if n_conflicts > _CONFLICTS_OF_ANSWERS * len(data):
        unset = [key for key in ("item", "annotator") if getattr(subject.options, key) is None]
        if unset:
            names = " and ".join(map(option, unset))
            remedy = f"If they are several people's answers, name {names}. {remedy}"
    row_sets = [rows for sets in sets_of_copies(numbers) for rows in subject.in_source(sets)]
    yield Finding(
        f"{seen}.",
        remedy,
        mend=lambda subject: subject.changed(splitter=data.splitter),
        row_sets=sorted(row_sets, key=lambda rows: rows[0]),
    )
    if data.n_train is not None:
        yield from _across_the_split(subject, data, numbers)


def _across_the_split(subject: Subject, data: Dataset, numbers: Array) -> Iterator[Finding]:
    train, test = np.split(np.arange(len(data)), [data.n_train or 0])
    shared = test[np.isin(numbers[test], numbers[train])]
    if not len(shared):
        return
    n_left_out = int(np.isin(numbers[train], numbers[test]).sum())
    seen = f"{counted(len(shared), 'test row is', 'test rows are')} also among the training rows."
    remedy = f"On this split, {counted(n_left_out, 'training row is', 'training rows are')} unused."
    yield Finding(seen, remedy, row_sets=[subject.in_source(shared)])
