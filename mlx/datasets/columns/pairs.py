"""Joining a training file and a test file, column by column by name."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mlx._learn.base.arrays import Array, is_sparse
from mlx.datasets.formats.cells.infer import infer_types, nominal_names
from mlx.datasets.formats.cells.names import with_groups_spelt_out
from mlx.datasets.formats.cells.types import typer_of
from mlx.datasets.formats.matrices import check_dense_size, stack
from mlx.datasets.formats.table import Column, Table
from mlx.datasets.formats.words import MAYBE_THOUSANDS, as_indices, quoted, recode
from mlx.datasets.options import Options, as_names
from mlx.datasets.schema.schema import FileSoFar, Schema
from mlx.errors import MlxError, listing, option

_CATEGORY_SHARE = 0.25  # of rows, up to which distinct values are categories and not IDs or text


def join(train: Table, test: Table, options: Options) -> Table:
    """The rows of ``train``, then those of the raw ``test``, under the columns of ``train``."""
    if train.format == test.format == "LIBSVM":
        from mlx.datasets.formats.libsvm import aligned

        train, test = aligned(train, test)
    if test.own_roles and test.own_roles.kind == "tags" and train.format == test.format:
        train.own_roles = test.own_roles  # Only its lines may show that the data is multi-label.
    for name, names in test.label_names.items():
        if train.label_names.get(name, names) != names:
            raise MlxError(
                f"The numbers in {quoted(name)} stand for {listing(train.label_names[name])} in "
                f"{train.path}, but for {listing(names)} in {test.path}. Number them alike."
            )
    order = _matching_columns(train, test)
    test = _schema(train, test, order, options).apply(test, FileSoFar(options.decimal))
    test = infer_types(test, options)
    sparse = is_sparse(train.values)
    if not sparse:
        check_dense_size(train.path, len(train) + len(test), len(order))
    notices = [*train.notices, *test.notices]
    columns = [_joint_column(train, i, test, j, notices) for i, j in enumerate(order)]

    def recoded(table: Table, indices: list[int]) -> Iterator[tuple[int, Array]]:
        for place, (index, joint) in enumerate(zip(indices, columns, strict=True)):
            if joint.categories not in (None, table.columns[index].categories):
                names, codes = table.words(index)
                yield place, recode(codes, names, joint.categories or ())

    in_order = list(range(len(order)))
    blocks = (
        train.select(in_order, recoded(train, in_order)),
        test.select(order, recoded(test, order)),
    )
    cells = None
    if train.cells and test.cells:
        cells = [np.concatenate([train.cells[i], test.cells[j]]) for i, j in enumerate(order)]
    return replace(
        train,
        columns=columns,
        values=stack(blocks, sparse),
        lines=np.concatenate([train.lines, test.lines]),
        cells=cells,
        n_train=len(train),
        notices=notices,
        parts=(train, test),
        layout=None,
    )


def _matching_columns(train: Table, test: Table) -> list[int]:
    faults = [
        f"only {table.path} has {listing(map(quoted, alone))}"
        for table, other in ((train, test), (test, train))
        if (alone := [name for name in table.positions if other.position(name) is None])
    ]
    if faults:
        raise MlxError(f"The training and test files need the same columns: {'; '.join(faults)}.")
    return [test.find(column.name, str(train.path)) for column in train.columns]


def _schema(train: Table, test: Table, order: list[int], options: Options) -> Schema:
    """The training columns that give their type to the test file's raw ones.

    The options give one to the classes and the text, and a blank column has none to give.
    """
    options = with_groups_spelt_out(options, list(train.positions), train.groups)
    as_written = {*options.word_columns, *as_names(options.target), *as_names(options.gold)}
    nominal = nominal_names(list(train.positions), options)
    columns = [
        column
        for index, column in enumerate(train.columns)
        if test.columns[order[index]].kind == "raw"
        and column.name not in (as_written if column.categories else as_written | nominal)
        and not np.isnan(train.vector(index)).all()
    ]
    return Schema(tuple(columns), train.layout.separator if train.layout else "")


def _joint_column(
    train: Table, in_train: int, test: Table, in_test: int, notices: list[str]
) -> Column:
    """The one column that holds the values of both files. Any note joins the ``notices``."""
    first, second = train.columns[in_train], test.columns[in_test]
    doubt = first.doubt or second.doubt or _decimal_doubt(train, in_train, test, in_test)
    if first.categories == second.categories and first.kind == second.kind:
        return first._replace(doubt=doubt)
    name = quoted(first.name)
    if first.categories is None or second.categories is None:
        numeric_file, index, other = (
            (train, in_train, second) if first.categories is None else (test, in_test, first)
        )
        mismatch = f"{name} is {first.kind} in {train.path} but {second.kind} in {test.path}."
        if other.categories is None and np.isnan(numeric_file.vector(index)).all():
            return other
        if numeric_file.cells is None or other.categories is None:
            raise MlxError(f"{mismatch} Give it one type in both files.")
        if other.kind == "string" and not np.isnan(numeric_file.vector(index)).all():
            doubt = doubt or f"{mismatch} Correct it, or list it in {option('nominal')}."
    trained, tested = train.words(in_train)[0], test.words(in_test)[0]
    if first.kind != "nominal":
        are_categories = 0 < len(trained) <= _CATEGORY_SHARE * len(train)
        occurring = {tested[code] for code in set(as_indices(test.words(in_test)[1])) - {-1}}
        if are_categories and occurring and occurring.isdisjoint(trained):
            notices.append(f"{name} has none of its values of {train.path} in {test.path}.")
        return Column(first.name, "string", tuple(sorted({*trained, *tested})), doubt)
    known = set(trained)
    new = [category for category in tested if category not in known]
    if new and second.kind == "nominal":
        difference = (
            f"{name} has the values {listing(trained)} in {train.path}, "
            f"but {test.path} declares {listing(new)}."
        )
        if not known <= set(tested):
            raise MlxError(f"{difference} Declare the same values in both files.")
        notices.append(f"{difference} They are added to the training file's.")
    return Column(first.name, "nominal", (*trained, *new))


def _decimal_doubt(train: Table, in_train: int, test: Table, in_test: int) -> str | None:
    """Whether the test file's decimal commas put the training file's 3.900 in doubt."""
    column = train.columns[in_train]
    if column.decimal != "." or not (train.cells and test.cells):
        return None
    cells = train.cells[in_train]
    pointed = cells[np.strings.find(cells, ".") >= 0].tolist()
    if not (pointed and all(map(MAYBE_THOUSANDS.fullmatch, pointed))):
        return None
    if test.columns[in_test].kind != "numeric" or typer_of(test, in_test).infer(None).marks != ",":
        return None
    return (
        f"{train.path}: it is unclear whether {quoted(pointed[0])} in {quoted(column.name)} has "
        f"decimals or thousands, since {test.path} has decimal commas. Set {option('decimal')}."
    )
