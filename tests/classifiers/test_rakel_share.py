import numpy as np
import pytest

from mlx.classifiers import MLkNN, RAkEL
from mlx.errors import MlxError

X = np.random.default_rng(0).normal(size=(30, 2))
Y = np.random.default_rng(0).integers(2, size=(30, 7))


@pytest.mark.parametrize("share, size", [(0.5, 3), (0.01, 1), (6 / 7, 6), (1, 1)])
def test_a_subset_may_be_a_share_of_the_labels(share, size):
    assert RAkEL(MLkNN(), subset_size=share, n_models=7).fit(X, Y).subsets_.shape == (7, size)


@pytest.mark.parametrize("size", [0, 1.0, 2.5])
def test_what_is_neither_a_count_nor_a_share_is_refused(size):
    with pytest.raises(MlxError, match="subset_size must be"):
        RAkEL(subset_size=size).fit(X, Y)
