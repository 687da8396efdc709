"""From a table and the user's options to a dataset."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, count_missing
from mlx.datasets.columns.blanks import labelled_rows, refuse_gap_classes, refuse_unsettled
from mlx.datasets.columns.gold import read_gold
from mlx.datasets.columns.headerless import usual_length
from mlx.datasets.columns.label_names import read_names, spelling_notice
from mlx.datasets.columns.labels import Labels, read_labels
from mlx.datasets.columns.roles import find_roles
from mlx.datasets.columns.spellings import respelt_classes, respelt_tags
from mlx.datasets.dataset import Dataset, Feature
from mlx.datasets.formats.form import FileForm
from mlx.datasets.formats.huggingface import with_named_classes
from mlx.datasets.formats.storage import unpacked_name
from mlx.datasets.formats.table import Roles, Table, check_magnitude
from mlx.datasets.notation import Notation
from mlx.datasets.options import LABEL_KEYS, Options, as_names
from mlx.datasets.schema.ranges import usual_ranges
from mlx.datasets.tags import layouts
from mlx.datasets.tags.column import TagRows
from mlx.datasets.tags.joined import several_values_notice
from mlx.errors import MlxError, option


class Loaded(NamedTuple):
    """A dataset, with what it takes to find its rows and labels in the file again.

    ``table`` has the dataset's rows. They are the ``rows`` of ``whole``, which also has those
    that are not labelled yet, and the further rows of each ``item``.
    """

    dataset: Dataset
    table: Table
    roles: Roles
    options: Options
    labels: Labels
    whole: Table
    rows: Array

    def changed(self, **fields: Any) -> "Loaded":
        """With these fields of the dataset replaced."""
        return self._replace(dataset=replace(self.dataset, **fields))


def assemble(name: str, whole: Table, options: Options) -> Loaded:
    """Give each column its role, and make ``X`` and ``Y``."""
    text = list(
        dict.fromkeys(whole.find_all(as_names(options.text) or whole.own_text, option("text")))
    )
    gold_columns = whole.find_all(as_names(options.gold), option("gold"))
    roles, unused, notices = _roles(whole, options, text, gold_columns)
    taken = unused.union(roles.columns, gold_columns)
    used = [index for index in range(len(whole.columns)) if index not in taken]

    tagged = _tags(whole, roles.columns, options) if roles.kind == "tags" else None
    is_kept, about_rows = labelled_rows(whole, roles, options, tagged)
    if options.item is not None:
        first_rows = layouts.first_rows_of_items(whole, options)
        layouts.check_items_agree(whole, first_rows, [*used, *text])
        is_kept &= first_rows == np.arange(len(whole))
    rows, notices = np.flatnonzero(is_kept), notices + about_rows
    table = whole if is_kept.all() else whole.take(rows)

    if roles.kind == "class":
        table = respelt_classes(table, [*roles.columns, *gold_columns], options.spellings)
    refuse_unsettled(table, roles, options)
    if roles.kind == "class":
        refuse_gap_classes(table, [*roles.columns, *gold_columns], options)
    labels = read_labels(table, roles, options, tagged.take(rows) if tagged else None)
    gold = None
    if gold_columns:
        gold_tags = _tags(whole, gold_columns, options).take(rows) if tagged else None
        gold, labels = read_gold(table, roles, gold_columns, labels, options, gold_tags)
    if not used and not text:
        raise MlxError(
            f"{table.path} has no column left to learn from. "
            f"Check {option('labels')} and {option('drop')}."
        )
    X, features = _features(table, used, options, notices)
    notation = _notation(table, options, X, used, text, roles.columns, gold_columns)
    dataset = Dataset(
        name,
        X,
        labels.Y,
        features,
        labels.names,
        table.n_train,
        aside={table.columns[index].name: table.text(index) for index in sorted(unused)},
        text=table.names(text),
        notices=(*notices, *labels.notices),
        label_columns=table.names(roles.columns),
        label_source=roles.source,
        gold=gold,
        text_features=options.counted_in_text,
        embedding=None if options.embedding is None else os.fspath(options.embedding),
        notation=replace(notation, label_options=_label_options(table, options, roles)),
        embedding_prefix=options.embedding_prefix or "",
        unknown=labels.unknown,
        chose_text_features=options.text_features is not None,
    )
    return Loaded(dataset, table, roles, options, labels, whole, rows)


def _tags(table: Table, columns: list[int], options: Options) -> TagRows:
    return respelt_tags(layouts.read_tags(table, columns, options), options.spellings)


def _features(
    table: Table, used: list[int], options: Options, notices: list[str]
) -> tuple[Matrix, tuple[Feature, ...]]:
    """The ``used`` columns as ``X``. What is worth noting about them joins the ``notices``."""
    if options.nominal == "all":
        nominal = set(used)
    else:
        nominal = set(table.find_all(as_names(options.nominal), option("nominal")))
    table = with_named_classes(table, used)
    features = [Feature(table.columns[i].name, table.columns[i].categories) for i in used]

    def as_categories() -> Iterator[tuple[int, Array]]:
        for place, index in enumerate(used):
            column = table.columns[index]
            if index not in nominal and column.doubt:
                raise MlxError(column.doubt)
            notices.extend(spelling_notice(table, index, column.categories or ()))
            if index not in nominal and column.kind == "string":
                notices.extend(several_values_notice(table, index))
            if index in nominal and column.categories is None:
                categories, codes = table.coded(index)
                features[place] = Feature(column.name, categories)
                notices.extend(spelling_notice(table, index, categories))
                yield place, codes

    X = table.select(used, as_categories())
    check_magnitude(table, X, used)
    return X, tuple(features)


def without_labels(table: Table, options: Options) -> Dataset:
    """A table whose columns are all features, as a dataset that has no labels yet."""
    used, notices = list(range(len(table.columns))), list(table.notices)
    X, features = _features(table, used, options, notices)
    notation = _notation(table, options, X, used, [], [], [])
    Y = np.zeros((len(table), 0), np.int8)
    return Dataset(table.name, X, Y, features, (), notices=tuple(notices), notation=notation)


def _label_options(table: Table, options: Options, roles: Roles) -> dict[str, Any]:
    """What it takes to read the labels of other rows as these were read."""
    settings = {key: getattr(options, key) for key in LABEL_KEYS} | {"kind": roles.kind}
    for key in ("labels", "target", "gold"):
        # A MATLAB file may hold several variables with the same columns.
        if table.format == "MATLAB" and (names := as_names(getattr(options, key))):
            settings[key] = names[0] if names[0] in table.groups else None
    if options.label_names is not None:
        settings["label_names"] = read_names(options.label_names)
    return {key: value for key, value in settings.items() if value is not None}


def _roles(
    table: Table, options: Options, text: list[int], gold: list[int]
) -> tuple[Roles, set[int], list[str]]:
    """The columns to predict, those that are set aside, and the notices so far."""
    notices = list(table.notices)
    unused = {*text, *table.ignored, *table.find_all(as_names(options.drop), option("drop"))}
    unused.update(table.find_all(as_names(options.item), option("item")))
    if table.row_names is not None and table.row_names not in unused:
        unused.add(table.row_names)
        notices.append(f"{table.path}: the first column has no name, so it is taken for row names.")
    roles = find_roles(table, options, unused.union(gold))
    if roles.kind == "labels" and not set(text) & set(roles.columns):
        still_labels = [index for index in roles.columns if index not in unused]
        roles = roles._replace(columns=still_labels or roles.columns)
    if clash := unused.intersection(roles.columns):
        raise MlxError(
            f"{table.path}: {table.quoted_name(min(clash))} is what is to be predicted, "
            f"so it cannot be in {option('drop')}, {option('text')} or {option('item')}."
        )
    if clash := {*text, *roles.columns}.intersection(gold):
        raise MlxError(
            f"{table.path}: {table.quoted_name(min(clash))} is in {option('gold')}, which nothing "
            f"may learn from, so it cannot also be the given labels or {option('text')}."
        )
    if roles.kind != "labels":
        verdict, _ = layouts.verdicts(table, roles.columns[0])
        if verdict is not None:
            unused.add(verdict)
    return roles, unused, notices


def _notation(
    table: Table,
    options: Options,
    X: Matrix,
    used: list[int],
    text: list[int],
    labels: list[int],
    gold: list[int],
) -> Notation:
    """What it takes to read new rows as these were read."""
    features = [table.columns[index] for index in used]
    layout = table.files[0].layout
    form = FileForm(
        format=table.format or "",
        suffix=unpacked_name(table.path).suffix.lower(),
        encoding=options.encoding or "",
        separator=(layout and layout.separator) or None,
        quoting=options.quoting,
        sheet=options.sheet,
        header_row=options.header_row,
        subheader=layout.subheader if layout and options.header_rows[1:] else (),
        has_decimal_commas=any(column.decimal == "," for column in features),
    )
    text_lengths = {}
    if layout and not layout.has_header:
        # The columns that new rows may have, since only their number can tell which.
        every = set(range(len(table.columns)))
        choices = (every, every - {*gold}, every - {*gold, *labels}, {*used, *text})
        orders = tuple(table.names(sorted(choice)) for choice in choices)
        form = replace(form, header_row=0, column_orders=orders)
        text_lengths = {table.columns[n].name: usual_length(table.text(n)) for n in text}
    blank = count_missing(X) / len(table)
    return Notation(
        form=form,
        decimals={column.name: column.decimal for column in features if column.decimal},
        units={column.name: column.measure for column in features if column.measure},
        date_formats={column.name: column.date_format for column in features if column.date_format},
        blank_shares={features[n].name: float(blank[n]) for n in np.flatnonzero(blank)},
        ranges=usual_ranges(X, features),
        text_lengths=text_lengths,
        gold=table.names(gold),
    )
