import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks

from mlx._runtime import limits
from mlx.errors import MlxError, MlxWarning
from mlx.symbolic import KDTM

pytestmark = pytest.mark.filterwarnings("ignore:KDTM smooths")

NOMINAL = np.array([True, False, True, True])


def naive_embedding(train, rows, bandwidths):
    blocks, bandwidths = [], iter(bandwidths)
    for nominal, known, cells in zip(NOMINAL, train.T, rows.T, strict=True):
        if not nominal:
            blocks.append(cells[:, None])
            continue
        known, cells, h = (
            np.nan_to_num(known, nan=99),
            np.nan_to_num(cells, nan=99),
            next(bandwidths),
        )
        seen = sorted(set(known))
        m = len(seen)
        blocks.append(
            [[h / m + (1 - h) * (x == o) if x in seen else 1 / m for o in seen] for x in cells]
        )
    return np.hstack(blocks)


def tables(values):
    cells = st.sampled_from([*values, np.nan])
    codes = arrays(float, st.tuples(st.integers(1, 12), st.just(3)), elements=cells, fill=cells)
    return codes.map(lambda X: np.insert(X, 1, np.arange(len(X)) / 4, axis=1))


@given(
    tables([0, 1, 2]),
    tables([0, 1, 2, 3]),
    st.sampled_from(["mse", "none", 0.3, 1]),
    st.sampled_from([np.asarray, sparse.csr_array]),
)
def test_everything_agrees_with_the_explicit_embedding(train, rows, bandwidth, container):
    model = KDTM(bandwidth, nominal=NOMINAL, scale="none").fit(container(train))
    known, new = (naive_embedding(train, X, model.bandwidths_) for X in (train, rows))
    train, rows = container(train), container(rows)
    np.testing.assert_allclose(model.transform(rows), new, atol=1e-12)
    np.testing.assert_allclose(model.inner_product(rows, train), new @ known.T, atol=1e-12)
    np.testing.assert_allclose(model.distance(rows, train), cdist(new, known), atol=1e-9)
    assert np.linalg.eigvalsh(model.inner_product(rows)).min() > -1e-10
    assert np.linalg.eigvalsh(np.exp(-model.distance(rows, squared=True))).min() > -1e-10
    # The estimate is the mean of the kernel over the training rows.
    estimate = np.delete(known.mean(axis=0), len(model.categories_[0]))
    np.testing.assert_allclose(np.concatenate(model.probabilities_), estimate)


def test_worked_example():
    model = KDTM(nominal="all").fit(np.repeat([0, 1, 2], [10, 6, 4])[:, None])
    assert model.bandwidths_ == pytest.approx([0.399142], abs=1e-6)
    assert model.transform([[0]])[0] == pytest.approx([0.733906, 0.133047, 0.133047], abs=1e-6)
    products = model.inner_product([[0]], [[0], [1], [7]])[0]
    assert products == pytest.approx([0.574021, 0.212990, 1 / 3], abs=1e-6)
    assert model.distance([[0]], [[2]], squared=True)[0] == pytest.approx([0.722062], abs=1e-6)


def test_wide_sparse_rows_agree_with_one_hot():
    X = sparse.csr_array(np.random.default_rng(0).random((40, 300)) < 0.02).astype(float)
    model, points = KDTM("none", nominal="all").fit(X), OneHotEncoder().fit_transform(X.toarray())
    np.testing.assert_allclose(model.transform(X), points.toarray())
    np.testing.assert_allclose(model.inner_product(X), (points @ points.T).toarray())


def test_blocks_join_up():
    X = np.random.default_rng(0).random((1500, 3))
    model = KDTM(scale="none").fit(X)
    np.testing.assert_allclose(model.inner_product(X), X @ X.T)
    np.testing.assert_allclose(model.distance(X, X[::-1]), cdist(X, X[::-1]), atol=1e-9)


def test_distances_survive_a_distant_origin():
    X = 1e9 + np.array([[0.0], [0.5], [2.0]])
    np.testing.assert_allclose(KDTM(scale="none").fit(X).distance(X), cdist(X, X), atol=1e-9)


def test_a_frame_keeps_its_names():
    frame = pd.DataFrame({"colour": ["red", "blue", None, "red"], "size": [1.0, 2.0, 3.0, 5.0]})
    embedded = KDTM("none").set_output(transform="pandas").fit_transform(frame)
    assert embedded.to_dict("list") == {
        "colour=blue": [0, 1, 0, 0],
        "colour=red": [1, 0, 0, 1],
        "colour=?": [0, 0, 1, 0],
        "size": [0, 0.25, 0.5, 1],
    }


def test_undeclared_codes_warn():
    with pytest.warns(MlxWarning, match="pass nominal="):
        KDTM().fit([[0, 1], [2, np.nan]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("nominal", "last"), [("auto", 0.5), ([False], 1), ("all", 1)])
def test_declared_or_fractional_columns_do_not_warn(nominal, last):
    assert len(KDTM(nominal=nominal).fit_transform([[0]] * 20 + [[last]])) == 21


def test_an_enormous_embedding_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "DENSE_CELLS", 8)
    with pytest.raises(MlxError, match="dense 3 × 3"):
        KDTM("none").fit_transform([["a"], ["b"], ["c"]])


def test_grid_search_over_a_pipeline():
    X = np.random.default_rng(0).integers(3, size=(60, 2))
    pipeline = make_pipeline(KDTM(nominal="all"), LogisticRegression())
    search = GridSearchCV(pipeline, {"kdtm__bandwidth": [0.999, "classwise"]}, cv=3)
    search.fit(X, X[:, 0] == 1)
    assert (search.best_params_, search.best_score_) == ({"kdtm__bandwidth": "classwise"}, 1)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks():
    estimator_checks.check_estimator(KDTM())
    estimator_checks.check_transformer_get_feature_names_out("KDTM", KDTM())
    estimator_checks.check_transformer_get_feature_names_out_pandas("KDTM", KDTM())
