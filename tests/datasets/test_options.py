"""The one declaration of the data options."""

from pathlib import Path

import pytest

from mlx.datasets import load
from mlx.datasets.load import input_files
from mlx.datasets.options import DECLARATIONS, Options
from mlx.errors import MlxError


def test_every_option_is_documented():
    page = (Path(__file__).parents[2] / "docs/reference/data.md").read_text(encoding="utf-8")
    described = load.__doc__.replace(",", " ").split()
    assert [key for key in DECLARATIONS if f"`{key}`" not in page or key not in described] == []


def test_every_input_is_known(file, tmp_path):
    data, xml = file("d-train.csv", "x,a\n1,0\n"), file("d.xml", "<labels/>")
    names = {"labels": "l.xml", "label_names": "n", "label_text": "t.csv", "hierarchy": "h.csv"}
    found = input_files(data, Options(embedding=tmp_path, text="x", **names), test="e.csv")
    assert set(found) == {data, xml, tmp_path, Path("e.csv"), *map(Path, names.values())}
    assert not Options(labels="last:2", label_names=["a"], hierarchy=True).files


def test_one_spelling_for_each_value():
    assert Options(header_row=[2, 1]).header_row == (1, 2)
    assert Options(header_row=[3], target=["a"]) == Options(header_row=3, target="a")
    assert Options(target="a, b", annotator="columns").target == ("a", "b")
    with pytest.raises(MlxError, match="0 alone"):
        Options(header_row=[0, 1])


def test_the_labels_texts_follow_the_labels(file):
    data = file("d.csv", "x,t\n1,007;7\n2,12\n")
    texts = file("t.csv", "Text,Label\nseven,7\nspies,007\nagents,007\nunused,9\n")
    found = load(data, tags="t", label_text=texts)
    assert dict(zip(found.label_names, found.label_texts, strict=True)) == {
        "007": "spies; agents",
        "12": "",
        "7": "seven",
    }
    assert "no text for 12" in found.notices[-1]
    with pytest.raises(MlxError, match="gives no label"):
        load(data, tags="t", label_text=file("u.csv", "label,text\nx,y\n"))
