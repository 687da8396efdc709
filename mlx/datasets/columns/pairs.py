"""Joining a training file and a test file, column by column by name."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mlx.base.arrays import Array, is_sparse
from mlx.datasets.formats.matrices import check_dense_size, stack
from mlx.datasets.formats.table import Column, Table
from mlx.datasets.formats.words import MAYBE_THOUSANDS, quoted, recode
from mlx.errors import MlxError, listing

_CATEGORY_SHARE = 0.25  # of rows, up to which distinct values are categories and not IDs or text


def join(train: Table, test: Table) -> Table:
    """The rows of ``train``, then those of ``test``, under the columns of ``train``."""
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


def _joint_column(
    train: Table, in_train: int, test: Table, in_test: int, notices: list[str]
) -> Column:
    """The one column that holds the values of both files. Any note joins the ``notices``."""
    first, second = train.columns[in_train], test.columns[in_test]
    doubt = (
        first.doubt
        or second.doubt
        or _doubt(train, in_train, second)
        or _doubt(test, in_test, first)
    )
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
            doubt = doubt or f"{mismatch} Correct it, or list it in `nominal` or `drop`."
    trained, tested = train.words(in_train)[0], test.words(in_test)[0]
    if first.kind != "nominal":
        are_categories = 0 < len(trained) <= _CATEGORY_SHARE * len(train)
        if are_categories and tested and set(trained).isdisjoint(tested):
            notices.append(
                f"{name} has {listing(map(quoted, trained), 3)} in {train.path}, but only other "
                f"values in {test.path}, such as {quoted(tested[0])}."
            )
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


def _doubt(table: Table, index: int, other: Column) -> str | None:
    """Whether numbers that read well alone may mean something else beside the other file's."""
    column = table.columns[index]
    if table.format != "CSV" or not table.cells or not column.kind == other.kind == "numeric":
        return None
    name, cells = quoted(column.name), table.cells[index]
    if other.unit == "%" != column.unit and np.nan_to_num(table.vector(index)).any():
        return f"{table.path}: {name} lacks the other file's % signs. Add them."
    if (column.decimal, other.decimal) == (".", ","):
        pointed = cells[np.strings.find(cells, ".") >= 0].tolist()
        if pointed and all(map(MAYBE_THOUSANDS.fullmatch, pointed)):
            return (
                f"{table.path}: it is unclear whether {quoted(pointed[0])} in {name} has decimals "
                "or thousands, since the other file has decimal commas. Set `decimal` (--decimal)."
            )
    return None
