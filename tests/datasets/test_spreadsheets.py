import csv
import io
from datetime import datetime

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_array_equal

from mlx.datasets import load

ROWS = [
    ["id", "weight, kg", "colour", "wet", "old"],
    ["007", "1.5", "None", "1", "0"],
    ["008", "", "grün", "0", "1"],
    ["009", "-1234.25", "NA", "1", "1"],
]


def saved(rows=ROWS, encoding="utf-8", **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue().encode(encoding)


def swapped(words):
    return [ROWS[0], *([words.get(cell, cell) for cell in row] for row in ROWS[1:])]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


COMMAS = {"1.5": "1,5", "-1234.25": "-1234,25"}
WAYS = {
    "plain": saved(),
    "tabs in UTF-16": saved(delimiter="\t", encoding="utf-16"),
    "bars and CR": saved(delimiter="|", lineterminator="\r"),
    "BOM, all quoted": saved(encoding="utf-8-sig", quoting=csv.QUOTE_ALL),
    "German": saved(swapped(COMMAS), "cp1252", delimiter=";"),
    "quoted decimal commas": saved(swapped(COMMAS)),
    "thousands": saved(swapped({"-1234.25": "-1,234.25"})),
    "German thousands": saved(swapped(COMMAS | {"-1234.25": "-1.234,25"}), delimiter=";"),
    "sep line": b"sep=;\r\n" + saved(delimiter=";"),
    "title": saved([["Stones, 2020"], [], *swapped(COMMAS)], delimiter=";"),
    "padded title": saved([["Stones", "", "", "", ""], ["by", "Ann", "", "", ""], *ROWS]),
    "long note": saved([["by", "Ann", "2020"], [], *ROWS]),
    "blank rows": saved([[], *ROWS[:2], [""] * 5, *ROWS[2:], [" "]]),
    "blank columns": saved([["", *row, "", ""] for row in ROWS]),
    "padded": b"\n".join(b" , ".join(b'"%s"' % c.encode() for c in row) + b" " for row in ROWS),
    "yes and no": saved(swapped({"1": "Yes", "0": "NO"})),
    "true and false": saved(swapped({"1": "TRUE", "0": "false"})),
    "floats": saved(swapped({"1": "1.0", "0": "0.0"})),
    "NA from R": saved(swapped({"": "NA"})),
    "row names": saved([["", *ROWS[0]], *([n, *row] for n, row in enumerate(ROWS[1:]))]),
    "xlsx": workbook(
        notes=[["nothing here"]],
        stones=[["Stones"], [], *swapped({"1.5": 1.5, "": None, "1": True, "0": 0})],
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_gives_the_same_data(file, way):
    data = load(file("d.xlsx" if way == "xlsx" else "d.csv", WAYS[way]), labels="last:2", drop="id")
    assert data.feature_names == ("weight, kg", "colour")
    assert data.features[1].categories == ("NA", "None", "grün")
    assert_array_equal(data.X, [[1.5, 1], [np.nan, 2], [-1234.25, 0]])
    assert data.Y.tolist() == [[1, 0], [0, 1], [1, 1]]
    assert data.aside["id"].tolist() == ["007", "008", "009"]


@pytest.mark.parametrize(
    ("text", "mention", "settled_by", "X"),
    [
        ("x;class\n1,234;a\n5;b\n", "`decimal`", {"decimal": ","}, [[1.234], [5]]),
        ("x;class\n1,234;a\n5;b\n", "`decimal`", {"decimal": "."}, [[1234], [5]]),
        ("x;z;class\n1.234;0,5;a\n", "`decimal`", {"decimal": ","}, [[1234, 0.5]]),
        ("x,class\n1,a\n2,b\n3kg,a\n", "line 4: '3kg'", {"nominal": "x"}, [[0], [1], [2]]),
        ("5,a\n6,b\n7,a\n", "`header_row`", {"header_row": 0}, [[5], [6], [7]]),
        (
            "u,7,k1\nv,a,k2\nv,b,k3\nv,b,k4\n",
            "header_row=0",
            {"header_row": 0, "tags": "column2", "drop": "column3"},
            [[0], [1], [1], [1]],
        ),
        ("x class\n5 a\n", "`separator`", {"separator": " "}, [[5]]),
        ("a|b;class\nu|v;w\n", "`separator`", {"separator": ";"}, [[0]]),
        ("x,t\n5,a;b\n6,a\n", "`tags`", {"tags": "t"}, [[5], [6]]),
        ("x,p,q\n5,1,no\n6,0,yes\n", "last:2", {"labels": "last:2"}, [[5], [6]]),
        ("x,y\n5,3\n6,4\n", "`target`", {"target": "y"}, [[5], [6]]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(
    file, refusal, text, mention, settled_by, X
):
    path = file("d.csv", text)
    assert mention in refusal(path)
    assert load(path, **settled_by).X.tolist() == X


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("x,z,class\n1,2,a\n3,b\n4,5,a\n", "line 3: found 2 cells"),
        ('x,class\n1,"a\nb"\n2,c,d\n3,a\n', "line 4: found 3 cells"),
        ('x,class\n1,a\n2,"b\n3,a\n', "line 3: a quote is not closed"),
        ("x,x,class\n1,2,a\n", "2 columns are named 'x'"),
        ("x,,class\n1,2,a\n", "column 2 has values but no name"),
        ("x,class\n1,a\nx,class\n2,b\n", "line 3: this repeats line 1"),
        ("x,class\n1,a\n2,\n", "line 3: the class 'class' is unknown"),
        ("x,class\n1,a\n2,b\ninf,a\n", "is infinite"),
        ("x;class\n1.5;a\n2.5;a\n2,5;b\n", "line 4: '2,5'"),
        ("x,class\n1,0.5\n2,0.7\n", "measurement"),
        ("x,class\n", "no rows"),
        ("\n\n", "is empty"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(file, refusal, text, mention):
    assert mention in refusal(file("d.csv", text))


def test_tags(file):
    path = file("d.csv", "x,t\n1,b; a;a\n2,\n3,NA;a\n4,\"['b', 'c;d']\"\n")
    data = load(path, tags="t")
    assert data.label_names == ("NA", "a", "b", "c;d")
    assert data.Y.tolist() == [[0, 1, 1, 0], [0, 0, 0, 0], [1, 1, 0, 0], [0, 0, 1, 1]]
    assert "1 row has a blank" in data.notices[0]
    common = load(path, tags="t", min_label_count=2)
    assert (common.label_names, len(common)) == (("a", "b"), 4)
    assert "left out 2 of 4" in common.notices[0]


def test_tags_that_look_like_numbers_or_have_two_separators(file, refusal):
    assert load(file("d.csv", "x;t\n5;1,0\n6;2\n"), tags="t").label_names == ("0", "1", "2")
    path = file("d.csv", 'x,t\n5,"a, b;c"\n')
    assert "`tag_separator`" in refusal(path, tags="t")
    assert load(path, tags="t", tag_separator=";").label_names == ("a, b", "c")


def test_numbers_as_categories_keep_their_text_and_numeric_order(file):
    data = load(file("d.csv", "zip,class\n10,2\n09,10\n9,2\n10.0,2\n"), nominal="all")
    assert data.features[0].categories == ("09", "9", "10")
    assert (data.X.ravel().tolist(), data.label_names) == ([2, 0, 1, 2], ("2", "10"))


def test_a_few_numbers_and_a_common_word_are_categories(file):
    data = load(file("d.csv", "doors,class\n" + "2,a\n3,b\n5more,a\n" * 3))
    assert data.features[0].categories == ("2", "3", "5more")
    assert "read as categories" in data.notices[0]


def test_text_columns_stay_as_written(file):
    data = load(file("d.csv", 'body,class\n"two\nlines",a\n,b\nNA,a\n'), text=["body"])
    assert (data.X.shape, data.text) == ((3, 0), ("body",))
    assert data.aside["body"].tolist() == ["two\nlines", "", "NA"]


def test_workbook_dates_sheets_and_formulas(file, refusal):
    rows = [["day", "class"], [datetime(1970, 1, 3), "a"], [datetime(1970, 1, 1, 0, 1), "b"]]
    path = file("d.xlsx", workbook(one=rows, two=[["x", "class"], ["=1+1", "a"]]))
    assert "no sheet 'on'. Did you mean 'one'" in refusal(path, sheet="on")
    assert load(path, sheet="one").X.tolist() == [[172_800], [60]]
    assert load(path, sheet=1, text="day").aside["day"][1] == "1970-01-01T00:01:00"
    assert "formula in A2" in refusal(path, sheet="two")
    assert "`sheet`" in refusal(file("e.xlsx", workbook(one=rows, two=rows)))
    assert "not an .xlsx workbook" in refusal(file("f.xlsx", b"x,class\n1,a\n"))


@pytest.mark.parametrize(
    ("cells", "mention"),
    [
        (["red", "blue", "RED"], "line 4 and line 2 are spelt nearly alike in 'c'"),
        (["03/01/2024", "01/02/2024"], "write them as 2024-01-31"),
    ],
)
def test_likely_slips_get_a_notice(file, cells, mention):
    [notice] = load(file("d.csv", "c,class\n" + "".join(f"{c},a\n" for c in cells))).notices
    assert mention in notice


def test_cells_merged_over_rows_hold_their_value_in_each(file):
    book = openpyxl.load_workbook(io.BytesIO(workbook(one=[["x", "t"], [1, "a"], [2], [3, "b"]])))
    book.active.merge_cells("B2:B3")
    book.save(path := file("d.xlsx", b""))
    data = load(path, tags="t")
    assert data.Y.tolist() == [[1, 0], [1, 0], [0, 1]]
    assert "merged over several rows, first at row 2" in data.notices[0]


@pytest.mark.parametrize(
    ("cells", "X"),
    [
        (["35%", "7.5 %", "-110%", "0"], [0.35, 0.075, -1.1, 0]),
        (["35,5%", "7%", "-", ""], [0.355, 0.07, np.nan, np.nan]),
        (["$1,200.50", "-$3", "$-4", "5"], [1200.5, -3, -4, 5]),
        (["1.200,50 €", "3 €"], [1200.5, 3]),
        (["-", "-", "-", "1.5", "2"], [np.nan, np.nan, np.nan, 1.5, 2]),
        ([".", "–", "n.a.", "1", "2"], [np.nan, np.nan, np.nan, 1, 2]),
    ],
)
def test_units_and_marks_for_missing_leave_numbers_numeric(file, cells, X):
    path = file("d.csv", "dose;t\n" + "".join(f"{cell};a\n" for cell in cells))
    data = load(path, tags="t")
    assert_array_equal(data.X.ravel(), X)
    assert "dose" in data.notices[0]
    assert load(path, tags="t", nominal="dose").nominal.all()


@pytest.mark.parametrize(
    "cells",
    [
        ["5kg", "7 kg", "9kg"],
        ["USD 5", "USD 7", "(9)"],
        ["n.d."] * 9 + ["0.5", "7", "9"],
        ["5%", "$7", "9%", "1%"],
        ["9:30", "10:00", "12:15"],
    ],
)
def test_other_numbers_that_become_categories_get_a_notice(file, cells):
    data = load(file("d.csv", "dose,class\n" + "".join(f"{cell},a\n" for cell in cells)))
    assert "'dose' looks like numbers" in data.notices[0]


def test_classes_with_units_stay_classes(file):
    path = file("d.csv", "x,y\n1,5%\n2,10%\n3,-\n4,5%\n")
    assert load(path, whole_tags="-").label_names == ("-", "10%", "5%")


@pytest.mark.parametrize(
    "text",
    [
        '"x" "class"\n"1" 5.5 "a"\n"2" 6 "b"\n',
        "x\tclass\nMazda\t5.5\ta\nFiat\t6\tb\n",
        '"x";"class"\n"1";5,5;"a"\n"7";6;"b"\n',
    ],
)
@pytest.mark.parametrize("header_row", [None, 1])
def test_a_header_one_cell_short_as_r_writes_it(file, text, header_row):
    data = load(file("d.txt", text), header_row=header_row)
    assert (data.X.tolist(), data.label_names, [*data.aside]) == (
        [[5.5], [6]],
        ("a", "b"),
        ["row_name"],
    )


@pytest.mark.parametrize("text", ["x,z\n1.5,2,a\n2.5,3,b\n", "id,x\n1,2.5,a\n2,3.5,b\n"])
def test_a_header_that_lacks_its_last_name(file, refusal, text):
    assert "found 3 cells under 2" in refusal(file("d.csv", text))


def test_a_first_row_of_text_that_may_be_data_is_pointed_out(file):
    rows = "Soup with leeks,vegan\nRoast with gravy,meat\nBeans on toast,vegan\n"
    (note,) = load(file("d.csv", rows)).notices
    assert "column 2" in note and "header_row=0" in note and "vegan" not in note
    assert not load(file("d.csv", f"dish,diet\n{rows}")).notices


def test_every_tag_with_two_spellings_is_named(file):
    rows = "x,tags\n1,Quick;Vegan\n2,quick\n3,vegan;hot\n"
    (note,) = load(file("d.csv", rows), tags="tags").notices
    assert "'Quick' and 'quick'" in note and "'Vegan' and 'vegan'" in note
    assert "hot" not in note


def test_numbered_columns_mean_that_there_is_no_header(file):
    data = load(file("d.tsv", "one\ta\ntwo\tb\n"), text="column1", tags="column2")
    assert data.aside["column1"].tolist() == ["one", "two"]


@pytest.mark.parametrize("mark", "\t,;")
@pytest.mark.parametrize(
    "notes", [['"Go', "on", 'by 12"'], ['"Go', "on", "by"], ['"Go" she said', "on", "by"]]
)
def test_a_stray_quote_never_swallows_rows(file, refusal, mark, notes):
    rows = [["id", "note", "t"], *([f"n{n}", note, "a"] for n, note in enumerate(notes))]
    path, options = file("d.txt", "\n".join(map(mark.join, rows))), {"tags": "t", "text": "note"}
    assert "quoting='none'" in refusal(path, **options)
    assert load(path, quoting="none", **options).aside["note"].tolist() == notes


def test_a_true_cell_of_several_lines(file):
    options = {"tags": "t", "text": "note"}
    assert len(load(file("d.csv", 't,note\na,"Hello,\nworld, again"\nb,x\n'), **options)) == 2
    assert len(load(file("d.csv", 't,note\na,"1\n2,3"\nb,x\n'), quoting="standard", **options)) == 2


@pytest.mark.parametrize("cells", [["red;blue", "red", "blue"], ["['u', 'v']", "['w']"]])
def test_a_feature_that_lists_values_gets_a_notice(file, cells):
    data = load(file("d.tsv", "c\tclass\n" + "".join(f"{cell}\ta\n" for cell in cells)))
    assert "'c' lists several values" in data.notices[0]
