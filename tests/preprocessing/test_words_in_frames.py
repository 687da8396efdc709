"""What an estimator makes of a frame's columns of words."""

import numpy as np
import pandas as pd
import pytest

from mlx._learn.preprocessing.spellings import Spellings
from mlx.classifiers import MLkNN
from mlx.editing import KNNEditor
from mlx.errors import MlxError, MlxWarning

CLASSES = np.array(["north", "south", "west"] * 10)
SENTENCES = [f"the parcel number {n} is late" for n in range(30)]


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (pd.Categorical([10, 20, 30]), ["10", "20", "30"]),
        (pd.Categorical([10.0, 20.0, 30.0]), ["10", "20", "30"]),
        (["10", "20", "30"], [10, 20, 30]),
        (["10", "20", "30"], [10.0, 20.0, 30.0]),
        (["007", "012", "300"], [7, 12, 300]),
        (["Oslo", "Lima", "Rome"], ["OSLO", "lima", " Rome"]),
    ],
)
def test_a_category_is_found_under_another_type(trained, given):
    model = MLkNN(k=3).fit(pd.concat([pd.DataFrame({"branch": trained})] * 10), CLASSES)
    assert model.predict(pd.DataFrame({"branch": given})).tolist() == ["north", "south", "west"]


@pytest.mark.parametrize(
    ("known", "name", "place"),
    [
        (["False", "True"], "1", 1),
        (["0", "1"], "FALSE", 0),
        (["1", "2"], "true", -1),
        (["a", "b"], "A", -1),
        (["US", "us"], "Us", -1),
        (["07", "7", "100"], "007", -1),
        (["07", "100"], "7", -1),
        (["345.1", "250"], "345.10", -1),
    ],
)
def test_only_a_spelling_with_one_meaning_is_matched(known, name, place):
    assert Spellings(known).place(name) == place


def test_a_column_with_no_known_category_is_named():
    model = MLkNN(k=3).fit(pd.DataFrame({"branch": CLASSES}), CLASSES)
    with pytest.warns(MlxWarning, match="'branch' has none of the categories"):
        model.predict(pd.DataFrame({"branch": [0, 1, 2] * 10}))


@pytest.mark.parametrize("texts", [SENTENCES, [f"我的包裹{n}还没有送到" for n in range(30)]])
@pytest.mark.parametrize("fit", [MLkNN(k=3).fit, KNNEditor().fit_resample])
def test_free_text_is_not_taken_for_categories(fit, texts):
    with pytest.raises(MlxError, match=r"'body' is free text.*text='body'"):
        fit(pd.DataFrame({"size": range(30), "body": texts}), CLASSES)


def test_long_answers_are_categories_if_they_recur_or_are_declared():
    frame = pd.DataFrame({"body": SENTENCES})
    for model, X in (
        (MLkNN(k=3), pd.DataFrame({"body": SENTENCES[:3] * 10})),
        (MLkNN(k=3), frame.astype("category")),
        (MLkNN(k=3, nominal=["body"]), frame),
    ):
        assert model.fit(X, CLASSES).nominal_names() == ["body"]
