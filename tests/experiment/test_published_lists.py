import csv
from pathlib import Path

import pytest

from mlx.study.config.printed.cells import split_cells
from mlx.study.config.published import read_published
from mlx.study.config.sections import PublishedEntry

PAPER = Path(__file__).parents[2] / "configs/paper"


def values(path):
    return [figure.value for figure in read_published(path, PublishedEntry(path=str(path)), [])]


@pytest.mark.parametrize("path", sorted(PAPER.glob("published*.csv")), ids=lambda path: path.name)
def test_the_papers_lists_are_read_whole(path):
    lines = csv.DictReader(path.read_text("utf-8").splitlines())
    assert sorted(values(path)) == sorted(float(line["value"]) for line in lines)


@pytest.mark.parametrize("words", ["split; tuned", "a | b", r"A & B \\", "a\tb"])
def test_a_mark_in_every_row_of_a_list_is_no_separator(words, tmp_path):
    rows = [f"{words},scene,{name},accuracy,0.{n}" for n, name in enumerate("abc", 1)]
    path = tmp_path / "list.csv"
    path.write_text("\n".join(["source,dataset,classifier,metric,value", *rows]))
    assert values(path) == [0.1, 0.2, 0.3]


def test_nor_is_one_in_every_name_of_a_table():
    assert split_cells("method,scene\nk=1;s=1,0.5\nk=2;s=1,0.6")[1] == ["k=1;s=1", "0.5"]
