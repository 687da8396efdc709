"""Another program's predictions, matched to a study's test rows."""

from pathlib import Path
from typing import Any

import numpy as np

from mlx.base.arrays import Array
from mlx.datasets import Dataset
from mlx.datasets.formats.registry import read_table
from mlx.datasets.options import Options
from mlx.datasets.tags.syntax import SEPARATORS, listed
from mlx.errors import MlxError, listing, suggestion
from mlx.experiment.exchange.matlab import read_answers
from mlx.experiment.task import Fold, truth_of
from mlx.runtime.files import unguard_cell

Answers = dict[str, Array]
# The column with a noise's name and all its parameters. `noise` has only those that are swept.
NOISE_SETTING = "noise_setting"
_WORD_COLUMNS = ("noise", NOISE_SETTING)
_RATE_DIGITS = 9  # as exported


class _PredictionsFile:
    """The lines about one dataset, in the columns that ``mlx report --export`` writes."""

    def __init__(self, path: Path, data: Dataset) -> None:
        self.path, self._table, self._data = path, read_table(path, Options()), data
        self.columns = {c.name.lower(): i for i, c in enumerate(self._table.columns)}
        self.columns |= {c.name: i for i, c in enumerate(self._table.columns)}
        self._lines = np.arange(len(self._table))
        if self.has("dataset"):
            self._lines = np.flatnonzero(self.words("dataset") == data.name)
            if not len(self._lines):
                raise MlxError(f"{path} has no line whose `dataset` is {data.name!r}.")

    def has(self, column: str) -> bool:
        return column in self.columns

    def error(self, line: int, message: str) -> MlxError:
        return MlxError(f"{self._table.where(int(self._lines[line]))}: {message}")

    def _position(self, column: str) -> int:
        if not self.has(column):
            raise MlxError(
                f"{self.path} has no column {column!r}.{suggestion(column, self.columns)} "
                "The columns are `row`, `predicted_<label>` or `predicted`, and `score_<label>`."
            )
        return self.columns[column]

    def words(self, column: str) -> Array:
        cells = self._table.text(self._position(column))[self._lines].tolist()
        return np.array([unguard_cell(cell) for cell in cells], dtype=object)

    def numbers(self, column: str, blank: float = np.nan) -> Array:
        values = np.empty(len(self._lines))
        for line, cell in enumerate(self.words(column)):
            word = {"true": "1", "false": "0", "": str(blank)}.get(cell.lower(), cell)
            try:
                values[line] = float(word.replace(",", "."))
            except ValueError:
                values[line] = np.nan
            if np.isnan(values[line]):
                raise self.error(line, f"{column} must be a number; got {cell!r}.")
        return values

    def marks(self, prefix: str, blank: float = np.nan) -> Array:
        matrix = np.column_stack(
            [self.numbers(prefix + name, blank) for name in self._data.label_names]
        )
        for line, label in np.argwhere((matrix != 0) & (matrix != 1)):
            column = prefix + self._data.label_names[label]
            raise self.error(line, f"{column} must be 0 or 1. Scores go in score_<label>.")
        return matrix == 1

    def predicted(self) -> Array:
        names = self._data.label_names
        if self.has(f"predicted_{names[0]}") or not self.has("predicted"):
            return self.marks("predicted_")
        place_of = {name: place for place, name in enumerate(names)}
        cells = self.words("predicted").tolist()
        label_lists = self._split(cells) if self._data.multilabel else [[cell] for cell in cells]
        predicted = np.zeros((len(cells), len(names)), bool)
        for line, labels in enumerate(label_lists):
            for name in labels:
                if name not in place_of:
                    hint = suggestion(name, names)
                    raise self.error(line, f"{self._data.name} has no label {name!r}.{hint}")
                predicted[line, place_of[name]] = True
        return predicted

    def _split(self, cells: list[str]) -> list[list[str]]:
        """Each cell's labels, under the first separator that leaves the fewest unknown names."""
        known = set(self._data.label_names)

        def labels_in(cell: str, separator: str) -> list[str]:
            parts = None if cell in known else listed(cell)
            if parts is None:
                parts = [part.strip() for part in cell.split(separator) if part.strip()]
            return [cell] if cell in known and not known.issuperset(parts) else parts

        def n_unknown(separator: str) -> int:
            return sum(not known.issuperset(labels_in(cell, separator)) for cell in set(cells))

        separator = min(SEPARATORS, key=n_unknown)
        label_lists = [labels_in(cell, separator) for cell in cells]
        for line, (cell, labels) in enumerate(zip(cells, label_lists, strict=True)):
            if cell in known and len(labels) > 1:
                advice = 'Write each cell as a JSON list, such as ["a", "b"].'
                raise self.error(line, f"{cell!r} may be one label or several. {advice}")
            if len(set(labels)) < len(labels) and set(labels) <= {"0", "1"}:
                advice = "List the labels, or give each a column predicted_<label>."
                raise self.error(line, f"{cell!r} looks like a 0/1 vector. {advice}")
        return label_lists


def fold_stem(fold: Fold) -> str:
    """What a fold's files are called, going out and coming back."""
    noise = "" if fold.noise == "none" else f"{fold.noise_spec.file_stem}-"
    return f"{noise}repeat{fold.repeat}-fold{fold.number}"


def read_imported(path: Path, data: Dataset, folds: list[Fold]) -> list[Answers]:
    """For each fold, ``predicted`` and any ``scores``."""
    if path.is_dir():
        path /= "{fold}.mat"
    if path.suffix.lower() != ".mat":
        return _read_lines(path, data, folds)
    if len(folds) > 1 and "{fold}" not in str(path):
        raise MlxError(
            f"{path} can hold one fold, and {data.name} has {len(folds)}. Give as `path` a folder "
            f"with a file for each, named like the exported ones: {fold_stem(folds[0])}.mat."
        )
    if "{fold}" not in str(path) and folds[0].noise != "none" and path.stem != fold_stem(folds[0]):
        raise MlxError(
            f"Nothing shows that {path} answers this study's noise. Name it like the exported "
            f"file: {fold_stem(folds[0])}.mat."
        )
    return [
        read_answers(Path(str(path).replace("{fold}", fold_stem(fold))), data, fold.rows()[1])
        for fold in folds
    ]


def _place_of(fold: Fold) -> dict[str, Any]:
    """The columns that say which fold a line is for."""
    return {
        "noise": fold.noise,
        "noise_rate": round(fold.noise_rate, _RATE_DIGITS),
        NOISE_SETTING: fold.noise_spec.file_stem,
        "repeat": fold.repeat,
        "fold": fold.number,
    }


def _read_lines(path: Path, data: Dataset, folds: list[Fold]) -> list[Answers]:
    """From a table with one line for each test row, and no other."""
    file = _PredictionsFile(path, data)
    answers = {"predicted": file.predicted()}
    if any(column.startswith(("score", "proba")) for column in file.columns):
        scores = [file.numbers(f"score_{name}", blank=-np.inf) for name in data.label_names]
        answers["scores"] = np.column_stack(scores)
    if not file.has("fold") and any(fold.number > 1 for fold in folds):
        raise MlxError(
            f"{path} has no column `fold`, so nothing shows that its rows were tested on this "
            "study's folds. Add `fold`, as `mlx report --export` writes it."
        )
    _check_noise(file, folds)
    lines_by_fold = _match_lines(file, data, folds)
    if file.has(f"true_{data.label_names[0]}"):
        truth = truth_of(data)[file.numbers("row").round().astype(int) - 1]
        # An unknown cell is exported blank, and is off in the truth.
        stated = file.marks("true_", blank=np.nan if data.unknown is None else 0)
        for line in np.flatnonzero((stated != truth).any(axis=1)).tolist():
            raise file.error(line, f"the true labels are not those of this row of {data.name}.")
    return [{name: matrix[lines] for name, matrix in answers.items()} for lines in lines_by_fold]


def _check_noise(file: _PredictionsFile, folds: list[Fold]) -> None:
    """Refuse answers under another noise than the study's, and a file that cannot show it."""
    noises = {fold.noise_spec.file_stem: fold.noise_spec for fold in folds}
    if file.has(NOISE_SETTING):
        for line, setting in enumerate(file.words(NOISE_SETTING)):
            if setting not in noises:
                raise file.error(
                    line,
                    f"this answer is for the noise {setting!r}, but the study has "
                    f"{listing(noises)}. Export the folds again, and run the rival on those.",
                )
        return
    for setting, noise in noises.items():
        shows_parameters = file.has("noise") and noise.swept.keys() == noise.parameters.keys()
        shows_rate = file.has("noise_rate") or noise.rate is None
        if noise.kind != "none" and not (shows_parameters and shows_rate):
            raise MlxError(
                f"Nothing in {file.path} shows that its answers are for the noise {setting}, and "
                f"not for another setting. Add a column `{NOISE_SETTING}` with that name, as the "
                "exported noisy labels have it."
            )


def _match_lines(file: _PredictionsFile, data: Dataset, folds: list[Fold]) -> list[Array]:
    """For each fold, the file's line for each of its test rows."""
    place_columns = [column for column in _place_of(folds[0]) if file.has(column)]
    key_columns = [*place_columns, "row"]
    keys_by_fold = []
    for fold in folds:
        place = [_place_of(fold)[column] for column in place_columns]
        keys_by_fold.append([(*place, row + 1) for row in fold.rows()[1].tolist()])
    expected = {key for keys in keys_by_fold for key in keys}
    if len(expected) < sum(map(len, keys_by_fold)):
        absent = [c for c in _place_of(folds[0]) if c not in (*place_columns, NOISE_SETTING)]
        raise MlxError(
            f"{file.path} does not say which test of a row a line is for. Add {listing(absent)}."
        )

    def in_words(key: tuple) -> str:
        cells = (cell if isinstance(cell, str) else f"{cell:.12g}" for cell in key)
        return ", ".join(map(" ".join, zip(key_columns, cells, strict=True)))

    key_cells = [
        file.words(column) if column in _WORD_COLUMNS else file.numbers(column).round(_RATE_DIGITS)
        for column in key_columns
    ]
    line_of: dict[tuple, int] = {}
    for line, key in enumerate(zip(*(cells.tolist() for cells in key_cells), strict=True)):
        if key not in expected:
            raise file.error(
                line,
                f"{in_words(key)} is no test row of {data.name} in this study. Rows and folds "
                "count from 1, as in the files of `mlx report --export`.",
            )
        if line_of.setdefault(key, line) != line:
            raise file.error(
                line, f"{in_words(key)} is there twice. Keep one method's predictions."
            )
    if missing := [key for keys in keys_by_fold for key in keys if key not in line_of]:
        raise MlxError(
            f"{file.path} lacks {len(missing):,} of the {len(expected):,} test rows of "
            f"{data.name}, the first being {in_words(missing[0])}."
        )
    return [np.array([line_of[key] for key in keys]) for keys in keys_by_fold]
