"""Types that are inferred once, and cells that are read by them."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlx.datasets import load
from mlx.datasets.new_rows import load_labelled, load_unlabelled
from mlx.datasets.notation import Notation


def column(file, cells):
    rows = (f'"{cell}",{"ab"[n % 2]}\n' for n, cell in enumerate(cells))
    return file("d.csv", "c,class\n" + "".join(rows))


@pytest.mark.parametrize(
    ("cells", "mention"),
    [
        ([f"{n} kg" for n in range(14)] * 3 + ["2 lb"], "is no bare number"),
        ([f"{n % 12 + 1}/{n // 12 + 1}/2024" for n in range(24)], "Write dates as 2024-01-31"),
        (["1,2", "2,5", "1,3", "4"], "or a list of two values"),
    ],
)
def test_cells_that_may_mean_two_things_are_refused(file, refusal, cells, mention):
    path = column(file, cells)
    assert mention in refusal(path)
    assert set(load(path, nominal="c").features[0].categories) == set(cells)


def test_decimal_commas_that_are_no_lists_are_numbers(file):
    data = load(column(file, ["0,5", "7,25", "3,1"]))
    assert data.X.ravel().tolist() == [0.5, 7.25, 3.1]


@given(st.lists(st.sampled_from(["3.900", "12,5", "7", "", "-", "1.234,5"]), min_size=1))
def test_a_cell_means_the_same_whatever_rows_come_with_it(file, cells):
    like = load(file("old.csv", "p;class\n0,5;a\n1.200;b\n"))
    new = file("new.csv", "p;ref\n" + "".join(f"{cell};x\n" for cell in cells))
    values = {"3.900": 3900, "12,5": 12.5, "7": 7, "1.234,5": 1234.5}
    expected = [values.get(cell, np.nan) for cell in cells]
    np.testing.assert_array_equal(load_unlabelled(new, like).X.ravel(), expected)


def test_the_stored_notation_reads_back_equal(file):
    path = file("d.csv", "Title\n\np;q;day;t\n0,5;5%;2024-01-31;a\n;7%;2024-02-01;b\n")
    notation = load(path, tags="t", header_row=3).notation
    assert Notation.from_plain(json.loads(json.dumps(notation.to_plain()))) == notation
    assert Notation.from_plain({}) == Notation() == Notation.from_plain(Notation().to_plain())


def test_a_file_with_one_header_row_keeps_its_first_row(file):
    old = file("old.csv", "size,kind\nHow large?,Which kind?\n1,a\n5,b\n")
    like = load(old, header_row=[1, 2], target="kind")
    assert load_unlabelled(file("one.csv", "size,ref\n3,x\n4,y\n"), like).X.tolist() == [[3], [4]]
    assert load_unlabelled(old, like).X.tolist() == [[1], [5]]


def test_numbered_classes_of_a_feature_are_matched_by_their_names():
    def table(codes, names):
        features = {"channel": {"names": names, "_type": "ClassLabel"}}
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        return pa.table({"channel": codes, "kind": ["a", "b"]}).replace_schema_metadata(metadata)

    like = load(table([0, 1], ["web", "mail"]), target="kind")
    assert like.features[0].categories == ("web", "mail")
    for new in (table([0, 1], ["mail", "web"]), pd.DataFrame({"channel": ["mail", "web"]})):
        assert load_unlabelled(new, like).X.tolist() == [[1], [0]]


def test_a_column_is_found_in_another_case():
    old = pd.DataFrame({"size": [1, 5], "body": ["a jam", "late"], "kind": ["a", "b"]})
    like = load(old, text="body", target="kind")
    new = old.rename(columns=str.upper)
    rows = load_unlabelled(new, like)
    assert (rows.X.tolist(), list(rows.aside)) == ([[1], [5]], ["body"])
    assert load_labelled(new, like).Y.tolist() == [0, 1]
