"""A copy of a data file without some rows, or with other labels, and otherwise as it was."""

from pathlib import Path

import numpy as np

from mlx._learn.base.arrays import Array, Matrix
from mlx.cleaning.cleaned.relabel import changed_cells
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.formats.arff.writer import xml_path
from mlx.datasets.formats.mulan_xml import read_hierarchy, xml_text
from mlx.datasets.formats.registry import FORMATS, SUFFIXES
from mlx.datasets.formats.storage import pack, read_bytes, unpacked_name
from mlx.datasets.formats.table import NewCells
from mlx.datasets.tags import layouts
from mlx.errors import MlxError, listing, note


def check_format(loaded: Loaded, output: Path) -> None:
    """Refuse an output whose suffix is that of another format than the input's."""
    kind = loaded.table.format or "ARFF"
    if SUFFIXES.get(unpacked_name(output).suffix.lower(), kind) != kind:
        suffix = FORMATS[kind].suffixes[0]
        raise MlxError(
            f"The edited data keeps the input's format, {kind}, so {output} should end in {suffix}."
        )
    if kind == "Excel":
        from mlx.datasets.formats.excel.writer import check_workbook_suffix

        check_workbook_suffix(loaded.table.path, output)


def label_file(loaded: Loaded, output: Path) -> dict[Path, bytes]:
    """The XML file that goes beside the output, if the data has or needs one."""
    table, roles = loaded.table, loaded.roles
    if roles.kind != "labels" or not (roles.xml or table.format in (None, "ARFF")):
        return {}
    if roles.xml:
        return {xml_path(output): read_bytes(roles.xml)}  # with its hierarchy
    return {xml_path(output): xml_text(loaded.dataset.label_columns).encode()}


def rewritten(
    loaded: Loaded, keep: Array, Y: Matrix, output: Path, known: Array | None = None
) -> bytes:
    """The file with only the rows of the mask ``keep``, and with the labels ``Y``.

    ``known`` marks the unknown cells that are to be written.
    """
    rewrite = FORMATS[loaded.table.format or "ARFF"].rewrite
    kept, changes = edited_cells(loaded, keep, Y, known)
    return pack(output, rewrite(loaded.whole, loaded.options, kept, changes))


def edited_cells(
    loaded: Loaded, keep: Array, Y: Matrix, known: Array | None = None
) -> tuple[Array, NewCells]:
    """As ``rewritten``, but gives a mask of the whole table's rows that stay, and its new cells."""
    changes = changed_cells(loaded, _with_parents(loaded, keep, Y), known)
    # Rows that are not labelled yet are not in the dataset, and stay as they are.
    kept = np.ones(len(loaded.whole), dtype=bool)
    kept[loaded.rows] = keep
    first_rows = layouts.first_rows_of_items(loaded.whole, loaded.options)
    kept = kept[first_rows]
    for row, cells in changes.items():
        if first_rows[row] != row and not any(cells.values()):  # An item has lost a tag.
            kept[row] = False
    return kept, changes


def _with_parents(loaded: Loaded, keep: Array, Y: Matrix) -> Matrix:
    """MULAN refuses a row that has a label but not the one above it in the XML file."""
    if loaded.dataset.hierarchy:
        return loaded.dataset.hierarchy.lifted(Y)
    old, place_of = loaded.dataset.Y, {name: n for n, name in enumerate(loaded.labels.spelt)}
    hierarchy = read_hierarchy(loaded.roles.xml) if loaded.roles.xml else {}
    if not any(hierarchy.values()):
        return Y
    lifted = Y.copy()
    for child in hierarchy.keys() & place_of.keys():
        for parent in (place_of[name] for name in hierarchy[child] if name in place_of):
            # Only a link that the data kept to is enforced.
            if (old[:, place_of[child]] <= old[:, parent]).all():
                lifted[:, parent] |= Y[:, place_of[child]]
    if added := [name for name, n in place_of.items() if (lifted[keep, n] != Y[keep, n]).any()]:
        note(f"Rows with a label under {listing(added)} in {loaded.roles.source} get that one too.")
    return lifted
