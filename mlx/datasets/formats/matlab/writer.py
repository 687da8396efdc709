"""An edited copy of a MATLAB file, in which all variables lose the same instances."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse
from mlx.datasets.formats.matlab.layout import VariablePair, find_parts, named_target, views_of
from mlx.datasets.formats.matlab.variables import (
    file_content,
    members_of,
    packed_shape,
    read_variables,
    unpacked,
)
from mlx.datasets.formats.storage import read_bytes
from mlx.datasets.formats.table import NewCells, Table
from mlx.datasets.options import Options
from mlx.errors import MlxError, listing, note, warn

_NAME_OF_ROW_NUMBERS = re.compile(r"idx|index|indices|(?<![a-z])inds?\b|perm|split|train|test|val")


def _taken(matrix: Matrix, keep: Array, axis: int) -> Matrix:
    if not is_sparse(matrix):
        return np.compress(keep, matrix, axis)
    rows = np.flatnonzero(keep)
    return matrix.tocsc()[:, rows] if axis else matrix.tocsc()[rows]


class _Alignment:
    """Removes the instances from the variables beside the data, such as IDs or a second view.

    ``keeps`` has a mask for each part. ``widths`` are the numbers of features and labels, and
    ``axes`` says along which axis the instances lie, for the shapes of the data and the target.
    """

    def __init__(
        self,
        path: Path,
        keeps: Sequence[Array],
        widths: set[int],
        axes: dict[tuple[int, ...], int],
    ) -> None:
        self.path, self.keeps, self.widths, self.axes = path, keeps, widths, axes
        self.whole = np.concatenate(keeps)

    def _refusal(self, name: str, reason: str) -> MlxError:
        return MlxError(
            f"{self.path}: no row can be removed, since the variable {name} {reason}. Save the "
            "file without that variable, or only relabel rows."
        )

    def _mask(self, name: str, length: int) -> Array | None:
        """The mask for an axis of this length, if it has an entry for each instance."""
        masks = [keep for keep in self.keeps if len(keep) == length]
        if len(masks) < 2:
            return next(iter(masks), self.whole if len(self.whole) == length else None)
        named = [part in name.lower() for part in ("train", "test")]
        if sum(named) != 1:
            raise self._refusal(name, "could belong to the training or to the test part")
        return masks[named.index(True)]

    def _holds_row_numbers(self, name: str, value: Array) -> bool:
        """Whether it seems to point at rows. Rising numbers, one for each row, are IDs."""
        if value.dtype.kind not in "iuf" or not _NAME_OF_ROW_NUMBERS.search(name.lower()):
            return False
        numbers = value.ravel(order="F")
        are_rows = np.isin(numbers, np.arange(len(self.whole) + 1)).all()
        if not are_rows or not 2 < len(np.unique(numbers)) == len(numbers):
            return False
        is_aligned = len(numbers) in map(len, (self.whole, *self.keeps))
        return not (
            is_aligned and (re.search("ids?$", name) or (numbers == np.sort(numbers)).all())
        )

    def aligned(self, name: str, value: Any) -> Any:
        """The variable without the removed instances; the same object if it has none."""
        if isinstance(value, bytes):
            return self._aligned_bytes(name, value)
        if not is_sparse(value) and self._holds_row_numbers(name, value):
            raise self._refusal(name, "seems to hold row numbers, which would point at other rows")
        masks = {axis: self._mask(name, length) for axis, length in enumerate(value.shape)}
        if all(keep is None for keep in masks.values()):
            return self._aligned_members(name, value) if value.dtype.hasobject else value
        if value.shape in self.axes:
            axis = self.axes[value.shape]
            masks = {axis: masks[axis]}
        for axis, keep in masks.items():
            if keep is None:
                continue
            if len(keep) in self.widths and value.shape not in self.axes:
                raise self._refusal(name, "could have an entry for each row or for each column")
            value = _taken(value, keep, axis)
        return value

    def _aligned_bytes(self, name: str, packed: bytes) -> Any:
        value = unpacked(packed)
        if value is None:
            if any(self._mask(name, length) is not None for length in packed_shape(packed)):
                raise self._refusal(
                    name, "has an entry for each row, of a type that mlx cannot cut"
                )
            return packed
        aligned = self.aligned(name, value)
        return packed if aligned is value else aligned

    def _aligned_members(self, name: str, container: Array) -> Array:
        copy, has_changed = container.copy(), False
        for field, members in zip(copy.dtype.names or [""], members_of(copy), strict=True):
            for place, member in np.ndenumerate(members):
                members[place] = self.aligned(f"{name}.{field}".rstrip("."), member)
                has_changed |= members[place] is not member
        return copy if has_changed else container


def _relabelled(table: Table, Y: Array, changes: NewCells) -> Array:
    first_target = sum(column.name.startswith("feature") for column in table.columns)
    for row, cells in changes.items():
        for index, value in cells.items():
            if not 0 <= index - first_target < Y.shape[1]:
                raise MlxError(f"{table.path}: only the target matrix can be relabelled.")
            Y[row, index - first_target] = int(value)
    return Y


def _with_instances(data: Any, keep: Array, axis: int) -> Any:
    """The matrix of features, or the cell of views, with only these instances."""
    if not isinstance(data, bytes):
        return _taken(data, keep, axis)
    views = unpacked(data)
    for place, view in np.ndenumerate(views):
        views[place] = _taken(view, keep, axis)
    return views


def _alignment(
    path: Path, variables: dict[str, Any], parts: list[VariablePair], keeps: list[Array]
) -> _Alignment:
    widths, axes = set(), {}
    for part in parts:
        matrices = [(view, part.data_turned) for view in views_of(variables[part.data])]
        for matrix, turned in [*matrices, (variables[part.target], part.target_turned)]:
            widths.add(matrix.shape[not turned])
            axes[matrix.shape] = int(turned)
    return _Alignment(path, keeps, widths, axes)


def rewrite_matlab(table: Table, options: Options, keep: Array, changes: NewCells) -> bytes:
    """The file with only the instances of ``keep``, and with these targets changed."""
    variables = read_variables(table.path, read_bytes(table.path), as_declared=True)
    named = named_target(variables, options.labels or options.target)
    parts = find_parts(table.path, variables, named)
    targets = [dense(variables[part.target]) for part in parts]
    targets = [t.T if part.target_turned else t for t, part in zip(targets, parts, strict=True)]
    borders = [len(target) for target in targets[:-1]]
    keeps = np.split(keep, borders)
    new_targets = np.split(_relabelled(table, np.concatenate(targets), changes), borders)

    others = [name for name in variables if not any(name in part.names for part in parts)]
    lost = [name for name in others if isinstance(variables[name], bytes) and not variables[name]]
    if lost:
        warn(f"These variables cannot be copied, and are left out: {listing(lost)}.")
    if not keep.all():
        alignment = _alignment(table.path, variables, parts, keeps)
        aligned = {n: alignment.aligned(n, variables[n]) for n in others if n not in lost}
        if cut := [name for name, value in aligned.items() if value is not variables[name]]:
            note(f"The removed rows are also taken out of {listing(cut)}.")
        variables |= aligned

    for part, part_keep, Y in zip(parts, keeps, new_targets, strict=True):
        old = variables[part.target]
        target = Y[part_keep].astype(old.dtype)
        target = target.T if part.target_turned else target
        variables[part.target] = type(old)(target) if is_sparse(old) else target
        variables[part.data] = _with_instances(
            variables[part.data], part_keep, int(part.data_turned)
        )
    return file_content(variables)
