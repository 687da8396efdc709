"""Bare JSON numbers that are codes, whose spelling tells them apart."""

import pytest

from mlx.datasets import load
from mlx.datasets.new_rows import load_unlabelled

CODES = ["345.1", "345.10", "345", "345.0"]


def lines(template, values):
    return "".join(template.replace("@", value) + "\n" for value in values)


@pytest.mark.parametrize("cell", ["@", "[@]", '[@, "other"]'])
def test_tags_keep_their_spelling(file, cell):
    data = load(file("d.jsonl", lines(f'{{"x": 1, "t": {cell}}}', CODES)), tags="t")
    assert data.label_names[:4] == ("345", "345.0", "345.1", "345.10")
    assert data.Y.argmax(axis=1).tolist() == [2, 3, 0, 1]


def test_classes_categories_and_ids_keep_their_spelling(file):
    path = file("d.jsonl", lines('{"id": @, "ward": @, "dose": @, "code": @}', CODES * 2))
    data = load(path, target="code", nominal=["ward"], drop=["id"])
    assert [data.label_names[code] for code in data.Y] == CODES * 2
    assert [data.features[0].categories[int(code)] for code in data.X[:, 0]] == CODES * 2
    assert data.aside["id"].tolist() == CODES * 2
    assert data.X[:4, 1].tolist() == [345.1, 345.1, 345, 345]
    new = load_unlabelled(file("new.jsonl", '{"ward": 345.10, "dose": 1}'), data)
    assert data.features[0].categories[int(new.X[0, 0])] == "345.10"


def test_items_are_told_apart_by_their_spelling(file):
    content = '{"id": 1.1, "x": 1, "t": "a"}\n{"id": 1.10, "x": 1, "t": "b"}\n'
    assert load(file("d.jsonl", content), tags="t", item="id").Y.tolist() == [[1, 0], [0, 1]]


def test_integers_that_pandas_wrote_as_floats_stay_integers(file):
    path = file("d.jsonl", lines('{"id": @, "x": 1, "t": @}', ["3.0", "null", "12.0"]))
    data = load(path, tags="t", drop=["id"])
    assert (data.label_names, data.aside["id"].tolist()) == (("12", "3"), ["3", "", "12"])


@pytest.mark.parametrize("number", ["3.900", "3.125"])
def test_the_point_of_a_json_number_never_groups_thousands(file, number):
    like = load(file("old.csv", "kg;class\n1,5;a\n2,25;b\n"))
    new = file("new.jsonl", lines('{"kg": @}', [number, '"n/a"']))
    assert load_unlabelled(new, like).X[0, 0] == float(number)


def test_a_decimal_comma_does_not_split_a_tag(file):
    path = file("d.jsonl", lines('{"x": 1, "t": @}', ["345.10", '"V70"']))
    assert load(path, tags="t", decimal=",").label_names == ("345.10", "V70")


@pytest.mark.parametrize(
    ("cell", "options", "Y"),
    [
        ("@", {"target": "t", "nominal": "t"}, [0, 1, 3, 2]),
        ("@", {"tags": "t"}, [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]]),
        ("[@]", {"tags": "t"}, [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]]),
    ],
)
def test_a_new_label_is_written_in_its_spelling(file, edited, cell, options, Y):
    record = f'{{"x": 1.50, "t": {cell}}}'
    out = edited(file("d.jsonl", lines(record, CODES)), [1] * 4, Y, **options)
    assert out.read_text() == lines(record, ["345", "345.0", "345.10", "345.1"])
