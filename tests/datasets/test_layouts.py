"""The same labelled rows in every format and layout, and labels that keep their spelling."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from mlx._learn.base.arrays import dense
from mlx.datasets import load
from mlx.datasets.new_rows import load_unlabelled
from mlx.errors import MlxError

NAMES = ("fern", "moss", "reed")


def tags(row):
    return [name for name, on in zip(NAMES, row, strict=True) if on]


def columns(on, off):
    return lambda row: [{name: on if bit else off for name, bit in zip(NAMES, row, strict=True)}]


def studio(row):
    result = {"from_name": "q", "type": "choices", "value": {"choices": tags(row)}}
    return [{"t": [{"result": [result], "was_cancelled": False}]}]


LABELS, TAGS = {"labels": "last:3"}, {"tags": "t", "blank_labels": "off"}
NUMBERED = TAGS | {"label_names": NAMES}
# For a row of labels, the label cells of its records; and the options that read them.
LAYOUTS = {
    "0/1": (columns(1, 0), LABELS),
    "-1/+1": (columns(1, -1), LABELS),
    "yes/no": (columns("yes", "no"), LABELS),
    "true/false": (columns(True, False), LABELS),
    "joined": (lambda row: [{"t": ";".join(tags(row))}], TAGS),
    "list": (lambda row: [{"t": tags(row)}], TAGS),
    "vector": (lambda row: [{"t": list(row)}], NUMBERED),
    "flags": (lambda row: [{"t": columns(1, 0)(row)[0]}], TAGS),
    "objects": (lambda row: [{"t": [{"name": tag} for tag in tags(row)]}], TAGS),
    "Label Studio": (studio, TAGS),
    "several columns": (
        lambda row: [dict(zip("tuv", [*tags(row), "", "", ""], strict=False))],
        TAGS | {"tags": [*"tuv"]},
    ),
    "several rows": (lambda row: [{"t": tag} for tag in tags(row) or [""]], TAGS | {"item": "id"}),
}


def as_text(frame):
    return frame.map(lambda cell: json.dumps(cell) if isinstance(cell, list | dict) else cell)


def write_arff(frame, path):
    kinds = ["numeric" if dtype.kind == "i" else "string" for dtype in frame.dtypes]
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in zip(frame, kinds, strict=True))
    rows = [
        ",".join(f"'{c}'" if c != "" else "?" for c in row) for row in as_text(frame).to_numpy()
    ]
    path.write_text(f"@relation r\n{header}@data\n" + "\n".join(rows))


TABLES = {
    ".csv": lambda frame, path: as_text(frame).to_csv(path, index=False),
    ".xlsx": lambda frame, path: as_text(frame).to_excel(path, index=False),
    ".parquet": lambda frame, path: frame.to_parquet(path),
    ".jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    ".arff": write_arff,
}


def files(folder, X, Y):
    """Each way to save these rows: its name, the path and the options."""
    for name, (cells, options) in LAYOUTS.items():
        rows = zip(X, Y, strict=True)
        frame = pd.DataFrame(
            {"id": n, "x": x} | record for n, (x, row) in enumerate(rows) for record in cells(row)
        )
        for suffix, write in TABLES.items():
            write(frame, folder / f"d{suffix}")
            yield name, folder / f"d{suffix}", options | {"drop": "id"}
    savemat(folder / "d.mat", {"data": np.c_[X], "target": 2.0 * np.transpose(Y) - 1})
    yield "MATLAB", folder / "d.mat", {"label_names": NAMES}
    lines = [
        f"{','.join(map(str, np.flatnonzero(row)))} 1:{x}\n" for x, row in zip(X, Y, strict=True)
    ]
    (folder / "d.svm").write_text("".join(lines))
    yield "LIBSVM", folder / "d.svm", {"label_names": NAMES}
    lines = [
        "".join(f"__label__{t} " for t in tags(row)) + f"{x}\n" for x, row in zip(X, Y, strict=True)
    ]
    (folder / "d.txt").write_text("".join(lines))
    yield "fastText", folder / "d.txt", {}


def content(data):
    assert (data.label_names, data.unknown) == (NAMES, None)
    X = data.aside["text"].astype(int) if data.text else dense(data.X).ravel()
    return X.tolist(), data.Y.tolist()


# An example writes 63 files, so there are few, and a failing one is not shrunk.
FEW = settings(max_examples=2, deadline=None, phases=[Phase.generate])
ROW = st.lists(st.integers(0, 1), min_size=3, max_size=3)
# The first two rows give every label both values, and stay as they are.
ROWS = st.lists(ROW, min_size=2, max_size=4).map(lambda rows: [[1, 1, 0], [0, 0, 1], *rows])


@FEW
@given(Y=ROWS)
def test_every_format_and_layout_gives_the_same_dataset(tmp_path, Y):
    X = [10 + n for n in range(len(Y))]
    for name, path, options in files(tmp_path, X, Y):
        assert content(load(path, **options)) == (X, Y), (name, path.name)


@FEW
@given(Y=ROWS, new=ROW)
def test_every_format_and_layout_is_relabelled_alike(tmp_path, edited, Y, new):
    X, keep = [10 + n for n in range(len(Y))], [n != 2 for n in range(len(Y))]
    after = [*Y[:-1], new]
    for name, path, options in files(tmp_path, X, Y):
        if name == "several rows" and sum(new) > max(sum(Y[-1]), 1):
            with pytest.raises(MlxError, match="rows cannot take"):
                edited(path, keep, after, **options)
        else:
            back = load(edited(path, keep, after, **options), **options)
            assert content(back) == (X[:2] + X[3:], after[:2] + after[3:]), (name, path.name)


def test_rows_of_one_item(file, refusal):
    path = file("d.csv", "id,x,t,ok\n1,5,a,a\n2,6,a,b\n1,5,b,\n")
    assert "`item='id'`" in refusal(path, tags="t", drop=["id", "ok"])
    data = load(path, tags="t", item="id", gold="ok")
    assert (data.Y.tolist(), data.gold.tolist()) == ([[1, 1], [1, 0]], [[1, 0], [0, 1]])
    assert "line 4: 'ok' differs from line 2" in refusal(path, tags="t", item="id")
    assert len(load(path, test=path, tags="t", item="id", drop="ok")) == 4


def test_several_columns_on_the_command_line(mlx, file, refusal):
    path = file("d.csv", "x,t,u\n5,3,7.0\n6,7,\n")
    for flags in (["--tags", "t", "--tags", "u"], ["--tags", "t,u"]):
        [facts] = json.loads(mlx("stats", path, *flags, "--format", "json").stdout)
        assert (facts["labels"], facts["lcard"], facts["features"]) == (2, 1.5, 1)
    assert mlx("stats", path, "--target", "t", "--target", "u").exit_code == 2
    assert "`labels`" in refusal(file("d.csv", "x,t,u\n5,1,0\n6,0,1\n"), tags=["t", "u"])


def test_fasttext_with_one_class_a_line(file, edited):
    path = file("d.txt", "hello, you __label__a/b\r\n\r\n__label__c\tbye now\r\n")
    data = load(path)
    assert (data.label_names, data.Y.tolist()) == (("a/b", "c"), [0, 1])
    assert data.aside["text"].tolist() == ["hello, you", "bye now"]
    assert edited(path, [0, 1], [0, 0]).read_bytes() == b"\r\n__label__a/b bye now\r\n"
    new = load_unlabelled(file("new.txt", "so, what\n\nbye\n"), data)
    assert new.aside["text"].tolist() == ["so, what", "", "bye"]


@pytest.mark.parametrize("declared", ["a, b", "a, unlabeled, b"])
def test_keels_unlabeled_is_no_class(file, declared):
    header = f"@relation r\n@attribute x real\n@attribute y {{{declared}}}\n@inputs x\n@outputs y\n"
    data = load(file("d.dat", header + "@data\n1, b\n2, unlabeled\n3, a\n"))
    assert (data.label_names, data.Y.tolist(), data.X.ravel().tolist()) == (
        ("a", "b"),
        [1, 0],
        [1, 3],
    )


def test_declared_codes_keep_their_spelling(file):
    codes = ("250.0", "250.00", "345.1", "345.10")
    path = file("d.csv", "x,y\n" + "".join(f"{code},{code}\n" for code in codes * 2))
    data = load(path, target="y", nominal="x")
    assert (
        data.label_names == data.features[0].categories == load(path, tags="y").label_names == codes
    )
    data = load(file("d.csv", 'x,y\n1,a\n"1,000",b\n"2,000,000",a\n'), nominal="x")
    assert data.features[0].categories == ("1", "1,000", "2,000,000")
    assert "count as the same" in load(file("d.csv", "x,y\n1,3.0\n2,3.00\n"), target="y").notices[0]


def said(path, options):
    try:
        return " ".join(load(path, **options).notices)
    except MlxError as error:
        return str(error)


T = {"tags": "t"}


@pytest.mark.parametrize(
    ("cells", "options", "mention", "remedies"),
    [
        (["1.5", "2.5", "3.25"], {"target": "t"}, "`nominal`", [{"nominal": "t"}]),
        (["01", "10", "11"], T, "vector", [{"tag_separator": "none"}, {"label_names": [*"ab"]}]),
        (["1,2", "1,10"], {"target": "x"}, "number 1.1", [{"decimal": ","}, {"nominal": "t"}]),
        (["[0, 2, 2]", "[1, 0, 0]"], T, "vector", [{"unknown_mark": 2}]),
        (["a/b", "a", "b", "b/a"], T, "='none'", [{"tag_separator": m} for m in ("/", "none")]),
        (["a and b;c", "a;b"], T, "=';'", [{"tag_separator": ";"}]),
        (["a;b", "a", "NA"], T, "may be a tag or a blank", [{"whole_tags": "NA"}]),
        (["a;nan", "a", "b"], T, "looks like a missing value", [{"whole_tags": "nan"}]),
        (["a;b]", "a", "b"], T, "Correct the cell", [{"whole_tags": "b]"}]),
        (["a:1;b:0", "b:0.4"], T, "each tag a score", [{"tag_separator": ";"}]),
        (["a,b", "a", "b", "b,a"], T | {"tag_separator": ";"}, "=','", [{"tag_separator": ","}]),
        (["a;b", "a"], {"labels": "t"}, "`tags`", [{"labels": None, "tags": "t"}]),
        (
            ["__label__a __label__b", "__label__a", "__label__b"],
            {"target": "t"},
            "'__label__a __label__b' looks like a list of tags",
            [{"target": None, "tags": "t", "tag_separator": "space"}],
        ),
        (
            ["a, b", "a", "b", "b, c", "c"],
            {"target": "t"},
            "'a, b' looks like a list of tags",
            [{"target": None, "tags": "t"}],
        ),
        (["x", ""], {"labels": "t"}, "to off", [{"blank_labels": "off"}]),
    ],
)
def test_advice_works_when_followed(file, cells, options, mention, remedies):
    path = file("d.csv", "x,t\n" + "".join(f'{n},"{cell}"\n' for n, cell in enumerate(cells)))
    assert mention in said(path, options)
    assert [said(path, options | remedy) for remedy in remedies] == [""] * len(remedies)


def test_names_in_a_list_are_whole(file):
    path = file("d.csv", "x,t\n1,\"['a and b', 'a']\"\n2,['b']\n")
    assert load(path, tags="t").notices == ()
