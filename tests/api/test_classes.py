import numpy as np
import pandas as pd
import pytest

import mlx

SIZES = np.random.default_rng(0).normal(size=60) + np.repeat([-9, 9], 30)


@pytest.mark.parametrize(
    ("classes", "dtype"),
    [
        *(([10, 9], dtype) for dtype in (int, float, "Int64", "category")),
        ([False, True], bool),
        (["0", "1"], object),
    ],
)
def test_predicted_classes_equal_those_of_the_frame(classes, dtype, tmp_path):
    frame = pd.DataFrame({"size": SIZES, "kind": pd.Series(np.repeat(classes, 30), dtype=dtype)})
    model = mlx.fit(frame, target="kind")
    model.save(tmp_path / "kinds.mlx")
    assert model.predict(frame).tolist() == frame.kind.tolist()
    for source in (model, tmp_path / "kinds.mlx"):
        assert mlx.predict(source, frame).predicted.tolist() == frame.kind.tolist()
