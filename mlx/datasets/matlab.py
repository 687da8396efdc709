"""MATLAB files: ``data`` and ``target``, or a ``train_`` and a ``test_`` pair of them."""

import io
import struct
import warnings
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mlx import limits
from mlx.arrays import Matrix, dense, is_sparse
from mlx.datasets.storage import too_large
from mlx.datasets.table import Column, Table, check_columns, check_dense_size, stack
from mlx.errors import MlxError, listing

_DATA_NAMES = ("data", "x", "features", "feature")
_TARGET_NAMES = ("target", "targets", "y", "labels", "label")
_HEADER_BYTES = 128
_COMPRESSED = 15


class Part(NamedTuple):
    """The names of two variables, and whether each has the instances as its columns."""

    data: str
    target: str
    data_turned: bool
    target_turned: bool


def _check_unpacked_size(path: Path, content: bytes) -> None:
    """Count what the compressed variables unpack to, without keeping it."""
    order = "<" if content[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM" else ">"
    at, total = _HEADER_BYTES, 0
    while at + 8 <= len(content):
        kind, size = struct.unpack_from(f"{order}II", content, at)
        end = min(at + 8 + size, len(content))
        if kind == _COMPRESSED:
            unpacker = zlib.decompressobj()
            for start in range(at + 8, end, 1 << 14):
                total += len(unpacker.decompress(content[start : min(start + (1 << 14), end)]))
                if total > limits.FILE_BYTES:
                    raise too_large(path, limits.FILE_BYTES)
        at = end


def read_variables(path: Path, content: bytes, as_declared: bool = False) -> dict[str, Any]:
    from scipy.io import loadmat

    if content.startswith(b"MATLAB 7.3"):
        raise MlxError(f"{path} is in MATLAB's 7.3 format. Save it again with save(..., '-v7').")
    try:
        _check_unpacked_size(path, content)
        with warnings.catch_warnings(action="ignore"):
            variables = loadmat(io.BytesIO(content), mat_dtype=as_declared)
        for value in variables.values():
            if is_sparse(value) and hasattr(value, "check_format"):
                value.check_format()
    except MlxError:
        raise
    except Exception as error:  # SciPy raises nearly any type on a damaged file.
        raise MlxError(f"{path} is damaged, or is not a MATLAB file ({error}).") from error
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def find_parts(path: Path, variables: dict[str, Any]) -> list[Part]:
    spelt = {name.lower(): name for name in variables}

    def pair(*forms: str) -> list[str]:
        found = (
            next((spelt[f.format(n)] for n in names for f in forms if f.format(n) in spelt), None)
            for names in (_DATA_NAMES, _TARGET_NAMES)
        )
        return [name for name in found if name]

    pairs = [pair(part + "_{}", "{}_" + part, part + "{}") for part in ("train", "test")]
    if not all(len(names) == 2 for names in pairs):
        pairs = [pair("{}")] if len(pair("{}")) == 2 or any(pairs[1]) else pairs[:1]
    if len(pairs[0]) < 2:
        raise MlxError(
            f"{path} has the variables {listing(variables) or '(none)'}. It needs data and "
            "target, or train_data, train_target, test_data and test_target."
        )
    for name in (name for names in pairs for name in names):
        matrix = variables[name]
        if getattr(matrix, "ndim", 0) != 2 or matrix.dtype.kind not in "biuf" or 0 in matrix.shape:
            raise MlxError(f"{path}: {name} must be a matrix of real numbers, and not empty.")
    shapes = [(variables[data].shape, variables[target].shape) for data, target in pairs]
    # The usual layout comes first, and so settles a square target: labels × instances.
    for turned in ((False, True), (False, False), (True, True), (True, False)):
        d, t = map(int, turned)
        same_rows = all(data[d] == target[t] for data, target in shapes)
        if same_rows and len({(data[1 - d], target[1 - t]) for data, target in shapes}) == 1:
            return [Part(data, target, *turned) for data, target in pairs]
    sizes = (f"{n} is {' × '.join(map(str, variables[n].shape))}" for ns in pairs for n in ns)
    raise MlxError(f"{path}: the sizes do not fit together either way round: {listing(sizes)}.")


def _by_rows(path: Path, matrix: Matrix, turned: bool) -> Matrix:
    matrix = matrix.T if turned else matrix
    check_columns(path, matrix.shape[1])
    if not is_sparse(matrix):
        check_dense_size(path, *matrix.shape)
    return matrix


def read_matlab(path: Path, content: bytes, labelled: bool = True) -> Table:
    variables = read_variables(path, content)
    if not labelled and len(variables) == 1:
        [only] = variables.values()
        variables = {"data": only, "target": np.zeros((1, np.shape(only)[0]))}
    parts = find_parts(path, variables)
    data = [_by_rows(path, variables[part.data], part.data_turned) for part in parts]
    targets = [_by_rows(path, variables[part.target], part.target_turned) for part in parts]
    check_dense_size(path, sum(t.shape[0] for t in targets), targets[0].shape[1], "labels")
    sparse = any(map(is_sparse, data))
    X, Y = stack(data, sparse).astype(float), np.concatenate([dense(t) for t in targets])
    if np.isinf(X.data if sparse else X).any():
        raise MlxError(f"{path}: {parts[0].data} holds infinite values. Use NaN for missing.")
    Y = Y.astype(float)
    columns = [Column(f"feature{n + 1}") for n in range(X.shape[1])]
    own_labels = None
    if Y.shape[1] == 1:
        classes = np.unique(Y[np.isfinite(Y)])
        if (classes % 1).any() or np.isinf(Y).any():
            raise MlxError(f"{path}: {parts[0].target} must hold whole class numbers.")
        Y = np.where(np.isnan(Y), np.nan, np.searchsorted(classes, Y))
        columns.append(Column("class", "nominal", tuple(str(int(c)) for c in classes)))
    else:
        if (Y == -1).any() and (Y == 0).any():
            raise MlxError(
                f"{path}: {parts[0].target} mixes −1, 0 and +1, so it is unclear what 0 means. "
                "Use 0/1 or −1/+1 throughout."
            )
        Y[Y == -1] = 0
        own_labels = range(X.shape[1], X.shape[1] + Y.shape[1])
        columns += [Column(f"label{n + 1}") for n in range(Y.shape[1])]
    if sparse:
        from scipy.sparse import csr_array, hstack

        values = hstack([X, csr_array(Y)], format="csr")
    else:
        values = np.hstack([X, Y])
    table = Table(path, columns, values, np.arange(1, len(Y) + 1), "row", own_labels=own_labels)
    table.n_train = data[0].shape[0] if len(parts) == 2 else None
    if len(parts) == 1 and Y.shape[0] == Y.shape[1]:
        table.notices.append(f"{path}: the target is square, and was read as labels × instances.")
    return table
