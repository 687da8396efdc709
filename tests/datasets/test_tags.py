"""Tags as programs write them: reading them, checking them, and writing them back alike."""

import csv
import io
import json

import numpy as np
import pytest

from mlx.datasets import load

NAMES = ("fern", "moss", "reed")
ROWS = [["fern", "moss"], ["reed"], ["fern", "moss", "reed"], ["moss"]]
Y = [[1, 1, 0], [0, 0, 1], [1, 1, 1], [0, 1, 0]]


def numbers(tags):
    return [NAMES.index(tag) for tag in tags]


def bits(tags):
    return [int(name in tags) for name in NAMES]


BY_NAME = {
    "list": str,
    "JSON": json.dumps,
    "tuple": lambda t: str(tuple(t)),
    "set": lambda t: "{" + str(t)[1:-1] + "}",
    "frozenset": lambda t: "frozenset({" + str(t)[1:-1] + "})",
    "array": lambda t: str(np.array(t)),
    "array's repr": lambda t: repr(np.array(t, dtype=object)),
    "R": lambda t: f"c({json.dumps(t)[1:-1]})",
    "Java": lambda t: f"[{', '.join(t)}]",
    "PostgreSQL": lambda t: "{" + ",".join(t) + "}",
    "angle brackets": lambda t: "".join(f"<{tag}>" for tag in t),
    "square brackets": lambda t: " ".join(f"[{tag}]" for tag in t),
    "choices": lambda t: json.dumps({"choices": t}),
    "results": lambda t: json.dumps([{"id": "q", "value": {"choices": t}, "type": "choices"}]),
    "objects": lambda t: str([{"id": NAMES.index(tag), "name": tag} for tag in t]),
    "flags": lambda t: json.dumps({name: float(name in t) for name in NAMES}),
}
BY_NUMBER = {
    "numbers": lambda t: str(numbers(t)),
    "array of numbers": lambda t: str(np.array(numbers(t))),
    "spaced numbers": lambda t: " ".join(map(str, numbers(t))),
    "vector": lambda t: str(bits(t)),
    "vector of floats": lambda t: str(np.array(bits(t), float)),
    "vector of truths": lambda t: str([bool(bit) for bit in bits(t)]),
    "signs": lambda t: str([2 * bit - 1 for bit in bits(t)]),
    "tensor": lambda t: f"tensor({bits(t)})",
    "bare vector": lambda t: ",".join(map(str, bits(t))),
    "packed vector": lambda t: "".join(map(str, bits(t))),
}
ONLY_READ = {
    "NumPy's strings": lambda t: str(list(np.array(t))),
    "bytes": lambda t: str(np.array(t, dtype=bytes)),
    "bars around": lambda t: f"|{'|'.join(t)}|",
    "quoted": lambda t: str(t)[1:-1],
    "one choice bare": lambda t: json.dumps({"choices": t}) if t[1:] else t[0],
    "R's single name": lambda t: f"c({json.dumps(t)[1:-1]})" if t[1:] else t[0],
}
WAYS = BY_NAME | BY_NUMBER | ONLY_READ


def saved(cells):
    out = io.StringIO()
    csv.writer(out).writerows([["x", "t"], *enumerate(cells)])
    return out.getvalue()


@pytest.mark.parametrize("way", WAYS)
def test_every_way_gives_the_same_labels_and_survives_an_edit(file, edited, way):
    path = file("d.csv", saved(map(WAYS[way], ROWS)))
    options = {"tags": "t", "label_names": NAMES if way in BY_NUMBER else None}
    data = load(path, **options)
    assert (data.label_names, data.Y.tolist(), data.notices) == (NAMES, Y, ())
    new = [Y[2], Y[1], Y[0], [0, 1, 1]]
    out = edited(path, [1] * 4, new, **options)
    assert load(out, **options).Y.tolist() == new
    if way not in ONLY_READ:
        rows = [ROWS[2], ROWS[1], ROWS[0], ["moss", "reed"]]
        assert out.read_bytes().decode() == saved(map(WAYS[way], rows))
    assert not load(edited(path, [1] * 4, [[0, 0, 0], *Y[1:]], **options), **options).Y[0].any()


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["A (x, y), B", "B"], ("A (x, y)", "B")),
        (["A (x, y);B", "B"], ("A (x, y)", "B")),
        (['"x, y", B', "B"], ("B", "x, y")),
        ([json.dumps(["é", 'a "b" c']), str(["it's"])], ('a "b" c', "it's", "é")),
        (['{"x, y",B}', "{B}", "{}"], ("B", "x, y")),
        (["[WIP] bug", "bug", "set()"], ("[WIP] bug", "bug")),
        (["very good", "good", "very bad", "bad"], ("bad", "good", "very bad", "very good")),
        (["[250.01, 401.9]", "[401.9, 12.5]"], ("12.5", "250.01", "401.9")),
        (['{"taxonomy": [["a", "b"], ["c"]]}'], ("a > b", "c")),
    ],
)
def test_names_that_are_hard_to_split(file, cells, names):
    data = load(file("d.csv", saved(cells)), tags="t")
    assert (data.label_names, data.notices) == (names, ())


@pytest.mark.parametrize(
    ("cells", "mention"),
    [
        (["['a', 'b']", "['a', 'b"], "line 3: \"['a', 'b\" in 't' is cut short"),
        (["[0 1 ... 0]", "[1 0 ... 0]"], "cut short"),
        (['[[0, 5, "PER"]]'], "not one plain list"),
        (['{"a": 0.3, "b": 0.7}'], "not one plain list"),
        ([json.dumps([{"result": ["a"]}, {"result": ["b"]}])], "not one plain list"),
        (["[0.2, 0.8]", "[1.0, 0.0]"], "looks like scores"),
        (["[1, 0, 0]", "[1, 0]", "[0, 0, 1]"], "line 3: '[1, 0]' in 't' has 2 places"),
        (["[1, 0]", "[1, -1]"], "mix"),
        (["a/b", "a", "b", "b/a"], "set `tag_separator='/'`"),
        (["[a b]", "[a]", "[b]", "[b a]"], "`tag_separator='space'`"),
        (["a b", "a c", "b c", "a b c"], "`tag_separator='space'`"),
    ],
)
def test_cells_that_cannot_be_trusted(file, refusal, cells, mention):
    assert mention in refusal(file("d.csv", saved(cells)), tags="t")


@pytest.mark.parametrize(
    ("cells", "separator", "mention"),
    [
        (["a;b]", "a"], None, "stray bracket"),
        (['a;"b', "a"], None, "stray bracket or quote"),
        (["[‘a’, ‘b’]", "[‘a’]"], None, "stray bracket or quote"),
        (["['a', nan]", *["['a']"] * 20], None, "has the tag 'nan'"),
        (["a,b", "c"], ";", "never occurs"),
        (["a;b", "a|b", "b"], ";", "separator '|'"),
        (["a;b", "None"], None, "'None', which counts as a tag"),
    ],
)
def test_doubtful_names_get_a_notice(file, cells, separator, mention):
    [notice] = load(file("d.csv", saved(cells)), tags="t", tag_separator=separator).notices
    assert mention in notice


def test_an_edit_leaves_unlabelled_rows_alone(file, edited):
    path = file("d.csv", "x,t\n1,\n2,a\n3,\n4,b\n5,a\n")
    out = edited(path, [1, 0, 1], [[0, 0], [0, 1], [0, 1]], tags="t", blank_labels="unlabelled")
    assert out.read_text() == "x,t\n1,\n2,[]\n3,\n5,b\n"


def test_an_edit_keeps_ticks_and_unescaped_quotes(file, edited):
    path = file("d.tsv", 'n\tp\tq\n"a\tx\t\nb"\t\tx\n')
    options = {"labels": "last:2", "blank_labels": "off", "quoting": "none"}
    assert (
        edited(path, [1, 1], [[0, 1], [1, 1]], **options).read_text()
        == 'n\tp\tq\n"a\t\tx\nb"\tx\tx\n'
    )
