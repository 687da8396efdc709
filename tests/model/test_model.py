import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

from mlx.classifiers import EditedClassifier, MLkNN, Thresholded
from mlx.datasets import load
from mlx.editing import KNNEditor
from mlx.errors import MlxError
from mlx.model import Model

GARDENS = load("synthetic-gardens").take(np.arange(200))


def test_a_dataset_a_frame_and_an_array_give_the_stages_own_answers():
    stages = Thresholded(EditedClassifier(KNNEditor(), MLkNN(scale="standard")))
    frame, Y = GARDENS.frame(), GARDENS.Y
    expected = stages.fit(frame, Y).predict(frame)
    model = Model(MLkNN(scale="standard"), KNNEditor(), "tuned")
    assert (clone(model).fit(GARDENS).predict(frame[frame.columns[::-1]]) == expected).all()
    assert (clone(model).fit(frame, Y).predict(frame) == expected).all()
    model.set_params(classifier__nominal=GARDENS.nominal)
    assert (model.fit(GARDENS.X, Y).predict(GARDENS.X) == expected).all()
    with pytest.raises(MlxError, match="expecting 5 features"):
        model.predict(GARDENS.X[:, 1:])


def test_a_dataset_with_other_category_codes_is_read_by_its_names():
    colours = ["red", "green", "blue"] * 10
    old = pd.DataFrame({"colour": colours, "fruit": [c + " fruit" for c in colours]})
    model = Model(MLkNN(k=3)).fit(load(old, target="fruit", accept="label-copy"))
    new = load(old[old["colour"] != "blue"][::-1], target="fruit", accept="label-copy")
    assert new.features != model.schema.features
    assert model.predict(new)[:2].tolist() == ["green fruit", "red fruit"]


def test_it_works_under_scikit_learns_cross_validation():
    X, y = GARDENS.X[:, :1], np.array([3, 8])[GARDENS.Y[:, 0]]
    train, test = np.arange(120), np.arange(120, 200)
    expected = roc_auc_score(y[test], MLkNN().fit(X[train], y[train]).predict_proba(X[test])[:, 1])
    found = cross_val_score(Model(MLkNN()), X, y, cv=[(train, test)], scoring="roc_auc")
    assert found == pytest.approx([expected])


def test_a_model_of_text_takes_a_list_of_texts_and_points_out_blank_ones(tmp_path):
    (tmp_path / "old.tsv").write_text(
        "the printer is jammed\tprint\nmy invoice is late\tbills\n" * 9
    )
    model = Model(MLkNN(k=3)).fit(load(tmp_path / "old.tsv", text="column1", target="column2"))
    assert model.predict(["late invoice", "jammed"]).tolist() == ["bills", "print"]
    assert model.predict(pd.DataFrame([["late invoice", "?"]])).tolist() == ["bills"]
    with pytest.warns(UserWarning, match="no text in 1 of its rows"):
        model.predict(pd.Series(["late", ""]))
