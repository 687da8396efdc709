"""`mlx stats` as a function, and its list of concerns."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
import yaml

from mlx import stats
from mlx.errors import MlxError, MlxWarning


@pytest.fixture
def troubled(tmp_path):
    """An ID, a leak, an unlabelled first row, a copy (rows 3 and 62) and a near copy (5 and 63)."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(61, 5)).round(4)).add_prefix("x")
    rows["kind"] = ["", *["billing", "login"] * 30]
    near = rows.iloc[[4]].assign(x0=rows.x0[4] + 0.001, kind="billing")
    rows = pd.concat([rows, rows.iloc[[2]], near], ignore_index=True)
    rows["old"] = [*rows.kind[:62], "login"]
    rows.assign(id=range(63)).to_csv(tmp_path / "d.csv", index=False)
    return tmp_path / "d.csv", "--target", "kind", "--blank-labels", "unlabelled"


def quietly(*arguments, **options):
    with warnings.catch_warnings(action="ignore"):
        return stats(*arguments, **options)


@pytest.mark.parametrize("by", [None, "label", "feature", "concern"])
def test_the_function_gives_the_commands_table(mlx, troubled, by):
    printed = mlx("stats", *troubled, "--format", "csv", *(["--by", by] if by else [])).stdout
    frame = quietly(troubled[0], target="kind", blank_labels="unlabelled", by=by)
    tables = (pd.read_csv(io.StringIO(text)) for text in (printed, frame.to_csv(index=False)))
    pd.testing.assert_frame_equal(*tables)


def test_a_concern_is_named_and_never_refused(mlx, troubled):
    result = mlx("stats", *troubled)
    assert (result.exit_code, "--accept label-copy" in result.stderr) == (0, True)
    with pytest.warns(MlxWarning) as caught:
        table = stats(pd.read_csv(troubled[0]), target="kind", blank_labels="unlabelled")
    assert any("accept='label-copy'" in str(warning.message) for warning in caught)
    assert table.instances.tolist() == [62]


def test_issues_name_the_files_rows_and_columns(mlx, troubled, tmp_path):
    assert mlx("stats", *troubled, "--issues", tmp_path / "i.csv").exit_code == 0
    issues = pd.read_csv(tmp_path / "i.csv", dtype=str, keep_default_na=False)
    assert issues[["concern", "rows", "column", "outcome"]].to_numpy().tolist() == [
        ["label-copy", "", "old", "refused"],
        ["id", "", "id", "mended"],
        ["copies", "3 62", "", "mended"],
        ["near-copies", "5 63", "", "noted"],
    ]


def test_near_copies_of_texts_are_those_of_a_naive_search():
    rng = np.random.default_rng(0)
    words = rng.integers(2000, size=(150, 20))
    words[100:, 1:] = words[:50, 1:]
    kinds = rng.choice(["a", "b"], 150)
    texts = [" ".join(f"w{n}" for n in row) for row in words]
    texts[100:] = [f"{text.upper()}!" for text in texts[100:]]
    expected = [
        f"{i + 1} {j + 1}"
        for i in range(150)
        for j in range(i + 1, 150)
        if kinds[i] != kinds[j]
        and len({*words[i]} & {*words[j]}) >= 0.8 * len({*words[[i, j]].flat})
    ]
    found = quietly(pd.DataFrame({"body": texts, "kind": kinds}), text="body", by="concern")
    assert len(expected) > 15
    assert found.rows.tolist() == expected


def test_issues_replace_no_input_and_no_file_unless_forced(mlx, troubled, tmp_path):
    before = troubled[0].read_bytes()
    assert mlx("stats", *troubled, "--issues", troubled[0], "--force").exit_code == 2
    assert troubled[0].read_bytes() == before
    sound = "stats", "synthetic-gardens", "--issues", tmp_path / "i.csv"
    assert [mlx(*sound, *more).exit_code for more in ([], [], ["--force"])] == [0, 2, 0]
    assert pd.read_csv(tmp_path / "i.csv").columns[1:4].tolist() == ["concern", "rows", "column"]


def test_bad_keywords(troubled):
    with pytest.raises(TypeError, match="Did you mean 'target'"):
        stats(troubled[0], traget="kind")
    with pytest.raises(MlxError, match="must be one of"):
        stats(troubled[0], by="row")


def test_init_spells_out_what_was_mended_and_its_config_runs(mlx, troubled, tmp_path):
    (tmp_path / "texts.csv").write_text("label,text\nbilling,invoices\nlogin,passwords\n")
    config = tmp_path / "studies" / "s.yaml"
    arguments = "init", config, "--from", *troubled, "--label-text", tmp_path / "texts.csv"
    assert (mlx(*arguments).exit_code, config.exists()) == (2, False)
    assert mlx(*arguments, "--accept", "label-copy", "--header-row", "1").exit_code == 0
    [entry] = yaml.safe_load(config.read_text())["datasets"]
    assert (entry["drop"], entry["label_text"]) == (["id"], "../texts.csv")
    assert mlx("run", config, "--dry-run", "--out", tmp_path / "out").exit_code == 0


def test_agreement_and_each_annotator(mlx, tmp_path):
    # Krippendorff (2011), example A: two observers, ten units, alpha = 0.095.
    meg, owen = "0100000010", "1110010000"
    answers = pd.DataFrame({"x": np.linspace(0, 1, 10), "meg": [*meg], "owen": [*owen]})
    options = {"target": ["meg", "owen"], "annotator": "columns"}
    [row] = quietly(answers, **options).to_dict("records")
    assert (row["annotators"], row["answers"], round(row["alpha"], 3)) == (2, 20, 0.095)
    each = quietly(answers, by="annotator", **options).set_index("annotator")
    assert each.agreement.to_dict() == {"meg": 0.6, "owen": 0.6}
    answers.to_csv(tmp_path / "d.csv", index=False)
    arguments = "stats", tmp_path / "d.csv", "--target", "meg,owen", "--annotator", "columns"
    assert "alpha is 0.095" in mlx(*arguments).stdout
    assert "0.600" in mlx(*arguments, "--by", "annotator").stdout
    assert mlx("stats", "synthetic-gardens", "--by", "annotator").exit_code == 2
