"""Gold labels, names for numbered labels, blank labels, and the options for text."""

import numpy as np
import pytest

from mlx.datasets import load
from mlx.datasets.new_rows import load_unlabelled


def test_gold_tags_take_the_given_label_list_and_change_nothing_else(file):
    path = file("d.csv", "x,t,ok\n1,a;b,a\n2,a,b|new\n3,b;c,\n4,a,c|a\n")
    data = load(path, tags="t", gold="ok", min_label_count=2)
    assert (data.label_names, data.feature_names, data.aside) == (("a", "b"), ("x",), {})
    assert data.gold.tolist() == [[1, 0], [0, 1], [0, 0], [1, 0]]
    assert data.checksum == load(path, tags="t", drop="ok", min_label_count=2).checksum
    assert data.notices[-1].endswith("not scored: new.")
    assert data.take([3, 1]).gold.tolist() == [[1, 0], [0, 1]]


def test_gold_classes(file):
    data = load(file("d.csv", "x,y,ok\n1,b,c\n2,c,c\n3,b,a\n"), gold="ok")
    assert data.label_names == ("b", "c", "a")
    assert (data.Y.tolist(), data.gold.tolist()) == ([0, 1, 0], [1, 1, 2])


def test_gold_columns_pair_with_the_labels_as_the_user_lists_them(file):
    path = file("d.csv", "x,p,q,gq,gp\n5,1,0,1,0\n6,1,1,0,0\n")
    expected = [[0, 1], [0, 0]]
    assert load(path, labels=["q", "p"], gold=["gq", "gp"]).gold.tolist() == expected
    assert load(path, labels="last:2", gold=["gp", "gq"]).gold.tolist() == expected
    rare = load(path, labels="last:2", gold=["gp", "gq"], min_label_count=2)
    assert (rare.label_names, rare.gold.tolist()) == (("p",), [[0], [0]])


@pytest.mark.parametrize(
    ("options", "mention"),
    [
        ({"target": "y", "gold": "y"}, "is in `gold`"),
        ({"target": "y", "gold": "other", "text": "other"}, "is in `gold`"),
        ({"target": "y", "gold": ["other", "gap"]}, "must name as many"),
        ({"target": "y", "gold": "gap"}, "line 3: the class 'gap' is unknown"),
        ({"tags": "y", "gold": "other"}, "shares no label"),
        ({"target": "y", "label_names": ["u", "v"]}, "line 2: the label 'a' is not a number"),
        ({"target": "x", "label_names": ["u", "v"]}, "line 3: the label '2' is not a number"),
        ({"target": "x", "label_names": ["u", "", "v"]}, "item 2 is blank"),
        ({"target": "x", "label_names": ["u", "v", "u"]}, "'u' is there 2 times"),
        ({"target": "gap", "blank_labels": "off"}, "to unlabelled"),
        ({"blank_labels": "skip"}, "must be off, unknown or unlabelled"),
        ({"text": "other", "text_features": ["letters"]}, "must be words or chars"),
        ({"text": "other", "text_features": []}, "needs an `embedding`"),
        ({"embedding": "some/model"}, "with `text`"),
    ],
)
def test_wrong_options(file, refusal, options, mention):
    assert mention in refusal(file("d.csv", "x,y,other,gap\n1,a,A,a\n2,b,B,\n"), **options)


def test_text_options_are_stored(file):
    path = file("d.csv", "body,class\nhello,a\n")
    assert load(path, text="body").text_features == ("words",)
    assert load(path, text="body", text_features=["chars", "words"]).text_features == (
        "words",
        "chars",
    )
    data = load(path, text="body", text_features=[], embedding="some/model")
    assert (data.text_features, data.embedding) == ((), "some/model")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_names_follow_the_numbers(file, encoding):
    words = [f"é{letter}" for letter in "kjihgfedcba"]
    names = file("names.txt", ("\r\n".join(words) + "\r\n\r\n").encode(encoding))
    path = file("d.tsv", "x\tt\tc\n5\t10,2\t2.0\n6\t0\t10\n")
    tagged = load(path, tags="t", gold="c", label_names=names)
    assert tagged.label_names == tuple(words)
    assert np.argwhere(tagged.Y).tolist() == [[0, 2], [0, 10], [1, 0]]
    assert np.argwhere(tagged.gold).tolist() == [[0, 2], [1, 10]]
    assert "no row has 'éj'" in tagged.notices[0]
    assert load(path, target="c", drop="t", label_names=names).Y.tolist() == [2, 10]


def test_names_for_label_columns(file, refusal):
    path = file("d.csv", "x,p,q\n5,1,0\n")
    assert load(path, labels="last:2", label_names=["u", "v"]).label_names == ("u", "v")
    assert "has 2 labels, but" in refusal(path, labels="last:2", label_names=["u"])


def test_blank_as_off(file, refusal):
    path = file("d.csv", "x,p,q,r\n5,1,X,yes\n6,,,NA\n7,NA,x,\n")
    assert "`blank_labels`" in refusal(path, labels="last:3")
    data = load(path, labels="last:3", blank_labels="off")
    assert data.Y.tolist() == [[1, 1, 1], [0, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("t", ["a", "", "[]", "?", "b"], {"tags": "t"}),
        ("t", ["a", "", "b", "?", "b"], {"target": "t"}),
        ("p,q", ["1,0", ",", "0,0", "1,", "0,1"], {"labels": "last:2"}),
    ],
)
def test_unlabelled_rows_are_as_if_they_were_not_there(file, header, cells, options):
    rows = [
        f"r{n},{kind},{cell}\n" for n, (kind, cell) in enumerate(zip("vuwuv", cells, strict=True))
    ]
    path = file("all.csv", f"id,kind,{header}\n" + "".join(rows))
    data = load(path, drop="id", blank_labels="unlabelled", **options)
    clean = load(file("few.csv", f"id,kind,{header}\n" + "".join(rows[::2])), drop="id", **options)
    assert (data.checksum, data.features) == (clean.checksum, clean.features)
    assert data.aside["id"].tolist() == ["r0", "r2", "r4"]
    assert "left out 2 of 5 rows" in data.notices[0]
    assert len(load_unlabelled(path, data.take([]))) == 5


def test_unlabelled_rows_in_two_files(file):
    train, test = file("a.csv", "x,t\n1,\n2,a\n3,b\n"), file("b.csv", "x,t\n4,\n5,a\n")
    data = load(train, test=test, tags="t", blank_labels="unlabelled")
    assert (data.X.ravel().tolist(), data.n_train) == ([2, 3, 5], 2)


def test_goemotions_as_it_comes(real_world):
    folder = real_world / "tagging"
    data = load(
        folder / "goemotions-dev.tsv",
        header_row=0,
        text="column1",
        tags="column2",
        drop="column3",
        label_names=folder / "goemotions-labels.txt",
    )
    assert (data.Y.shape, data.mended) == ((5426, 28), (("copies", ()),))
    assert [data.label_names[n] for n in np.flatnonzero(data.Y[1])] == ["approval", "neutral"]


@pytest.mark.parametrize(
    ("name", "kind", "shape", "differ"),
    [
        ("goemotions", "tags", (4280, 28), 0.49),
        ("brighter-hin", "tags", (3644, 6), 0.15),
        ("noisyag-news", "target", (6000,), 0.20),
    ],
)
def test_real_gold(real_world, name, kind, shape, differ):
    path = real_world / f"wrong-labels/{name}.csv"
    data = load(path, text="text", drop="id", gold="gold", **{kind: "given"})
    assert data.Y.shape == data.gold.shape == shape
    assert round((data.gold != data.Y).reshape(len(data), -1).any(axis=1).mean(), 2) == differ
