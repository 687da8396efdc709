"""MATLAB files: ``data`` and ``target``, or a ``train_`` and a ``test_`` pair of them.

SciPy's reader trusts a file's type codes, and a wrong one crashes the interpreter. So it is given
only real matrices whose codes have been checked; other variables are kept as their bytes.
"""

import io
import re
import struct
import sys
import warnings
import zlib
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mlx.base.arrays import Array, Matrix, dense, is_sparse
from mlx.datasets.formats.matrices import check_columns, check_dense_size, side_by_side, stack
from mlx.datasets.formats.storage import read_bytes, too_large
from mlx.datasets.formats.table import Column, NewCells, Roles, Table
from mlx.datasets.options import Options, as_names
from mlx.errors import MlxError, listing, warn
from mlx.runtime import limits

_DATA_NAMES = ("data", "x", "features", "feature")
_TARGET_NAMES = ("target", "targets", "y", "labels", "label")
_SPLIT_FORMS = [[part + "_{}", "{}_" + part, part + "{}"] for part in ("train", "test")]
_HEADER_BYTES = 128
_NATIVE_ORDER = "<" if sys.byteorder == "little" else ">"
_COMPRESSED = 15
# Where a matrix's flags are, and where its parts start.
_FLAGS_AT, _PARTS_AT = 16, 24
_NUMBER_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16}
_SPARSE_CLASS, _LAST_NUMERIC_CLASS, _COMPLEX_FLAG = 5, 15, 0x800


def _check_type_codes(matrix: bytes, order: str) -> None:
    offset = _PARTS_AT
    while offset < len(matrix):
        kind, size = struct.unpack_from(f"{order}II", matrix, offset)
        if kind & 0xFFFF not in _NUMBER_TYPES:
            raise ValueError("a matrix does not hold numbers")
        # A small part has its size and its data in its tag. Others are padded to 8 bytes.
        offset += 8 if kind >> 16 else 8 + size + -size % 8


def _read_version_5(path: Path, content: bytes, as_declared: bool) -> dict[str, Any]:
    from scipy.io.matlab import loadmat, varmats_from_mat

    header, room = content[:_HEADER_BYTES], limits.FILE_BYTES
    order = "<" if header.endswith(b"IM") else ">"
    variables: dict[str, Any] = {}
    for name, file in varmats_from_mat(io.BytesIO(content)):
        matrix = file.getvalue()[_HEADER_BYTES:]
        if matrix.startswith(struct.pack(f"{order}I", _COMPRESSED)):
            unpacker = zlib.decompressobj()
            matrix = unpacker.decompress(matrix[8:], room + 1)
            if (room := room - len(matrix)) < 0:
                raise too_large(path, limits.FILE_BYTES)
            if not unpacker.eof:
                raise ValueError("a variable is cut short")
        [flags] = struct.unpack_from(f"{order}I", matrix, _FLAGS_AT)
        array_class = flags & 0xFF
        if _SPARSE_CLASS <= array_class <= _LAST_NUMERIC_CLASS and not flags & _COMPLEX_FLAG:
            _check_type_codes(matrix, order)
            variables |= loadmat(io.BytesIO(header + matrix), mat_dtype=as_declared)
        elif name:
            can_be_copied = order == _NATIVE_ORDER and array_class <= _LAST_NUMERIC_CLASS
            variables[name] = matrix if can_be_copied else b""
    return variables


def read_variables(path: Path, content: bytes, as_declared: bool = False) -> dict[str, Any]:
    """Real matrices as arrays; anything else as bytes, empty if it cannot be written again."""
    from scipy.io import loadmat

    if content.startswith(b"MATLAB 7.3"):
        raise MlxError(f"{path} is in MATLAB's 7.3 format. Save it again with save(..., '-v7').")
    if content.startswith(b"# Created by Octave"):
        raise MlxError(f"{path} is in Octave's text format. Save it again with save('-v7', ...).")
    try:
        with warnings.catch_warnings(action="ignore"):
            if 0 in content[:4]:  # Version 4, which SciPy reads in plain Python.
                variables = loadmat(io.BytesIO(content))
            else:
                variables = _read_version_5(path, content, as_declared)
        for value in variables.values():
            if is_sparse(value) and hasattr(value, "check_format"):
                value.check_format()
                if (value.indptr[1:] < value.indptr[:-1]).any():
                    raise ValueError("a sparse matrix is out of order")
    except MlxError:
        raise
    except Exception as error:  # SciPy raises nearly any type on a damaged file.
        raise MlxError(f"{path} is damaged, or is not a MATLAB file ({error}).") from error
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def file_content(variables: dict[str, Any]) -> bytes:
    """The reverse of ``read_variables``."""
    from scipy.io import savemat

    out = io.BytesIO()
    arrays = {name: value for name, value in variables.items() if not isinstance(value, bytes)}
    savemat(out, arrays, do_compression=True)
    return out.getvalue() + b"".join(v for v in variables.values() if isinstance(v, bytes))


class VariablePair(NamedTuple):
    """The names of two variables, and whether each has the instances as its columns."""

    data: str
    target: str
    data_turned: bool
    target_turned: bool

    @property
    def names(self) -> tuple[str, str]:
        return self.data, self.target


def _variable(variables: dict[str, Any], names: Sequence[str], forms: Sequence[str]) -> str | None:
    """The first of these names that the file has, in one of these forms and in any case."""
    spelt = {name.lower(): name for name in variables} | {name: name for name in variables}
    candidates = (form.format(name) for name in names for form in forms)
    return next((spelt[name] for name in candidates if name in spelt), None)


def _named_target(variables: dict[str, Any], option: Any) -> str | None:
    """The variable that an option names, less the train_ of a pair; None if it names a column."""
    names = [] if isinstance(option, PathLike) else as_names(option)
    if len(names) != 1 or not _variable(variables, names, ["{}", *_SPLIT_FORMS[0]]):
        return None
    is_split = all(_variable(variables, _DATA_NAMES, forms) for forms in _SPLIT_FORMS)
    return re.sub("^train_?|_train$", "", names[0]) if is_split else names[0]


def _find_parts(
    path: Path, variables: dict[str, Any], target: str | None = None
) -> list[VariablePair]:
    """The variables of the whole data, or of its training and its test part.

    A part that lacks the variable ``target`` falls back on the usual names.
    """
    targets = (target, *_TARGET_NAMES) if target else _TARGET_NAMES

    def pair(forms: Sequence[str]) -> list[str]:
        matches = (_variable(variables, names, forms) for names in (_DATA_NAMES, targets))
        return [name for name in matches if name]

    pairs, unsplit = [pair(forms) for forms in _SPLIT_FORMS], pair(["{}"])
    if not all(len(names) == 2 for names in pairs):
        pairs = [unsplit] if len(unsplit) == 2 else [names for names in pairs if names]
    if not pairs or any(len(names) < 2 for names in pairs):
        raise MlxError(
            f"{path} has the variables {listing(variables) or '(none)'}. It needs data and "
            "target, or train_data, train_target, test_data and test_target. If the labels have "
            "another name, give it as `labels` (--labels)."
        )
    for name in (name for names in pairs for name in names):
        matrix = variables[name]
        if getattr(matrix, "ndim", 0) != 2 or matrix.dtype.kind not in "biuf" or 0 in matrix.shape:
            raise MlxError(f"{path}: {name} must be a matrix of real numbers, and not empty.")
    shapes = [(variables[data].shape, variables[target].shape) for data, target in pairs]
    # The usual layout comes first, and so settles a square target: labels × instances.
    for turned in ((False, True), (False, False), (True, True), (True, False)):
        data_axis, target_axis = map(int, turned)  # along which the instances lie
        same_rows = all(data[data_axis] == target[target_axis] for data, target in shapes)
        widths = {(data[1 - data_axis], target[1 - target_axis]) for data, target in shapes}
        if same_rows and len(widths) == 1:
            return [VariablePair(data, target, *turned) for data, target in pairs]
    sizes = (f"{n} is {' × '.join(map(str, variables[n].shape))}" for ns in pairs for n in ns)
    raise MlxError(f"{path}: the sizes do not fit together either way round: {listing(sizes)}.")


def _by_rows(path: Path, matrix: Matrix, turned: bool) -> Matrix:
    matrix = matrix.T if turned else matrix
    check_columns(path, matrix.shape[1])
    if not is_sparse(matrix):
        check_dense_size(path, *matrix.shape)
    return matrix


def _targets(
    path: Path, variables: dict[str, Any], parts: list[VariablePair], stem: str, name: str
) -> tuple[list[Column], Array]:
    """A matrix gives numbered columns of this ``stem``, and a vector the class column ``name``."""
    blocks = [_by_rows(path, variables[part.target], part.target_turned) for part in parts]
    check_dense_size(path, sum(block.shape[0] for block in blocks), blocks[0].shape[1], "labels")
    Y = np.concatenate([dense(block) for block in blocks]).astype(float)
    if Y.shape[1] > 1:
        return [Column(f"{stem}{n + 1}") for n in range(Y.shape[1])], Y
    classes = np.unique(Y[np.isfinite(Y)])
    if (classes % 1).any() or np.isinf(Y).any():
        raise MlxError(f"{path}: {parts[0].target} must hold whole class numbers.")
    column = Column(name, "nominal", tuple(str(int(number)) for number in classes))
    return [column], np.where(np.isnan(Y), np.nan, np.searchsorted(classes, Y))


def _alike(variables: dict[str, Any], part: VariablePair) -> dict[str, bool]:
    """The other variables of the target's size, and whether each has instances as columns."""
    shape = variables[part.target].shape
    turned = {shape[::-1]: not part.target_turned, shape: part.target_turned}
    return {
        name: turned[value.shape]
        for name, value in variables.items()
        if getattr(value, "shape", None) in turned and name not in part.names
    }


def read_matlab(path: Path, content: bytes, options: Options) -> Table:
    """The features, then the targets, then the variable that ``gold`` names."""
    variables = read_variables(path, content)
    if options.training is not None and len(variables) == 1:
        [matrix] = variables.values()  # New rows need no target.
        n_rows = matrix.shape[0] if getattr(matrix, "ndim", 0) else 0
        variables = {"data": matrix, "target": np.zeros((1, n_rows))}
    option: Any = options.labels or options.target
    named, gold = _named_target(variables, option), _named_target(variables, options.gold)
    parts = _find_parts(path, variables, named)
    data = [_by_rows(path, variables[part.data], part.data_turned) for part in parts]
    sparse = any(map(is_sparse, data))
    X = stack(data, sparse).astype(float)
    if np.isinf(X.data if sparse else X).any():
        raise MlxError(f"{path}: {parts[0].data} holds infinite values. Use NaN for missing.")
    features = [Column(f"feature{n + 1}") for n in range(X.shape[1])]
    table = Table(path, features, X, np.arange(1, X.shape[0] + 1), "row")
    table.n_train = data[0].shape[0] if len(parts) == 2 else None

    def add(name: str, columns: list[Column]) -> list[int]:
        table.columns += columns
        table.groups[name] = [*range(len(table.columns) - len(columns), len(table.columns))]
        return table.groups[name]

    name = as_names(option)[0] if named else parts[0].target
    columns, Y = _targets(path, variables, parts, "label", name if named else "class")
    places = add(name, columns)
    if len(columns) > 1:
        table.own_roles = Roles("labels", places, "the target matrix")
    if len(parts) == 1 and Y.shape[0] == Y.shape[1]:
        table.notices.append(f"{path}: the target is square, and was read as labels × instances.")
    if gold and (gold_parts := _find_parts(path, variables, gold)) != parts:
        [gold_name] = as_names(options.gold)
        columns, verified = _targets(path, variables, gold_parts, "gold", gold_name)
        if len(verified) != len(Y):
            raise MlxError(f"{path}: {gold_name} does not have the size of {name}.")
        add(gold_name, columns)
        Y = np.hstack([Y, verified])
    elif not named and options.training is None:
        table.notices += _candidates_notice(path, variables, parts)
    table.values = side_by_side(X, Y)
    return table


def _candidates_notice(
    path: Path, variables: dict[str, Any], parts: list[VariablePair]
) -> list[str]:
    """Point out a variable of the target's size, which may hold candidate labels."""
    used = {name for part in parts for name in part.names}
    others = [name for name in _alike(variables, parts[0]) if name not in used]
    if not others:
        return []
    key, target = "target" if 1 in variables[others[0]].shape else "labels", parts[0].target
    return [
        f"{path} also has {listing(others)}, but methods will learn from {target}. To learn from "
        f"{others[0]} and be scored against {target}, set `{key}` (--{key}) to {others[0]} and "
        f"`gold` (--gold) to {target}."
    ]


def rewrite_matlab(table: Table, options: Options, keep: Array, changes: NewCells) -> bytes:
    """The file with only the instances of ``keep``, and with these targets changed."""
    variables = read_variables(table.path, read_bytes(table.path), as_declared=True)
    parts = _find_parts(
        table.path, variables, _named_target(variables, options.labels or options.target)
    )
    targets = [dense(variables[part.target]) for part in parts]
    targets = [t.T if part.target_turned else t for t, part in zip(targets, parts, strict=True)]
    Y = np.concatenate(targets)
    first_target = sum(column.name.startswith("feature") for column in table.columns)
    for row, cells in changes.items():
        for index, value in cells.items():
            if not 0 <= index - first_target < Y.shape[1]:
                raise MlxError(f"{table.path}: only the target matrix can be relabelled.")
            Y[row, index - first_target] = int(value)
    done = {name for part in parts for name in part.names}
    alike = [_alike(variables, part) for part in parts]
    start = 0
    for part, old, same_size in zip(parts, targets, alike, strict=True):
        rows = np.flatnonzero(keep[start : start + len(old)])
        # Variables of the target's size, such as candidate labels, lose the same rows.
        is_test = "test" in part.data.lower()
        companions = {
            name: turned
            for name, turned in same_size.items()
            if name not in done and ("test" in name.lower()) == is_test
        }
        for name, turned in (companions | {part.data: part.data_turned}).items():
            matrix = variables[name].tocsc() if is_sparse(variables[name]) else variables[name]
            variables[name] = matrix[:, rows] if turned else matrix[rows]
        target = Y[start + rows].astype(old.dtype)
        target = target.T if part.target_turned else target
        original = variables[part.target]
        variables[part.target] = type(original)(target) if is_sparse(original) else target
        start, done = start + len(old), done | companions.keys()
    others = variables.keys() - done
    lost = {name for name in others if isinstance(variables[name], bytes) and not variables[name]}
    if lost:
        warn(f"These variables cannot be copied, and are left out: {listing(sorted(lost))}.")
    if others - lost and not keep.all():
        warn(f"Copied whole, with no row removed: {listing(sorted(others - lost))}.")
    return file_content(variables)
