import csv
import io
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import openpyxl
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.io import savemat
from scipy.sparse import csr_array

from mlx._learn.base.arrays import dense
from mlx.datasets import Dataset, Feature, load
from mlx.datasets.describe import describe
from mlx.datasets.formats.arff.rows import RowReader
from mlx.datasets.formats.arff.writer import write_arff
from mlx.errors import MlxError

AWKWARD = "ab01 ,;'\"\\%{}?@\t\n\r\xa0\u2028é&<-.|"
ARFF_SAMPLES = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*/*/data.arff"))]
CSV_SAMPLE = (
    b'Title;;;\r\nn;day;c;class\r\n1,5;2020-01-02;"a;b";p\r\n;2020-01-03;None;q\r\n3;;c;p\r\n'
)


@st.composite
def datasets(draw, words, numbers):
    n_rows, n_labels = draw(st.integers(1, 5)), draw(st.integers(1, 3))
    names = draw(st.lists(words, min_size=n_labels + 1, max_size=n_labels + 4, unique=True))
    features, columns = [], []
    for name in names[n_labels:]:
        categories = draw(st.none() | st.lists(words, min_size=1, max_size=3, unique=True))
        cell = numbers if categories is None else st.integers(0, len(categories) - 1)
        columns.append(draw(st.lists(cell | st.just(np.nan), min_size=n_rows, max_size=n_rows)))
        features.append(Feature(name, categories and tuple(categories)))
    bits = st.lists(st.integers(0, 1), min_size=n_labels, max_size=n_labels)
    Y = np.array(draw(st.lists(bits, min_size=n_rows, max_size=n_rows)), dtype=np.uint8)
    return Dataset("d", np.array(columns, dtype=float).T, Y, tuple(features), (*names[:n_labels],))


def cells(data):
    return [
        [
            None if np.isnan(v) else f.categories[int(v)] if f.categories else v
            for f, v in zip(data.features, row.tolist(), strict=True)
        ]
        for row in dense(data.X)
    ]


FLOATS = st.floats(-1e100, 1e100)


@settings(max_examples=150)
@given(data=datasets(st.text(AWKWARD, max_size=4), FLOATS), sparse=st.booleans())
def test_arff_reads_back_equal(tmp_path, data, sparse):
    write_arff(replace(data, X=csr_array(data.X)) if sparse else data, tmp_path / "d.arff.gz")
    back = load(tmp_path / "d.arff.gz")
    assert (back.features, back.label_names) == (data.features, data.label_names)
    assert_array_equal(dense(back.X), data.X)
    assert_array_equal(back.Y, data.Y)


@settings(max_examples=150)
@given(
    data=datasets(st.text(AWKWARD, max_size=3).map("w{}w".format), FLOATS),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    stated=st.booleans(),
)
def test_csv_reads_back_equal_or_asks_for_an_option(file, data, separator, decimal, stated):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator)
    writer.writerow([*data.feature_names, *data.label_names])
    for row, labels in zip(cells(data), data.Y, strict=True):
        spelt = [repr(c).replace(".", decimal) if isinstance(c, float) else c for c in row]
        writer.writerow([*spelt, *labels])
    options = {"separator": separator, "decimal": decimal} if stated else {}
    try:
        back = load(file("d.csv", out.getvalue()), labels=f"last:{data.Y.shape[1]}", **options)
    except MlxError as error:
        assert not stated
        assert "`separator`" in str(error) or "`decimal`" in str(error)
    else:
        assert (back.feature_names, back.label_names) == (data.feature_names, data.label_names)
        assert cells(back) == cells(data)
        assert_array_equal(back.Y, data.Y)


@st.composite
def mutated(draw, samples):
    content = bytearray(draw(st.sampled_from(samples)))
    insertions = st.sampled_from([c.encode() for c in AWKWARD] + [b"", b"1e999", b"nan", b"\xff"])
    for _ in range(draw(st.integers(1, 3))):
        at = len(content) - draw(st.integers(0, len(content)))
        content[at : at + draw(st.integers(0, 2))] = draw(insertions | st.binary(max_size=2))
    return bytes(content)


def outcome(path, **options):
    try:
        data = load(path, **options)
    except MlxError as error:
        return str(error)
    assert data.X.shape == (len(data), len(data.features))
    return cells(data), data.Y.tolist(), describe(data), data.mended


@settings(max_examples=300)
@given(content=mutated(ARFF_SAMPLES))
def test_mutated_arff_gives_the_same_in_bulk_as_token_by_token(file, content):
    path = file("d.arff", content)
    options = {} if b"-C" in content else {"labels": "last:2"}
    in_bulk = outcome(path, **options)
    with patch.object(RowReader, "_in_bulk", return_value=None):
        assert outcome(path, **options) == in_bulk


@settings(max_examples=150)
@given(content=mutated([CSV_SAMPLE, CSV_SAMPLE.replace(b";", b"\t")]))
def test_mutated_csv_gives_data_or_a_message_with_the_file(file, content):
    found = outcome(file("d.csv", content))
    assert isinstance(found, tuple) or "d.csv" in found


def binary_samples():
    book, xlsx, mat = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in (["x", "class"], [1, "a"], [2, "b"]):
        book.active.append(row)
    book.save(xlsx)
    savemat(mat, {"data": csr_array(np.eye(3)), "target": np.eye(3)[:2], "by": {"name": "Ann"}})
    return [xlsx.getvalue(), mat.getvalue()]


@given(content=mutated(binary_samples()))
def test_mutated_binary_files_give_data_or_a_message_with_the_file(file, content):
    found = outcome(file("d.bin", content))
    assert isinstance(found, tuple) or "d.bin" in found


@given(content=mutated([b'<?xml version="1.0" encoding="utf-8"?><a><label name="p"/></a>']))
def test_mutated_xml_gives_its_label_or_our_error(file, content):
    file("d.xml", content)
    with suppress(MlxError):
        assert load(file("d.csv", "p,x\n1,5\n")).label_names == ("p",)
