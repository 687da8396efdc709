import pandas as pd
import pyarrow.parquet
import pytest

from mlx.cleaning.cleaned.rewrite import rewritten
from mlx.datasets import load
from mlx.datasets.load import open_source
from mlx.datasets.options import Options

ROWS = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5], "p": [0, 1, 0, 1], "q": [1, 1, 0, 0]})


def without_the_third_row(frame, folder):
    frame.to_parquet(folder / "d.parquet")
    loaded, out = open_source(folder / "d.parquet", Options(labels="last:2")), folder / "o.parquet"
    assert loaded.dataset.feature_names == ("x",)
    keep = (ROWS.index != 2).astype(bool)
    out.write_bytes(rewritten(loaded, keep, loaded.dataset.Y, out))
    return out


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(1001, 1005, name="id"),
        pd.RangeIndex(4, name="id"),
        pd.RangeIndex(1, 5),
        pd.RangeIndex(40, 0, -10, name="x"),
        pd.Index([7, 3, 9, 4], name="id"),
    ],
)
def test_an_index_of_ids_follows_its_rows(tmp_path, index):
    frame = ROWS.set_axis(index)
    out = without_the_third_row(frame, tmp_path)
    pd.testing.assert_frame_equal(pd.read_parquet(out), frame.iloc[[0, 1, 3]])
    assert load(out, labels="last:2").X.ravel().tolist() == [0.5, 1.5, 3.5]


def test_mere_row_numbers_become_no_column(tmp_path):
    out = without_the_third_row(ROWS, tmp_path)
    assert pyarrow.parquet.read_table(out).column_names == ["x", "p", "q"]
