"""No member of ``auto`` looks a row's labels up in its copies."""

import numpy as np
import pytest
from scipy import sparse

from mlx._learn.base.folds import Splitter
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.validation.out_of_sample import InnerFolds
from mlx.classifiers.auto.members import members_for, members_without_rows
from mlx.classifiers.views import ViewMaker


def table(kind, rng):
    if kind == "numbers":
        return rng.normal(size=(80, 6))
    return sparse.random_array((80, 3000), density=0.01, format="csr", rng=rng).ceil()


@pytest.mark.parametrize("kind", ["numbers", "terms"])
def test_random_labels_stay_unpredictable(kind):
    rng = np.random.default_rng(0)
    copies = rng.permutation(np.tile(np.arange(80), 3))
    features = FeatureMatrix.numeric(table(kind, rng)[copies])
    labels = (rng.random((80, 4)) < 0.5)[copies]
    views = ViewMaker(features, {}).transform(features)

    def correlations(splitter):
        folds = InnerFolds(labels, splitter, 5, np.random.default_rng(0))
        members = members_for(views, labels, True, 0) | members_without_rows(views, labels, 0)
        # Its scale is fitted on the scores themselves.
        del members["linear SVM"]
        return {
            name: np.corrcoef(member.validate(views, labels, folds).ravel(), labels.ravel())[0, 1]
            for name, member in members.items()
        }

    assert max(correlations(Splitter()).values()) > 0.9
    honest = correlations(Splitter(copies=copies))
    assert ("rare terms" if kind == "terms" else "trees") in honest
    assert max(honest.values()) < 0.2, honest
