"""From a MATLAB file's bytes to its variables, and back.

SciPy's reader trusts a file's type codes, and a wrong one crashes the interpreter. So it is given
only variables whose codes have been checked; the others are kept as their bytes.
"""

import io
import math
import struct
import sys
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array, is_sparse
from mlx._runtime import limits
from mlx.datasets.formats.storage import too_large
from mlx.errors import MlxError

_HEADER_BYTES = 128
_NATIVE_ORDER = "<" if sys.byteorder == "little" else ">"
_MATRIX, _COMPRESSED = 14, 15
# Where a matrix's flags are, and where its parts start.
_FLAGS_AT, _PARTS_AT = 16, 24
_NUMBER_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELL_CLASS, _STRUCT_CLASS, _CHAR_CLASS, _SPARSE_CLASS, _LAST_NUMERIC_CLASS = 1, 2, 4, 5, 15
_COMPLEX_FLAG = 0x800
# How many parts of a matrix hold numbers: its size and name, and then its values or fields.
_USUAL_PARTS, _PARTS_OF_CLASS = 3, {_CELL_CLASS: 2, _STRUCT_CLASS: 4, _SPARSE_CLASS: 5}


def _parts(matrix: bytes | memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """The type code and the bytes of each part."""
    offset = _PARTS_AT
    while offset < len(matrix):
        kind, size = struct.unpack_from(f"{order}II", matrix, offset)
        # A small part has its size and its data in its tag. Others are padded to 8 bytes.
        end = offset + (8 if kind >> 16 else 8 + size + -size % 8)
        yield kind & 0xFFFF, memoryview(matrix)[offset:end]
        offset = end


def _check_type_codes(matrix: bytes, order: str) -> None:
    if any(kind not in _NUMBER_TYPES for kind, _ in _parts(matrix, order)):
        raise ValueError("a matrix does not hold numbers")


def packed_shape(matrix: bytes | memoryview) -> tuple[int, ...]:
    """The size of a variable that is kept as its bytes."""
    [n_bytes] = struct.unpack_from("I", matrix, _PARTS_AT + 4)
    return struct.unpack_from(f"{n_bytes // 4}i", matrix, _PARTS_AT + 8)


def _is_plain(matrix: bytes | memoryview) -> bool:
    """Whether it holds only real numbers and text, in any cells and structs, with sound codes."""
    if len(matrix) <= _FLAGS_AT:  # an empty cell
        return len(matrix) == 8
    [flags] = struct.unpack_from("I", matrix, _FLAGS_AT)
    array_class = flags & 0xFF
    parts = list(_parts(matrix, _NATIVE_ORDER))
    count = _PARTS_OF_CLASS.get(array_class, _USUAL_PARTS)
    own, members = parts[:count], parts[count:]
    if len(own) < count or any(kind not in _NUMBER_TYPES for kind, _ in own):
        return False
    if array_class in (_CELL_CLASS, _STRUCT_CLASS):
        are_plain = all(kind == _MATRIX and _is_plain(member) for kind, member in members)
        return are_plain and math.prod(packed_shape(matrix)) <= len(members)
    is_real = _CHAR_CLASS <= array_class <= _LAST_NUMERIC_CLASS and not flags & _COMPLEX_FLAG
    return is_real and not members


def unpacked(matrix: bytes) -> Any:
    """The cell, struct or text that these bytes hold; None if it holds anything else."""
    from scipy.io import loadmat

    try:
        with warnings.catch_warnings(action="ignore"):
            if not _is_plain(matrix):
                return None
            variables = loadmat(io.BytesIO(file_content({"": matrix})), mat_dtype=True)
        [value] = (value for name, value in variables.items() if not name.startswith("__"))
        _check_sparse(value)
    except Exception:  # SciPy raises nearly any type on a damaged variable.
        return None
    return value


def members_of(container: Array) -> list[Array]:
    """A cell itself, or each field of a struct, as an array of objects."""
    return [container[name] for name in container.dtype.names or ()] or [container]


def _check_sparse(value: Any) -> None:
    """Raise ValueError for a sparse matrix whose indices would lead out of its memory."""
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        for member in members_of(value):
            for item in member.flat:
                _check_sparse(item)
    elif is_sparse(value) and hasattr(value, "check_format"):
        value.check_format()
        if (value.indptr[1:] < value.indptr[:-1]).any():
            raise ValueError("a sparse matrix is out of order")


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
            _check_sparse(value)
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
    savemat(out, arrays, do_compression=True, long_field_names=True)
    return out.getvalue() + b"".join(v for v in variables.values() if isinstance(v, bytes))
