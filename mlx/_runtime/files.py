"""Writing files whole and never over an input, and CSV that is safe to open in a spreadsheet."""

import csv
import errno
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO, TypeAlias

from mlx.errors import MlxError

FilePath: TypeAlias = str | os.PathLike[str]

# Inside ``all_or_none``: each file that was written, and the hidden draft that will replace it.
_drafts: ContextVar[dict[Path, Path] | None] = ContextVar("drafts", default=None)

# An apostrophe in front makes a spreadsheet show such a cell as text. Cells that already look
# guarded get one more, so that reading can always take one off.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def check_outputs(
    outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None], force: bool
) -> None:
    """Refuse, before any work, to write over an input or, unless forced, over any file.

    None stands for a file that was not given. An input that is a folder protects its files.
    """
    sources = [_destination(path) for path in inputs if path is not None]
    sources = [source for source in sources if source.exists()]
    seen: set[str] = set()
    for path in (path for path in outputs if path is not None):
        with writing(Path(path)):
            target = _destination(path)
        # Windows and macOS take names that differ only in case for one file.
        if str(target).casefold() in seen:
            raise MlxError(f"{path} is wanted for two different files. Give each its own name.")
        seen.add(str(target).casefold())
        if not target.exists():
            continue
        if any(place.samefile(source) for place in (target, *target.parents) for source in sources):
            raise MlxError(f"{path} is an input, and is never written over. Use another name.")
        if target.is_dir():
            raise MlxError(f"{path} is a folder. Name a file to write.")
        if not force:
            raise MlxError(f"{path} exists. Use another name, or --force to replace it.")


def _destination(path: FilePath) -> Path:
    """The file that a path leads to, through links and folders that are yet to be made."""
    return Path(path) if _is_device(Path(path)) else Path(os.path.realpath(path))


def _is_device(path: Path) -> bool:
    return path.exists() and not (path.is_file() or path.is_dir())


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or a read-only folder into one message."""
    try:
        yield
    except OSError as error:
        raise MlxError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Free some space or choose another place; earlier files are unharmed."
        ) from error


@contextmanager
def all_or_none() -> Iterator[None]:
    """Hold back the files written in this block, and put them in place together at its end."""
    if _drafts.get() is not None:
        yield
        return
    drafts: dict[Path, Path] = {}
    token = _drafts.set(drafts)
    try:
        yield
        _put_in_place(drafts)
    finally:
        _drafts.reset(token)
        for draft in drafts.values():
            _discard(draft)


@contextmanager
def open_output(path: Path) -> Iterator[BinaryIO]:
    """A stream that replaces ``path`` in one step once it is whole. Its folder is made.

    A file that exists keeps its permissions, and a symbolic link is written through.
    """
    with writing(path):
        target = _destination(path)
    if _is_device(target):
        with writing(path), path.open("wb") as stream:  # A pipe must never be replaced.
            yield stream
        return
    draft = _hidden_beside(target)
    with all_or_none():
        try:
            with writing(path):
                target.parent.mkdir(parents=True, exist_ok=True)
                if target.is_dir():
                    raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
                old = target.stat() if target.exists() else None
                if old:
                    draft.touch(mode=0o600)  # The content may be private.
                with draft.open("wb") as stream:
                    yield stream
                if old:
                    _copy_permissions(old, draft)
        except BaseException:
            _discard(draft)
            raise
        drafts = _drafts.get()
        assert drafts is not None
        if target in drafts:
            _discard(drafts[target])
        drafts[target] = draft


def write_file(path: Path, content: str | bytes) -> None:
    """Write through ``open_output``, text as UTF-8."""
    with open_output(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


def _hidden_beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:60]}.{os.urandom(6).hex()}.tmp")


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _copy_permissions(old: os.stat_result, path: Path) -> None:
    # Only root may give a file away, and Windows has no chown.
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(OSError, AttributeError):
            os.chown(path, owner, group)
    with suppress(OSError):  # Some file systems have no permissions.
        path.chmod(old.st_mode)


def _put_in_place(drafts: Mapping[Path, Path]) -> None:
    """Rename the drafts. If one fails, as over a file open in Excel, put the old files back."""
    backups: dict[Path, Path] = {}
    placed: list[Path] = []
    try:
        for number, (target, draft) in enumerate(drafts.items(), start=1):
            with writing(target):
                if target.exists() and number < len(drafts):
                    backups[target] = target.replace(_hidden_beside(target))
                placed.append(draft.replace(target))
    except BaseException:
        for target in placed:
            _discard(target)
        for target, backup in backups.items():
            backup.replace(target)
        raise
    for backup in backups.values():
        _discard(backup)


def guard_cell(text: str) -> str:
    """A cell that no spreadsheet takes for a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguard_cell(text: str) -> str:
    """A cell without the apostrophe that kept it from acting as a formula."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return f"{value:.6e}" if 0 < abs(value) < 1e-5 else f"{value:.9f}"
    return guard_cell(str(value))


def csv_text(rows: Iterable[Mapping[str, Any]], columns: Sequence[str] | None = None) -> str:
    """Rows as CSV. None and NaN are empty cells, and no text can act as a formula."""
    if columns is None:
        rows = list(rows)
        columns = list({column: None for row in rows for column in row})
    # The writer quotes a cell with a lone CR only if lines end in CRLF, so LF is put in afterwards.
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lambda line: lines.append(line[:-2] + "\n")))
    writer.writerow(map(guard_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return "".join(lines)


def write_csv(
    path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str] | None = None
) -> None:
    """Write ``csv_text`` in one step."""
    write_file(path, csv_text(rows, columns))


def read_csv(path: Path) -> list[dict[str, str]]:
    """Read back what ``write_csv`` wrote, every cell as text."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = ([unguard_cell(cell) for cell in row] for row in csv.reader(file))
        return [dict(zip(header, row, strict=True)) for row in rows if row]
    except OSError as error:
        raise MlxError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, csv.Error) as error:
        raise MlxError(f"{path} is damaged. Run the study again to rewrite it.") from error
