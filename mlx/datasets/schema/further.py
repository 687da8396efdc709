"""Finding the table in a further file: in the training file's form, and with its features."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from os import PathLike

import numpy as np

from mlx.datasets.columns.headerless import check_order, how_to_name, with_numbered_names
from mlx.datasets.dataset import Dataset
from mlx.datasets.formats import libsvm
from mlx.datasets.formats.batches import FileBatch, read_in_batches
from mlx.datasets.formats.cells.values import frame_cells
from mlx.datasets.formats.form import FileForm
from mlx.datasets.formats.storage import user_path
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import quoted_name
from mlx.datasets.load import Source
from mlx.datasets.options import Options
from mlx.errors import MlxError, listing, suggestion


def read_like(
    source: Source, like: Dataset, options: Options, n_rows: int | None = None
) -> Iterator[FileBatch]:
    """The raw cells of rows that have the features of ``like``, whole or some at a time."""
    form = like.notation.form
    try:
        batches = _checked(source, like, options, form, n_rows)
        first = next(batches)
    except MlxError:
        if not form.settings or form.column_orders:
            raise
        # The training file's separator, sheet or header row did not fit, so detect this file's.
        batches = _checked(source, like, options, replace(form, format=""), n_rows)
        first = next(batches)
    yield first
    yield from batches


def _checked(
    source: Source, like: Dataset, options: Options, form: FileForm, n_rows: int | None
) -> Iterator[FileBatch]:
    if isinstance(source, str | PathLike):
        batches = read_in_batches(user_path(source), options, form, n_rows)
    else:
        batches = iter([FileBatch(frame_cells(source, options), 1.0)])
    for number, (table, share_read) in enumerate(batches):
        if table.format == form.format == "LIBSVM":
            table = _with_omitted_features(table, like)
        if form.column_orders:
            table = with_numbered_names(table, like)
        table = _with_training_names(table, like)
        if number == 0:
            _check_has_features(table, like)
            _check_header(table, like, options, form)
        yield FileBatch(table, share_read)


def _with_omitted_features(table: Table, like: Dataset) -> Table:
    """A LIBSVM file does not mention a feature that is zero in all its rows."""
    known = {*like.feature_names, "labels"}
    stored = table.names(np.unique(table.values.indices).tolist())
    if extra := [name for name in stored if name not in known]:
        table.notices.append(
            f"{table.path}: {like.name} lacks {listing(extra)}, so they are not used."
        )
    return libsvm.with_features(table, list(like.feature_names))


def _with_training_names(table: Table, like: Dataset) -> Table:
    """The column Price is the training data's price, if nothing else can be."""
    trained = {*like.feature_names, *like.text, *like.label_columns, *like.notation.gold}
    absent = [name for name in trained if table.position(name) is None]
    if not absent:
        return table
    others = defaultdict[str, list[int]](list)
    for index, column in enumerate(table.columns):
        if column.name not in trained:
            others[column.name.casefold()].append(index)
    wanted = Counter(name.casefold() for name in absent)
    columns = list(table.columns)
    for name in absent:
        alike = others[name.casefold()]
        if len(alike) == wanted[name.casefold()] == 1:
            columns[alike[0]] = columns[alike[0]]._replace(name=name)
    return replace(table, columns=columns)


def _check_has_features(table: Table, like: Dataset) -> None:
    needed = (*like.feature_names, *like.text)
    if absent := [name for name in needed if table.position(name) is None]:
        advice = "Rename or add the column; its cells may be blank or ?."
        raise MlxError(
            f"{table.path} lacks {listing(map(quoted_name, absent))}, which the training data has "
            f"among its features.{suggestion(absent[0], table.positions.keys() - needed)} "
            + (how_to_name(like) if like.notation.form.column_orders else advice)
        )


def _check_header(table: Table, like: Dataset, options: Options, form: FileForm) -> None:
    """Refuse a header that was taken for a row, and a row that was taken for a second header."""
    layout = table.layout
    if layout and not layout.has_header and form.column_orders:
        check_order(table, like, is_stated=options.header_row == 0)
    is_assumed = options.header_row is None and form.format == table.format
    if layout and is_assumed and isinstance(form.header_row, tuple):
        lower_cells = set(layout.subheader) - {""}
        if not lower_cells <= set(form.subheader):
            raise MlxError(f"{table.path} lacks the lower rows of the training file's header.")
