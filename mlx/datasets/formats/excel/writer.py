"""An edited copy of a user's workbook.

The parts of the archive are edited as XML. Saving through openpyxl would drop all that it does not
model (shapes, sparklines, newer validations), and would move cells but nothing that refers to them.
"""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, TreeBuilder, tostring
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZipFile

from mlx._learn.base.arrays import Array
from mlx.datasets.formats.excel.escapes import escaped
from mlx.datasets.formats.excel.reader import opened, sheet_parts
from mlx.datasets.formats.excel.references import Deletion, local_name
from mlx.datasets.formats.storage import read_bytes, unpacked_name
from mlx.datasets.formats.table import NewCells, Table
from mlx.datasets.options import Options
from mlx.errors import MlxError

_CONTENT_TYPES = "[Content_Types].xml"
# The content types of the parts, other than sheets and the workbook, that can refer to a sheet.
_REFERRING = re.compile(r"(chart|chartex|pivotCacheDefinition|controlproperties)\+xml")


def check_workbook_suffix(source: Path, output: Path) -> None:
    """Refuse a name under which Excel would not open the copy."""
    with ZipFile(io.BytesIO(read_bytes(source))) as archive:
        macros = b"macroEnabled.main" in archive.read(_CONTENT_TYPES)
    right, wrong = (".xlsm", ".xlsx") if macros else (".xlsx", ".xlsm")
    if unpacked_name(output).suffix.lower() == wrong:
        raise MlxError(
            f"{source} is a workbook {'with' if macros else 'without'} macros, and so is its copy. "
            f"Excel opens that only if {output} ends in {right}."
        )


def rewrite_excel(table: Table, options: Options, keep: Array, changes: NewCells) -> bytes:
    """The workbook with only the rows of ``keep``, and with these cells changed."""
    from openpyxl.packaging.relationship import get_dependents, get_rels_path

    layout, content, out = table.layout, read_bytes(table.path), io.BytesIO()
    assert layout
    deletion = Deletion(layout.sheet, table.lines[~keep].tolist())
    new_cells = {
        int(table.lines[row]): {layout.places[index] + 1: text for index, text in cells.items()}
        for row, cells in changes.items()
        if keep[row]
    }
    with opened(table.path, content):
        reader, sheets = sheet_parts(content)
        parts = {name: reader.archive.read(name) for name in reader.archive.namelist()}
        types = {part.PartName[1:]: part.ContentType for part in reader.package.Override}
        sheet = sheets[layout.sheet]
        links = get_rels_path(sheet)
        attached = get_dependents(reader.archive, links) if links in parts else []
        on_sheet = {sheet, *(link.target for link in attached if link.TargetMode != "External")}
        workbook = reader.parser.workbook_part_name
        to_edit = {
            workbook,
            *sheets.values(),
            *(part for part in on_sheet if part.endswith(".xml")),
        }
        to_edit |= {part for part, kind in types.items() if _REFERRING.search(kind)}
        trees = {part: _parse(parts[part]) for part in parts if part in to_edit}

        _check_merges(table.path, trees[sheet], deletion, new_cells)
        _edit_rows(trees[sheet], deletion, new_cells)
        for part, tree in trees.items():
            if part in on_sheet and local_name(tree) == "table":
                _check_table(table.path, tree, deletion)
            _unshare_formulas(tree)
            deletion.follow(tree, here=part in on_sheet)
            for calculation in _children(tree, "calcPr"):
                calculation.set("fullCalcOnLoad", "1")
        for part in on_sheet & parts.keys():
            if part.endswith(".vml"):
                parts[part] = deletion.follow_shapes(parts[part])
        for part, kind in types.items():
            if kind.endswith("sharedStrings+xml") and part in parts:
                trees[part] = _used_strings(_parse(parts[part]), list(trees.values()))
        # The chain lists the cells that hold formulas. Excel builds it again.
        for part in (_CONTENT_TYPES, get_rels_path(workbook)):
            trees[part] = tree = _parse(parts[part])
            tree[:] = [entry for entry in tree if "calcChain" not in str(entry.attrib)]

    with ZipFile(out, "w", ZIP_DEFLATED) as archive:
        for part, data in parts.items():
            if not part.endswith("/calcChain.xml"):
                archive.writestr(part, _serialize(trees[part]) if part in trees else data)
    return out.getvalue()


def _parse(xml: bytes) -> Element:
    """A tree whose tags keep their prefixes, since Excel names some of those in attributes."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.Parse(xml, True)
    return builder.close()


def _serialize(tree: Element) -> bytes:
    # Written bare, a carriage return would be read as a line feed.
    return tostring(tree, "utf-8", xml_declaration=True).replace(b"\r", b"&#13;")


def _children(element: Element, *path: str) -> Iterator[Element]:
    for child in element:
        if local_name(child) == path[0]:
            yield from _children(child, *path[1:]) if path[1:] else [child]


def _check_merges(path: Path, sheet: Element, deletion: Deletion, new_cells: NewCells) -> None:
    """Merged cells show the first one's value in every row, so no edit of one row can be right."""
    from openpyxl.utils import range_boundaries

    for merge in _children(sheet, "mergeCells", "mergeCell"):
        left, top, right, bottom = range_boundaries(merge.attrib["ref"])
        rows = range(top, bottom + 1)
        if relabelled := [r for r in rows if any(left <= c <= right for c in new_cells.get(r, ()))]:
            edit = f"row {relabelled[0]} cannot be relabelled"
        elif deletion.span(top, bottom) and not deletion.span(top, top):
            edit = f"row {top}, which holds their value, cannot be removed"
        else:
            continue
        raise MlxError(
            f"{path}: the cells {merge.attrib['ref']} are merged, so {edit}. "
            "Unmerge them in a spreadsheet program, save, and run this command again."
        )


def _check_table(path: Path, table: Element, deletion: Deletion) -> None:
    from openpyxl.utils import range_boundaries

    _, top, _, bottom = range_boundaries(table.attrib["ref"])
    header, totals = int(table.get("headerRowCount", 1)), int(table.get("totalsRowCount", 0))
    bands = [(top + header, bottom - totals)]
    if header:
        bands.append((top, top))
    if totals:
        bands.append((bottom, bottom))
    if not all(deletion.span(*band) for band in bands):
        raise MlxError(
            f"{path}: the Excel table {table.get('displayName')} would lose its header, its totals "
            "or all its rows. In Excel, choose Convert to Range for it, save, and try again."
        )


def _edit_rows(sheet: Element, deletion: Deletion, new_cells: NewCells) -> None:
    from openpyxl.utils import column_index_from_string, get_column_letter

    (data,) = _children(sheet, "sheetData")
    kept, number = [], 0
    for row in data:
        # A row or a cell that does not state its place follows the one before.
        number = int(float(row.get("r", number + 1)))
        if not (span := deletion.span(number, number)):
            continue
        cells, column = {}, 0
        for cell in _children(row, "c"):
            letters = cell.get("r", "").rstrip("0123456789")
            column = column_index_from_string(letters) if letters else column + 1
            cells[column] = cell
            # Formulas become their values, which the labels were judged by and must not change.
            cell[:] = [child for child in cell if local_name(child) != "f"]
            cell.attrib.pop("cm", None)
        for column, text in new_cells.get(number, {}).items():
            _set(cells.setdefault(column, Element(row.tag.removesuffix("row") + "c")), text)
            row.attrib.pop("spans", None)
        for column, cell in cells.items():
            cell.set("r", f"{get_column_letter(column)}{span.start}")
        row.set("r", str(span.start))
        row[:] = [cells[column] for column in sorted(cells)]
        kept.append(row)
    data[:] = kept


def _set(cell: Element, text: str) -> None:
    """Give a cell this value, in its old type if that can hold it."""
    prefix, kind = cell.tag.removesuffix("c"), cell.attrib.pop("t", "n")
    cell[:] = []
    if kind == "b" and text.lower() in ("true", "false"):
        cell.set("t", "b")
        SubElement(cell, f"{prefix}v").text = str(int(text.lower() == "true"))
    elif kind in ("n", "b") and re.fullmatch(r"0|-?[1-9][0-9]{0,14}", text):
        SubElement(cell, f"{prefix}v").text = text
    elif text:
        cell.set("t", "inlineStr")
        string = SubElement(cell, f"{prefix}is")
        SubElement(string, f"{prefix}t", {"xml:space": "preserve"}).text = escaped(text)


def _unshare_formulas(sheet: Element) -> None:
    """Write out each filled-down formula that reads another sheet, as its copies will differ."""
    from openpyxl.formula.translate import Translator

    masters = {}
    for cell in _children(sheet, "sheetData", "row", "c"):
        for formula in _children(cell, "f"):
            if (group := formula.get("si")) and "!" in (formula.text or ""):
                masters[group] = Translator(f"={formula.text}", cell.attrib["r"])
            if group in masters:
                formula.text = masters[group].translate_formula(cell.attrib["r"])[1:]
                formula.attrib.clear()


def _used_strings(strings: Element, sheets: list[Element]) -> Element:
    """Blank the shared texts that no cell shows, so that the removed rows are really gone."""
    cells = (cell for sheet in sheets for cell in _children(sheet, "sheetData", "row", "c"))
    used = {int(v.text or -1) for c in cells if c.get("t") == "s" for v in _children(c, "v")}
    strings.attrib.pop("count", None)
    for index, string in enumerate(_children(strings, "si")):
        if index not in used:
            string[:] = [Element(string.tag.removesuffix("si") + "t")]
    return strings
