"""The datasets that mlx knows by name, and where their files are."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from mlx.datasets.catalog.download import RemoteFile, cache_folder, download, is_intact
from mlx.datasets.catalog.synthetic import GENERATORS
from mlx.datasets.dataset import Dataset
from mlx.errors import MlxError, suggestion


class Size(NamedTuple):
    rows: int
    features: int
    labels: int
    multilabel: bool


@dataclass(frozen=True)
class Entry:
    """``whole`` and ``split`` are the data files that make the whole set and its standard split."""

    name: str
    credit: str
    known_size: Size | None = None
    whole: tuple[RemoteFile, ...] = ()
    split: tuple[RemoteFile, ...] = ()
    xml: RemoteFile | None = None
    target: str | None = None
    drop: tuple[str, ...] = ()
    nominal: str | None = None
    scale: str | None = None
    generate: Callable[[], Dataset] | None = None

    @property
    def size(self) -> Size:
        if self.known_size:
            return self.known_size
        assert self.generate
        dataset = self.generate()
        return Size(
            len(dataset), len(dataset.features), len(dataset.label_names), dataset.multilabel
        )

    def files(self, split: bool) -> tuple[RemoteFile, ...]:
        """The data files, then the XML file if there is one."""
        if split and not self.split:
            raise no_split(self.name)
        data = self.split if split else self.whole
        return (*data, self.xml) if self.xml else data

    @property
    def every_file(self) -> tuple[RemoteFile, ...]:
        return tuple(dict.fromkeys((*self.files(split=False), *self.split)))


def no_split(name: str) -> MlxError:
    """The error for asking for a split of data that has none."""
    return MlxError(
        f"{name} has no train/test split of its own. Use folds, or give a train and a test file."
    )


def _entry(name: str, record: dict[str, Any]) -> Entry:
    files = {
        role: RemoteFile(file["path"], file["bytes"], file["sha256"], file["url"])
        for role, file in record["files"].items()
    }
    return Entry(
        name,
        record["credit"],
        Size(**record["size"]),
        tuple(files[role] for role in record["whole"]),
        tuple(files[role] for role in record["split"]),
        files.get("xml"),
        record.get("target"),
        tuple(record.get("drop", ())),
        record.get("nominal"),
        record.get("scale"),
    )


@cache
def entries() -> dict[str, Entry]:
    """Every dataset of the catalogue, by name."""
    records = json.loads(Path(__file__).with_name("catalog.json").read_text(encoding="utf-8"))
    by_name = {name: _entry(name, record) for name, record in records.items()}
    for name, generate in GENERATORS.items():
        by_name[name] = Entry(name, (generate.__doc__ or "").partition("\n")[0], generate=generate)
    return by_name


def lookup(name: str) -> Entry | None:
    """The entry of this name in any case, if there is one."""
    return entries().get(name.lower())


def are_benchmark_files(paths: Sequence[Path | None]) -> bool:
    """Whether these are all files of one benchmark, byte for byte, wherever they are kept."""
    files = [path for path in paths if path and path.is_file()]
    return len(files) == len(paths) and any(
        all(_is_one_of(path, entry.every_file) for path in files) for entry in entries().values()
    )


def _is_one_of(path: Path, files: Sequence[RemoteFile]) -> bool:
    size = path.stat().st_size
    return any(file.size == size and is_intact(path, file) for file in files)


def local_path(file: RemoteFile) -> Path | None:
    """Where the file is at hand: under ``MLX_DATA``, else in the cache."""
    if folder := os.environ.get("MLX_DATA"):
        path = Path(folder).expanduser() / file.path
        if path.is_file():
            return path
    path = cache_folder() / file.path
    return path if path.is_file() else None


def missing_files(name: str, split: bool = False) -> list[str]:
    """The files that loading this name would download."""
    entry = lookup(name)
    return [file.path for file in entry.files(split) if not local_path(file)] if entry else []


def fetch_file(file: RemoteFile) -> Path:
    """The path of a file whose checksum is right, downloading it if need be."""
    path = local_path(file)
    if path and is_intact(path, file):
        return path
    if path and path != cache_folder() / file.path:
        raise MlxError(
            f"{path} is not the catalogue's file: its SHA-256 should be {file.sha256}. "
            "Replace or remove it; to use it as it is, give its path instead of the name."
        )
    return download(file)


def fetch(entry: Entry, split: bool = False) -> list[Path]:
    """The paths of an entry's files, downloading what is missing."""
    return [fetch_file(file) for file in entry.files(split)]


def require(name: str) -> Entry:
    """The entry of this name, or an error with the nearest name."""
    if entry := lookup(name):
        return entry
    hint = suggestion(name, entries()) or " `mlx datasets` lists the names."
    raise MlxError(f"The catalogue has no dataset {name!r}.{hint}")


def overview(entry: Entry) -> dict[str, Any]:
    """One row of ``mlx datasets``."""
    size, here = entry.size, [bool(local_path(file)) for file in entry.every_file]
    return {
        "dataset": entry.name,
        "kind": "multi-label" if size.multilabel else "single-label",
        "instances": size.rows,
        "features": size.features,
        "labels": size.labels,
        "split": bool(entry.split),
        "bytes": sum(file.size for file in entry.every_file),
        "at_hand": "yes" if all(here) else "partly" if any(here) else "no",
        "credit": f"Synthetic. {entry.credit}" if entry.generate else entry.credit,
    }
