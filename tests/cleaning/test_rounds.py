"""``mlx edit`` in rounds, with the true classes standing in for the person."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

EDIT = "edit", "d.csv", "--drop", "id"


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    """Three classes on a line. The lower half of b is called a, which no editor can see."""
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).permutation(300)
    true = pd.Series(np.array(list("abc"))[x // 100], [f"r{n}" for n in range(300)])
    given = true.where((x < 100) | (x >= 150), "a").where(x % 60 != 7, "c")
    pd.DataFrame({"x": x, "class": given}).to_csv("d.csv", index_label="id")
    return true


def check(path, truth, lines):
    """Decide on these lines of a suspects file, and return them."""
    sheet = read(path)
    lines = sheet.index[lines]
    sheet.loc[lines, "suggested"] = truth[sheet.id[lines]].to_numpy()
    sheet.loc[lines, "decision"] = np.where(sheet.suggested == sheet.given, "keep", "relabel")[
        lines
    ]
    sheet.to_csv(path, index=False)
    return sheet.loc[lines]


def counts(result):
    return tuple(map(int, re.search(r"(\d+) of the (\d+) checked rows", result.stdout).groups()))


def interval(result):
    ends = re.search(r"95% interval ([\d.]+)% to ([\d.]+)%", result.stdout).groups()
    return [float(end) / 100 for end in ends]


def test_drawn_rows_come_first_and_give_the_interval(mlx, truth):
    mlx(*EDIT, "--suspects", "1.csv", "--sample", 40)
    sheet = read("1.csv")
    assert sheet.drawn.tolist() == ["yes"] * 40 + [""] * 260
    assert sheet.id.is_unique and sheet.suspicion[40:].astype(float).is_monotonic_decreasing
    wrong = (check("1.csv", truth, slice(40)).decision == "relabel").sum()
    result = mlx(*EDIT, "--reviewed", "1.csv")
    low, high = beta.ppf(0.025, wrong, 41 - wrong), beta.ppf(0.975, wrong + 1, 40 - wrong)
    assert counts(result) == (wrong, 40)
    # Its ends are whole rows.
    assert interval(result) == pytest.approx([low, high], abs=1.2 / 300)
    assert "skipped" not in result.stdout

    n_found = (check("1.csv", truth, slice(60)).decision == "relabel").sum()
    result = mlx(*EDIT, "--reviewed", "1.csv")
    assert counts(result) == (wrong, 40)
    low, high = interval(result)
    assert n_found / 300 <= low < (read("d.csv")["class"] != truth.to_numpy()).mean() < high


def test_rounds_add_up_and_learning_corrects_unchecked_rows(mlx, truth):
    mlx(*EDIT, "--suspects", "1.csv", "--sample", 60)
    first = check("1.csv", truth, slice(70))
    mlx(*EDIT, "--reviewed", "1.csv", "--suspects", "2.csv", "--sample", 30)
    assert sorted([*first.id, *read("2.csv").id]) == sorted(truth.index)
    assert (read("2.csv").drawn == "yes").sum() == 30
    seen = [*first.id, *check("2.csv", truth, slice(40)).id]

    result = mlx(*EDIT, "--reviewed", "1.csv", "2.csv", "-o", "learned.csv")
    mlx(*EDIT, "--apply", "2.csv", "--apply", "1.csv", "-o", "applied.csv")
    given, learned, applied = (
        read(f"{name}.csv").set_index("id")["class"] for name in ("d", "learned", "applied")
    )
    assert applied.equals(given.where(~given.index.isin(seen), truth))
    assert (learned[seen] == truth[seen]).all()
    assert (learned != truth).sum() < (applied != truth).sum() / 2
    assert 90 <= counts(result)[1] <= 100
    assert "70 of them would be lost" in mlx(*EDIT, "--apply", "2.csv", "-o", "part.csv").stderr
    assert not Path("part.csv").exists()


def test_skipped_rows_are_told_and_listed_again_even_if_their_lines_are_deleted(mlx, truth):
    mlx(*EDIT, "--suspects", "1.csv", "--sample", 20)
    skipped = read("1.csv").id[15:20].tolist()
    done = check("1.csv", truth, [*range(15), 20, 21])
    done.drop(columns="drawn")[::-1].to_csv("1.csv", index=False)
    result = mlx(*EDIT, "--reviewed", "1.csv", "--suspects", "2.csv")
    assert counts(result)[1] == 15
    assert "Of the 20 drawn rows, 5 were skipped" in result.stdout
    assert read("2.csv").query("drawn == 'yes'").id.tolist() == skipped


def test_suspects_alone_give_no_share_and_a_removed_row_goes(mlx, truth):
    mlx(*EDIT, "--suspects", "1.csv")
    sheet = read("1.csv")[:2].assign(decision=["remove", "keep"], drawn="yes")
    sheet.to_csv("1.csv", index=False)
    result = mlx(*EDIT, "--reviewed", "1.csv", "-o", "out.csv")
    assert "interval" not in result.stdout and "--sample" in result.stdout
    given, out = (read(name).set_index("id")["class"] for name in ("d.csv", "out.csv"))
    assert sheet.id[0] not in out and out[sheet.id[1]] == given[sheet.id[1]]


def test_nothing_is_left_to_list_once_every_row_is_checked(mlx, truth):
    mlx(*EDIT, "--suspects", "1.csv", "--sample", 1000)
    check("1.csv", truth, slice(None))
    mlx(*EDIT, "--reviewed", "1.csv", "--suspects", "2.csv", "-o", "out.csv")
    assert read("2.csv").empty and read("out.csv")["class"].tolist() == truth.tolist()


def test_two_files_that_disagree_are_refused(mlx):
    mlx(*EDIT, "--suspects", "1.csv", "--method", "mltl")
    for name in ("keep", "remove"):
        read("1.csv")[:1].assign(decision=name).to_csv(f"{name}.csv", index=False)
    result = mlx(*EDIT, "--reviewed", "keep.csv", "remove.csv", "-o", "out.csv")
    assert (result.exit_code, "another decision in keep.csv, line 2" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("made_with", "applied_with"),
    [
        ("--tags t --blank-labels unlabelled", "--tags t"),
        ("--tags t", "--tags t --blank-labels unlabelled"),
        ("--tags t", "--tags column2 --header-row 0 --nominal column1 --drop column3 --accept id"),
    ],
)
def test_options_that_shift_the_rows_are_refused(mlx, made_with, applied_with):
    lines = [f"{n},{'' if n == 1 else 'ab'[n % 2]},{n}" for n in range(12)]
    Path("t.csv").write_text("\n".join(["x,t,z", *lines]))
    edit = "edit", "t.csv"
    mlx(*edit, *made_with.split(), "--suspects", "s.csv", "--method", "mltl")
    read("s.csv").query("row == '5'").assign(decision="remove").to_csv("s.csv", index=False)
    result = mlx(*edit, *applied_with.split(), "--apply", "s.csv", "-o", "out.csv")
    assert (result.exit_code, "other data options" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "mention"),
    [
        (["--sample", "5"], "needs --suspects"),
        (["--reviewed", "1.csv", "--method", "knn"], "editor of its own"),
        (["--reviewed", "1.html"], "Press Save there"),
        (["--reviewed", "1.csv"], "a newer mlx"),
        (["1.csv"], "extra argument"),
    ],
)
def test_bad_use_gets_one_message(mlx, arguments, mention):
    Path("1.csv").write_text("row,given,suggested,decision,check\n1,a,a,keep,v4r1\n")
    result = mlx(*EDIT, *arguments)
    assert (result.exit_code, mention in result.stderr) == (2, True)


@pytest.fixture
def gaps():
    """Two labels that a threshold on x decides, each with four blank cells."""
    x = np.arange(80)
    full = pd.DataFrame({"x": x, "low": x < 40, "high": x >= 40}).astype(int).astype(str)
    given = full.copy()
    given.loc[[3, 11, 60, 71], "low"] = given.loc[[7, 11, 66, 75], "high"] = ""
    given.to_csv("g.csv", index=False)
    return ("edit", "g.csv", "--labels", "low,high", "--blank-labels", "unknown"), given, full


def test_impute_writes_unknown_cells_filled(mlx, gaps):
    edit, _, full = gaps
    result = mlx(*edit, "--method", "impute", "-o", "out.csv", "--suspects", "s.csv")
    assert read("out.csv").equals(full)
    assert "Filled 8 of 8 unknown cells, 4 of them as on" in result.stdout
    assert read("s.csv").set_index("row").unknown["12"] == "low;high"


@pytest.mark.parametrize(
    "editor",
    [("--set", "action=relabel"), ("--method", "disambiguate"), ("--method", "sample")],
)
def test_other_editors_leave_unknown_cells_unknown(mlx, gaps, editor):
    edit, given, _ = gaps
    mlx(*edit, *editor, "-o", "out.csv")
    out = read("out.csv").set_index("x")
    assert len(out) == (72 if "sample" in editor else 80)
    assert (out == "").equals(given.set_index("x").loc[out.index] == "")


@pytest.mark.parametrize("flag", ["--apply", "--reviewed"])
def test_relabel_settles_a_rows_unknown_cells_and_keep_leaves_them(mlx, gaps, flag):
    edit, given, full = gaps
    mlx(*edit, "--suspects", "s.csv", "--sample", 80)
    sheet = read("s.csv").assign(decision="keep")
    sheet.loc[sheet.row == "12", ["decision", "suggested"]] = "relabel", "low"
    sheet.to_csv("s.csv", index=False)
    result = mlx(*edit, flag, "s.csv", "-o", "out.csv")
    given.loc[11] = full.loc[11]
    assert read("out.csv").equals(given)
    assert counts(result) == (0, 80)


@pytest.mark.parametrize("method", ["likelihood", "knn", "mltl"])
def test_an_unknown_cell_is_not_taken_for_an_error(mlx, gaps, method):
    edit, given, full = gaps
    mlx(*edit, "--method", method, "-o", "out.csv", "--suspects", "s.csv")
    with_gaps = given[(given == "").any(axis=1)]
    assert set(with_gaps.x) <= set(read("out.csv").x)
    sheet = read("s.csv").set_index("row").loc[(with_gaps.index + 1).astype(str)]
    assert (
        sheet.suggested.tolist()
        == np.where(full.low[with_gaps.index] == "1", "low", "high").tolist()
    )
    for unknown, doubt in zip(sheet.unknown, sheet.doubt, strict=True):
        assert not any(label in doubt for label in unknown.split(";"))
