import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mlx
from mlx.datasets import load
from mlx.datasets.annotators.items import has_several_answers, item_frame
from mlx.datasets.load import open_source
from mlx.datasets.options import Options
from mlx.errors import MlxError

TEXTS = {"t1": "cannot log in", "t2": "charged twice", "t3": "thanks a lot", "t4": "late parcel"}
TAGS = {
    "t1": {"ann": ["login"], "bob": ["billing", "login"], "cy": ["login"]},
    "t2": {"ann": ["billing", "shipping"], "cy": ["login", "shipping"]},
    "t3": {"ann": [], "bob": [], "cy": ["login"]},
    "t4": {"bob": ["shipping"]},
}
TAG_VOTE = [["login"], ["billing", "shipping"], [], ["shipping"]]
CLASSES = {
    "t1": {"ann": ["login"], "bob": ["billing"], "cy": ["billing"]},
    "t2": {"bob": ["shipping"], "cy": ["billing"]},
    "t3": {"ann": ["login"], "bob": ["login"]},
    "t4": {"cy": ["shipping"]},
}
CLASS_VOTE = [["billing"], ["shipping"], ["login"], ["shipping"]]
LONG = {"item": "id", "annotator": "who", "text": "body"}


def long_frame(answers):
    rows = [
        (item, who, TEXTS[item], ";".join(labels))
        for item, said in answers.items()
        for who, labels in said.items()
    ]
    return pd.DataFrame(rows, columns=["id", "who", "body", "topic"])


def as_long(answers, key, folder):
    long_frame(answers).to_csv(folder / "a.csv", index=False)
    return folder / "a.csv", {key: "topic", **LONG}


def as_wide(answers, key, folder):
    rows = [
        {"body": TEXTS[item]} | {who: ";".join(labels) or "[]" for who, labels in said.items()}
        for item, said in answers.items()
    ]
    pd.DataFrame(rows).to_csv(folder / "a.csv", index=False)
    return folder / "a.csv", {key: "cy,ann,bob", "annotator": "columns", "text": "body"}


def as_label_studio(answers, key, folder):
    def annotation(who, labels):
        result = {"from_name": "topic", "type": "choices", "value": {"choices": labels}}
        return {"completed_by": {"id": 1, "email": who}, "result": [result] if labels else []}

    skipped = {"completed_by": {"id": 9, "email": "dee"}, "result": [], "was_cancelled": True}
    tasks = [
        {"data": {"body": TEXTS[item]}, "annotations": [*map(annotation, said, said.values())]}
        for item, said in answers.items()
    ]
    tasks[0]["annotations"].insert(0, skipped)
    tasks.insert(1, {"data": {"body": "nobody has seen this"}, "annotations": []})
    (folder / "a.json").write_text(json.dumps(tasks))
    return folder / "a.json", {key: "annotations", "annotator": "completed_by", "text": "data.body"}


def as_argilla(answers, key, folder):
    def value(labels):
        return labels if key == "tags" else labels[0]

    records = [
        {
            "fields": {"body": TEXTS[item]},
            "responses": {"topic": [{"value": value(v), "user_id": k} for k, v in said.items()]},
        }
        for item, said in answers.items()
    ]
    (folder / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    options = {key: "responses.topic", "annotator": "user_id", "text": "fields.body"}
    return folder / "a.jsonl", options


def as_flat_argilla(answers, key, folder):
    rows = [
        {
            "body": TEXTS[item],
            "topic.responses": [v if key == "tags" else v[0] for v in [*said.values(), ["login"]]],
            "topic.responses.users": [*said, "dee"],
            "topic.responses.status": [*["submitted"] * len(said), "discarded"],
        }
        for item, said in answers.items()
    ]
    pd.DataFrame(rows).to_parquet(folder / "a.parquet")
    options = {key: "topic.responses", "annotator": "topic.responses.users", "text": "body"}
    return folder / "a.parquet", options


LAYOUTS = [as_long, as_wide, as_label_studio, as_argilla, as_flat_argilla]
KINDS = [("tags", TAGS, TAG_VOTE), ("target", CLASSES, CLASS_VOTE)]


def names_of(data, matrix):
    return [np.array(data.label_names)[row].tolist() for row in matrix]


def answers_of(data):
    votes, found = data.votes, [{} for _ in range(len(data))]
    for row, who, labels in zip(
        votes.rows, votes.annotators, names_of(data, votes.labels), strict=True
    ):
        found[row][votes.names[who]] = labels
    return found


@pytest.mark.parametrize(("key", "answers", "vote"), KINDS, ids=["tags", "classes"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_answers_and_vote(layout, key, answers, vote, tmp_path):
    path, options = layout(answers, key, tmp_path)
    data = load(path, **options)
    assert answers_of(data) == list(answers.values())
    assert names_of(data, data.label_matrix) == vote
    assert data.multilabel == (key == "tags")
    assert data.features == ()
    assert set(data.aside) <= {"id", options["text"]}
    assert data.aside[options["text"]].tolist() == list(TEXTS.values())


@pytest.mark.parametrize(("key", "answers", "vote"), KINDS, ids=["tags", "classes"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_items_read_back_as_ordinary_data(layout, key, answers, vote, tmp_path):
    path, options = layout(answers, key, tmp_path)
    loaded = open_source(path, Options.of(**options))
    items = item_frame(loaded, loaded.dataset.Y[::-1])
    column = "topic" if layout is as_long else "consensus"
    assert has_several_answers(loaded)
    assert set(items) - {"id"} == {options["text"], column}
    items.to_csv(tmp_path / "items.csv", index=False)
    again = load(tmp_path / "items.csv", **{key: column}, text=options["text"], blank_labels="off")
    assert names_of(again, again.label_matrix) == vote[::-1]


def test_a_frames_items_keep_its_index_and_types():
    frame = long_frame(TAGS).assign(size=np.float32(2), seconds=range(9))
    frame = frame.set_index(frame.index + 100).assign(topic=lambda f: f.topic.str.split(";"))
    loaded = open_source(frame, Options.of(tags="topic", **LONG))
    items = item_frame(loaded, loaded.dataset.Y, frame)
    assert items.index.tolist() == [100, 103, 105, 108]
    assert list(items) == ["id", "body", "topic", "size"]
    assert items["size"].dtype == np.float32
    assert items["topic"].tolist() == TAG_VOTE


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.permutations(range(8)))
def test_the_vote_does_not_depend_on_the_files_order(order):
    data = load(long_frame(CLASSES).iloc[order], target="topic", **LONG)
    vote = dict(zip(data.aside["id"], names_of(data, data.label_matrix), strict=True))
    assert vote == dict(zip(TEXTS, CLASS_VOTE, strict=True))


def test_answers_may_be_columns_of_0_and_1():
    frame = long_frame(TAGS)
    frame = frame.join(frame.pop("topic").str.get_dummies(";")[["billing", "login", "shipping"]])
    loaded = open_source(frame, Options.of(labels="last:3", **LONG))
    assert answers_of(loaded.dataset) == list(TAGS.values())
    assert item_frame(loaded, loaded.dataset.Y, frame)["shipping"].tolist() == [0, 1, 0, 1]


def test_one_answer_a_row_needs_no_item():
    loaded = open_source(
        long_frame(CLASSES), Options.of(target="topic", annotator="who", text="body", drop="id")
    )
    assert loaded.dataset.votes.answers_per_row.tolist() == [1] * 8
    assert not has_several_answers(loaded)


@pytest.mark.parametrize("gap", ["", "NA"])
def test_numbered_classes_are_the_same_in_a_column_with_gaps(gap, tmp_path):
    (tmp_path / "a.csv").write_text(f"x,ann,bob\n1,2,2.0\n2,10,{gap}\n4,10,10.0\n")
    data = load(tmp_path / "a.csv", target=["ann", "bob"], annotator="columns")
    assert data.label_names == ("2", "10")
    assert data.votes.counts.tolist() == [[2, 0], [0, 1], [0, 2]]


def test_rs_word_for_a_gap_is_no_class():
    frame = pd.DataFrame({"x": [1, 2, 4], "ann": ["a", "b", "b"], "bob": ["a", "NA", "b"]})
    assert load(frame, target="ann,bob", annotator="columns").label_names == ("a", "b")
    marked = load(frame, target="ann,bob", annotator="columns", unknown_mark="?")
    assert marked.label_names == ("NA", "a", "b")


@pytest.mark.parametrize("role", ["tags", "target"])
@pytest.mark.parametrize(("gap", "last"), [("-", "b"), ("n/a", "")])
def test_an_unclear_gap_is_asked_about_in_the_files_own_terms(role, gap, last):
    frame = pd.DataFrame({"x": [1, 2, 4], "ann": ["a", "b", "b"], "bob": ["a", gap, last]})
    options = {role: ["ann", "bob"], "annotator": "columns"}
    with pytest.raises(MlxError, match=f"row 2: '{gap}' in 'bob' may be no answer or a label"):
        load(frame, **options)
    left_out = load(frame, **options, blank_labels="unlabelled")
    assert (left_out.label_names, left_out.votes.answers_per_row[1]) == (("a", "b"), 1)
    assert gap in load(frame, **options, whole_tags=gap).label_names


def test_a_blank_among_columns_of_tags_is_no_answer_unless_it_is_said_to_be_off():
    frame = pd.DataFrame({"x": [1, 2, 4], "ann": ["a;b", "b", ""], "bob": ["a", "", ""]})
    options = {"tags": ["ann", "bob"], "annotator": "columns"}
    assert load(frame, **options).votes.answers_per_row.tolist() == [2, 1]
    assert load(frame, **options, blank_labels="off").votes.answers_per_row.tolist() == [2, 2, 2]


def test_blank_classes_unknown_tags_and_nameless_rows_are_no_answers():
    extra = pd.DataFrame([("t4", "ann", TEXTS["t4"], ""), ("t5", "", "new", "")])
    extra.columns = ["id", "who", "body", "topic"]
    classes = load(pd.concat([extra, long_frame(CLASSES)]), target="topic", **LONG)
    assert answers_of(classes) == list(CLASSES.values())
    extra.loc[0, "topic"] = "?"
    tags = load(pd.concat([long_frame(TAGS), extra]), tags="topic", unknown_mark="?", **LONG)
    assert answers_of(tags) == list(TAGS.values())


def test_what_changes_from_answer_to_answer_is_no_feature():
    frame = long_frame(TAGS).assign(lead_time=np.arange(9) * 1.5, size=lambda f: f.body.str.len())
    assert load(frame, tags="topic", **LONG).feature_names == ("size",)


def test_a_repeated_answer_counts_once():
    frame = long_frame(TAGS)
    data = load(pd.concat([frame, frame[1:2], frame[1:2]]), tags="topic", **LONG)
    assert names_of(data, data.label_matrix) == TAG_VOTE


@pytest.mark.parametrize("typed", ["BOB", "bob.", "ｂｏｂ"])
def test_an_annotator_is_one_person_in_any_spelling(typed):
    frame = long_frame(TAGS)
    frame.loc[1, "who"] = typed
    assert answers_of(load(frame, tags="topic", **LONG)) == list(TAGS.values())
    assert typed in load(frame, tags="topic", accept="annotator-spelling", **LONG).votes.names


def test_alike_names_that_answer_one_item_may_be_two_people():
    frame = long_frame(TAGS).replace({"who": {"cy": "Ann"}})
    with pytest.raises(MlxError, match=r"'ann' and 'Ann'\. They answer the same item"):
        load(frame, tags="topic", **LONG)
    kept = load(frame, tags="topic", accept="annotator-spelling", **LONG)
    assert kept.votes.names == ("Ann", "ann", "bob")


def test_a_missing_column_is_told_the_files_own_columns():
    frame = pd.DataFrame({"note": ["a b", "c d"], "ann": ["x", "y"], "bob": ["x", "x"]})
    with pytest.raises(MlxError, match=r"It has note, ann, bob\.$"):
        load(frame, target=["ann", "bob"], annotator="columns", text="message")


def test_the_items_are_written_as_a_workbook_whose_text_stays_text(tmp_path):
    texts = TEXTS | {"t1": "=1+1", "t2": "bell\a _x0041_", "t3": "#N/A!"}
    frame = long_frame(TAGS).assign(body=lambda rows: rows.id.map(texts))
    frame.to_csv(tmp_path / "votes.csv", index=False)
    mlx.edit(tmp_path / "votes.csv", tags="topic", **LONG).save(tmp_path / "items.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "items.xlsx").active
    assert {cell.data_type for cell in sheet["B"]} == {"s"}
    items = load(tmp_path / "items.xlsx", tags="topic", text="body", drop="id")
    assert items.aside["body"].tolist() == list(texts.values())
    assert names_of(items, items.label_matrix) == TAG_VOTE


def test_a_text_that_a_workbook_would_cut_short_is_refused(tmp_path):
    frame = long_frame(TAGS).replace({"body": {TEXTS["t4"]: "word " * 7000}})
    frame.to_csv(tmp_path / "votes.csv", index=False)
    with pytest.raises(MlxError, match="32,767 characters"):
        mlx.edit(tmp_path / "votes.csv", tags="topic", **LONG).save(tmp_path / "items.xlsx")
    assert not (tmp_path / "items.xlsx").exists()


def test_a_test_file_has_items_of_its_own():
    data = load(long_frame(TAGS), test=long_frame(TAGS)[3:], tags="topic", **LONG)
    assert (data.n_train, len(data)) == (4, 7)
    assert answers_of(data.train_test()[1]) == list(TAGS.values())[1:]


def test_each_answer_gets_its_labels_ancestors(tmp_path):
    (tmp_path / "tree.csv").write_text("label,parent\norder,\nbilling,order\nshipping,order\n")
    data = load(long_frame(TAGS), tags="topic", hierarchy=tmp_path / "tree.csv", **LONG)
    assert data.votes.counts[:, data.label_names.index("order")].tolist() == [1, 2, 0, 1]


@pytest.mark.parametrize(
    ("row", "column", "value", "message"),
    [
        (1, "who", "ann", "row 2: 'ann' answers this item twice, and gives other labels at row 1"),
        (4, "body", "charged thrice", "row 5: 'body' differs from row 4, which is the same item"),
        (4, "size", 9, "row 5: 'size' differs from row 4.*`drop`"),
        (4, "truth", "billing", "row 5: 'truth' differs from row 4"),
        (4, "who", "", "row 5: the answer has no annotator"),
    ],
)
def test_unclear_answers_are_refused(row, column, value, message):
    frame = long_frame(TAGS).assign(size=1, truth="login")
    frame.loc[row, column] = value
    with pytest.raises(MlxError, match=message):
        load(frame, tags="topic", gold="truth", **LONG)


def test_a_single_annotator_is_refused():
    frame = long_frame(TAGS).query("who == 'ann'")
    with pytest.raises(MlxError, match=r"every answer is from 'ann'.*Leave out `annotator`"):
        load(frame, tags="topic", **LONG)


def test_a_misspelt_annotator_is_told_what_there_is(tmp_path):
    with pytest.raises(MlxError, match="Did you mean 'who'"):
        load(long_frame(TAGS), tags="topic", **LONG | {"annotator": "woh"})
    path, options = as_label_studio(TAGS, "tags", tmp_path)
    with pytest.raises(MlxError, match="They have completed_by"):
        load(path, **options | {"annotator": "who"})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_several_answers_are_refused_without_the_option(layout, tmp_path):
    path, options = layout(dict.fromkeys(TEXTS, TAGS["t1"]), "tags", tmp_path)
    drop = [options.pop("annotator")] if layout is as_long else []
    options.pop("annotator", None)
    with pytest.raises(MlxError, match="`annotator"):
        load(path, **options, drop=drop)


def test_one_of_argillas_questions_is_chosen(tmp_path):
    path, options = as_argilla(TAGS, "tags", tmp_path)
    other = '"responses": {"mood": [{"value": "calm", "user_id": "ann"}], '
    path.write_text(path.read_text().replace('"responses": {', other))
    options["tags"] = "responses"
    assert answers_of(load(path, **options, question="topic")) == list(TAGS.values())
    both = load(path, **options, question=["topic", "mood"])
    assert len(answers_of(both)[0]["ann"]) == 2
    with pytest.raises(MlxError, match="several questions"):
        load(path, **options)


@pytest.mark.parametrize("cells", [list("abcdefghi"), np.arange(9.0)])
def test_rows_that_share_nothing_but_an_id_are_refused(cells):
    frame = long_frame(TAGS).assign(body=cells)
    with pytest.raises(MlxError, match="row 2: 'body' differs from row 1"):
        load(frame, tags="topic", item="id", annotator="who")


def test_columns_of_answers_alone_give_a_column_of_items(tmp_path):
    (tmp_path / "a.csv").write_text("ann,bob\np,q\n,q\n")
    loaded = open_source(tmp_path / "a.csv", Options.of(target="ann,bob", annotator="columns"))
    assert item_frame(loaded, loaded.dataset.Y).to_dict("list") == {"consensus": ["p", "q"]}
