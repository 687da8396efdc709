"""Suspects files of every format. Those in released/ are of 0.1 and 0.2. Never remake any."""

from pathlib import Path

import pandas as pd
import pytest

from mlx import edit

RELEASED = Path(__file__).parent / "released"


def test_a_released_suspects_file_still_applies(mlx, tmp_path):
    sheet = (RELEASED / "suspects.csv").read_text(encoding="utf-8")
    sheet = sheet.replace("keep,,", "keep,relabel,", 1).replace("keep,,", "keep,remove,", 1)
    reviewed, data, out = tmp_path / "reviewed.csv", RELEASED / "data.csv", tmp_path / "out.csv"
    reviewed.write_text(sheet, encoding="utf-8")
    mlx("edit", data, "--tags", "tags", "--drop", "id", "--apply", reviewed, "-o", out)
    assert out.read_bytes() == data.read_bytes().replace(b"blue\nr3,3.5,red\n", b"red\n")


def with_doubt(folder, keep_columns=slice(None)):
    """The file of 0.2, made with rows left out, with one decision: that r4 is to be removed."""
    sheet = pd.read_csv(RELEASED / "with-doubt/suspects.csv", dtype=str, keep_default_na=False)
    sheet = sheet.query("id == 'r4'").assign(decision="remove").loc[:, keep_columns]
    sheet.to_csv(folder / "reviewed.csv", index=False)
    data = RELEASED / "with-doubt/data.csv"
    return "edit", data, "--tags", "tags", "--drop", "id", "--apply", folder / "reviewed.csv"


@pytest.mark.parametrize(
    "columns", [slice(None), ["row", "id", "given", "suggested", "decision", "check"]]
)
def test_a_released_file_reaches_its_own_rows_or_is_refused(mlx, tmp_path, columns):
    command, out = with_doubt(tmp_path, columns), tmp_path / "out.csv"
    refused = mlx(*command, "-o", out)
    assert (refused.exit_code, out.exists()) == (2, False)
    assert "--blank-labels" in refused.stderr
    mlx(*command, "-o", out, "--blank-labels", "unlabelled")
    assert out.read_bytes() == command[1].read_bytes().replace(b"r4,4.5,red\n", b"")


def test_a_file_of_format_2_keeps_its_rows_and_its_sample(mlx, tmp_path):
    sheet = pd.read_csv(RELEASED.parent / "format-2/suspects.csv", dtype=str, keep_default_na=False)
    sheet.loc[:5, "decision"] = ["remove", "keep", "keep", "keep", "remove", "keep"]
    sheet.to_csv(reviewed := tmp_path / "reviewed.csv", index=False)
    data, out = RELEASED / "with-doubt/data.csv", tmp_path / "out.csv"
    options = "--tags", "tags", "--drop", "id", "--blank-labels", "unlabelled"
    result = mlx("edit", data, *options, "--apply", reviewed, "-o", out)
    assert set(pd.read_csv(data).id) - set(pd.read_csv(out).id) == set(sheet.id[[0, 4]])
    assert "1 of the 4 checked rows that were drawn" in result.stdout


def test_a_file_of_format_3_also_shows_what_was_typed(mlx, tmp_path):
    sheet = pd.read_csv(RELEASED.parent / "format-3/suspects.csv", dtype=str, keep_default_na=False)
    sheet.loc[:2, "decision"] = ["remove", "keep", "keep"]
    sheet.loc[sheet.id == "r5", "suggested"] = "blue"
    sheet.to_csv(reviewed := tmp_path / "reviewed.csv", index=False)
    data, out = RELEASED / "with-doubt/data.csv", tmp_path / "out.csv"
    options = "--tags", "tags", "--drop", "id", "--blank-labels", "unlabelled"
    result = mlx("edit", data, *options, "--apply", reviewed, "-o", out)
    expected = data.read_text().replace("r5,5.5,red", "r5,5.5,blue").splitlines()
    assert out.read_text().splitlines() == [line for line in expected if "r13" not in line]
    assert "2 of the 4 checked rows that were drawn" in result.stdout


def test_suspects_of_a_data_frame_still_apply_to_it():
    frame = pd.read_csv(RELEASED / "data.csv")
    sheet = pd.read_csv(RELEASED.parent / "format-3/of-a-frame.csv").query("id == 'r3'")
    review = edit(frame, tags="tags", drop="id", reviewed=sheet.assign(decision="remove"))
    assert review.cleaned().equals(frame[frame.id != "r3"])


def cells(path):
    if path.suffix == ".arff":
        return pd.read_csv(path, skiprows=6, names=["x", "any", "red", "blue"], dtype=str)
    read = pd.read_excel if path.suffix == ".xlsx" else pd.read_csv
    return read(path, dtype=str, keep_default_na=False)


@pytest.mark.parametrize("flag", ["--apply", "--reviewed"])
@pytest.mark.parametrize(
    ("name", "options", "relabelled"),
    [
        ("merged", "merged.xlsx --tags tags --drop id", 5),
        ("merged-unlabelled", "merged.xlsx --tags tags --drop id --blank-labels unlabelled", 5),
        ("escaped", "escaped.xlsx --tags tags --drop id", 3),
        ("spelling", "spelling.csv --tags tags --drop id", 16),
        ("totals", "totals.csv --tags tags --drop id", 1),
        ("text", "text.csv --tags tags", 1),
        ("nested", "nested.arff", 1),
    ],
)
def test_a_review_goes_on_in_data_that_is_now_read_otherwise(
    mlx, tmp_path, name, options, relabelled, flag
):
    folder = RELEASED.parent / "format-2/read-otherwise"
    file, *options = options.split()
    sheet = pd.read_csv(folder / f"{name}-suspects.csv", dtype=str, keep_default_na=False)
    position = sheet.line.astype(int) - (7 if name == "nested" else 2)
    sheet["decision"] = "keep"
    sheet.loc[position == relabelled, ["decision", "suggested"]] = "relabel", "blue"
    sheet.loc[position.isin([8, position.max()]), "decision"] = "remove"
    sheet.to_csv(reviewed := tmp_path / "reviewed.csv", index=False)
    out = tmp_path / file
    result = mlx("edit", folder / file, *options, flag, reviewed, "-o", out)
    assert "of the 6 checked rows that were drawn" in result.stdout, result.stderr
    expected = cells(folder / file)
    if name == "nested":
        expected.loc[relabelled, ["red", "blue"]] = "0", "1"
    else:
        expected.loc[relabelled, "tags"] = "blue"
    assert cells(out).values.tolist() == expected.drop([8, position.max()]).values.tolist()
