"""Which variables of a MATLAB file hold the features and the labels, and which way round."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mlx._learn.base.arrays import Matrix, is_sparse
from mlx.datasets.formats.matlab.variables import unpacked
from mlx.datasets.options import as_names
from mlx.errors import MlxError, listing, option

_DATA_NAMES = ("data", "x", "features", "feature", "view", "views")
_TARGET_NAMES = ("target", "targets", "y", "labels", "label")
_SPLIT_FORMS = [[part + "_{}", "{}_" + part, part + "{}"] for part in ("train", "test")]


class VariablePair(NamedTuple):
    """The names of two variables, and whether each has the instances as its columns."""

    data: str
    target: str
    data_turned: bool
    target_turned: bool

    @property
    def names(self) -> tuple[str, str]:
        return self.data, self.target

    def n_instances(self, variables: dict[str, Any]) -> int:
        return variables[self.target].shape[self.target_turned]


def _variable(variables: dict[str, Any], names: Sequence[str], forms: Sequence[str]) -> str | None:
    """The first of these names that the file has, in one of these forms and in any case."""
    spelt = {name.lower(): name for name in variables} | {name: name for name in variables}
    candidates = (form.format(name) for name in names for form in forms)
    return next((spelt[name] for name in candidates if name in spelt), None)


def named_target(variables: dict[str, Any], given: Any) -> str | None:
    """The variable that an option names, less the train_ of a pair; None if it names a column."""
    names = [] if isinstance(given, PathLike) else as_names(given)
    if len(names) != 1 or not _variable(variables, names, ["{}", *_SPLIT_FORMS[0]]):
        return None
    is_split = all(_variable(variables, _DATA_NAMES, forms) for forms in _SPLIT_FORMS)
    return re.sub("^train_?|_train$", "", names[0]) if is_split else names[0]


def _is_matrix(value: Any) -> bool:
    has_numbers = is_sparse(value) or isinstance(value, np.ndarray)
    return has_numbers and value.ndim == 2 and value.dtype.kind in "biuf" and 0 not in value.shape


def views_of(value: Any) -> list[Matrix]:
    """A matrix of features, or the several of a cell. Empty for any other variable."""
    if not isinstance(value, bytes):
        return [value] if _is_matrix(value) else []
    cell = unpacked(value)
    if cell is None or cell.dtype != object or not all(map(_is_matrix, cell.flat)):
        return []
    return list(cell.flatten(order="F"))


def _pairs_of_names(
    variables: dict[str, Any], data_names: Sequence[str], targets: Sequence[str]
) -> list[list[str]]:
    """The data and the target of each part, as far as the file has them."""

    def pair(forms: Sequence[str]) -> list[str]:
        matches = (_variable(variables, names, forms) for names in (data_names, targets))
        return [name for name in matches if name]

    pairs, unsplit = [pair(forms) for forms in _SPLIT_FORMS], pair(["{}"])
    if all(len(names) == 2 for names in pairs):
        return pairs
    return [unsplit] if len(unsplit) == 2 else [names for names in pairs if names]


def _candidate_pairs(variables: dict[str, Any], targets: Sequence[str]) -> list[list[list[str]]]:
    """The usual names first. A file of views may have only their widths under `features`."""
    found = []
    for start in range(len(_DATA_NAMES)):
        pairs = _pairs_of_names(variables, _DATA_NAMES[start:], targets)
        if pairs and all(len(names) == 2 for names in pairs) and pairs not in found:
            found.append(pairs)
    return found


def _oriented(variables: dict[str, Any], pairs: list[list[str]]) -> list[VariablePair] | None:
    """The pairs, each way round as their sizes demand; None if they fit in no way."""
    parts = [(views_of(variables[data]), variables[target]) for data, target in pairs]
    if not all(views and _is_matrix(target) for views, target in parts):
        return None
    # The usual layout comes first, and so settles a square target: labels × instances.
    for turned in ((False, True), (False, False), (True, True), (True, False)):
        data_axis, target_axis = map(int, turned)  # along which the instances lie
        same_rows = all(
            view.shape[data_axis] == target.shape[target_axis]
            for views, target in parts
            for view in views
        )
        widths = {
            (target.shape[1 - target_axis], *(view.shape[1 - data_axis] for view in views))
            for views, target in parts
        }
        if same_rows and len(widths) == 1:
            return [VariablePair(data, target, *turned) for data, target in pairs]
    return None


def find_parts(
    path: Path, variables: dict[str, Any], target: str | None = None
) -> list[VariablePair]:
    """The variables of the whole data, or of its training and its test part.

    A part that lacks the variable ``target`` falls back on the usual names.
    """
    candidates = _candidate_pairs(variables, (target, *_TARGET_NAMES) if target else _TARGET_NAMES)
    if not candidates:
        raise MlxError(
            f"{path} has the variables {listing(variables) or '(none)'}. It needs data and "
            "target, or train_data, train_target, test_data and test_target. If the labels have "
            f"another name, give it as {option('labels')}."
        )
    fitting = [parts for pairs in candidates if (parts := _oriented(variables, pairs))]
    if fitting:
        # The widths of three views would fit three labels, as if those were the instances.
        return max(fitting, key=lambda parts: parts[0].n_instances(variables))
    sizes = {}
    for data, labels in (names for pairs in candidates for names in pairs):
        for name in (data, labels):
            views = views_of(variables[name])
            if not views or (name == labels and isinstance(variables[name], bytes)):
                raise MlxError(f"{path}: {name} must be a matrix of real numbers, and not empty.")
            shapes = (" × ".join(map(str, view.shape)) for view in views)
            sizes[name] = f"{name} is {listing(shapes, 3)}"
    raise MlxError(
        f"{path}: the sizes do not fit together either way round: {'; '.join(sizes.values())}."
    )
