"""Clus's hierarchical attribute: ``01,01/01`` for a tree, or ``root/A,A/B`` for a graph.

Clus's own mark between levels is a dot, which the published files replace by a slash.
"""

from collections.abc import Sequence

from mlx._learn.base.hierarchy import Parents, from_the_top
from mlx._runtime import limits
from mlx.datasets.formats.arff.syntax import BadLine
from mlx.datasets.formats.table import Column
from mlx.datasets.formats.words import quoted
from mlx.errors import MlxError, suggestion

ROOT = "root"
LABEL_SEPARATOR = "@"
_NO_LABEL, _EMPTY_LIST = "n", "[]"


def declared_parents(entries: Sequence[str]) -> Parents:
    """Each label's parents. A tree's labels are named by their whole paths."""
    mark = "/" if any("/" in entry for entry in entries) else "."
    paths = [entry.split(mark) for entry in entries]
    if not paths:
        raise BadLine("a hierarchical attribute must list its labels, as in 01,01/01,02.")
    for entry, path in zip(entries, paths, strict=True):
        if "" in path or len(path) > limits.XML_DEPTH:
            raise BadLine(f"{quoted(entry)} has an empty part, or over {limits.XML_DEPTH} parts.")
    if all(len(path) == 2 for path in paths) and any(path[0] == ROOT for path in paths):
        return _graph(paths, mark)
    return {
        mark.join(path[:depth]): (mark.join(path[: depth - 1]),) if depth > 1 else ()
        for path in paths
        for depth in range(1, len(path) + 1)
    }


def with_empty_sets(column: Column, parents: Parents) -> Column:
    """Clus writes n for a row without labels, unless a label has that name."""
    if _NO_LABEL in parents:
        return column
    cells = (_EMPTY_LIST if cell == _NO_LABEL else cell for cell in column.categories or ())
    return column._replace(categories=tuple(cells))


def as_written(cell: str, parents: Parents) -> str:
    """The reverse of ``with_empty_sets``, for one cell."""
    return _NO_LABEL if cell in ("", _EMPTY_LIST) and _NO_LABEL not in parents else cell


def _graph(pairs: list[list[str]], mark: str) -> Parents:
    parents: dict[str, tuple[str, ...]] = {child: () for _, child in pairs}
    for parent, child in pairs:
        if parent != ROOT and parent not in parents:
            raise BadLine(
                f"the parent {quoted(parent)} of {quoted(child)} is unknown: no pair ends in it."
                + (suggestion(parent, parents) or f" For a top label, add {ROOT}{mark}{parent}.")
            )
        if parent != ROOT and parent not in parents[child]:
            parents[child] += (parent,)
    try:
        from_the_top(parents)
    except MlxError as error:
        raise BadLine(str(error)) from None
    return parents
