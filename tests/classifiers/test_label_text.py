import math

import numpy as np
import pytest

from mlx.classifiers.label_tree.label_text import LabelMatcher


def test_a_match_is_the_weighted_share_of_a_labels_runs():
    matcher = LabelMatcher(["oak tree", "Tree", "elm"])
    matches = matcher.matches(["An OAK.", "oak_tree", "treetops", "nothing", ""]).toarray()
    # " oak" and "oak " are in one of three labels, and " tre", "tree" and "ree " in two.
    rare, common = math.log(4 / 1), math.log(4 / 2)
    oak = 2 * rare / (2 * rare + 3 * common)
    shares = np.array([[oak, 0, 0], [1, 1, 0], [2 * common / (2 * rare + 3 * common), 2 / 3, 0]])
    np.testing.assert_allclose(matches[:3], ((shares - 0.4) / 0.6).clip(0), atol=1e-6)
    assert not matches[3:].any()


def test_scripts_without_spaces_match_too():
    matches = LabelMatcher(["経済", "料理"]).matches(["日本の経済について"])
    assert matches.toarray().tolist() == [[1, 0]]


@pytest.mark.parametrize("names", [["?", ""], ["a", "b"]])
def test_names_without_a_word_match_nothing(names):
    assert LabelMatcher(names).matches(["a b ?", "other words"]).nnz == 0
