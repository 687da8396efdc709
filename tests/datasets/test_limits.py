import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

from mlx._runtime import limits
from mlx.datasets.formats import storage

ARFF = "@relation r\n@attribute x numeric\n@attribute z numeric\n@attribute class {a}\n@data\n"


def test_unpacked_size(file, refusal, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 10_000)
    mat, xlsx = io.BytesIO(), io.BytesIO()
    savemat(mat, {"data": np.zeros((100, 100))}, do_compression=True)
    with zipfile.ZipFile(xlsx, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(20_000))
    files = {
        "d.arff": b"%" * 20_000,
        "d.arff.gz": gzip.compress(b"%" * 20_000),
        "d.parquet": pd.DataFrame({"x": ["a" * 20_000]}).to_parquet(compression="gzip"),
        "d.mat": mat.getvalue(),
        "d.xlsx": xlsx.getvalue(),
    }
    for name, content in files.items():
        assert "more than 10,000 bytes" in refusal(file(name, content))


@pytest.mark.parametrize(
    ("limit", "value", "mention"),
    [("COLUMNS", 2, "more than 2 columns"), ("DENSE_CELLS", 5, "5 cells for a dense matrix")],
)
def test_columns_and_cells(file, refusal, monkeypatch, tmp_path, limit, value, mention):
    monkeypatch.setattr(limits, limit, value)
    savemat(tmp_path / "d.mat", {"data": np.ones((2, 3)), "target": [1, 2]})
    book = openpyxl.Workbook()
    for row in (["x", "z", "class"], [1, 2, "a"], [3, 4, "a"]):
        book.active.append(row)
    book.save(tmp_path / "d.xlsx")
    file("d.arff", ARFF + "1,2,a\n3,4,a\n")
    file("d.csv", "x,z,class\n1,2,a\n3,4,a\n")
    frame = pd.read_csv(tmp_path / "d.csv")
    frame.to_parquet(tmp_path / "d.parquet")
    frame.to_json(tmp_path / "d.json", orient="records")
    assert mention in refusal(frame)
    for name in ("d.arff", "d.csv", "d.mat", "d.xlsx", "d.parquet", "d.json"):
        assert mention in refusal(tmp_path / name)


def test_a_tag_for_every_row(file, refusal, monkeypatch):
    monkeypatch.setattr(limits, "LABELS", 9)
    path = file("d.csv", "x,t\n" + "".join(f"{n},t{n}\n" for n in range(10)))
    assert "min_label_count" in refusal(path, tags="t")


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("<label name='x'>" * 101, "more than 100 deep"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><a><label name="&e;"/></a>', "entity 'e'"),
    ],
)
def test_xml(file, refusal, text, mention):
    file("d.xml", text)
    assert mention in refusal(file("d.arff", ARFF + "1,2,a\n"))


def test_lines(file, refusal, monkeypatch):
    monkeypatch.setattr(limits, "LINES", 50)
    assert "more than 50 lines" in refusal(file("d.arff", ARFF + "\r" * 51))


def test_a_large_archive_within_the_limit_is_read_whole(file, monkeypatch):
    monkeypatch.setattr(storage, "_TRUSTED_BYTES", 10)
    assert storage.read_bytes(file("d.gz", gzip.compress(ARFF.encode()))) == ARFF.encode()


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("d.csv", "x,z,class\n,2,a\n3,-1.7e308,a\n", 3),
        ("d.arff", ARFF + "{0 1}\n{0 ?,1 1e101}\n", 7),
        ("d.jsonl", '{"x": 1, "z": 2, "class": "a"}\n{"z": 1%s, "class": "a"}' % ("0" * 400), 2),
    ],
)
def test_a_huge_value_is_refused_with_its_cell(file, refusal, name, text, line):
    message = refusal(file(name, text))
    assert f"line {line}:" in message
    assert "column 'z' is beyond the limit" in message


def test_libsvm_is_refused_before_its_columns_are_made(file, refusal):
    assert "1,000,000 columns" in refusal(file("d.svm", "1 2000000000:1\n"))
    assert "1,000,000 columns" in refusal(file("d.svm", "1 2 99999999999\n0 1:1\n"))
