"""Reading further rows as the training rows were read, with or without their labels."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from mlx.base.arrays import is_sparse
from mlx.base.hierarchy import Hierarchy, Parents, from_the_top
from mlx.datasets.columns.assemble import assemble
from mlx.datasets.columns.headerless import check_order, with_numbered_names
from mlx.datasets.columns.labels import placement
from mlx.datasets.columns.unlabelled import check_has_features, conform, with_omitted_features
from mlx.datasets.dataset import Dataset
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import quoted
from mlx.datasets.load import Source, read_source
from mlx.datasets.options import FORM_KEYS, ROLE_KEYS, Options
from mlx.errors import MlxError, listing


def _table(source: Source, like: Dataset, **keywords: Any) -> tuple[Table, Options]:
    """A table that has the features of ``like``, and the options that read it."""
    nominal = [feature.name for feature in like.features if feature.categories is not None]
    options = Options(**keywords, text=like.text, nominal=nominal, training=like.reading)

    def read(options: Options) -> tuple[Table, Options]:
        table = with_omitted_features(read_source(source, options), like)
        by_order = like.reading.get("columns")
        table = with_numbered_names(table, like) if by_order else table
        check_has_features(table, like)
        if by_order and table.layout and not table.layout.has_header:
            check_order(table, like, is_stated=options.header_row == 0)
        return table, options

    try:
        return read(options)
    except MlxError:
        if not like.reading.get("form") or like.reading["columns"]:
            raise
        # The training file's separator, sheet or header row did not fit, so detect this file's.
        return read(replace(options, training=like.reading | {"format": ""}))


def load_unlabelled(
    source: Source, like: Dataset, keep: Sequence[str] = (), **format_options: Any
) -> Dataset:
    """Read new rows as ``like`` was read, into its columns and categories, with ``Y`` all zero.

    ``source`` is a file of any format or a data frame, and ``like`` needs no rows. The columns of
    ``keep`` go into ``aside``, even if they are features or labels.
    ``format_options`` are keywords of ``load``; only those about the file's form have an effect.
    """
    form = {key: value for key, value in format_options.items() if key in FORM_KEYS}
    drop = (*like.label_columns, *like.reading.get("gold", ()))
    table, _ = _table(source, like, drop=drop, **form)
    rows = conform(table, like)
    kept = {name: table.text(table.find(name, "--keep")) for name in keep}
    return replace(rows, aside=rows.aside | kept)


def _as_in_training(like: Dataset) -> dict[str, Any]:
    """The options that say where the training file had its labels, and how it wrote them."""
    options, columns = dict(like.reading.get("labels", {})), list(like.label_columns)
    options.pop("min_label_count", None)
    is_matrix = set(like.label_names) <= set(columns or like.label_names)
    kind = options.pop("kind", "labels" if is_matrix else "tags")
    if not like.multilabel:
        return {"target": next(iter(columns), None)} | options
    return {kind: columns or list(like.label_names)} | options


def load_labelled(source: Source, like: Dataset, **overrides: Any) -> Dataset:
    """Read rows as ``load_unlabelled`` does, but with their labels, to measure a model on.

    The labels of ``like`` come first, and then any that only these rows have. ``overrides``
    are keywords of ``load`` that overrule how the training file was read.
    """
    overrides = {key: value for key, value in overrides.items() if value is not None}
    trained = _as_in_training(like)
    is_elsewhere = any(role in overrides for role in ROLE_KEYS)
    if is_elsewhere:
        # Other columns may write their labels in another way too.
        trained = {key: value for key, value in trained.items() if key == "label_names"}
    table, options = _table(source, like, **trained | overrides)
    absent = [quoted(name) for name in like.label_columns if table.position(name) is None]
    if absent and not is_elsewhere:
        raise MlxError(
            f"{table.path} lacks {listing(absent)}, where the training data had its labels. Say "
            "where they are with --labels, --tags or --target."
        )
    if not is_sparse(table.values):
        table = table.take(np.flatnonzero(~np.isnan(table.values).all(axis=1)))
    gold = like.reading.get("gold", ())
    if is_elsewhere or not all(name in table.positions for name in gold):
        gold = ()
    # Whatever the other columns hold is no concern of the labels.
    doubtful = [column.name for column in table.columns if column.doubt]
    loaded = assemble(table.name, table, replace(options, nominal=doubtful, gold=gold or None))
    labelled, notices = _with_training_accents(loaded.dataset, like), list(loaded.labels.notices)
    if labelled.gold is not None:
        labelled = replace(labelled, Y=labelled.gold, unknown=None)
        notices.append(f"{table.path} is scored against the verified labels, in {listing(gold)}.")
    if parents := like.reading.get("hierarchy"):
        labelled = _with_ancestors(labelled, parents)
    if labelled.multilabel and not like.multilabel:
        raise MlxError(f"The model predicts one class a row, so {table.path} needs --target.")
    return _with_labels(conform(loaded.table, like), labelled, notices)


def _with_training_accents(data: Dataset, like: Dataset) -> Dataset:
    """One file may save é as one character and another as two, in the same label."""
    trained = set(like.label_names)
    spelling = {unicodedata.normalize("NFC", name): name for name in like.label_names}
    names = tuple(
        name if name in trained else spelling.get(unicodedata.normalize("NFC", name), name)
        for name in data.label_names
    )
    return replace(data, label_names=names) if len(set(names)) == len(names) else data


def _under_names(data: Dataset, names: Sequence[str]) -> Dataset:
    """The rows as multi-label data, with their labels at their places among these."""
    place_of = {name: place for place, name in enumerate(names)}
    moved = placement([[name] for name in data.label_names], place_of, len(names))
    unknown = None if data.unknown is None else data.unknown @ moved > 0
    return replace(data, Y=data.label_matrix @ moved, label_names=tuple(names), unknown=unknown)


def _with_ancestors(data: Dataset, parents: Parents) -> Dataset:
    """A label that the model lacks still brings its ancestors, which the model may have."""
    data = _under_names(data, list(dict.fromkeys([*data.label_names, *from_the_top(parents)])))
    Y = Hierarchy(data.label_names, parents).lifted(data.Y)
    return replace(data, Y=Y, unknown=None if data.unknown is None else data.unknown > Y)


def _with_labels(rows: Dataset, labelled: Dataset, notices: Sequence[str]) -> Dataset:
    """``rows`` with the labels of ``labelled``, which are the same rows."""
    known, counts = set(rows.label_names), labelled.label_matrix.sum(axis=0)
    occurring = compress(labelled.label_names, counts)
    new = [name for name in occurring if name not in known]
    if new and known.isdisjoint(labelled.label_names):
        raise MlxError(
            f"{rows.name} has none of the model's labels, such as {listing(rows.label_names, 3)}. "
            f"It has {listing(new, 3)}. Write them alike, or give --label-names."
        )
    notices = [*rows.notices, *notices]
    if new:
        left_out = rows.reading.get("labels", {}).get("min_label_count") and rows.multilabel
        fate = "are left out, like its rare ones" if left_out else "count as missed"
        notices.append(
            f"{rows.name} has labels that the model lacks, which {fate}: {listing(new)}."
        )
        new = [] if left_out else new
    truth = _under_names(labelled, (*rows.label_names, *new))
    return replace(
        rows,
        Y=truth.Y if rows.multilabel else truth.Y.argmax(axis=1),
        label_names=truth.label_names,
        unknown=truth.unknown,
        notices=tuple(notices),
    )
