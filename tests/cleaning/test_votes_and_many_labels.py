"""``mlx edit`` on several annotators' answers, and on labels that are held sparse."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import mlx as package
from mlx.errors import MlxError

pytestmark = pytest.mark.filterwarnings("ignore::mlx.errors.MlxNote")
VOTES = "edit", "votes.csv", "--tags", "labels", "--item", "id", "--annotator", "worker"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def truth():
    """Cy is always right. Bob errs on every ninth item, and wins those ties by his name."""
    items = pd.DataFrame({"id": [f"i{n}" for n in range(90)], "x": np.arange(90) / 7})
    items["labels"] = np.where(items.index < 45, "low", "high")
    bob = items.labels.where(items.index % 9 != 0, items.labels[::-1].to_numpy())
    answers = pd.concat([items.assign(worker="cy"), items.assign(worker="bob", labels=bob)])
    answers.sort_index(kind="stable").to_csv("votes.csv", index=False)
    return items


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.csv", pd.read_csv),
        ("out.tsv.gz", pd.read_table),
        ("out.parquet", pd.read_parquet),
        ("out.json", lambda name: pd.DataFrame(json.loads(Path(name).read_text()))),
        ("out.jsonl", lambda name: pd.read_json(name, lines=True)),
    ],
)
def test_the_output_has_a_row_for_each_item_with_its_consensus(mlx, truth, name, read):
    mlx(*VOTES, "-o", name)
    out = read(name)
    assert list(out) == ["id", "x", "labels"] and out.id.tolist() == truth.id.tolist()
    assert (out.labels != truth.labels).sum() <= 1  # The vote has ten wrong.


def test_disputed_items_come_first_and_checks_count(mlx, truth):
    review = package.edit(pd.read_csv("votes.csv"), tags="labels", item="id", annotator="worker")
    sheet = review.suspects().set_index("id")
    assert sheet.index[0] == "i45" and "worker" not in sheet
    assert sheet.answers["i9"] == "bob (high), cy (low)"
    sheet.loc["i45", ["decision", "suggested"]] = "relabel", "high"
    sheet.loc["i3", "decision"] = "remove"
    cleaned = review.decide(sheet).cleaned()
    assert cleaned.id.tolist() == truth.id.drop(3).tolist()
    assert cleaned.set_index("id").labels[["i9", "i45"]].tolist() == ["low", "high"]
    by = review.changes().set_index("id").by
    assert by[["i3", "i9", "i45"]].tolist() == ["person", "editor", "person"]


def test_a_format_that_items_are_not_written_in_is_refused(mlx, truth):
    result = mlx(*VOTES, "-o", "out.arff")
    assert (result.exit_code, "a row for each item" in result.stderr) == (2, True)


def test_sparse_labels_are_reviewed_without_a_dense_matrix(monkeypatch):
    def refuse_whole(matrix, *arguments, **keywords):
        assert matrix.shape != (600, 60), "the labels were made dense"
        return to_array(matrix, *arguments, **keywords)

    to_array = csr_array.toarray
    monkeypatch.setattr(csr_array, "toarray", refuse_whole)
    monkeypatch.setattr("mlx._runtime.limits.DENSE_CELLS", 30_000)
    rows = [(f"topic{n % 60} about{n % 60} n{n}", f"t{n % 60}") for n in range(600)]
    right = pd.DataFrame(rows, columns=["title", "tags"])
    right.assign(tags=right.tags.mask(right.index == 7, "t30")).to_csv("d.csv", index=False)
    review = package.edit("d.csv", tags="tags", text="title")
    sheet = review.suspects(sample=20)[:30]
    assert 8 in sheet.row[:21].tolist()
    review.decide(sheet.assign(decision="relabel", suggested=right.tags[sheet.row - 1].to_numpy()))
    review.save("out.csv", suspects="2.html", changes="log.csv")
    assert pd.read_csv("out.csv").equals(right)
    assert review.progress().left_low.item() == 0 and "t7" in review._repr_html_()
    with pytest.raises(MlxError, match="too many labels"):
        package.edit("d.csv", tags="tags", text="title", scores=np.zeros((600, 60)))
