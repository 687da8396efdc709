"""What particular programs write, in workbooks, exports and Clus's ARFF."""

import csv
import io
import json
import re
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow.parquet import write_table
from scipy.sparse import csr_array

from mlx.cleaning.cleaned.rewrite import rewritten
from mlx.datasets import load
from mlx.datasets.formats.excel.escapes import escaped, unescaped
from mlx.datasets.load import open_source
from mlx.datasets.options import Options


def workbook(file, rows, change):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(plain := io.BytesIO())
    path = file("d.xlsx", b"")
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(path, "w") as new:
        for part in old.namelist():
            new.writestr(part, change(old.read(part).decode()))
    return path


def with_values(values, calculated=False):
    def change(xml):
        xml = re.sub(r"</f><v ?(/>|></v>)", lambda _: f"</f><v>{values.pop(0)}</v>", xml)
        return xml.replace(' fullCalcOnLoad="1"', "") if calculated else xml

    return change


def test_formulas_saved_as_zero_count_only_once_they_are_calculated(file, refusal):
    rows = [["x", "y", "class"], ["=1-1", "=A2*2", "a"], ["=1+1", "=A3*2", "b"]]
    path = workbook(file, rows, with_values([0, 0, 2, 0]))
    assert "formula in B2 has never been calculated" in refusal(path)
    assert load(workbook(file, rows, with_values([0, 0, 2, 4]))).X.tolist() == [[0, 0], [2, 4]]
    path = workbook(file, rows, with_values([0, 0, 2, 0], calculated=True))
    assert load(path).X.tolist() == [[0, 0], [2, 0]]


def test_escapes_are_undone_once(file, edited):
    escapes = {"RETURN": "_x000D_", "TYPED": "_x005F_x0020_", "FACE": "_xD83D__xDE00_"}
    rows = [["x", "RETURN\nt"], [1, "aRETURN\nbTYPED"], [2, "a"], [3, "FACE"]]
    path = workbook(file, rows, lambda xml: re.sub("|".join(escapes), lambda m: escapes[m[0]], xml))
    assert load(path, tags="t").label_names == ("a", "b_x0020_", "😀")
    out = load(edited(path, [1, 1, 1], Y := [[1, 1, 0], [0, 1, 0], [0, 0, 1]], tags="t"), tags="t")
    assert (out.label_names, out.Y.tolist()) == (("a", "b_x0020_", "😀"), Y)


@settings(derandomize=True)
@given(st.lists(st.sampled_from(["_", "x", "000D", "005F", "\r", "\x01", "é"])).map("".join))
def test_escaping_can_be_undone(text):
    assert unescaped(escaped(text)) == text


@pytest.mark.parametrize("name", ["d.txt", "d.csv"])
def test_doccano_quotes_its_fasttext_lines(file, edited, name):
    texts = ['late, and "wet"', "two\nlines", "plain", "again, late"]
    labels = ["__label__a __label__b", "__label__b", "__label__a", "__label__a"]
    csv.writer(out := io.StringIO()).writerows(
        [f"{a} {b} "] for a, b in zip(labels, texts, strict=True)
    )
    path = file(name, out.getvalue())
    data = load(path)
    assert (data.aside["text"].tolist(), data.Y.tolist()) == (
        texts,
        [[1, 1], [0, 1], [1, 0], [1, 0]],
    )
    copy = edited(path, [1, 0, 1, 1], [[0, 1], [0, 1], [1, 1], [1, 0]])
    assert list(csv.reader(io.StringIO(copy.read_text()))) == [
        ['__label__b late, and "wet" '],
        ["__label__a __label__b plain "],
        ["__label__a again, late "],
    ]


def test_other_fasttext_files_keep_their_quotes(file):
    data = load(file("d.txt", '"Fine" __label__a\n__label__b "no, ""never"""\n'))
    assert data.aside["text"].tolist() == ['"Fine"', '"no, ""never"""']


def arrays(*answers):
    """A cell as Hugging Face saves a list of lists to CSV."""
    cell = np.empty(len(answers), object)
    for place, tags in enumerate(answers):
        cell[place] = np.array(tags, object)
    return str(cell)


def table(file, header, cells):
    csv.writer(out := io.StringIO()).writerows(
        [["x", *header], *([n, *c] for n, c in enumerate(cells))]
    )
    return file("d.csv", out.getvalue())


def test_argilla_arrays_inside_a_list(file, edited, refusal):
    path = table(file, ["t"], [[arrays(["a", "b) array(c"])], [arrays(["a"])], [arrays([])]])
    data = load(path, tags="t")
    assert (data.label_names, data.Y.tolist()) == (("a", "b) array(c"), [[1, 1], [1, 0], [0, 0]])
    Y = [[1, 1], [0, 1], [1, 0]]
    assert load(edited(path, [1, 1, 1], Y, tags="t"), tags="t").Y.tolist() == Y
    assert "several annotators" in refusal(table(file, ["t"], [[arrays(["a"], ["b"])]]), tags="t")
    assert "cut short" in refusal(table(file, ["t"], [["[None array(['a'])]"]]), tags="t")


def test_two_single_answers_are_not_two_tags(file, refusal):
    cells = [["['a' 'b']", "['submitted' 'submitted']"], ["['a']", "['submitted']"]]
    path = table(file, ["t.responses", "t.responses.status"], cells)
    assert "several annotators" in refusal(path, tags="t.responses")


def label_studio(**answers):
    results = [
        {"from_name": name, "type": "choices", "value": {"choices": tags}}
        for name, tags in answers.items()
    ]
    return [{"result": results}]


@pytest.mark.parametrize("shape", [label_studio, dict])
@pytest.mark.parametrize("question", [["theme", "sub"], "theme,sub"])
def test_several_questions(file, edited, refusal, shape, question):
    cells = [
        shape(theme=["food"], sub=["soup"], mood=["glad"]),
        shape(theme=["room"], mood=["sad"]),
        shape(theme=["room"], sub=["bed"]),
    ]
    path = file("d.json", json.dumps([{"x": n, "t": cell} for n, cell in enumerate(cells)]))
    data = load(path, tags="t", question=question)
    assert data.label_names == ("bed", "food", "room", "soup")
    assert data.Y.tolist() == [[0, 1, 0, 1], [0, 0, 1, 0], [1, 0, 1, 0]]
    Y = [[1, 0, 1, 0], [1, 0, 1, 1], [1, 0, 1, 0]]
    out = json.loads(edited(path, [1, 1, 1], Y, tags="t", question=question).read_text())
    assert out[0]["t"] == shape(theme=["room"], sub=["bed"], mood=["glad"])
    assert out[1]["t"] == shape(theme=["room"], mood=["sad"], sub=["bed", "soup"])
    assert "no question 'hue'" in refusal(path, tags="t", question=["theme", "hue"])


def test_a_tag_goes_to_the_column_of_its_question(file, edited):
    path = table(file, ["theme", "sub"], [["food", "soup;salad"], ["room", "bed"]])
    out = edited(path, [1, 1], [[0, 1, 0, 1, 1], [0, 0, 1, 1, 1]], tags=["theme", "sub"])
    assert out.read_text().splitlines()[2] == "1,room,salad;soup"


def test_a_tag_is_removed_under_any_spelling(file, edited):
    cells = [{"Bill": 1, "log": 1}, {"bill": 1, "log": 0}, {"bill": 0, "log": 1}, {"bill": 1}]
    path = file("d.json", json.dumps([{"x": n, "t": cell} for n, cell in enumerate(cells)]))
    out = edited(path, [1] * 4, [[0, 1], [1, 0], [0, 1], [1, 0]], tags="t")
    assert json.loads(out.read_text())[0]["t"] == {"Bill": 0, "log": 1}


def test_a_gap_among_tags_is_blank_once_blanks_have_a_meaning(file):
    path = table(file, ["t"], [["a;b"], ["NA"], ["a"]])
    assert load(path, tags="t", blank_labels="off").Y.tolist() == [[1, 1], [0, 0], [1, 0]]
    assert load(table(file, ["t"], [["EU;NA"], ["NA"]]), tags="t").label_names == ("EU", "NA")


def test_labels_may_be_sparse(file):
    loaded = open_source(path := table(file, ["t"], [["a; b"], ["c"], ["a"]]), Options(tags="t"))
    Y = csr_array(np.array([[1, 1, 0], [0, 1, 1], [0, 0, 0]], np.uint8))
    for given_as in (loaded, loaded.changed(Y=csr_array(loaded.dataset.Y))):
        content = rewritten(given_as, np.ones(3, bool), Y, path)
        assert content.decode().splitlines() == ["x,t", "0,a; b", "1,c; b", "2,"]


def test_class_names_make_a_feature_nominal(file):
    features = {"way": {"names": ["web", "mail"], "_type": "ClassLabel"}}
    stored = pa.table({"way": [1, 0, -1], "class": ["a", "b", "a"]})
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    write_table(stored.replace_schema_metadata(metadata), path := file("d.parquet", b""))
    data = load(path)
    assert data.features[0].categories == ("web", "mail")
    np.testing.assert_array_equal(data.X.ravel(), [1, 0, np.nan])


def test_class_names_of_a_table_in_memory():
    features = {"label": {"names": ["no", "yes"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    stored = pa.table({"x": [5, 6, 7], "label": [1, -1, 0]}).replace_schema_metadata(metadata)
    data = load(stored, target="label")
    assert (data.label_names, data.Y.tolist()) == (("no", "yes"), [1, 0])


def clus(file, labels, rows, attribute="x numeric"):
    header = f"@relation r\n@attribute {attribute}\n@attribute class hierarchical {labels}\n@data\n"
    return file("d.arff", header + "".join(f"{n},{row}\n" for n, row in enumerate(rows)))


@pytest.mark.parametrize(
    ("attribute", "name"),
    [
        ("salt_5%_early numeric % in water", "salt_5%_early"),
        ("%fat\treal", "%fat"),
        ("5%{0,1}", "5%"),
        ("x numeric%no real name", "x"),
    ],
)
def test_a_percent_sign_in_a_name(file, attribute, name):
    assert load(clus(file, "a,b", "ab", attribute)).feature_names == (name,)


def test_clus_marks_levels_by_dots_and_no_label_by_n(file, edited):
    path = clus(file, "A,A.1,B", ["A.1@B", "n", "A"])
    data = load(path)
    assert (data.parents["A.1"], data.Y.tolist()) == (("A",), [[1, 1, 1], [0, 0, 0], [1, 0, 0]])
    out = edited(path, [1, 1, 1], [[0, 0, 0], [0, 0, 1], [1, 0, 0]])
    assert out.read_text().splitlines()[-3:] == ["0,n", "1,B", "2,A"]


def test_declared_names_overrule_those_marks(file):
    data = load(clus(file, "n,v1.2,v1.2/a", ["n", "v1.2/a"]))
    assert (data.label_names, data.Y.tolist()) == (("n", "v1.2", "v1.2/a"), [[1, 0, 0], [0, 1, 1]])
