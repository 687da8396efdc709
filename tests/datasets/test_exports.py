"""What annotation tools and Hugging Face export. The shapes follow each tool's documentation."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlx._runtime import limits
from mlx.datasets import load
from mlx.datasets.new_rows import load_unlabelled
from mlx.errors import MlxError


def result(question, kind, value):
    return {"from_name": question, "to_name": "text", "type": kind, "value": value}


def choices(*tags, question="topic"):
    return result(question, "choices", {"choices": list(tags)})


def annotation(*results, cancelled=False):
    return {"completed_by": 7, "result": list(results), "was_cancelled": cancelled}


def response(value, status="submitted"):
    return {"user_id": "u1", "value": value, "status": status}


COMMENT = result("why", "textarea", {"text": ["hard to say"]})
RATING = result("stars", "rating", {"rating": 1})


@pytest.fixture
def export(file):
    def write(cells, column="t", **beside):
        others = [{key: values[n] for key, values in beside.items()} for n in range(len(cells))]
        records = [{"x": n, column: cell} | others[n] for n, cell in enumerate(cells)]
        return file("d.jsonl", "".join(json.dumps(record) + "\n" for record in records))

    return write


def tags_by_row(data):
    names = np.array(data.label_names)
    return {int(x): "".join(names[on]) for x, on in zip(data.X[:, 0], data.Y > 0, strict=True)}


# In each, row 0 has a and b, row 1 has b, row 2 has no tag, and any further rows were not labelled.
SHAPES = {
    "Label Studio": [
        [annotation(COMMENT, choices("a", "b"), RATING)],
        [annotation(choices("a"), cancelled=True), annotation(choices("b"))],
        [annotation(COMMENT)],
        [annotation(cancelled=True)],
        [],
    ],
    "Argilla": [
        [response(["a", "b"])],
        [response(["a"], "draft"), response(["b"])],
        [response([])],
        [response(["a"], "discarded")],
        [],
    ],
    "one annotator's list": [[["a", "b"]], [["b"]], [[]], []],
    "Prodigy": [
        {"accept": tags, "options": [{"id": "a"}, {"id": "b"}], "answer": answer}
        for tags, answer in [
            (["a", "b"], "accept"),
            (["b"], "accept"),
            ([], "accept"),
            (["a"], "ignore"),
        ]
    ],
    "spaCy": [
        {"cats": {"a": a, "b": b}, "entities": []} for a, b in [(1.0, 1.0), (0.0, 1.0), (0.0, 0.0)]
    ],
    "present or not": [
        [{"name": "a", "present": a, "by": f"{a}{b}"}, {"name": "b", "present": b}]
        for a, b in [(True, True), (False, True), (False, False)]
    ],
    "accepted or not": [
        [{"label": "a", "answer": a}, {"label": "b", "answer": b}]
        for a, b in [("accept", "accept"), ("reject", "accept"), ("reject", "reject")]
    ],
    "facts about a tag": [
        [{"name": "a", "default": True}, {"name": "b", "default": False}],
        [{"name": "b", "default": False}],
        [],
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_what_a_cell_says_is_honoured_and_survives_relabelling(export, edited, shape):
    path = export(SHAPES[shape])
    data = load(path, tags="t")
    assert tags_by_row(data) == {0: "ab", 1: "b", 2: ""}
    assert ["skipped" in notice for notice in data.notices] == [True for _ in SHAPES[shape][3:4]]
    out = edited(path, [1, 1, 1], [[0, 1], [1, 0], [1, 1]], tags="t")
    assert tags_by_row(load(out, tags="t")) == {0: "b", 1: "a", 2: "ab"}
    assert out.read_text().splitlines()[3:] == path.read_text().splitlines()[3:]


def test_relabelling_changes_nothing_but_the_choices(export, edited):
    out = edited(export(SHAPES["Label Studio"]), [1] * 3, [[0, 1], [1, 0], [1, 0]], tags="t")
    assert [json.loads(line)["t"] for line in out.read_text().splitlines()[:3]] == [
        [annotation(COMMENT, choices("b"), RATING)],
        [annotation(choices("a"), cancelled=True), annotation(choices("a"))],
        [annotation(COMMENT, choices("a"))],
    ]


def test_a_new_tag_takes_no_field_of_another_row(export, edited):
    cells = [[{"id": n, "name": tag, "by": f"user{n}"}] for n, tag in enumerate("aab")]
    out = edited(export(cells), [1] * 3, [[1, 0], [1, 0], [1, 1]], tags="t")
    assert json.loads(out.read_text().splitlines()[2])["t"] == [*cells[2], {"name": "a"}]


@pytest.mark.parametrize(
    "cell",
    [
        lambda t, u: [annotation(choices(t), choices(u, question="urgent"))],
        lambda t, u: {"topic": [response([t])], "urgent": [response(u)]},
        lambda t, u: [
            {"values": {"topic": {"value": t}, "urgent": {"value": u}}, "status": "submitted"}
        ],
        lambda t, u: {"topic": [t], "urgent": [u]},
    ],
)
def test_one_of_several_questions_is_chosen_by_name(export, refusal, edited, cell):
    path = export([cell("a", "yes"), cell("b", "no")])
    assert "'topic', 'urgent'. Name one or more with `question`" in refusal(path, tags="t")
    assert "has no question 'topics'" in refusal(path, tags="t", question="topics")
    options = {"tags": "t", "question": "topic"}
    assert tags_by_row(load(path, **options)) == {0: "a", 1: "b"}
    out = edited(path, [1, 1], [[0, 1], [1, 0]], **options).read_text()
    assert out == export([cell("b", "yes"), cell("a", "no")]).read_text()


@pytest.mark.parametrize(
    ("cells", "mention"),
    [
        ([[{"label": "a", "score": 0.9}, {"label": "b", "score": 0.1}]], "scores"),
        ([[{"Name": "x", "name": "a", "Confidence": 97.5}]], "scores"),
        ([{"labels": ["a", "b"], "scores": [0.9, 0.1]}], "scores"),
        ([[["a", 0.9], ["b", 0.1]]], "scores"),
        ([[{"name": "a", "weight": w}] for w in (0.9, 0.1)], "field 'weight'"),
        ([[{"name": "a", "negated": n}] for n in (True, False)], "field 'negated'"),
        ([[{"name": "a", "state": s}] for s in ("confirmed", "rejected")], "field 'state'"),
        ([{"tags": ["a"], "valid": valid} for valid in (True, False)], "field 'valid'"),
        ([{"tags": ["a"], "rejected": ["b"]}], "`question`"),
        ([[["a"], ["b"]]], "several annotators"),
        ([[response(["a"]), response(["b"])]], "several annotators"),
        ([[{"label": 2, "user": 1}, {"label": 3, "user": 2}]], "several annotators"),
        ([{"labels": [1, 0, 1]}], "vector"),
    ],
)
def test_cells_that_say_more_than_can_be_honoured(export, refusal, cells, mention):
    assert mention in refusal(export(cells), tags="t")


def test_prodigys_answers(export, edited):
    answers = ["accept", "reject", "ignore", "accept"]
    path = export([*"aabb"], "label", answer=answers)
    data = load(path, tags="label", blank_labels="unknown")
    assert (tags_by_row(data), data.feature_names) == ({0: "a", 1: "", 3: "b"}, ("x",))
    assert data.unknown.tolist() == [[False, True], [False, True], [True, False]]
    assert load(path, target="label").X.ravel().tolist() == [0, 3]
    with pytest.raises(MlxError, match="an answer about one tag"):
        edited(path, [1] * 3, [[1, 1]] * 3, tags="label")
    path = export([["a"], ["a"], ["b"], ["b"]], "accept", answer=answers)
    assert tags_by_row(load(path, tags="accept")) == {0: "a", 3: "b"}


def test_a_column_of_other_answers_is_a_feature(export):
    data = load(export([*"abb"], "label", answer=["ignore", "reply", "reject"]), target="label")
    assert (len(data), data.feature_names) == (3, ("x", "answer"))


def test_argillas_status_beside_the_answers(export, refusal):
    beside = {"q.responses.status": [["submitted"], ["discarded"], ["submitted"]]}
    path = export([[["a", "b"]], [["a"]], [["b"]]], "q.responses", **beside)
    assert tags_by_row(load(path, tags="q.responses")) == {0: "ab", 2: "b"}
    path = export([["a", "b"]], "q.responses", **{"q.responses.status": [["submitted"] * 2]})
    assert "several annotators" in refusal(path, tags="q.responses")
    path = export([["a"], ["b"]], "annotation", status=["Validated", "Discarded"])
    assert tags_by_row(load(path, tags="annotation")) == {0: "a"}


def hugging_face(path, labels, feature):
    about = {"huggingface": json.dumps({"info": {"features": {"y": feature}}})}
    table = pa.table({"x": range(len(labels)), "y": labels})
    pq.write_table(table.replace_schema_metadata(about), path)
    return path


def test_class_names_in_parquet(tmp_path, edited, refusal):
    classes = {"names": ["c", "a", "b"], "_type": "ClassLabel"}
    path = hugging_face(tmp_path / "d.parquet", [2, -1, 0], classes)
    data = load(path, target="y")
    assert (data.label_names, data.Y.tolist()) == (("c", "a", "b"), [2, 0])
    assert load(edited(path, [1, 1], [1, 0], target="y"), target="y").Y.tolist() == [1, 0]
    other = hugging_face(tmp_path / "e.parquet", [0], classes | {"names": [*"abc"]})
    assert "Number them alike" in refusal(path, test=other, target="y")
    path = hugging_face(path, [[1, 2], [0]], {"feature": classes, "_type": "Sequence"})
    assert tags_by_row(load(path, tags="y")) == {0: "ab", 1: "c"}


def test_structs_and_lists_of_floats_give_columns(tmp_path, edited):
    records = [
        {"v": [0.5, 2.0], "about": {"age": 3, "is": {"a": 1, "b": 0}}},
        {"v": None, "about": {"age": None, "is": {"a": 0, "b": 1}}},
    ]
    parquet, lines = tmp_path / "d.parquet", tmp_path / "d.json"
    pq.write_table(pa.Table.from_pylist(records), parquet)
    lines.write_text(json.dumps(records))
    for path in (parquet, lines):
        data = load(path, labels="last:2")
        assert data.feature_names == ("v.0", "v.1", "about.age")
        np.testing.assert_array_equal(data.X, [[0.5, 2, 3], [np.nan] * 3])
        out = edited(path, [1, 1], [[1, 1], [0, 1]], labels="last:2")
        assert load(out, tags="about.is", drop="v").Y.tolist() == [[1, 1], [0, 1]]
    new = pd.DataFrame({"v": [[1, 0]], "about.age": [4]})
    assert load_unlabelled(new, data).X.tolist() == [[1, 0, 4]]


@pytest.mark.parametrize("wrapped", [str, lambda text: [text], lambda text: {"in": text}])
def test_a_dictionary_counts_as_what_it_unpacks_to(tmp_path, refusal, monkeypatch, wrapped):
    table = pa.table({"body": [wrapped("a" * 1000)] * 100, "y": ["a", "b"] * 50})
    pq.write_table(table, tmp_path / "d.parquet")
    monkeypatch.setattr(limits, "FILE_BYTES", 102_000)
    assert len(load(tmp_path / "d.parquet")) == 100
    monkeypatch.setattr(limits, "FILE_BYTES", 99_000)
    assert "more than 99,000 bytes" in refusal(tmp_path / "d.parquet")


KEYS = "result value values choices taxonomy name label answer status from_name score a b id"
LEAVES = st.sampled_from(["a", "b", "reject", "discarded", "", 0, 1, -1, 0.5, True, None])
ANY_CELL = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3)
    ),
    max_leaves=5,
)


@settings(max_examples=100)
@given(cell=ANY_CELL, question=st.sampled_from([None, None, None, "a"]))
def test_any_cell_is_refused_or_is_relabelled_rightly(export, edited, cell, question):
    path, options = export([cell, ["a"], ["b"]]), {"tags": "t", "question": question}
    try:
        data = load(path, **options)
        Y = data.Y.copy()
        Y[0, -1] ^= 1
        out = edited(path, [1] * len(Y), Y, **options)
    except MlxError:
        return
    assert tags_by_row(load(out, **options)) == tags_by_row(replace(data, Y=Y))


@pytest.mark.parametrize(
    "cells",
    [
        [[{"name": "a", "polarity": sign}] for sign in (1, -1)],
        [[{"name": "a", "right": word}] for word in "YN"],
        [[{"name": "a", "status": "present"}, {"name": "b", "status": "absent"}]],
        [[{"name": "a", "negated": False}, {"name": "b", "negated": True}]],
        [{"labels": ["a", "b"], "values": [1, 0]}],
    ],
)
def test_a_field_that_denies_a_tag_is_refused_however_seldom(export, refusal, cells):
    assert "Keep only the tags that" in refusal(export(cells), tags="t")


def test_what_may_be_a_verdict_is_pointed_out(export):
    [notice] = load(export([[{"name": "a", "votes": n}] for n in (3, 0)]), tags="t").notices
    assert "'votes', which is not read" in notice


def test_argillas_records_that_nobody_or_several_answered(export, refusal):
    path = export([[response(["a"])], None], "responses.q", status=["completed", "pending"])
    assert tags_by_row(load(path, tags="responses.q")) == {0: "a"}
    path = export([[["a"]], None], "q.responses", **{"q.responses.status": [["submitted"], None]})
    assert tags_by_row(load(path, tags="q.responses")) == {0: "a"}
    path = export([["a", "b"]], "q.responses", **{"q.responses.users": [["u1", "u2"]]})
    assert "several annotators" in refusal(path, tags="q.responses")


def test_class_names_hold_in_every_role(tmp_path, refusal):
    def names(*words):
        return {"names": words, "_type": "ClassLabel"}

    def struct(**features):
        rows = [{"a": 0, "b": 1}, {"a": -1, "b": -1}, {"a": 1, "b": 0}]
        return hugging_face(tmp_path / "d.parquet", rows, features)

    path = struct(a=names("no", "yes"), b=names("no", "yes"))
    assert load(path, target="y.a").label_names == ("no", "yes")
    assert tags_by_row(load(path, tags="y.a")) == {0: "no", 2: "yes"}
    data = load(path, labels="last:2", blank_labels="unlabelled")
    assert data.Y.tolist() == [[0, 1], [1, 0]]
    path = struct(a=names("no", "yes"), b=names("yes", "no"))
    assert "0 stands for 'yes'" in refusal(path, labels="last:2")
    assert "different names" in refusal(path, tags=["y.a", "y.b"])


def test_fasttexts_labels_under_the_suffix_csv(file):
    data = load(file("d.csv", "__label__a __label__b yes, both\n__label__b no, one\n"))
    assert (data.Y.tolist(), data.aside["text"][1]) == ([[1, 1], [0, 1]], "no, one")
    data = load(file("d.csv", "x,t\n1,__label__a __label__b\n2,__label__c\n"), tags="t")
    assert data.Y.tolist() == [[1, 1, 0], [0, 0, 1]]


def test_codes_keep_their_zeros_in_a_small_file_and_over_several_columns(file):
    path = file("d.csv", "x,t\n1,345.1\n2,345.10\n3,345.1\n4,250.0\n")
    assert load(path, target="t").label_names == ("250.0", "345.1", "345.10")
    path = file("d.csv", "x,t,u\n1,250.0,401\n2,250.00,\n")
    assert load(path, tags=["t", "u"]).label_names == ("250.0", "250.00", "401")
