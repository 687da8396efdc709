"""Data frames, Parquet, JSON, LIBSVM and KEEL, against the libraries that write them."""

import gzip
import io
import json
from dataclasses import replace

import arff as liac
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from mlx._learn.base.arrays import dense
from mlx.datasets import Feature, load
from mlx.datasets.formats.arff.writer import arff_text, labels_xml
from mlx.datasets.new_rows import load_unlabelled

NAMES = ["a, b", 'c "d" e', "é"]
NUMBERS = st.floats(-1e9, 1e9).map(lambda number: round(number, 4)) | st.just(0.0)


@st.composite
def edits(draw):
    """Features, labels, other labels, and rows to keep. The first row has everything."""
    n = draw(st.integers(1, 5))

    def matrix(cells, first):
        rows = st.lists(st.lists(cells, min_size=3, max_size=3), min_size=n, max_size=n)
        return np.array([[first] * 3, *draw(rows)])

    keep = [True, *draw(st.lists(st.booleans(), min_size=n, max_size=n))]
    return matrix(NUMBERS, 1.5), matrix(st.integers(0, 1), 1), matrix(st.integers(0, 1), 1), keep


def frame_of(X, Y):
    frame = pd.DataFrame(X, columns=["u", "v", "w"])
    return frame.assign(t=[[name for name, on in zip(NAMES, row, strict=True) if on] for row in Y])


def libsvm(X, Y, zero_based, counts=False):
    out = io.BytesIO(b"%d 3 3\n" % len(X) if counts else b"")
    out.seek(0, io.SEEK_END)
    dump_svmlight_file(X, Y, out, multilabel=True, zero_based=zero_based)
    return out.getvalue()


def keel(X, Y):
    head = "".join(f"@attribute {name} real[-1e9,1e9]\n" for name in "uvw")
    head += "".join(f"@attribute {name} {{0, 1}}\n" for name in "pqr")
    rows = (", ".join(map(str, [*x, *y])) for x, y in zip(X.tolist(), Y.tolist(), strict=True))
    return f"@relation r\n{head}@inputs u, v, w\n@outputs p, q, r\n@data\n" + "\n".join(rows)


WRITERS = {
    "d.parquet": lambda X, Y: frame_of(X, Y).to_parquet(),
    "d.jsonl": lambda X, Y: frame_of(X, Y).to_json(
        orient="records", lines=True, double_precision=4
    ),
    "d.json": lambda X, Y: json.dumps(frame_of(X, Y).to_dict("records"), indent=2),
    "table.json": lambda X, Y: frame_of(X, Y).to_json(
        orient="table", index=False, double_precision=4
    ),
    "d.svm": lambda X, Y: libsvm(X, Y, zero_based=False),
    "xmc.txt": lambda X, Y: libsvm(X, Y, zero_based=True, counts=True),
    "d.dat": keel,
}


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=15)
@given(edit=edits())
def test_what_is_written_is_read_and_so_is_an_edit(file, edited, name, edit):
    X, Y, new, keep = edit
    if name == "d.svm":  # With no line of counts, a row of nothing is only a blank line.
        X[~X.any(axis=1), 0] = 1
    options = {"tags": "t"} if name.endswith(("parquet", "json", "jsonl")) else {}
    path = file(name, WRITERS[name](X, Y))
    data = load(path, **options)
    assert (dense(data.X).tolist(), data.Y.tolist()) == (X.tolist(), Y.tolist())
    assert_array_equal(dense(load_unlabelled(path, data.take([])).X), X)
    after = load(edited(path, keep, new, **options), **options)
    assert (dense(after.X).tolist(), after.Y.tolist()) == (X[keep].tolist(), new[keep].tolist())


FRAME = pd.DataFrame(
    {
        "id": [2**60 + 1, 2**60 + 2, 2**60 + 3],
        "n": pd.array([1, None, 3], dtype="Int64"),
        "x": [0.5, np.nan, 3.125],
        "c": ["red", None, "NA"],
        "ok": [True, False, True],
        "day": pd.to_datetime(["1970-01-02", None, "1970-01-03 00:01"], format="ISO8601"),
        "p": [True, False, False],
        "q": [0, 1, 1],
    }
)
RECORDS = FRAME.to_json(orient="records", lines=True, date_format="iso")
SOURCES = {
    "frame": lambda file: FRAME,
    "arrow": lambda file: pq.read_table(io.BytesIO(FRAME.to_parquet())),
    "parquet": lambda file: file("d.bin", FRAME.to_parquet(compression="zstd", row_group_size=1)),
    "lines": lambda file: file("d.txt", RECORDS.replace("\n", "\r\n\r\n").encode("utf-16")),
    "lines as .json": lambda file: file("d.json.gz", gzip.compress(RECORDS.encode())),
    "lines with commas": lambda file: file(
        "d.json", "[" + RECORDS.strip().replace("\n", ",\n") + "]"
    ),
}


@pytest.mark.parametrize("source", SOURCES)
def test_typed_sources_give_what_their_csv_gives(file, source):
    options = {"labels": ["p", "q"], "drop": "id"}
    data, expected = (
        load(SOURCES[source](file), **options),
        load(file("d.csv", FRAME.to_csv(index=False)), **options),
    )
    assert (data.features, data.checksum) == (expected.features, expected.checksum)
    assert data.aside["id"].tolist() == expected.aside["id"].tolist()


def test_frames_as_two_parts_and_as_new_rows(refusal):
    frame = pd.DataFrame({0: pd.Categorical([7, 8, 7]), "t": [{"a"}, np.array(["a", "b"]), ()]})
    data = load(frame, test=frame[:1], tags="t")
    assert (data.name, data.features, data.n_train) == ("data", (Feature("0", ("7", "8")),), 3)
    assert data.Y.tolist() == [[1, 0], [1, 1], [0, 0], [1, 0]]
    assert load_unlabelled(data.frame(), data.take([])).X.tolist() == data.X.tolist()
    assert "not ndarray" in refusal(np.eye(2))
    assert "2 columns are named 't'" in refusal(frame[["t", "t"]])
    assert "no rows" in refusal(frame[:0])


@pytest.mark.parametrize("index", [pd.Index([7, 3, 5]), pd.Index([7, 3, 5], name="key")])
def test_parquet_keeps_its_types_and_index_in_an_edit(file, edited, index):
    frame = FRAME.set_index(index).assign(k=pd.Categorical(["u", "v", "u"]))
    path = file("d.parquet", frame.to_parquet())
    assert load(path, labels=["p", "q"]).feature_names == ("id", "n", "x", "c", "ok", "day", "k")
    out = edited(path, [1, 0, 1], [[0, 1], [0, 1], [1, 0]], labels=["p", "q"])
    expected = frame.iloc[[0, 2]].assign(p=[False, True], q=[1, 0])
    pd.testing.assert_frame_equal(pd.read_parquet(out), expected)
    assert pd.read_parquet(edited(path, [1] * 3, [1, 1, 0], target="k"))["k"].tolist() == [*"vvu"]


def test_json_keeps_every_other_byte_in_an_edit(file, edited):
    lines = [
        '{"m": {"x":1.50, "y":{"p":true}} }',
        '{"m":{"x":2,"y":{"p":false}},"q":1}',
        '{"m":{"x":3}}',
    ]
    path, options = (
        file("d.jsonl", "\n".join(lines)),
        {"labels": ["m.y.p", "q"], "blank_labels": "off"},
    )
    data = load(path, **options)
    assert (data.feature_names, data.Y.tolist()) == (("m.x",), [[1, 0], [0, 1], [0, 0]])
    out = edited(path, [1, 0, 1], [[0, 1], [0, 1], [1, 0]], **options)
    assert (
        out.read_text() == '{"m": {"x":1.50, "y":{"p":false}}, "q": 1 }\n{"m":{"x":3, "y.p": true}}'
    )


def test_libsvm_as_people_save_it(file):
    text = "# by Ann\r\n+1 qid:3 10:2 2:1e-1 # note\r\n\r\n-1.0\t1:3\r\n10\r\n2 1:1\r\n"
    data = load(file("a1a", text))
    assert (data.label_names, data.Y.tolist()) == (("-1", "1", "2", "10"), [1, 0, 3, 2])
    assert dense(data.X)[:, [0, 1, 9]].tolist() == [[0, 0.1, 2], [3, 0, 0], [0, 0, 0], [1, 0, 0]]


def test_libsvm_files_of_different_widths(file, edited):
    train, test = file("a.svm", "0 1:5\n1 2:6\n"), file("b.svm", "0,1 1:7 3:8\n")
    data = load(train, test=test)
    assert dense(data.X).tolist() == [[5, 0, 0], [0, 6, 0], [7, 0, 8]]
    assert data.Y.tolist() == [[1, 0], [0, 1], [1, 1]]
    new = load_unlabelled(file("c.svm", "1:7 3:8\n"), load(train))
    assert (dense(new.X).tolist(), new.aside) == ([[7, 0]], {})
    assert "lacks feature3" in new.notices[0]
    assert load_svmlight_file(edited(train, [1, 1], [1, 0]))[1].tolist() == [1, 0]


def test_keel_names_its_class_and_may_leave_attributes_out(file):
    text = (
        "@relation r\n@attribute id integer [1, 9]\n@attribute y integer[0,2]\n"
        "@attribute x real [0.0, 1.0]\n@attribute c{u,v}\n@input x, c\n@output y\n@data\n"
        "1, 2, <null>, v\n2, 0, 0.5, <null>\n"
    )
    data = load(file("d.dat", text))
    assert_array_equal(data.X, [[np.nan, 1], [0.5, np.nan]])
    assert (data.label_names, [*data.aside]) == (("0", "2"), ["id"])


@pytest.mark.parametrize(
    ("name", "text", "mention"),
    [
        ("d.jsonl", '{"x": 1}\n{"x": 2\n', "line 3: this is not valid JSON"),
        ("d.jsonl", "{'x': 1}", "double quotes"),
        ("d.jsonl", '{"x": 1, "x": 2}', "'x' twice"),
        ("d.json", '{"x": {"0": 1}, "y": {"0": 2}}', 'orient="records"'),
        ("d.json", "[[1, 2]]", "item 1"),
        ("d.json", "[]", "no rows"),
        ("d.json", "[" * 100_000, "nests too deep"),
        ("d.parquet", FRAME.to_parquet()[:-9], "damaged"),
        ("d.svm", "1 1:2\n1 1:2 1:3\n1 1:1\n", "line 2: expected pairs"),
        ("d.svm", "1 1:2\n1 1:2,5\n", "line 2: expected pairs"),
        ("d.svm", "0.5 1:2\n", "'0.5' is not a whole number"),
        ("d.txt", "3 2 2\n0 0:1\n", "line 1 says 3"),
        ("d.txt", "1 2 2\n0 5:1\n", "has the index 5"),
        ("d.txt", "1 2 2\n2 1:1\n", "line 2: the label '2'"),
        ("d.dat", "@relation r\n@attribute x real\n@outputs X\n@data\n1", "line 3: no attribute"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_broken_files(file, refusal, name, text, mention):
    assert mention in refusal(file(name, text))


@pytest.mark.parametrize("sparse", [False, True])
def test_arff_for_meka_and_mulan(file, sparse):
    data = load(
        file("d.csv", "joy,body,t\n0,a b,joy\n2,it's,sad\n"), tags="t", text="body", name="a:b"
    )
    data = replace(data, X=csr_array(data.X)) if sparse else data
    theirs = liac.loads(arff_text(data))
    assert theirs["relation"].partition(":")[2].split() == ["-C", "-2"]
    assert theirs["attributes"][-2:] == [("joy", ["0", "1"]), ("sad", ["0", "1"])]
    assert theirs["data"] == [[0, "a b", "1", "0"], [2, "it's", "0", "1"]]
    assert '<label name="sad"/>' in labels_xml(data)


def test_an_edited_synthetic_set_names_its_labels_for_meka(mlx, tmp_path):
    mlx("edit", "synthetic-gardens", "--method", "knn", "-o", tmp_path / "d.arff")
    assert liac.loads((tmp_path / "d.arff").read_text())["relation"].endswith(": -C -5")
