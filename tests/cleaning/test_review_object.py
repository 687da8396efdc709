"""``mlx.edit`` on data frames."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import mlx as package
from mlx.errors import MlxError, MlxWarning

pytestmark = pytest.mark.filterwarnings("ignore::mlx.errors.MlxNote")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def line(n_rows=60, wrong=(5,)):
    """Points that are low and then high, of which some low ones are called high."""
    x = np.arange(n_rows)
    is_high = (x >= n_rows // 2) | np.isin(x, wrong)
    return pd.DataFrame({"x": x / 3, "kind": np.where(is_high, "high", "low")})


def decided(review, **by_row):
    """The suspects with, as in r6=("relabel", "low"), a decision and its labels for some rows."""
    sheet = review.suspects().set_index("row", drop=False)
    for row, (decision, labels) in by_row.items():
        sheet.at[int(row[1:]), "decision"] = decision
        if labels is not None:
            sheet.at[int(row[1:]), "suggested"] = labels
    return sheet


@pytest.mark.parametrize(
    ("spell", "role"),
    [
        (lambda kind: kind.astype("category"), "target"),
        (lambda kind: kind.astype("string"), "tags"),
        (lambda kind: (kind == "high").astype("int8"), "target"),
        (lambda kind: (kind == "high").astype("Int64"), "target"),
        (lambda kind: kind == "high", "target"),
        (lambda kind: kind.map(lambda name: [name, "any"]), "tags"),
        (lambda kind: kind.map(lambda name: (name,)), "tags"),
        (lambda kind: kind.map(lambda name: {name, "any"}), "tags"),
        (lambda kind: kind.map(lambda name: np.array([len(name) + 7])), "tags"),
    ],
)
def test_the_cleaned_frame_has_the_users_index_and_types(spell, role):
    def frame_of(table):
        table = table.assign(kind=spell(table.kind), day=pd.Timestamp("2020-01-02"))
        return table.astype({"x": "float32"}).set_axis([f"r{n // 2}" for n in range(60)])

    frame = frame_of(line())
    review = package.edit(frame, **{role: "kind"}, drop="day", learn=False)
    sheet = review.suspects()
    assert sheet["index"][0] == "r2"
    sheet.loc[0, "decision"] = "relabel"
    sheet.loc[sheet.row == 1, "decision"] = "remove"
    cleaned, right = review.decide(sheet).cleaned(), frame_of(line(wrong=()))[1:]
    assert_frame_equal(cleaned.drop(columns="kind"), right.drop(columns="kind"))
    assert cleaned.kind.dtype == right.kind.dtype
    assert type(cleaned.kind.iloc[4]) is type(right.kind.iloc[4])
    assert [set(np.ravel(list(c) if isinstance(c, set) else c)) for c in cleaned.kind] == [
        set(np.ravel(list(c) if isinstance(c, set) else c)) for c in right.kind
    ]
    assert_frame_equal(frame, frame_of(line()))


def test_label_columns_keep_their_types_and_unlabelled_rows_stay():
    def frame_of(table):
        frame = table.assign(low=table.kind == "low", high=(table.kind == "high") * 1.0)
        frame.loc[2, "high"] = np.nan
        return frame.drop(columns="kind")

    options = {"labels": ["low", "high"], "blank_labels": "unlabelled"}
    review = package.edit(frame_of(line()), **options, parameters={"action": "relabel"})
    assert_frame_equal(review.cleaned(), frame_of(line(wrong=())))


def test_a_row_without_tags_may_await_them_and_is_not_removed():
    frame = line(200, wrong=())
    frame.loc[[20, 150], "kind"] = ""
    assert len(package.edit(frame, tags="kind").cleaned()) == 200
    assert len(package.edit(frame, tags="kind", blank_labels="off").cleaned()) == 198


def test_the_function_and_the_command_give_the_same_tables(mlx):
    line(wrong=(5, 20)).to_csv("d.csv", index_label="id")
    command = "edit", "d.csv", "--target", "kind", "--drop", "id"
    review = package.edit("d.csv", target="kind", drop="id")
    mlx(*command, "--suspects", "1.csv", "--sample", 10)
    sheet = review.suspects(sample=10)
    sheet.to_csv("mine.csv", index=False)
    assert_frame_equal(pd.read_csv("1.csv"), pd.read_csv("mine.csv"), atol=1e-8)

    sheet.loc[:11, "decision"] = "relabel"
    sheet.to_csv("1.csv")
    mlx(*command, "--reviewed", "1.csv", "-o", "out.csv", "--changes", "log.csv")
    review.decide(sheet)
    assert_frame_equal(pd.read_csv("out.csv", dtype={"id": str}), review.cleaned())
    assert_frame_equal(pd.read_csv("log.csv", dtype={"id": str}), review.changes())


def test_the_log_says_who_changed_what():
    review = package.edit(line(), target="kind")
    columns = ["row", "before", "after", "change", "by"]
    assert review.changes()[columns].values.tolist() == [[6, "high", "", "removed", "editor"]]
    review.decide(decided(review, r6=("relabel", "low"), r1=("remove", None), r2=("keep", None)))
    assert review.changes()[columns].values.tolist() == [
        [1, "low", "", "removed", "person"],
        [6, "high", "low", "relabelled", "person"],
    ]


def test_a_later_call_changes_a_decision_and_a_refused_one_changes_nothing():
    review = package.edit(line(), target="kind", learn=False)
    sheet = decided(review, r6=("remove", None))
    review.decide(sheet).decide(sheet.replace("remove", "relabel"))
    with pytest.raises(MlxError, match="must be keep"):
        review.decide(decided(review, r1=("remove", None), r30=("perhaps", None)))
    assert_frame_equal(review.cleaned(), line(wrong=()))
    assert len(review.progress()) == 1


def test_a_sheet_of_another_frame_is_refused():
    sheet = decided(package.edit(line(), target="kind"), r6=("remove", None))
    renamed = line().replace({"high": "hot"})
    with pytest.raises(MlxError, match="other data"):
        package.edit(renamed, target="kind", reviewed=sheet)


def test_a_typed_label_counts_without_a_decision_and_an_untouched_suggestion_does_not():
    review = package.edit(line(), tags="kind", learn=False)
    with pytest.warns(MlxWarning, match="count as relabel"):
        review.decide(decided(review, r2=("", ["high", "low"]), r3=("", "High, low")))
    assert review.changes()[["row", "after"]].values.tolist() == [[2, "high;low"], [3, "high;low"]]


@pytest.mark.parametrize(
    ("cells", "mention"),
    [
        ({"decision": "keep", "suggested": "high"}, "Write relabel, or empty"),
        ({"suggested": ""}, "emptied"),
        ({"suggested": "hihg"}, "Did you mean 'high'"),
        ({"given": "high"}, "write new labels under suggested"),
        ({"Decision": "remove"}, "unclear which"),
    ],
)
def test_what_may_be_a_decision_is_never_dropped(cells, mention):
    review = package.edit(line(), tags="kind")
    with pytest.raises(MlxError, match=mention):
        review.decide(review.suspects().query("row == 2").assign(**cells))


def test_a_label_that_a_spreadsheet_made_a_date_does_not_block_other_rows():
    review = package.edit(line().replace({"high": "3-4"}), target="kind", learn=False)
    review.decide(decided(review, r1=("remove", None)).replace("3-4", "04-Mar"))
    assert review.changes().row.tolist() == [1]


def test_one_of_two_files_of_an_earlier_round_cannot_be_left_out():
    review = package.edit(line(), target="kind")
    ann, bob = decided(review, r6=("remove", None)), decided(review, r9=("keep", None))
    second = decided(review.decide(ann, bob), r1=("keep", None))
    with pytest.raises(MlxError, match="1 of them would be lost"):
        package.edit(line(), target="kind", reviewed=[bob, second])
    assert len(package.edit(line(), target="kind", reviewed=[second, bob, ann]).cleaned()) == 59


def test_drawn_rows_show_no_suspicion():
    frame = line().assign(other=line(wrong=()).kind)
    sheet = package.edit(frame, target="kind", second_opinion="other").suspects(sample=60)
    assert (sheet.suggested == sheet.given).all()
    assert (sheet[["other", "doubt", "proposal", "nearest"]] == "").all(axis=None)
    assert sheet[["suspicion", "probability"]].isna().all(axis=None)


def test_progress_counts_each_round_and_what_is_left():
    frame, right = line(400, wrong=range(0, 200, 5)), line(400, wrong=()).kind
    review = package.edit(frame, target="kind", learn=False)
    assert review.progress().empty
    expected = []
    for sample, n_lines in ((100, 110), (0, 5)):
        sheet = review.suspects(sample)[:n_lines]
        sheet = sheet.assign(suggested=right[sheet.row - 1].to_numpy(), decision="relabel")
        wrong = sheet.suggested != sheet.given
        expected.append([sample, wrong[:sample].sum(), n_lines - sample, wrong[sample:].sum()])
        review.decide(sheet)
    progress = review.progress()
    assert progress.iloc[:, 1:5].values.tolist() == expected
    last, n_found = progress.iloc[-1], sum(counts[1] + counts[3] for counts in expected)
    assert last.left == max(4 * expected[0][1] - n_found, 0)
    assert last.left_low <= (review.cleaned().kind != right).sum() <= last.left_high


@pytest.mark.parametrize(("wrong", "is_worth_it"), [((5,), False), (range(0, 300, 6), True)])
def test_another_round_is_worth_it_while_errors_remain(wrong, is_worth_it):
    review = package.edit(line(600, wrong), target="kind")
    review.decide(review.suspects()[:5].assign(decision="relabel"))
    last = review.progress().iloc[-1]
    assert (last.hit_rate, last.worth_another_round) == (min(len(wrong), 5) / 5, is_worth_it)
    assert np.isnan(last.left_high)


@pytest.fixture
def blind():
    """A useless feature, labels that are numbers, the truth, and ten wrong rows."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=150)
    given = np.where(np.arange(150) < 10, (truth + 1) % 3, truth)
    codes = np.array([101, 205, 330])
    return pd.DataFrame({"x": rng.random(150), "code": codes[given]}), pd.Series(codes[truth])


@pytest.mark.parametrize("form", ["frame", "index", "array", "file", "excel", "column", "partial"])
def test_outside_evidence_counts_in_every_round(blind, form):
    frame, truth = blind
    scores = 0.05 + 0.85 * pd.get_dummies(truth)
    if form in ("column", "partial"):
        opinion = truth.where(truth.index < 100) if form == "partial" else truth
        frame, evidence = frame.assign(llm=opinion), {"second_opinion": "llm"}
    elif form in ("file", "excel"):
        path = "p.csv" if form == "file" else "p.xlsx"
        getattr(scores[[330, 101, 205]], f"to_{'csv' if form == 'file' else form}")(
            path, index=False
        )
        evidence = {"scores": path}
    else:
        evidence = {
            "scores": {"frame": scores, "index": scores[::-1], "array": scores.values}[form]
        }
    review = package.edit(frame, target="code", **evidence)
    first = review.suspects()[:4]
    second = review.decide(first.assign(decision="relabel")).suspects()[:6]
    assert sorted([*first.row, *second.row]) == list(range(1, 11))


def test_a_second_opinion_may_be_label_columns(blind):
    frame, truth = blind
    given, other = pd.get_dummies(frame.code, prefix="a"), pd.get_dummies(truth, prefix="b")
    frame = pd.concat([frame.x, given, other], axis=1)
    review = package.edit(frame, labels=list(given)[::-1], second_opinion=list(other)[::-1])
    assert sorted(review.suspects().row[:10]) == list(range(1, 11))


def test_a_second_opinion_in_another_form_is_refused(blind):
    with pytest.raises(MlxError, match="names none of the labels"):
        package.edit(blind[0].assign(llm="maybe"), target="code", second_opinion="llm")


def test_a_notebook_shows_the_users_text_as_text():
    shown = package.edit(line().replace({"high": "<b>"}), target="kind")._repr_html_()
    assert "&lt;b&gt; is surplus" in shown and "<b> is" not in shown


@pytest.mark.parametrize("name", ["parents.csv", "absent/../d.csv", "1.csv"])
@pytest.mark.parametrize("output", ["output", "suspects", "changes"])
def test_no_input_is_saved_over(name, output):
    line().to_csv("d.csv", index=False)
    Path("parents.csv").write_text("label,parent\nlow,any\nhigh,any\nany,\n")
    review = package.edit("d.csv", tags="kind", hierarchy="parents.csv")
    Path("1.csv").write_text("row,given,suggested,decision,check,note\n,,,,,none\n")
    with pytest.raises(MlxError, match="is an input"):
        review.decide("1.csv").save(**{output: name}, force=True)


def test_a_label_brings_its_ancestors_and_is_then_no_change():
    Path("parents.csv").write_text("label,parent\nlow,any\nhigh,any\nany,\n")
    review = package.edit(line(), tags="kind", hierarchy="parents.csv", learn=False)
    review.decide(decided(review, r1=("relabel", "low"), r6=("relabel", "low")))
    [(row, after)] = review.changes()[["row", "after"]].values
    assert (row, set(after.split(";"))) == (6, {"any", "low"})


def test_errors_that_only_drawn_rows_reveal_make_another_round_worth_it():
    review = package.edit(line(400, wrong=()), target="kind")
    review.decide(review.suspects(sample=8)[:8].assign(decision="remove"))
    last = review.progress().iloc[-1]
    assert last.worth_another_round and last.next_hit_rate > 0.5
