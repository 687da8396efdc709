"""Surveys as their tools export them: read, and written again with a relabelled row."""

import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlx.cleaning.cleaned.rewrite import rewritten
from mlx.datasets import load
from mlx.datasets.load import open_source
from mlx.datasets.options import Options

OPTIONS = ["Noise", "Rent, bills, or other costs", "Parking"]
TICKS = np.array([[1, 1, 0], [0, 1, 1], [1, 0, 0], [0, 0, 1], [1, 1, 1], [0, 1, 0]] * 2)
HOMES = ["Flat", "House", "House", "Flat"] * 3
AGES = [31, 22, 53, 44, 25, 66, 37, 28, 49, 30, 61, 42]
QUESTION = "What worries you?"


def option_cells(unticked="", ticked=None):
    return [
        [(ticked or name) if tick else unticked for name, tick in zip(OPTIONS, row, strict=True)]
        for row in TICKS
    ]


def answers(cells):
    return [[age, home, *own] for age, home, own in zip(AGES, HOMES, cells, strict=True)]


@pytest.fixture(params=["csv", "xlsx"])
def saved(request, file):
    def save(rows, merged=()):
        if request.param == "csv":
            csv.writer(text := io.StringIO()).writerows(rows)
            return file("d.csv", text.getvalue())
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([cell if cell != "" else None for cell in row])
        for cells in merged:
            book.active.merge_cells(cells)
        book.save(path := file("d.xlsx", b""))
        return path

    return save


def rows_of(path):
    if path.suffix == ".csv":
        return list(csv.reader(io.StringIO(path.read_text())))
    rows = openpyxl.load_workbook(path).active.values
    return [["" if cell is None else str(cell) for cell in row] for row in rows]


def ticks_of(data):
    """Y, with the options in the survey's order."""
    assert len(data.label_names) == len(OPTIONS)
    places = [next(n for n, name in enumerate(data.label_names) if one in name) for one in OPTIONS]
    return data.Y[:, places].tolist()


@pytest.fixture
def survives(edited):
    """Check the reading, and that flipping row 1 and removing row 2 changes nothing else."""

    def check(path, n_header, **options):
        data = load(path, **options)
        assert ticks_of(data) == TICKS.tolist()
        assert data.X[:, 0].tolist() == AGES
        Y, keep = data.Y.copy(), np.arange(len(data)) != 1
        Y[0] = 1 - Y[0]
        out = edited(path, keep, Y, **options)
        assert ticks_of(load(out, **options)) == [[0, 0, 1], *TICKS[2:].tolist()]
        before, after = rows_of(path), rows_of(out)
        assert after[:n_header] == before[:n_header]
        assert after[n_header + 1 :] == before[n_header + 2 :]
        return after[n_header][2:]

    return check


MONKEY = [["Age", "Home", QUESTION, "", ""], ["Open-Ended Response", "Response", *OPTIONS]]


@pytest.mark.parametrize(
    "options",
    [
        {"labels": "last:3"},
        {"labels": "last:3", "header_row": [1, 2]},
        {"labels": QUESTION},
        {"labels": OPTIONS},
        {"tags": QUESTION},
    ],
)
def test_surveymonkey(saved, survives, options):
    path = saved([*MONKEY, *answers(option_cells())])
    assert survives(path, 2, **options) == ["", "", "Parking"]
    assert load(path, **options).feature_names == ("Age", "Home")


def test_label_columns_keep_their_order(saved):
    path = saved([*MONKEY, *answers(option_cells())])
    assert list(load(path, labels="last:3").label_names) == OPTIONS


def test_surveymonkey_with_no_question_of_several_columns(saved):
    rows = [["Home", "Owner"], ["Response", "Response"], *zip(HOMES, "ynyyn" * 3, strict=False)]
    assert load(saved(rows), target="Home").label_names == ("Flat", "House")


def test_a_row_of_few_questions_is_no_title(saved):
    header = [["Home", "Owner", "Pets", *[""] * 4], ["Response", "Response", *"abcde"]]
    rows = [*header, ["Flat", "y", *"abcde"], ["House", "n", *"abcd", ""]]
    assert load(saved(rows), tags="Pets").Y.tolist() == [[1] * 5, [1, 1, 1, 1, 0]]


def test_the_advice_names_the_row_that_passed_for_a_title(saved, refusal):
    header = [["Home", "Pets", *[""] * 4], ["", *"abcde"]]
    path = saved([*header, ["Flat", *"abcde"], ["Flat", *"abcd", ""]])
    assert "header_row=[1, 2]" in refusal(path, tags="Pets")
    assert load(path, tags="Pets", header_row=[1, 2]).Y.sum() == 9


def test_an_answer_that_is_the_word_response_is_data(saved):
    rows = [["Early", "Late"], ["Response", "Response"], ["None", "Response"], ["Response", "None"]]
    assert len(load(saved(rows), target="Late")) == 3


def test_a_write_in_box_is_no_option(saved, refusal):
    other = "Other (please specify)"
    header = [[*MONKEY[0], ""], [*MONKEY[1], other]]
    for typed in (["my dog", *[""] * 11], ["my dog", "the rain"] * 6):
        cells = [[*own, typed[n]] for n, own in enumerate(option_cells())]
        path = saved([*header, *answers(cells)])
        for role in ("labels", "tags"):
            assert f"drop=['{QUESTION} - {other}']" in refusal(path, **{role: QUESTION})
            assert ticks_of(load(path, **{role: QUESTION}, drop=other)) == TICKS.tolist()


def test_two_rows_that_no_tool_marks_are_named_in_the_refusal(saved, refusal, survives):
    path = saved([["Age", "Home", QUESTION, "", ""], ["", "", *OPTIONS], *answers(TICKS.tolist())])
    assert "header_row=[1, 2]" in refusal(path, labels="last:3")
    assert survives(path, 2, labels="last:3", header_row=[1, 2]) == ["0", "0", "1"]
    assert f"'{QUESTION} - Noise'" in refusal(path, target=QUESTION, header_row=[1, 2])


@pytest.mark.parametrize("saved", ["xlsx"], indirect=True)
def test_merged_cells_say_how_far_a_heading_reaches(saved, survives):
    header = [["Age", "Home", QUESTION, "", "", ""], ["", "", *OPTIONS, "Floor"]]
    cells = [[*row, n % 5] for n, row in enumerate(TICKS.tolist())]
    path = saved([*header, *answers(cells)], merged=["A1:A2", "B1:B2", "C1:E1"])
    assert survives(path, 2, labels=QUESTION) == ["0", "0", "1", "0"]
    assert load(path, labels=QUESTION).feature_names == ("Age", "Home", "Floor")


NAMES = ["Q1", "Q2", "Q3_1", "Q3_2", "Q3_3"]
WORDING = ["Your age", "Your home", *(f"{QUESTION} - {name}" for name in OPTIONS)]
IMPORT_IDS = [f'{{"ImportId":"QID{n}"}}' for n in range(5)]


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ([NAMES, WORDING, IMPORT_IDS], {}),
        ([NAMES, WORDING, IMPORT_IDS], {"header_row": 1}),
        ([NAMES, WORDING, IMPORT_IDS], {"header_row": [1, 2]}),
        ([NAMES, WORDING, IMPORT_IDS], {"header_row": [1, 2, 3]}),
        ([NAMES, [cell.replace('"', "'") for cell in IMPORT_IDS]], {}),
        ([["Duration (in seconds)", *row[1:]] for row in (NAMES, WORDING)], {}),
    ],
)
def test_qualtrics(saved, survives, header, options):
    path = saved([*header, *answers(option_cells())])
    assert survives(path, len(header), tags="Q3", **options) == ["", "", "Parking"]


def test_a_frame_that_still_has_those_rows_is_refused(refusal):
    frame = pd.DataFrame([WORDING, IMPORT_IDS, *answers(option_cells())], columns=NAMES)
    assert ".iloc[2:]" in refusal(frame, target="Q2")
    assert ticks_of(load(frame.iloc[2:], tags="Q3")) == TICKS.tolist()


def test_wording_that_nothing_marks_is_asked_about(saved, refusal, survives):
    path = saved([NAMES, WORDING, *answers(option_cells())])
    assert "header_row=[1, 2]" in refusal(path, tags="Q3")
    survives(path, 2, tags="Q3", header_row=[1, 2])
    assert len(load(path, target="Q2", drop="Q1", header_row=1)) == 13


@pytest.mark.parametrize("word", ["Not selected", "0", "-99", "nicht gewählt", "-"])
def test_a_word_for_not_ticked(saved, survives, word):
    path = saved([NAMES, *answers(option_cells(word))])
    assert survives(path, 1, tags=NAMES[2:]) == [word, word, "Parking"]
    assert f"{word!r} is read as not ticked" in load(path, tags="Q3").notices[0]


def test_a_mistyped_option_does_not_make_that_word_a_tag(saved, refusal):
    cells = option_cells("nein")
    cells[2][0] = "Noice"
    assert "4: 'Q3_1' has 'Noice'" in refusal(saved([NAMES, *answers(cells)]), tags=NAMES[2:])
    path = saved([["x", "first", "second"], [1, "a", "b"], [2, "b", "Not selected"], [3, "c", "a"]])
    assert "may be a tag or a blank" in refusal(path, tags=["first", "second"])


def test_a_word_for_no_answer(saved):
    cells = [*option_cells("Not selected")[:-1], ["N/A"] * 3]
    path = saved([NAMES, *answers(cells)])
    assert ticks_of(load(path, tags="Q3", blank_labels="unlabelled")) == TICKS[:-1].tolist()
    cells = [*option_cells()[:-1], ["-99"] * 3]
    data = load(saved([NAMES, *answers(cells)]), tags="Q3", blank_labels="unknown")
    assert data.unknown.sum(axis=1).tolist() == [0] * 11 + [3]


def test_a_word_beside_ticks_and_blanks_is_asked_about(saved, refusal):
    path = saved([NAMES, *answers([*option_cells()[:-1], ["Noise", "Unsure", "Unsure"]])])
    assert "unknown_mark='Unsure'" in refusal(path, tags="Q3")
    assert load(path, tags="Q3", unknown_mark="Unsure").unknown.sum() == 2


@pytest.mark.parametrize(
    ("yes", "no"),
    [("Yes", "No"), ("Yes", "Not selected"), ("Checked", "Unchecked"), ("Y", ""), ("1", "")],
)
def test_columns_that_say_yes_are_labels_and_not_tags(saved, refusal, survives, yes, no):
    names = ["Age", "Home", *(f"{QUESTION} [{name}]" for name in OPTIONS)]
    path = saved([names, *answers(option_cells(no, yes))])
    message = refusal(path, tags=QUESTION)
    assert "`labels`" in message and ("blank_labels='off'" in message) == (not no)
    written = survives(path, 1, labels=QUESTION, blank_labels=None if no else "off")
    assert written == [no, no, yes]


@pytest.mark.parametrize("between", [", ", ","], ids=["Google Forms", "Qualtrics"])
def test_an_option_with_commas_among_others_in_one_cell(saved, refusal, survives, between):
    cells = [[between.join(filter(None, own))] for own in option_cells()]
    path = saved([NAMES[:3], *answers(cells)])
    assert f"whole_tags={OPTIONS[1]!r}" in refusal(path, tags="Q3_1")
    assert survives(path, 1, tags="Q3_1", whole_tags=OPTIONS[1]) == ["Parking"]
    assert len(load(path, tags="Q3_1", tag_separator=",").label_names) == 5


def test_options_that_start_alike_are_each_named(file, refusal):
    cells = ["Yes, often", "Yes, rarely, Other", "Other", "Yes, often, Other", "Yes, rarely"]
    path = file("d.csv", "x,t\n" + "".join(f'{n},"{cell}"\n' for n, cell in enumerate(cells)))
    assert "'Yes, often'`, and likewise for 'Yes, rarely'" in refusal(path, tags="t")
    data = load(path, tags="t", whole_tags=["Yes, often", "Yes, rarely"])
    assert data.label_names == ("Other", "Yes, often", "Yes, rarely")


def test_microsoft_forms(saved, survives):
    cells = [["".join(f"{name};" for name in own if name)] for own in option_cells()]
    path = saved([["Age", "Home", "What\xa0worries\nyou?\xa0"], *answers(cells)])
    assert survives(path, 1, tags=QUESTION) == ["Parking;"]


def test_two_columns_of_one_name(saved, refusal, survives):
    cells = [["Other" * (n % 2), "my dog" * (n % 2), *row] for n, row in enumerate(TICKS.tolist())]
    path = saved([["Age", "Home", "Other", "Other", *OPTIONS], *answers(cells)])
    message = refusal(path, labels="last:3")
    for advice, remedy, kept in [
        ("drop=['Other']", {"drop": "Other"}, ()),
        ("drop=['Other (2)']", {"drop": "Other (2)"}, ("Other (1)",)),
        ("header_row=1", {"header_row": 1}, ("Other (1)", "Other (2)")),
    ]:
        assert advice in message
        assert load(path, labels="last:3", **remedy).feature_names[2:] == kept
    survives(path, 1, labels="last:3", drop="Other")
    assert "Name one of 'Other (1)', 'Other (2)'" in refusal(path, target="Other")


def test_a_message_tells_long_names_apart(file, refusal):
    long = "Thinking of the last twelve months in your home, how often did you notice"
    names = [f"{long} {thing} there {long}" for thing in ("damp", "mice")]
    path = file("d.tsv", "\t".join(["x", *names]) + "\n1\t0\t1\n2\t1\t7\n3\t1\t0\n")
    assert "mice" in refusal(path, labels="last:2")


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.booleans(), min_size=3, max_size=3), min_size=12, max_size=12),
    st.sampled_from(["", "Not selected"]),
    st.sampled_from(["off", "unlabelled"]),
)
def test_any_ticks_can_be_written(tmp_path_factory, ticks, unticked, blank_labels):
    path = tmp_path_factory.mktemp("ticks") / "d.csv"
    with path.open("w", newline="") as out:
        csv.writer(out).writerows([NAMES, *answers(option_cells(unticked))])
    ticks[0] = [True] * 3
    options = Options(labels="last:3", blank_labels=blank_labels)
    path.write_bytes(
        rewritten(open_source(path, options), np.ones(12, bool), np.array(ticks), path)
    )
    assert open_source(path, options).dataset.Y.tolist() == ticks
