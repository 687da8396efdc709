"""A dataset whose labels lie under one another: each row gets its labels' ancestors too."""

import os
from collections.abc import Container
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from mlx._learn.base.arrays import Matrix, is_sparse
from mlx._learn.base.hierarchy import Hierarchy, Parents, from_the_top
from mlx.datasets.columns.assemble import Loaded, assemble
from mlx.datasets.columns.labels import common_labels, placement
from mlx.datasets.formats import mulan_xml
from mlx.datasets.formats.arff.clus import LABEL_SEPARATOR, ROOT
from mlx.datasets.formats.parents import read_parents
from mlx.datasets.formats.storage import user_path
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import quoted
from mlx.datasets.options import Options, as_names
from mlx.errors import MlxError, listing, option, suggestion


def assemble_with_hierarchy(name: str, table: Table, options: Options) -> Loaded:
    """As ``assemble``, under the hierarchy that the file or the options give."""
    if table.parents:
        return _clus(name, table, options)
    if options.hierarchy:
        # A label counts as rare only once it has the rows of those under it.
        loaded = assemble(name, table, replace(options, min_label_count=None))
        return _under(loaded, _named_parents(loaded, options), options)
    return assemble(name, table, options)


def _noting(loaded: Loaded, *notices: str) -> Loaded:
    return loaded.changed(notices=(*loaded.dataset.notices, *notices))


def xml_parents(path: Path) -> Parents:
    """The label right above each label of MULAN's XML file."""
    return {label: tuple(above[-1:]) for label, above in mulan_xml.read_hierarchy(path).items()}


def _clus(name: str, table: Table, options: Options) -> Loaded:
    """A Clus file, in which ``drop`` may name labels as well as columns."""
    columns = [name for name in as_names(options.drop) if name not in table.parents]
    as_tags = replace(options, drop=columns, min_label_count=None, tag_separator=LABEL_SEPARATOR)
    loaded = assemble(name, table, as_tags)
    roles, declared = loaded.roles, table.own_roles
    if declared is None or (roles.kind, roles.columns) != (declared.kind, declared.columns):
        raise MlxError(
            f"{table.path}: its labels are in its hierarchical attribute. Name no other."
        )
    if options.hierarchy not in (None, True, False):
        raise MlxError(f"{table.path} declares its own hierarchy. Leave out {option('hierarchy')}.")
    for place, label in enumerate(loaded.labels.names):
        if label not in table.parents and label != ROOT:
            row = loaded.dataset.Y[:, [place]].nonzero()[0][0]
            raise MlxError(
                f"{loaded.table.where(row)}: the hierarchical attribute does not declare the label "
                f"{quoted(label)}.{suggestion(label, table.parents)}"
            )
    # What is noted about tags that users typed does not hold for declared ones.
    notices = tuple(n for n in loaded.dataset.notices if n not in loaded.labels.notices)
    loaded = _under(loaded.changed(notices=notices), table.parents, options)
    return loaded.changed(parents={}) if options.hierarchy is False else loaded


def _named_parents(loaded: Loaded, options: Options) -> Parents:
    """The hierarchy that the options name."""
    data, labels = loaded.dataset, loaded.labels
    if not data.multilabel:
        raise MlxError(
            f"{loaded.table.path} has one class a row, but under a hierarchy a row has that "
            f"class's ancestors too. Name the column with {option('tags')}, not {option('target')}."
        )
    source = loaded.roles.xml if options.hierarchy is True else options.hierarchy
    if not isinstance(source, str | os.PathLike):
        raise MlxError(
            f"{loaded.table.path} has no hierarchy of its own. Give {option('hierarchy')} a file "
            "with the columns label and parent."
        )
    path = user_path(source)
    known = {name: name for name in (*as_names(options.drop), *labels.names)}
    known |= dict(zip(labels.spelt, labels.names, strict=True))
    if path.suffix.lower() == ".xml":
        parents: Parents = {
            known.get(label, label): tuple(known.get(parent, parent) for parent in above)
            for label, above in xml_parents(path).items()
        }
    else:
        parents = read_parents(path, known)
    if not any(map(parents.get, labels.names)):
        raise MlxError(
            f"{path} gives no label of {loaded.table.path} a parent. It has "
            f"{listing(map(quoted, parents), 3)}, and they are "
            f"{listing(map(quoted, labels.names), 3)}."
        )
    return parents


def _needed(loaded: Loaded, parents: Parents) -> Parents:
    """The data's labels and their ancestors."""
    needed = dict.fromkeys(loaded.labels.names)
    for label in reversed(from_the_top(parents)):
        if label in needed:
            needed |= dict.fromkeys(parents.get(label, ()))
    if loaded.roles.kind == "labels" and (leaks := needed.keys() & loaded.dataset.feature_names):
        raise MlxError(
            f"{loaded.table.path}: the hierarchy makes {quoted(min(leaks))} a parent, but that "
            f"column is a feature, which would give the answer away. Add it to {option('labels')}."
        )
    return {label: parents.get(label, ()) for label in needed}


def _without(parents: Parents, left_out: Container[str]) -> Parents:
    """The children of a label that is left out go under its parents."""
    nearest: dict[str, tuple[str, ...]] = {}
    for label in from_the_top(parents):
        above = (nearest[parent] if parent in left_out else (parent,) for parent in parents[label])
        nearest[label] = tuple(dict.fromkeys(chain.from_iterable(above)))
    return {label: nearest[label] for label in parents if label not in left_out}


def _under(loaded: Loaded, all_parents: Parents, options: Options) -> Loaded:
    """The dataset with its labels' ancestors, less the labels that are rare or dropped."""
    data, labels, table = loaded.dataset, loaded.labels, loaded.table
    parents = table.parents or _needed(loaded, all_parents)
    names, column = list(parents), {label: place for place, label in enumerate(parents)}
    hierarchy = Hierarchy(names, parents)
    to_new_places = placement([[label] for label in labels.names], column, len(names))
    Y_as_read = data.Y @ to_new_places
    Y = hierarchy.lifted(Y_as_read)

    least = options.min_label_count
    _, common = common_labels(table, names, names, Y[: table.n_train].sum(axis=0), least)
    kept = _without(parents, {*common.rare, *as_names(options.drop)})
    if not kept:
        raise MlxError(
            f"{table.path}: {option('min_label_count')} and {option('drop')} leave no label."
        )

    def of_kept(matrix: Matrix) -> Matrix:
        matrix = matrix[:, [column[label] for label in kept]]
        return matrix if is_sparse(matrix) else np.ascontiguousarray(matrix)

    unknown = None
    if data.unknown is not None:
        # A new ancestor is unknown if a label under it is, and none is on.
        unknown = data.unknown.astype(np.uint8) @ to_new_places
        is_new = to_new_places.sum(axis=0) == 0
        unknown = of_kept(np.where(is_new, hierarchy.lifted(unknown), unknown) > Y)
    label_options = {**data.notation.label_options, "min_label_count": least}
    spelling = dict(zip(labels.names, labels.spelt, strict=True))
    spelt = tuple(spelling.get(label, label) for label in kept)
    labels = labels._replace(Y=of_kept(Y), names=tuple(kept), spelt=spelt, unknown=unknown)
    loaded = loaded._replace(options=options, labels=labels).changed(
        Y=labels.Y,
        label_names=labels.names,
        gold=None if data.gold is None else of_kept(hierarchy.lifted(data.gold @ to_new_places)),
        unknown=unknown,
        parents=kept,
        notation=replace(data.notation, hierarchy=all_parents, label_options=label_options),
    )
    n_completed = np.count_nonzero(Y.sum(axis=1) > Y_as_read.sum(axis=1))
    notices = [] if table.parents else _notices(table, parents, int(n_completed))
    return _noting(loaded, *common.notices, *notices)


def _notices(table: Table, parents: Parents, n_completed: int) -> list[str]:
    notices = []
    if n_completed:
        notices.append(
            f"{table.path}: {n_completed:,} of {len(table):,} rows lack an ancestor of one of "
            "their labels, and are given it."
        )
    has_child = {parent for above in parents.values() for parent in above}
    if alone := [label for label, above in parents.items() if not above and label not in has_child]:
        notices.append(
            f"{table.path}: the hierarchy gives neither a parent nor a child to {listing(alone)}."
        )
    return notices
