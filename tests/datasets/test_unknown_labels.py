"""Label cells that are neither on nor off, and candidate labels in MATLAB files."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat, savemat

from mlx.cleaning.cleaned.rewrite import rewritten
from mlx.datasets import load
from mlx.datasets.describe import by_label, describe
from mlx.datasets.load import open_source
from mlx.datasets.options import Options
from mlx.errors import MlxError

N = None
CELLS = [[1, 0, N], [0, 1, 1], [N, N, 1], [1, 1, 0]]
Y = [[cell or 0 for cell in row] for row in CELLS]
UNKNOWN = [[cell is None for cell in row] for row in CELLS]
COLUMNS, TAGS = {"labels": "last:3"}, {"tags": "t"}
BLANK, MINUS = {"blank_labels": "unknown"}, {"unknown_mark": -1}


def spelt(gap, off=0, on=1):
    return [[{N: gap, 0: off, 1: on}[cell] for cell in row] for row in CELLS]


def lines(rows, header="x,a,b,c\n"):
    return header + "".join(f"{n},{','.join(map(str, row))}\n" for n, row in enumerate(rows))


def arff(rows, kind):
    header = "".join(f"@attribute {name} {kind}\n" for name in "abc")
    return lines(rows, f"@relation r\n@attribute x numeric\n{header}@data\n")


def records(cells):
    return "".join(json.dumps({"x": n} | cell) + "\n" for n, cell in enumerate(cells))


def flags(rows, without=()):
    return [{k: v for k, v in zip("abc", row, strict=True) if v not in without} for row in rows]


FILES = {
    "blank": ("d.csv", lines(spelt("")), COLUMNS | BLANK),
    "NA among words": ("d.csv", lines(spelt("NA", "no", "yes")), COLUMNS | BLANK),
    "-1": ("d.csv", lines(spelt("-1.0", "0.0", "1.0")), COLUMNS | MINUS),
    "a word": ("d.csv", lines(spelt("Unsure")), COLUMNS | {"unknown_mark": "unsure"}),
    "? as the mark": (
        "d.csv",
        lines(spelt("?", "")),
        COLUMNS | {"unknown_mark": "?", "blank_labels": "off"},
    ),
    "-1, and blank is no": (
        "d.csv",
        lines(spelt(-1, "")),
        COLUMNS | MINUS | {"blank_labels": "off"},
    ),
    "0 among signs": ("d.csv", lines(spelt(0, -1, "+1")), COLUMNS | {"unknown_mark": 0}),
    "ARFF": ("d.arff", arff(spelt("?"), "{0,1}"), COLUMNS | BLANK),
    "ARFF's NaN": ("d.arff", arff(spelt("NaN"), "numeric"), COLUMNS | BLANK),
    "ARFF's -1": ("d.arff", arff(spelt(-1), "{-1,0,1}"), COLUMNS | MINUS),
    "absent keys": ("d.jsonl", records(flags(CELLS, [N])), {"labels": [*"abc"]} | BLANK),
    "absent flags": ("d.jsonl", records({"t": t} for t in flags(CELLS, [N])), TAGS | BLANK),
    "null flags": ("d.jsonl", records({"t": t} for t in flags(CELLS)), TAGS | BLANK),
    "-1 flags": ("d.jsonl", records({"t": t} for t in flags(spelt(-1))), TAGS | MINUS),
    "null in vectors": ("d.jsonl", records({"t": t} for t in CELLS), TAGS | BLANK),
    "NaN in vectors": (
        "d.csv",
        lines([[np.array(r, float)] for r in CELLS], "x,t\n"),
        TAGS | BLANK,
    ),
    "-1 in vectors": ("d.jsonl", records({"t": t} for t in spelt(-1)), TAGS | MINUS),
}


@pytest.mark.parametrize("way", FILES)
def test_unknown_cells_are_read_and_only_those_that_are_filled_are_written(file, way):
    name, content, options = FILES[way]
    path = file(name, content)
    data = load(path, **options)
    assert (data.Y.tolist(), data.unknown.tolist(), data.notices) == (Y, UNKNOWN, ())

    new, known = np.array(Y), np.zeros((4, 3), bool)
    new[0, 1] = new[2, 0] = 1
    known[2] = True
    loaded = open_source(
        path, Options(**{k: v if k == "labels" else str(v) for k, v in options.items()})
    )
    path.write_bytes(rewritten(loaded, np.ones(4, bool), new, path, known))
    back = load(path, **options)
    assert (back.Y.tolist(), np.argwhere(back.unknown).tolist()) == (new.tolist(), [[0, 2]])


def test_nan_in_frames_parquet_and_matlab(tmp_path):
    cells = np.array(CELLS, float)
    frame = pd.DataFrame(np.c_[range(4), cells], columns=[*"xabc"])
    frame.to_parquet(tmp_path / "d.parquet")
    savemat(tmp_path / "d.mat", {"data": np.eye(4, 2), "target": 2 * cells.T - 1})
    for source in (frame, tmp_path / "d.parquet", tmp_path / "d.mat"):
        for option in (BLANK, {"unknown_mark": np.nan}):
            data = load(source, **COLUMNS, **option)
            assert (data.Y.tolist(), data.unknown.tolist()) == (Y, UNKNOWN)


@pytest.mark.parametrize(
    ("way", "mention"),
    [
        ("blank", "if nobody knows, to unknown"),
        ("ARFF", "if nobody knows, to unknown"),
        ("-1", "`unknown_mark"),
        ("a word", "`unknown_mark"),
        ("-1 flags", "`unknown_mark"),
        ("-1 in vectors", "`unknown_mark"),
    ],
)
def test_without_the_option_the_message_names_it(file, refusal, way, mention):
    name, content, options = FILES[way]
    assert mention in refusal(file(name, content), **(TAGS if "tags" in options else COLUMNS))


def test_a_key_is_absent_only_where_other_records_spell_out_their_zeros(file):
    path = file(*FILES["absent flags"][:2])
    assert "2 rows have" in load(path, **TAGS).notices[0]
    few = load(path, **TAGS, blank_labels="unlabelled")
    assert few.X.ravel().tolist() == [1, 3]
    assert "2 of them with only some labels blank" in few.notices[0]
    path = file("d.jsonl", records({"t": t} for t in flags(Y, [0])))
    assert load(path, **TAGS, **BLANK).unknown is None


def test_a_blank_list_of_tags_is_unknown_as_a_whole(file):
    path = file("d.csv", "x,t\n1,a\n2,\n3,[]\n4,b\n5,todo\n")
    data = load(path, **TAGS, **BLANK, unknown_mark="todo")
    assert (data.label_names, data.unknown.sum(axis=1).tolist()) == (("a", "b"), [0, 2, 0, 0, 2])
    loaded = open_source(path, Options(tags="t", blank_labels="unknown"))
    with pytest.raises(MlxError, match="still unknown"):
        rewritten(loaded, np.ones(5, bool), np.eye(5, 3, dtype=int), path)


def test_a_row_whose_class_is_unknown_is_left_out(file):
    data = load(file("d.csv", "x,y\n1,0\n2,-1\n3,\n4,1\n"), target="y", **BLANK, **MINUS)
    assert (data.label_names, data.X.ravel().tolist(), data.unknown) == (("0", "1"), [1, 4], None)


def test_statistics_leave_unknown_cells_out(file):
    data = load(file("d.csv", lines(spelt(""))), **COLUMNS, **BLANK)
    facts = describe(data)
    assert (facts["unknown"], facts["dl"], facts["lcard"]) == (3, 2, pytest.approx(3 * 2 / 3))
    assert [(row["share"], row["unknown"]) for row in by_label(data)] == [(2 / 3, 1)] * 3


def test_gold_and_labels_that_nobody_knows(file, refusal):
    path = file("d.csv", "x,a,b,ga,gb\n1,1,,1,0\n2,0,,-1,1\n3,,,0,1\n")
    assert "every row: 'b'" in refusal(path, labels=["a", "b"], **BLANK)
    assert load(path, labels=["a", "b"], **BLANK, min_label_count=1).label_names == ("a",)
    assert "line 3: the label 'ga' is unknown" in refusal(
        path, labels="a", gold="ga", **BLANK, **MINUS
    )
    assert load(path, labels="a", gold="gb", **BLANK).gold.tolist() == [[0], [1], [1]]


@pytest.mark.parametrize(
    ("train", "test", "options"),
    [
        ("x,t\n1,a\n2,a;b\n", "x,t\n3,b\n4,a;b\n", TAGS),
        ("x,a,b\n1,1,0\n2,1,1\n", "x,a,b\n3,0,1\n4,1,1\n", {"labels": "last:2"}),
    ],
)
def test_test_rows_do_not_make_a_label_common(file, train, test, options):
    data = load(file("a.csv", train), test=file("b.csv", test), min_label_count=2, **options)
    assert (data.label_names, data.Y.ravel().tolist()) == (("a",), [1, 1, 0, 1])


def test_unknown_cells_in_two_files(file):
    train, test = file("a.csv", lines(spelt("u"))), file("b.arff", arff(spelt("u"), "{0,1,u}"))
    assert load(train, test=test, **COLUMNS, unknown_mark="u").unknown.tolist() == UNKNOWN * 2


@pytest.mark.filterwarnings("ignore:The removed rows")
def test_candidates_in_matlab(tmp_path, edited):
    path, truth = tmp_path / "d.mat", np.eye(3)[[0, 1, 2, 0]]
    candidates = truth + np.roll(truth, 1, axis=1)
    savemat(path, {"data": np.eye(4, 2), "target": truth.T, "partial_labels": candidates})
    assert "`labels='partial_labels'`" in load(path).notices[0]
    options = {"labels": "partial_labels", "gold": "target"}
    data = load(path, **options)
    assert (data.Y.tolist(), data.gold.tolist()) == (candidates.tolist(), truth.tolist())
    assert (data.X.shape, data.notices) == ((4, 2), ())
    out = loadmat(edited(path, [1, 0, 1, 1], truth, **options))
    assert out["partial_labels"].tolist() == out["target"].T.tolist() == truth[[0, 2, 3]].tolist()


def test_a_matlab_test_part_needs_no_candidates(tmp_path):
    truth = np.eye(3)[[0, 1, 2, 0]]
    parts = {f"{part}_data": np.eye(4, 2) for part in ("train", "test")}
    parts |= {"train_target": truth, "test_target": truth, "train_p_target": 1 - truth}
    savemat(tmp_path / "d.mat", parts)
    data = load(tmp_path / "d.mat", labels="train_p_target", gold="train_target")
    assert (data.Y.sum(axis=1).tolist(), data.gold.sum()) == ([2] * 4 + [1] * 4, 8)
