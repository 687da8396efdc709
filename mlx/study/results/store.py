"""The finished jobs of a result folder, one file each.

A file is a line with the SHA-256 of the rest, a line of JSON, and a zlib-compressed run of NumPy
``.npy`` arrays, which the JSON names. A sparse array is three of them, and has its shape in
the JSON. Nothing in it is pickled.
"""

import hashlib
import io
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from mlx._learn.base.arrays import Matrix, is_sparse, parts
from mlx._runtime.files import write_file, writing
from mlx.errors import MlxError, listing, option

FORMAT_VERSION = 4
Facts = dict[str, Any]
_TABLES = ["datasets", "folds", "summary", "labels", "comparisons", "mean_comparisons"]
_TABLES += ["rounds", "bandwidths", "members", "convergence", "features"]


class Record(NamedTuple):
    """A finished job: plain values, and its rows, truth, predictions and scores."""

    facts: Facts
    arrays: dict[str, Matrix]


def encode(key: str, record: Record) -> bytes:
    """A record as its file holds it."""
    arrays = io.BytesIO()
    for array in record.arrays.values():
        for part in parts(array):
            np.save(arrays, part, allow_pickle=False)
    shapes = {name: array.shape for name, array in record.arrays.items() if is_sparse(array)}
    head = {"key": key, "arrays": list(record.arrays), "sparse": shapes, "facts": record.facts}
    body = json.dumps(head).encode() + b"\n" + zlib.compress(arrays.getbuffer(), 1)
    return hashlib.sha256(body).hexdigest().encode() + b"\n" + body


def _next_array(stream: io.BytesIO, sparse_shape: list[int] | None) -> Matrix:
    if sparse_shape is None:
        return np.load(stream, allow_pickle=False)
    from scipy import sparse

    return sparse.csr_array(tuple(_next_array(stream, None) for _ in range(3)), tuple(sparse_shape))


def _decode(key: str, content: bytes) -> Record | None:
    digest, _, body = content.partition(b"\n")
    if digest != hashlib.sha256(body).hexdigest().encode():
        return None
    line, _, packed = body.partition(b"\n")
    head, stream = json.loads(line), io.BytesIO(zlib.decompress(packed))
    arrays = {
        name: _next_array(stream, head.get("sparse", {}).get(name)) for name in head["arrays"]
    }
    return Record(head["facts"], arrays) if head["key"] == key else None


class IndexedJob(BaseModel, defer_build=True):
    """A stored job that the tables show."""

    dataset: str
    noise: str
    noise_rate: float
    editor: str
    classifier: str
    repeat: int
    fold: int
    key: str = Field(pattern="^[0-9a-f]+$")


class Index(BaseModel, defer_build=True):
    """What the tables show, and each dataset's label names."""

    labels: dict[str, list[str]]
    jobs: list[IndexedJob]
    # Where the config was, which is where its data is, and where the folder has its copy.
    config: str = ""
    config_copy: str = ""
    inputs: list[str] = []  # Every file that the study read, relative to the folder.


class Store:
    """The ``store/`` of a result folder, which need not exist yet."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._root = folder / "store"
        self._marker = self._root / "format.json"
        versions = [self._version(path) for path in (self._marker, folder / "run.json")]
        if max(versions) > FORMAT_VERSION:
            raise MlxError(
                f"{folder} was written by a newer mlx. Upgrade, or give another {option('out')}."
            )
        self._is_ours = any(versions) or os.path.exists(self._marker)  # noqa: PTH110 (never raises)

    @staticmethod
    def _version(path: Path) -> int:
        try:
            return int(json.loads(path.read_bytes())["format_version"])
        except (OSError, ValueError, KeyError, TypeError):
            return 0

    def _path(self, key: str) -> Path:
        return self._root / key[:2] / f"{key}.job"

    def read(self, key: str) -> Record | None:
        """A job's record, or None if it is absent or damaged."""
        try:
            return _decode(key, self._path(key).read_bytes())
        except OSError:
            return None

    def save(self, key: str, content: bytes) -> Record:
        write_file(self._path(key), content)
        record = _decode(key, content)
        assert record
        return record

    def discard(self, keys: Iterable[str]) -> None:
        with writing(self.folder):
            for key in keys:
                self._path(key).unlink(missing_ok=True)

    def write_index(self, index: dict[str, Any]) -> None:
        write_file(self._root / "index.json", json.dumps(index))

    def read_index(self) -> Index:
        path = self._root / "index.json"
        try:
            return Index.model_validate_json(path.read_bytes())
        except OSError as error:
            raise MlxError(f"{self.folder} has no stored jobs. Run its study again.") from error
        except ValueError as error:
            raise MlxError(f"{path} is damaged. Run its study again to rewrite it.") from error

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for one run. The lock dies with the process, however that ends."""
        from filelock import FileLock, Timeout

        lock = FileLock(self._root / "lock", timeout=0)
        with writing(self.folder):
            self._refuse_foreign_files()
            self._root.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except Timeout:
                raise MlxError(
                    f"Another run is using {self.folder}. Wait, or give another {option('out')}."
                ) from None
        try:
            write_file(self._marker, json.dumps({"format_version": FORMAT_VERSION}))
            with writing(self.folder):
                for leftover in self._root.glob("*/.*.tmp"):
                    leftover.unlink()
            yield
        finally:
            lock.release()

    def inputs(self) -> list[Path]:
        """The files that its study read, as far as the folder records them."""
        try:
            return [self.folder.resolve() / name for name in self.read_index().inputs]
        except MlxError:
            return []

    def outputs(self) -> list[Path]:
        """The files that a run or a report may write over."""
        names = [*(f"{name}.csv" for name in _TABLES), "run.json", "report.html"]
        drawn = [*self.folder.glob("tables/**/*.*"), *self.folder.glob("figures/*.*")]
        return [*(self.folder / name for name in names), *filter(Path.is_file, drawn)]

    def _refuse_foreign_files(self) -> None:
        names = [f"{name}.csv" for name in _TABLES]
        names += ["run.json", "report.html", "tables", "figures", "source"]
        present = [name for name in names if (self.folder / name).exists()]
        if present and not self._is_ours:
            raise MlxError(
                f"{self.folder} is not a result folder, and a run would overwrite its "
                f"{listing(present)}. Give another {option('out')}."
            )
