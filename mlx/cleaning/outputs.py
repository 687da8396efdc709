"""The files that ``mlx edit`` writes: all of them or none, and never over an input."""

from collections.abc import Sequence
from pathlib import Path

from mlx.cleaning.review import Changes, rows_to_judge
from mlx.cleaning.rewrite import check_format, label_file, rewritten
from mlx.datasets.columns.assemble import Loaded
from mlx.errors import MlxError
from mlx.runtime.files import all_or_none, check_outputs, write_file


class Outputs:
    """The files to write. Making this refuses, before any work, what would destroy a file."""

    def __init__(
        self,
        loaded: Loaded,
        data: Path | None,
        suspects: Path | None,
        other_inputs: Sequence[Path],
        force: bool,
    ) -> None:
        self._loaded, self._data, self._suspects = loaded, data, suspects
        if data:
            check_format(loaded, data)
        if suspects and suspects.suffix.lower() != ".csv":
            raise MlxError(f"Suspects are written as CSV, so {suspects} must end in .csv.")
        beside = label_file(loaded, data) if data else {}
        self._beside = {
            path: content
            for path, content in beside.items()
            if not (path.is_file() and path.read_bytes() == content)
        }
        inputs = [*_inputs(loaded), *other_inputs]
        check_outputs([data, suspects, *self._beside], inputs, force)

    def write(self, changes: Changes, suspects_text: str = "") -> list[Path]:
        """Write all of the files or none, and return their paths."""
        contents: dict[Path, bytes] = {}
        if self._data:
            dataset = self._loaded.dataset
            if not changes.keep[: len(rows_to_judge(self._loaded))].any():
                raise MlxError(f"No row of {dataset.name} would be left, so nothing was written.")
            contents[self._data] = rewritten(
                self._loaded, changes.keep, changes.Y, self._data, changes.filled
            )
            contents |= self._beside
        if self._suspects:
            # Without the BOM, Excel shows accented letters wrongly, and then saves them so.
            bom = "" if suspects_text.isascii() else "\ufeff"
            contents[self._suspects] = (bom + suspects_text).encode()
        with all_or_none():
            for path, content in contents.items():
                write_file(path, content)
        return list(contents)


def _inputs(loaded: Loaded) -> list[Path]:
    """The files that a dataset was read from."""
    paths = [part.path for part in loaded.table.files if part.format]
    if loaded.roles.xml:
        paths.append(loaded.roles.xml)
    if isinstance(loaded.options.label_names, str):
        paths.append(Path(loaded.options.label_names))
    return paths
