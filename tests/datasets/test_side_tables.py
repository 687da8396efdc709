import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlx.datasets import Dataset
from mlx.datasets.label_lists import LabelLists, as_matrix, as_sets
from mlx.datasets.side_tables import SideTable
from mlx.errors import MlxError


def lists_of(*names):
    return LabelLists(Dataset("d", np.zeros((1, 1)), np.zeros((1, len(names))), (), names))


def at_line(line, message):
    return MlxError(f"{line}: {message}")


@given(st.sets(st.text("ab;|,[]'1", min_size=1, max_size=3), min_size=1, max_size=4), st.data())
def test_our_own_cells_read_back_whatever_the_names(names, data):
    lists = lists_of(*sorted(names))
    labels = tuple(sorted(data.draw(st.sets(st.integers(0, len(names) - 1)))))
    assert lists.read(lists.text(labels)) == labels


@pytest.mark.parametrize("cell", ["Café; 7.0", "007, café", '["café", "007"]', "7|cafe\u0301"])
def test_a_list_may_be_typed_in_any_usual_way(cell):
    assert lists_of("007", "café", "tea").read(cell) == (0, 1)


def test_a_column_settles_its_own_separator():
    lists = lists_of("a", "b", "a,b")
    assert lists.read_column(["a;b", "a,b", ""], at_line) == [(0, 1), (2,), ()]
    with pytest.raises(MlxError, match="1: 'a;b' may be one label or several"):
        lists_of("a", "b", "a;b").read_column(["a", "a;b"], at_line)
    with pytest.raises(MlxError, match="0: d has no label 'c'"):
        lists.read_column(["a;c"], at_line)


def test_sets_and_matrices_are_the_same_labels():
    assert as_matrix([(0, 2), ()], 3).toarray().tolist() == [[1, 0, 1], [0, 0, 0]]
    assert as_sets(np.array([[1, 0, 1], [0, 0, 0]])) == [(0, 2), ()]


def test_columns_go_by_name_in_any_case_and_a_bad_cell_is_placed(tmp_path):
    (tmp_path / "t.csv").write_text("Name;Value;on\n'=a;0,5;TRUE\nb;;0\nc;x;1\n")
    table = SideTable.read(tmp_path / "t.csv")
    assert table.words("name").tolist() == ["=a", "b", "c"]
    assert table.numbers("on").tolist() == [1, 0, 1]
    assert table.take([0, 1]).numbers("value", blank=-1).tolist() == [0.5, -1]
    with pytest.raises(MlxError, match="line 4: value must be a number; got 'x'"):
        table.take([2]).numbers("value")


def test_two_columns_that_a_name_could_mean_are_refused():
    table = SideTable.read(pd.DataFrame({"Ab": [1], "aB": [2]}))
    assert table.numbers("aB").tolist() == [2]
    with pytest.raises(MlxError, match="unclear which"):
        table.numbers("ab")
