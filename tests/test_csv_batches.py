import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlx._runtime.csv_batches import write_batches
from mlx._runtime.files import csv_text

# The last digit of a number that lies on a half may round either way.
numbers = st.floats(-11, 11).map(lambda n: round(n, 9)) | st.sampled_from(
    [np.nan, 1e-5, 9.9e-6, -3e-200, 9.9999999999, 1e50, -0.0, np.inf]
)
rows = st.fixed_dictionaries(
    {
        "row": st.integers(-5, 2000),
        "=id": st.text('a =-1,"\r\n\t\0é'),
        "a": numbers,
        "b": numbers,
        "on": st.integers(0, 1),
    }
)
COLUMNS = ["row", "=id", "a", "b", "on"]


def as_columns(batch):
    return {
        name: np.array([row[name] for row in batch], object if name == "=id" else None)
        for name in COLUMNS
    }


@given(st.lists(st.lists(rows, min_size=1, max_size=4), min_size=1, max_size=3))
def test_batches_are_written_as_single_rows_are(tmp_path, batches):
    write_batches(tmp_path / "out.csv", map(as_columns, batches))
    text = csv_text([row for batch in batches for row in batch], COLUMNS)
    assert (tmp_path / "out.csv").read_bytes() == text.encode(
        "ascii" if text.isascii() else "utf-8-sig"
    )


def test_a_failure_leaves_the_old_file(tmp_path):
    def batches():
        yield {"row": np.arange(3)}
        raise ValueError("a bad row")

    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(ValueError, match="a bad row"):
        write_batches(path, batches())
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]
