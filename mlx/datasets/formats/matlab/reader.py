"""From a MATLAB file's variables to a table."""

from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse
from mlx.datasets.formats.matlab.layout import VariablePair, find_parts, named_target, views_of
from mlx.datasets.formats.matlab.variables import read_variables
from mlx.datasets.formats.matrices import check_columns, check_dense_size, side_by_side, stack
from mlx.datasets.formats.table import Column, Roles, Table
from mlx.datasets.options import Options, as_names
from mlx.errors import MlxError


def _by_rows(path: Path, matrix: Matrix, turned: bool) -> Matrix:
    matrix = matrix.T if turned else matrix
    check_columns(path, matrix.shape[1])
    if not is_sparse(matrix):
        check_dense_size(path, *matrix.shape)
    return matrix


def _targets(
    path: Path, variables: dict[str, Any], parts: list[VariablePair], stem: str, name: str
) -> tuple[list[Column], Array]:
    """A matrix gives numbered columns of this ``stem``, and a vector the class column ``name``."""
    blocks = [_by_rows(path, variables[part.target], part.target_turned) for part in parts]
    check_dense_size(path, sum(block.shape[0] for block in blocks), blocks[0].shape[1], "labels")
    Y = np.concatenate([dense(block) for block in blocks]).astype(float)
    if Y.shape[1] > 1:
        return [Column(f"{stem}{n + 1}") for n in range(Y.shape[1])], Y
    classes = np.unique(Y[np.isfinite(Y)])
    if (classes % 1).any() or np.isinf(Y).any():
        raise MlxError(f"{path}: {parts[0].target} must hold whole class numbers.")
    column = Column(name, "nominal", tuple(str(int(number)) for number in classes))
    return [column], np.where(np.isnan(Y), np.nan, np.searchsorted(classes, Y))


def _features(path: Path, variables: dict[str, Any], part: VariablePair) -> Matrix:
    """One part's features, with its views side by side. They are sparse if any view is."""
    views = [_by_rows(path, view, part.data_turned) for view in views_of(variables[part.data])]
    if len(views) == 1:
        return views[0]
    views[0] = stack(views[:1], sparse=any(map(is_sparse, views)))
    return _by_rows(path, reduce(side_by_side, views), turned=False)


def read_matlab(path: Path, content: bytes, options: Options) -> Table:
    """The features, then the targets, then the variable that ``gold`` names."""
    variables = read_variables(path, content)
    if options.unlabelled and len(variables) == 1:
        [matrix] = variables.values()  # New rows need no target.
        n_rows = next((view.shape[0] for view in views_of(matrix)), 0)
        variables = {"data": matrix, "target": np.zeros((1, n_rows))}
    option: Any = options.labels or options.target
    named, gold = named_target(variables, option), named_target(variables, options.gold)
    parts = find_parts(path, variables, named)
    data = [_features(path, variables, part) for part in parts]
    sparse = any(map(is_sparse, data))
    X = stack(data, sparse).astype(float)
    if np.isinf(X.data if sparse else X).any():
        raise MlxError(f"{path}: {parts[0].data} holds infinite values. Use NaN for missing.")
    features = [Column(f"feature{n + 1}") for n in range(X.shape[1])]
    table = Table(path, features, X, np.arange(1, X.shape[0] + 1), "row")
    table.n_train = data[0].shape[0] if len(parts) == 2 else None

    def add(name: str, columns: list[Column]) -> list[int]:
        table.columns += columns
        table.groups[name] = [*range(len(table.columns) - len(columns), len(table.columns))]
        return table.groups[name]

    name = as_names(option)[0] if named else parts[0].target
    columns, Y = _targets(path, variables, parts, "label", name if named else "class")
    places = add(name, columns)
    if len(columns) > 1:
        table.own_roles = Roles("labels", places, "the target matrix")
    if len(parts) == 1 and Y.shape[0] == Y.shape[1]:
        table.notices.append(f"{path}: the target is square, and was read as labels × instances.")
    if gold and (gold_parts := find_parts(path, variables, gold)) != parts:
        [gold_name] = as_names(options.gold)
        columns, verified = _targets(path, variables, gold_parts, "gold", gold_name)
        if len(verified) != len(Y):
            raise MlxError(f"{path}: {gold_name} does not have the size of {name}.")
        add(gold_name, columns)
        Y = np.hstack([Y, verified])
    elif not named and not options.unlabelled:
        table.other_labels = _other_labels(variables, parts)
    table.values = side_by_side(X, Y)
    return table


def _other_labels(variables: dict[str, Any], parts: list[VariablePair]) -> tuple[str, ...]:
    """Variables with the target's size and values, which may hold candidate labels."""
    used = {name for part in parts for name in part.names}
    target = variables[parts[0].target]
    alike = [
        name
        for name, value in variables.items()
        if name not in used and getattr(value, "shape", None) in (target.shape, target.shape[::-1])
    ]
    label_values = np.union1d(dense(target), [-1, 0, 1]) if alike else ()
    return tuple(name for name in alike if np.isin(dense(variables[name]), label_values).all())
