import bz2
import gzip
import json
import lzma
from pathlib import Path

import arff as liac
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mlx._learn.base.arrays import dense
from mlx.datasets import load
from mlx.datasets.describe import describe

CASES = sorted((Path(__file__).parent / "arff-cases").iterdir())
HEAD = "@relation 'r: -C -1'\n@attribute n numeric\n@attribute c {a,b,nan}\n@attribute y {0,1}\n@data\n"  # noqa: E501
NAN = np.nan


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, refusal, monkeypatch):
    monkeypatch.chdir(case)
    expected = json.loads(Path("expected.json").read_text())
    if "error_mentions" in expected:
        message = refusal("data.arff")
        assert [word for word in expected["error_mentions"] if word not in message] == []
    else:
        found = describe(load("data.arff"))
        assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("row", "values"),
    [
        ("1.5,b,1", [1.5, 1]),
        ("1.5 b\t1,", [1.5, 1]),
        ("'1.5',\"b\",1 % a remark, with a comma", [1.5, 1]),
        ("-.5e1,b,1%remark", [-5, 1]),
        ("NaN,nan,1", [NAN, 2]),
        ("?,?,1", [NAN, NAN]),
        ("2,'\\142',1{3}", [2, 1]),
        ("{0 2.5,1 nan,2 1}", [2.5, 2]),
        ("{0 ?,2 1},", [NAN, 0]),
        ("{1\t'b' 2 1} % remark", [0, 1]),
    ],
)
def test_ways_to_write_a_row(file, row, values):
    data = load(file("d.arff", HEAD + row))
    assert_array_equal(dense(data.X), [values])
    assert data.Y.tolist() == [[1]]


@pytest.mark.parametrize(
    ("row", "mention"),
    [
        ("1,a", "2 values"),
        ("1,a,1,0", "4 values"),
        (",a,1", "'n' is empty"),
        ("1,A,1", "'A' is not a declared value of attribute 'c'"),
        ("1,'a,1", "never closed"),
        ("inf,a,1", "infinite"),
        ("1e999,a,1", "infinite"),
        ("1_0,a,1", "not a number"),
        ("NA,a,1", "not a number"),
        ("'?',a,1", "not a number"),
        ("1\xa0,a,1", "not a number"),
        ("1,a\u2028,1", "not a declared value"),
        ("1,a,1.0", "not a declared value"),
        ("1,a,1,{x}", "weight"),
        ("{1 a,0 1}", "must rise"),
        ("{0 1,0 1}", "must rise"),
        ("{3 1}", "from 0 to 2"),
        ("{0 1,2}", "no value"),
        ("{0 1,,2 1}", "empty entry"),
        ("{0 1", "braces"),
        ("{2 2}", "not a declared value"),
        ("{2 01}", "not a declared value"),
        ("{0 1e999}", "infinite"),
    ],
)
def test_a_broken_row_is_named(file, refusal, row, mention):
    good = "{0 1}" if row.startswith("{") else "1,a,1"
    message = refusal(file("d.arff", f"{HEAD}{good}\n\n{row}\n{good}\n"))
    assert "d.arff, line 8: " in message
    assert mention in message


@pytest.mark.parametrize(
    ("declaration", "mention"),
    [
        ("@attribute n real", "already declared on line 2"),
        ("@attribute d {a,a}", "twice"),
        ("@attribute d {a,,b}", "empty value"),
        ("@attribute d {a,b", "braces"),
        ("@attribute two words numeric", "quote a name"),
        ("@attribute d", "a name and a type"),
        ("@atribute d numeric", "Did you mean '@attribute'"),
        ("@attribute d date 'yyyy-ww'", "'ww'"),
    ],
)
def test_a_broken_declaration_is_named(file, refusal, declaration, mention):
    message = refusal(file("d.arff", HEAD.replace("@data", f"{declaration}\n@data")))
    assert "line 5: " in message
    assert mention in message


SAVED = {
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows": lambda text: text.encode("cp1252"),
    "gz": lambda text: gzip.compress(text.encode()),
    "bz2": lambda text: bz2.compress(text.encode(), 1),
    "xz": lambda text: lzma.compress(text.encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_encodings_and_compression(file, way):
    text = "@relation r\n@attribute 1é€{ü,x\xa0y}\n@attribute class {p,q}\n@data\nx\xa0y,q\nü,p\n"
    suffix = f".{way}" if way in ("gz", "bz2", "xz") else ""
    data = load(file(f"d.arff{suffix}", SAVED[way](text)))
    assert (data.name, data.feature_names, data.X.tolist()) == ("d", ("1é€",), [[1], [0]])
    assert ("Windows-1252" in "".join(data.notices)) == (way == "windows")


def test_a_cut_archive_is_refused(file, refusal):
    assert "cut short" in refusal(file("d.arff.gz", gzip.compress(HEAD.encode())[:-12]))


def test_dates_strings_and_weights(file):
    path = file(
        "d.arff",
        "@relation r\n@attribute d date\n@attribute e date \"dd MMM yy 'at' HH:mm Z\"\n"
        "@attribute s string\n@attribute class {p,q}\n@data\n"
        "1970-01-02T00:00:01,'01 Jan 70 at 02:00 +0100',z,p,{2}\n?,?,'',q,{3}\n?,?,?,q\n",
    )
    data = load(path)
    assert_array_equal(data.X, [[86_401, 3_600, 1], [NAN, NAN, 0], [NAN, NAN, NAN]])
    assert data.features[2].categories == ("", "z")
    assert ["weights" in notice for notice in data.notices] == [True]
    assert load(path, drop="d").aside["d"].tolist() == ["1970-01-02T00:00:01", "", ""]


def test_sparse_data_stays_sparse_when_its_numbers_become_categories(file):
    path = file("d.arff", HEAD + "{0 -2,2 1}\n{1 b}\n{0 7}\n")
    data = load(path, nominal="all")
    assert (data.X.format, data.X.dtype, data.X.indices.dtype) == ("csr", np.float64, np.int32)
    assert data.features[0].categories == ("-2", "0", "7")
    assert data.X.toarray().tolist() == [[0, 0], [1, 1], [2, 0]]


@pytest.mark.parametrize("name", ["flags/flags", "medical/medical", "yeast/yeast-test"])
def test_every_cell_equals_liac_arff(benchmark_data, name):
    path = benchmark_data / "multilabel" / f"{name}.arff"
    theirs = np.array(liac.loads(path.read_text(), encode_nominal=True)["data"], dtype=float)
    data = load(path)
    assert_array_equal(np.hstack([dense(data.X), data.Y]), theirs)
