import math

import numpy as np
import pandas as pd
import pytest

from mlx.classifiers import LabelTree
from mlx.classifiers.label_tree.label_text import LabelMatcher
from mlx.datasets import load
from mlx.model import Model
from mlx.model import load as load_model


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


def books(n_rows, seed):
    """Each title holds its one subject's name, in a form that no other title has."""
    letters = list("bcdfghjklmnprstvaeiou")
    names = ["".join(word) for word in np.random.default_rng(0).choice(letters, (40, 8))]
    rng = np.random.default_rng(seed)
    subjects, endings = rng.choice(names, n_rows), rng.choice(letters, (n_rows, 4))
    titles = [f"on {name}{''.join(end)}" for name, end in zip(subjects, endings, strict=True)]
    return pd.DataFrame({"title": titles, "subject": subjects})


@pytest.mark.parametrize("role", ["tags", "target"])
def test_a_saved_model_reads_the_labels_names(role, tmp_path):
    data = load(books(300, 1), text="title", text_features=["words"], **{role: "subject"})
    Model(LabelTree(1)).fit(data).save(tmp_path / "books.mlx")
    new = books(100, 2)
    best = load_model(tmp_path / "books.mlx").predict_proba(new).argmax(axis=1)
    assert (np.array(data.label_names)[best] == new.subject).mean() > 0.95


def test_codes_say_nothing_until_label_text_explains_them(tmp_path):
    old, new = books(300, 1), books(100, 2)
    codes = {name: f"s{number}" for number, name in enumerate(sorted(set(old.subject)))}
    pd.DataFrame({"label": codes.values(), "text": list(codes)}).to_csv(tmp_path / "names.csv")
    old["subject"] = old.subject.map(codes)
    hits = []
    for names in (None, tmp_path / "names.csv"):
        data = load(old, tags="subject", text="title", text_features=["words"], label_text=names)
        best = Model(LabelTree(1)).fit(data).predict_proba(new).argmax(axis=1)
        hits.append((np.array(data.label_names)[best] == new.subject.map(codes)).mean())
    assert hits[0] < 0.15 and hits[1] > 0.95
