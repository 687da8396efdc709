import numpy as np
import pandas as pd
import pytest

from mlx._learn.preprocessing.matrix import FeatureReader
from mlx.errors import MlxError


def test_a_frame_is_coded_by_what_training_saw():
    train = pd.DataFrame(
        {
            "word": ["b", "a", None],
            "kind": pd.Categorical(["z", "y", "z"], ["z", "y"]),
            "flag": [True, False, True],
            "size": pd.array([1, None, 3], dtype="Int64"),
            "day": pd.to_datetime(["1970-01-02", None, "1970-01-03"]),
        }
    )
    reader = FeatureReader(train, "auto", list(train))
    assert reader.nominal.tolist() == [True, True, True, False, False]
    test = train.assign(word=["new", "b", None], kind=pd.Categorical(["y", "y", "z"]))
    expected = [[-1, 1, 1, 1, 86400], [1, 1, 0, np.nan, np.nan], [np.nan, 0, 1, 3, 172800]]
    np.testing.assert_array_equal(reader.read(test).values, expected)


def test_nominal_takes_column_names_and_says_what_is_wrong():
    frame = pd.DataFrame({"size": [1], "zone": [2]})
    assert FeatureReader(frame, ["zone"], list(frame)).nominal.tolist() == [False, True]
    with pytest.raises(MlxError, match="Did you mean 'zone'"):
        FeatureReader(frame, ["zones"], list(frame))
    with pytest.raises(MlxError, match="mask of 2 booleans"):
        FeatureReader(frame, [0, 1], list(frame))
