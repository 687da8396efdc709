import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import MultiTaskLasso
from sklearn.metrics import mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from mlx._learn.base.folds import Splitter
from mlx._learn.base.rows import Rows
from mlx._learn.base.targets import Targets
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx.classifiers import AutoClassifier, FeatureSelection, MLkNN
from mlx.classifiers.selection import classifier as selection
from mlx.classifiers.selection.rankings import l21_scores, mutual_information
from mlx.datasets import load
from mlx.errors import MlxError
from mlx.model import Model
from mlx.model import load as load_model

seeds = st.integers(0, 10**6)
GARDENS = load("synthetic-gardens-clean").take(np.arange(200))
RANKER = """
import numpy as np
from sklearn.base import BaseEstimator

class Ranker(BaseEstimator):
    def __init__(self, favourite=0):
        self.favourite = favourite

    def fit(self, X, Y):
        self.scores_ = -np.abs(np.arange(X.shape[1]) - self.favourite)
        return self
"""


@settings(max_examples=15)
@given(seeds, st.booleans(), st.booleans())
def test_mutual_information_is_scikit_learns_on_the_binned_columns(seed, multilabel, stored):
    rng = np.random.default_rng(seed)
    codes = rng.choice([0, 1, 2, 3, 4, 5, 6, 7, np.nan], 50)
    rare = np.where(np.arange(50) < 6, rng.random(50) + 1, 0)
    number = rng.normal(size=50)
    X = np.column_stack([codes, rare, number, np.ones(50)])
    binned = np.nan_to_num(codes, nan=9), rare > 0, pd.qcut(number, 5, labels=False), X[:, 3]
    y = (rng.random((50, 3)) < 0.4).astype(int) if multilabel else rng.integers(0, 3, 50)
    table = FeatureMatrix(sparse.csr_array(X) if stored else X, np.arange(4) == 0)
    expected = [sum(mutual_info_score(x, on) for on in np.atleast_2d(y.T)) for x in binned]
    assert mutual_information(table, Targets.read(y, 50)) == pytest.approx(expected, abs=1e-9)


@settings(max_examples=10)
@given(seeds, st.floats(0.03, 0.9))
def test_l21_finds_the_weights_of_the_multi_task_lasso(seed, share):
    rng = np.random.default_rng(seed)
    X = rng.random((60, 12)) * (rng.random((60, 12)) < np.linspace(0.1, 1, 12))
    Y = X[:, [1, 5, 9]] + 0.3 * rng.random((60, 3)) > 0.6
    penalty = share * np.linalg.norm(X.T @ (Y - Y.mean(axis=0)), axis=1).max()
    lasso = MultiTaskLasso(alpha=penalty / 60, tol=1e-10, max_iter=10**5).fit(X, Y.astype(float))
    scores = l21_scores(sparse.csr_array(X), np.arange(12), Y, share)
    assert scores.clip(min=0) == pytest.approx(np.linalg.norm(lasso.coef_, axis=0), abs=2e-3)


@pytest.mark.parametrize("by", ["mutual-info", "l21", SelectKBest(k=1)], ids=str)
def test_the_telling_features_are_kept_and_a_nominal_one_stays_nominal(by):
    rng = np.random.default_rng(0)
    X = rng.random((300, 6))
    X[:, 1] = rng.integers(0, 4, 300)
    y = 2 * (X[:, 1] > 1) + (X[:, 4] > 0.5)
    fitted = FeatureSelection(MLkNN(), by, 2, nominal=np.arange(6) == 1).fit(X[:200], y[:200])
    assert set(fitted.selected_) == {1, 4}
    direct = MLkNN(nominal=[True, False]).fit(X[:200, [1, 4]], y[:200])
    assert (fitted.predict_proba(X[200:]) == direct.predict_proba(X[200:, [1, 4]])).all()


def test_a_transformer_is_a_pipeline_and_keep_sets_its_components():
    X, Y = np.random.default_rng(0).normal(size=(80, 8)), GARDENS.Y[:80]
    ours = FeatureSelection(MLkNN(), PCA(), 3).fit(X[:60], Y[:60])
    theirs = make_pipeline(MinMaxScaler(), PCA(3), MLkNN(scale="none")).fit(X[:60], Y[:60])
    assert ours.predict_proba(X[60:]) == pytest.approx(theirs.predict_proba(X[60:]))


def test_a_transformer_may_keep_as_many_components_as_it_gets_one_hot_columns(monkeypatch):
    given = []
    monkeypatch.setattr(selection, "fit_on", lambda base, rows: given.append(rows))
    X = np.random.default_rng(0).integers(4, size=(200, 2))
    FeatureSelection(MLkNN(), PCA(), 5, nominal="all").fit(X, GARDENS.Y)
    assert given[0].X.shape == (200, 5)


def test_the_base_gets_the_rows_groups_and_guesses_for_unknown_cells(monkeypatch):
    given = []
    monkeypatch.setattr(selection, "fit_on", lambda base, rows: given.append(rows))
    unknown = np.random.default_rng(0).random(GARDENS.Y.shape) < 0.2
    splitter = Splitter("group", column=np.arange(200) // 10)
    FeatureSelection(keep=2).fit_rows(Rows(GARDENS.X, GARDENS.Y * ~unknown, unknown, splitter))
    [rows] = given
    assert (rows.X.shape, rows.splitter) == ((200, 2), splitter)
    is_right = rows.y == GARDENS.Y
    assert is_right[~unknown].all()
    assert is_right[unknown].mean() > (GARDENS.Y[unknown] == 0).mean()


@pytest.mark.parametrize(
    ("attributes", "said"),
    [
        ({}, "must set scores_"),
        ({"scores_": [1, 2]}, "one number for each of the 5"),
        ({"ranking_": [4, 3, 0, 1, 2]}, "rank from 1"),
    ],
)
def test_a_class_that_gives_no_ranking_is_told_so(attributes, said):
    class Odd(BaseEstimator):
        def fit(self, X, y):
            vars(self).update(attributes)

    with pytest.raises(MlxError, match=said):
        FeatureSelection(by=Odd()).fit(GARDENS.X, GARDENS.Y)


def test_ten_sizes_cost_one_ranking_a_fold_of_its_training_rows(study, monkeypatch):
    ranked = []

    def counting(table, targets):
        ranked.append(len(table))
        return mutual_information(table, targets)

    monkeypatch.setattr(selection, "mutual_information", counting)
    sizes = [n / 10 for n in range(1, 11)]
    text = "datasets: synthetic-gardens\nvalidation: {folds: 2}\n"
    study.run(text + f"classifiers: {{method: select, keep: {sizes}, base: br-knn}}", "--jobs", 1)
    assert len(study.table()) == 20
    assert ranked == [300, 300]


def test_ones_own_class_is_swept_tuned_and_saved_and_its_choice_is_written(study, mlx):
    (study.home / "mine.py").write_text(RANKER)
    text = """
        datasets: synthetic-gardens
        validation: {folds: 2}
        classifiers:
          - {method: select, by: {class: ./mine.py:Ranker}, by.favourite: [0, 3], keep: 1}
          - method: select
            name: tuned
            by: {class: ./mine.py:Ranker}
            tune: {keep: [1, 4], by.favourite: [0, 1]}
          - {method: select, name: other, by: [random, {class: sklearn.decomposition.PCA}], keep: 2}
    """
    study.run(text, "--jobs", 1)
    chosen = {(row["classifier"], row["feature"]) for row in study.table("features")}
    for favourite in (0, 3):
        assert (f"select(by.favourite={favourite})", GARDENS.feature_names[favourite]) in chosen
    assert {row["tuned_keep"] for row in study.table() if row["classifier"] == "tuned"} == {"4"}
    assert study.table()[-1]["classifier"] == "other(by=PCA)"
    saved = study.home / "model.mlx"
    fit = mlx("fit", study.config, "--classifier", "tuned", "-o", saved, "--jobs", 1, "--keep-rows")
    assert fit.exit_code == 0, fit.output
    assert load_model(saved, trust_code=True).predict(GARDENS).shape == (200, 5)

    (study.home / "mine.py").write_text(RANKER.replace("-np.abs", "np.abs"))
    study.run(text, "--jobs", 1)
    assert study.table("features")[0]["feature"] == GARDENS.feature_names[-1]


def test_words_are_selected_and_their_group_follows(tmp_path):
    texts = [f"{'refund' if n % 2 else 'parcel'} please thanks w{n % 7}x" for n in range(60)]
    frame = pd.DataFrame({"n": np.arange(60) // 2, "body": texts, "kind": ["a", "b"] * 30})
    model = Model(FeatureSelection(AutoClassifier(), "l21", 2))
    model.fit(load(frame, target="kind", text="body")).save(tmp_path / "model.mlx")
    assert set(model.diagnostics()["features"]) == {"body:refund", "body:parcel"}
    assert model.classifier_.classifier_.estimator_.feature_groups == {"body:words": (0, 2)}
    new = pd.DataFrame({"n": [1, 2], "body": ["my parcel", "a refund"]})
    assert load_model(tmp_path / "model.mlx").predict(new).tolist() == ["a", "b"]
