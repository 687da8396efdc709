"""Whatever a workbook ties to a row must follow that row when others are removed."""

import io
import re
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.chart import BarChart, Reference
from openpyxl.formatting.rule import FormulaRule
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.pagebreak import Break
from openpyxl.worksheet.table import Table

from mlx.datasets.formats.excel.writer import rewrite_excel
from mlx.datasets.formats.registry import read_table
from mlx.datasets.options import Options
from mlx.errors import MlxError

CASES = Path(__file__).parent / "workbooks"
SHEET = "xl/worksheets/sheet1.xml"


def ten_rows():
    """A header, and rows 2 to 11 that each hold their own number."""
    book = openpyxl.Workbook()
    book.active.title = "Ann's data"
    book.active.append(["id", "x", "tag"])
    for number in range(2, 12):
        book.active.append([f"r{number}", number, "old"])
    return book


def parts_of(content):
    with ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def saved(book, path, change=None):
    book.save(path)
    parts = parts_of(path.read_bytes())
    if change:
        change(parts)
    with ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path


def edited(path, removed, changes=None):
    table = read_table(path, options := Options(sheet=1))
    return rewrite_excel(table, options, ~np.isin(table.lines, list(removed)), changes or {})


def reopened(content):
    return openpyxl.load_workbook(io.BytesIO(content))


def test_a_merged_range_follows_its_rows_or_the_edit_is_refused(mlx, tmp_path):
    folder, out = CASES / "xlsx-merged", tmp_path / "out.xlsx"
    command = "edit", folder / "in.xlsx", "--tags", "tags", "--drop", "id", "-o", out, "--apply"
    with pytest.raises(MlxError, match="C6:C7 are merged"):
        edited(folder / "in.xlsx", [], {5: {2: "billing"}})
    assert mlx(*command, folder / "remove.csv").exit_code == 0
    before, after = (openpyxl.load_workbook(path).active for path in (folder / "in.xlsx", out))
    assert list(after.values)[1:] == list(before.values)[2:]
    assert str(after.merged_cells) == "C5:C6"
    with pytest.raises(MlxError, match="row 6, which holds their value"):
        edited(folder / "in.xlsx", [6])
    for removed in ([7], [6, 7]):
        assert "mergeCell" not in parts_of(edited(folder / "in.xlsx", removed))[SHEET]


def test_hidden_rows_tables_notes_and_links_follow():
    path = CASES / "xlsx-row-settings/in.xlsx"
    book = reopened(content := edited(path, [3]))
    sheet, before = book.active, list(openpyxl.load_workbook(path).active.values)
    assert list(sheet.values) == before[:2] + before[3:]
    assert [row for row, settings in sheet.row_dimensions.items() if settings.hidden] == [9]
    assert sheet.tables["T"].ref == sheet.tables["T"].autoFilter.ref == "A1:F20"
    assert (sheet["C5"].comment.text, sheet["A6"].hyperlink.ref) == ("on id 4", "A6")
    assert book["Notes"]["A1"].value == "=SUM(Sheet!B2:B20)"
    assert ":Row>4<" in parts_of(content)["xl/drawings/commentsDrawing1.vml"]

    content = edited(path, [6, 7])
    assert not any(c.comment or c.hyperlink for row in reopened(content).active for c in row)
    assert ":Row>" not in parts_of(content)["xl/drawings/commentsDrawing1.vml"]


@given(st.sets(st.integers(2, 11), max_size=9), st.integers(2, 11), st.integers(2, 11))
def test_each_range_covers_the_rows_that_it_covered(tmp_path, removed, one, other):
    first, last = sorted((one, other))
    book, cells = ten_rows(), f"B{first}:B{last}"
    sheet, named = book.active, f"'Ann''s data'!$B${first}:$B${last}"
    sheet.row_dimensions[first].height = 40
    sheet.add_data_validation(DataValidation("list", '"A5,B9"', sqref=cells))
    sheet.conditional_formatting.add(cells, FormulaRule([f'$A{first}="B9"']))
    book.defined_names["some"] = DefinedName("some", attr_text=named)
    book.create_sheet("sums").append([f"=SUM({named})+B5", "=sums!B5"])
    book = reopened(edited(saved(book, tmp_path / "d.xlsx"), removed))

    sheet = book.active
    now = {cell.value: cell.row for cell in sheet["B"][1:]}
    assert list(now) == sorted(set(range(2, 12)) - removed)
    rows = [row for number, row in now.items() if first <= number <= last]
    tall = [row for row, settings in sheet.row_dimensions.items() if settings.height == 40]
    assert tall == ([] if first in removed else [now[first]])
    validations, formats = sheet.data_validations.dataValidation, list(sheet.conditional_formatting)
    for found in (validations, formats):
        assert [row for rule in found for area in rule.sqref for row, _ in area.cells] == rows
    named = "'Ann''s data'!" + (f"$B${rows[0]}:$B${rows[-1]}" if rows else "#REF!")
    assert book.defined_names["some"].value == named
    assert next(book["sums"].values) == (f"=SUM({named})+B5", "=sums!B5")
    if rows:
        assert validations[0].formula1 == '"A5,B9"'
        assert formats[0].rules[0].formula == [f'$A{rows[0]}="B9"']


def test_filters_charts_and_page_settings_follow(tmp_path):
    book, chart = ten_rows(), BarChart()
    sheet = book.active
    sheet.auto_filter.ref, sheet.print_area, sheet.print_title_rows = "A1:C11", "A1:C11", "1:1"
    sheet.row_breaks.append(Break(id=6))
    sheet.add_data_validation(DataValidation("whole", sqref="B2:B1048576"))
    chart.add_data(Reference(sheet, 2, 2, 2, 11))
    sheet.add_chart(chart, "E8")
    content = edited(saved(book, tmp_path / "d.xlsx"), [2, 4])
    sheet, parts = reopened(content).active, parts_of(content)
    assert (sheet.auto_filter.ref, sheet.print_title_rows) == ("A1:C9", "$1:$1")
    assert sheet.print_area.endswith("$A$1:$C$9")
    assert [mark.id for mark in sheet.row_breaks.brk] == [4]
    assert sheet.data_validations.dataValidation[0].sqref == "B2:B1048576"
    assert "!$B$2:$B$9<" in parts["xl/charts/chart1.xml"]
    assert "row>5<" in parts["xl/drawings/drawing1.xml"]


def test_a_table_is_not_left_without_rows(tmp_path):
    book = ten_rows()
    book.active.add_table(Table(displayName="Few", ref="A1:C3"))
    with pytest.raises(MlxError, match=r"table Few .* Convert to Range"):
        edited(saved(book, tmp_path / "d.xlsx"), [2, 3])


def as_excel_writes(parts):
    """Shared texts, calculated formulas with their chain, and an extension."""
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml"
    texts = ["secret", "two&#13;\nlines"]
    parts["xl/sharedStrings.xml"] = (
        f"<sst {main}><si><t>{'</t></si><si><t>'.join(texts)}</t></si></sst>"
    )
    parts["xl/calcChain.xml"] = f'<calcChain {main}><c r="B6" i="1"/></calcChain>'
    for name in ("sharedStrings", "calcChain"):
        entry = f'<Override PartName="/xl/{name}.xml" ContentType="{kind}.{name}+xml"/></Types>'
        parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", entry)
    for cell, xml in {"A3": 't="s"><v>0', "A4": 't="s"><v>1', "B6": "><f>B5+1</f><v>6"}.items():
        parts[SHEET] = re.sub(f'(<c r="{cell}" ).*?</c>', rf"\1{xml}</v></c>", parts[SHEET])
    lines = "".join(
        f"<x14:sparkline><xm:f>'Ann''s data'!B{n}:C{n}</xm:f>"
        f"<xm:sqref>D{n}</xm:sqref></x14:sparkline>"
        for n in (3, 9)
    )
    parts[SHEET] = parts[SHEET].replace(
        "</worksheet>",
        '<extLst><ext uri="u" xmlns:x14="urn:a" xmlns:xm="urn:b"><x14:sparklineGroups>'
        f"<x14:sparklineGroup><x14:colorSeries/><x14:sparklines>{lines}</x14:sparklines>"
        "</x14:sparklineGroup></x14:sparklineGroups></ext></extLst></worksheet>",
    )
    parts["xl/worksheets/sheet2.xml"] = (
        f'<worksheet {main}><sheetData><row r="1"><c r="A1"><f t="shared" ref="A1:A2" si="0">'
        "'Ann''s data'!B2</f><v>2</v></c></row>"
        '<row r="2"><c r="A2"><f t="shared" si="0"/><v>3</v></c></row></sheetData></worksheet>'
    )


@pytest.mark.filterwarnings("ignore:Unknown extension")
def test_a_workbook_as_excel_writes_it(tmp_path):
    book = ten_rows()
    book.create_sheet("copy")
    path = saved(book, tmp_path / "d.xlsx", as_excel_writes)
    book, parts = reopened(content := edited(path, [3, 5])), parts_of(content)
    assert (book.active["A3"].value, book.active["B4"].value) == ("two\r\nlines", 6)
    assert list(book["copy"].values) == [("='Ann''s data'!B2",), ("='Ann''s data'!#REF!",)]
    assert not re.search("secret|calcChain", str(parts))
    assert re.findall(r"!(\w+:\w+)</xm:f><xm:sqref>(\w+)", parts[SHEET]) == [("B7:C7", "D7")]
    assert "extLst" not in parts_of(edited(path, [3, 9]))[SHEET]


def test_a_sheet_with_prefixed_tags_and_no_cell_addresses(tmp_path):
    def terse(parts):
        text = re.sub(r' r="\w+"', "", parts[SHEET]).replace("xmlns=", "xmlns:x=")
        parts[SHEET] = re.sub(r"<(/?)(?=\w)", r"<\1x:", text)

    book = ten_rows()
    book.active["C4"] = None
    changes = {2: {2: "=A1 <&>"}, 3: {2: ""}}
    sheet = reopened(edited(saved(book, tmp_path / "d.xlsx", terse), [2], changes)).active
    assert list(sheet.values)[1:4] == [("r3", 3, "old"), ("r4", 4, "=A1 <&>"), ("r5", 5, None)]
    assert sheet["C3"].data_type == "s"


def test_macros_stay_and_need_their_suffix(mlx, tmp_path):
    def with_macros(parts):
        parts["xl/vbaProject.bin"] = "the macros"
        parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(
            "openxmlformats-officedocument.spreadsheetml.sheet.main",
            "ms-excel.sheet.macroEnabled.main",
        )

    book = ten_rows()
    book.active["C2"] = book.active["C11"] = "new"
    plain, macros = saved(book, tmp_path / "d.xlsx"), saved(book, tmp_path / "d.xlsm", with_macros)
    options = "--target", "tag", "--drop", "id", "--method", "knn", "--set", "k=2", "-o"
    for source, wrong in ((macros, "out.xlsx"), (plain, "out.xlsm")):
        refused = mlx("edit", source, *options, tmp_path / wrong)
        assert (refused.exit_code, f"ends in {source.suffix}" in refused.stderr) == (2, True)
    assert mlx("edit", macros, *options, tmp_path / "out.xlsm").exit_code == 0
    parts = parts_of((tmp_path / "out.xlsm").read_bytes())
    assert parts["xl/vbaProject.bin"] == "the macros"
    assert "macroEnabled.main" in parts["[Content_Types].xml"]
