import pandas as pd

from mlx.cleaning.label_cells import LabelCells
from mlx.datasets import load


def test_a_label_comes_back_however_its_accents_are_saved():
    data = load(pd.DataFrame({"x": [1, 2], "t": ["caf\u00e9", "tea"]}), tags="t")
    assert LabelCells(data).read("line 2", "cafe\u0301").tolist() == [True, False]
