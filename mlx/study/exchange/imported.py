"""Another program's predictions, matched to a study's test rows."""

from pathlib import Path
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array, dense
from mlx.datasets import Dataset
from mlx.datasets.formats.matlab import read_variables
from mlx.datasets.formats.storage import read_bytes
from mlx.datasets.label_lists import LabelLists, as_matrix
from mlx.datasets.side_tables import SideTable
from mlx.errors import MlxError, listing
from mlx.study.exchange.matlab import ANSWER_VARIABLES, read_answers
from mlx.study.results.columns import COMBINATION
from mlx.study.task import Fold, truth_of

Answers = dict[str, Array]
# The column with a noise's name and all its parameters. `noise` has only those that are swept.
NOISE_SETTING = "noise_setting"
_WORD_COLUMNS = ("noise", NOISE_SETTING)
_KEY_COLUMNS = (*COMBINATION, NOISE_SETTING, "repeat", "fold", "row", "true", "unknown")
_ANSWER_COLUMNS = ("predicted", "score_", "true_", "label_")
_RATE_DIGITS = 9  # as exported


def _lines_about(path: Path, data: Dataset) -> SideTable:
    """The lines about one dataset, in the columns that ``mlx report --export`` writes."""
    table = SideTable.read(path)
    if table.has("dataset"):
        table = table.take(np.flatnonzero(table.words("dataset") == data.name))
        if not len(table):
            raise MlxError(f"{path} has no line whose `dataset` is {data.name!r}.")
    return table


def _marks(table: SideTable, data: Dataset, prefix: str, blank: float | None = None) -> Array:
    columns = [prefix + name for name in data.label_names]
    matrix = np.column_stack([table.numbers(column, blank) for column in columns])
    for line, label in np.argwhere((matrix != 0) & (matrix != 1)):
        raise table.error(line, f"{columns[label]} must be 0 or 1. Scores go in score_<label>.")
    return matrix == 1


def _predicted(table: SideTable, data: Dataset) -> Array:
    if table.has(f"predicted_{data.label_names[0]}") or not table.has("predicted"):
        return _marks(table, data, "predicted_")
    label_sets = LabelLists(data).read_column(table.words("predicted").tolist(), table.error)
    return dense(as_matrix(label_sets, len(data.label_names)))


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


def holds_only_answers(path: Path) -> bool:
    """Whether a rival's file has no column or variable besides those that name and hold answers."""
    if path.suffix.lower() == ".mat":
        return all(
            name.lower() in ANSWER_VARIABLES for name in read_variables(path, read_bytes(path))
        )
    names = [name.lower() for name in SideTable.read(path).names]
    return all(name in _KEY_COLUMNS or name.startswith(_ANSWER_COLUMNS) for name in names)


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
    file = _lines_about(path, data)
    answers = {"predicted": _predicted(file, data)}
    if any(name.lower().startswith(("score", "proba")) for name in file.names):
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
        stated = _marks(file, data, "true_", blank=None if data.unknown is None else 0)
        for line in np.flatnonzero((stated != truth).any(axis=1)).tolist():
            raise file.error(line, f"the true labels are not those of this row of {data.name}.")
    return [{name: matrix[lines] for name, matrix in answers.items()} for lines in lines_by_fold]


def _check_noise(file: SideTable, folds: list[Fold]) -> None:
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


def _match_lines(file: SideTable, data: Dataset, folds: list[Fold]) -> list[Array]:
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
