"""``mlx.fit``, and a precision that holds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

import mlx as package
from mlx._learn.base.folds import Splitter
from mlx._learn.base.rows import Rows
from mlx.classifiers import AutoClassifier, Thresholded
from mlx.classifiers.baselines import Logistic
from mlx.datasets import load
from mlx.errors import MlxError, MlxWarning
from mlx.model import Model
from mlx.model import load as load_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

OPTIONS = {"tags": "tags", "text": "body"}


def tickets(n_rows=80):
    rng = np.random.default_rng(0)
    names = np.array(["invoice", "password", "parcel"])
    on = rng.random((n_rows, 3)) < [0.6, 0.4, 0.15]
    on[~on.any(axis=1), 0] = True
    filler = rng.choice(["please", "today", "again", "thanks", "hello", "soon"], (n_rows, 4))
    said = on ^ (rng.random(on.shape) < 0.2)
    bodies = [" ".join([*words, *names[row]]) for words, row in zip(filler, said, strict=True)]
    return pd.DataFrame({"body": bodies, "tags": [";".join(names[row]) for row in on]})


def noisy(n_rows, noise, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    Y = X[:, :3] + noise * rng.normal(size=(n_rows, 3)) > 0.5
    return pd.DataFrame(X).add_prefix("x").join(pd.DataFrame(Y.astype(int)).add_prefix("y"))


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1"])
def test_the_command_the_function_and_a_model_agree(metric, mlx, tmp_path):
    frame, path = tickets(), tmp_path / "m.mlx"
    frame.to_csv(tmp_path / "old.csv", index=False)
    flags = ("--tags", "tags", "--text", "body", "--metric", metric, "--no-estimate")
    assert mlx("fit", tmp_path / "old.csv", *flags, "-o", path).exit_code == 0
    by_hand = Model(AutoClassifier(), metric=metric).fit(load(frame, **OPTIONS))
    assert list(by_hand.text_features_.groups) == ["body:words", "body:chars"]
    assert by_hand.classifier_.classifier_.metric == metric
    for model in (load_model(path), package.fit(frame, metric=metric, **OPTIONS)):
        np.testing.assert_array_equal(
            model.predict_and_score(frame), by_hand.predict_and_score(frame)
        )


def test_what_was_chosen_stays():
    data = load(tickets(), text_features=["words"], **OPTIONS)
    model = Model(AutoClassifier("f1"), metric="macro_f1").fit(data)
    assert list(model.text_features_.groups) == ["body:words"]
    assert model.classifier_.classifier_.metric == "f1"


def test_a_config_gives_its_winner_and_a_model_its_new_fit(tmp_path):
    noisy(80, 0.3).to_csv(path := tmp_path / "data.csv", index=False)
    config = {
        "datasets": [{"path": str(path), "labels": "last:3"}],
        "classifiers": [{"method": "logistic", "C": C, "name": f"C{C}"} for C in (1e-4, 50)],
        "validation": {"folds": 2},
    }
    model = package.fit(config, out=tmp_path, jobs=1, keep_rows=True)
    assert model.classifier.C == 50
    bare = package.fit(model)
    assert (bare.keep_rows, len(bare.to_state().data)) == (False, 0)
    np.testing.assert_allclose(bare.predict_proba(path), model.predict_proba(path))
    with pytest.raises(MlxError, match="holds no rows to keep"):
        package.fit(bare, keep_rows=True)
    with pytest.raises(MlxError, match="`tags` describes a data file"):
        package.fit(config, tags="tags")


def test_labels_alone_are_refused():
    answers = pd.DataFrame({"id": np.arange(20) // 2, "who": list("ab") * 10})
    answers["kind"] = list("xxyy") * 5
    with pytest.raises(MlxError, match="no column to learn from"):
        package.fit(answers, target="kind", item="id", annotator="who")


def test_unknown_cells_are_not_learned_as_off():
    from sklearn.linear_model import RidgeClassifier

    frame = noisy(200, 0)
    X, Y = frame.iloc[:, :5], frame.iloc[:, 5:]
    partial = Y.mask(np.random.default_rng(1).random(Y.shape) < 0.6)
    for classifier in (Logistic(C=100), RidgeClassifier()):
        assert (Model(classifier).fit(X, partial).predict(X) == Y).mean(axis=None) > 0.9
    as_off = Model(Logistic(C=100), unknown_as_off=True).fit(X, partial)
    assert (as_off.predict(X) == Y).mean(axis=None) < 0.85


def test_copies_do_not_flatter_the_estimate_or_the_members():
    frame = noisy(60, 1000)
    frame["y0"] = np.random.default_rng(1).integers(2, size=60)
    thrice = pd.concat([frame.drop(columns=["y1", "y2"])] * 3)
    model = package.fit(thrice, target="y0", keep_rows=True, estimate=True)
    assert model.estimate_.summary.loc["auto", "accuracy"] < 0.7
    free = model.classifier_.classifier_.free_scores()
    assert (free.argmax(axis=1) == thrice["y0"]).mean() < 0.75


def test_a_precision_out_of_reach_gives_no_model(tmp_path):
    frame = noisy(150, 20)
    with pytest.raises(MlxError, match=r"precision of 0\.9 cannot be reached"):
        package.fit(frame, labels="last:3", precision=0.9)
    with pytest.warns(MlxWarning, match="cannot be reached"):
        model = Model(Logistic(), threshold={"precision": 0.9}).fit(load(frame, labels="last:3"))
    with pytest.raises(MlxError, match="cannot be reached"):
        model.save(tmp_path / "m.mlx")
    assert not list(tmp_path.iterdir())


class Oracle(BaseEstimator):
    """Its features are its scores."""

    def fit(self, X, y):
        self.classes_ = np.arange(X.shape[1])
        return self

    def predict_proba(self, X):
        return X

    def predict(self, X):
        return X > 0.5


def test_copies_are_no_evidence_of_a_precision():
    """Twenty right tags cannot show 0.9, however often they are repeated."""
    Y = np.tile(np.eye(2, dtype=int).repeat(10, axis=0), (5, 1))
    rows = Rows(Y * 0.9, Y, splitter=Splitter(copies=np.tile(np.arange(20), 5)))
    with pytest.raises(MlxError, match="cannot be reached"):
        Thresholded(Oracle(), {"precision": 0.9}).fit_rows(rows).check_precision()
    Thresholded(Oracle(), {"precision": 0.9}).fit_rows(Rows(Y * 0.9, Y)).check_precision()


def test_the_claimed_interval_holds_the_true_precision():
    """Scores are true chances, even from 0 to 1, so a cut's precision is halfway from it to 1."""
    held = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        chances = rng.random((150, 3))
        model = Thresholded(Oracle(), {"precision": 0.8})
        model.fit(chances, rng.random(chances.shape) < chances)
        true = (1 + model.thresholds_[0]) / 2
        held.append(model.reached_["precision_low"] <= true <= model.reached_["precision_high"])
    assert sum(held) >= 35
