"""From a path to bytes or text: compression, encodings and the limit on size."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from pathlib import Path
from types import ModuleType

from mlx._runtime import limits
from mlx._runtime.text import Text, decode
from mlx.datasets.options import FilePath, Options
from mlx.errors import MlxError, option, suggestion

_PACKERS = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_SIGNATURES = {rb"\x1f\x8b": gzip, rb"BZh.1AY&SY": bz2, rb"\xfd7zXZ\x00": lzma}
LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_PIECE_BYTES = 1 << 20
_TRUSTED_BYTES = 100_000_000


def user_path(path: FilePath) -> Path:
    """The path with ``~`` expanded. Unlike ``Path.expanduser``, this never raises."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def unpacked_name(path: Path) -> Path:
    """The path without ``.gz``, ``.bz2`` or ``.xz``."""
    return path.with_suffix("") if path.suffix.lower() in _PACKERS else path


def pack(path: Path, content: bytes) -> bytes:
    """Compress ``content`` as the name of ``path`` says."""
    packer = _PACKERS.get(path.suffix.lower())
    return packer.compress(content) if packer else content


def too_large(path: Path, most: int) -> MlxError:
    """The error for a file that unpacks to more than ``most`` bytes."""
    return MlxError(
        f"{path} holds more than {most:,} bytes when unpacked, which is the limit. "
        "Use a part of it."
    )


def read_bytes(path: Path, most: int | None = None) -> bytes:
    """A file's content, unpacked if it is compressed."""
    most = most or limits.FILE_BYTES
    try:
        if path.is_dir():
            raise MlxError(f"{path} is a folder. Name the data file in it.")
        if path.stat().st_size > most:
            raise too_large(path, most)
        with path.open("rb") as file:
            # A pipe or a device has no size to check beforehand.
            content = file.read() if path.is_file() else file.read(most + 1)
    except FileNotFoundError as error:
        raise no_such_file(path) from error
    except OSError as error:
        raise MlxError(f"Cannot read {path}: {error.strerror or error}.") from error
    if len(content) > most:
        raise too_large(path, most)
    # The content decides, not the name: browsers unpack downloads and leave the name alone.
    for signature, packer in _SIGNATURES.items():
        if re.match(signature, content):
            return _unpack(path, content, packer, most)
    return content


def _unpack(path: Path, content: bytes, packer: ModuleType, most: int) -> bytes:
    try:
        with packer.open(io.BytesIO(content)) as file:
            start = file.read(min(most, _TRUSTED_BYTES))
            # The rest is measured before it is kept, so that refusing it takes no memory.
            size = len(start)
            while piece := file.read(_PIECE_BYTES):
                if (size := size + len(piece)) > most:
                    raise too_large(path, most)
            file.seek(len(start))
            return start + file.read()
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise MlxError(
            f"Cannot unpack {path}: it is damaged or cut short ({error}). Get a new copy."
        ) from error


def no_such_file(path: Path, catalogue: tuple[str, ...] = ()) -> MlxError:
    """The error for a missing file, with the nearest name beside it or in the ``catalogue``."""
    try:
        beside = [other.name for other in path.parent.iterdir()]
    except OSError:
        beside = []
    hint = suggestion(path.name, [*beside, *catalogue])
    if not catalogue:
        return MlxError(f"No such file: {path}.{hint}")
    return MlxError(
        f"No file or catalogue name {path}.{hint or ' `mlx datasets` lists the names.'}"
    )


def data_text(path: Path, content: bytes, options: Options) -> Text:
    """The text of a data file, within the limit on lines."""
    text = decode(path, content, options.encoding)
    if "\0" in text.content:
        raise MlxError(
            f"{path} is not text, or is UTF-16 without a byte-order mark. "
            f"Save it as UTF-8, or name its encoding, as in {option('encoding', 'utf-16-le')}."
        )
    too_long = len(text.content) > limits.LINES
    if too_long and max(map(text.content.count, "\n\r")) > limits.LINES:
        raise MlxError(f"{path} has more than {limits.LINES:,} lines, the limit. Use a part of it.")
    return text
