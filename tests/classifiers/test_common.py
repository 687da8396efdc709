"""What every method in the table must do."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info, threadpool_limits

from mlx._learn.base.estimator import configured
from mlx._learn.neighbors.neighborhood import searching_up_to
from mlx._runtime.cache import caching
from mlx.classifiers import SVMS, EditedClassifier, EvidentialKNN, MLkNN, RankSVM
from mlx.classifiers.naive_bayes import NaiveBayes
from mlx.datasets import load
from mlx.editing import KNNEditor, LikelihoodEditor
from mlx.errors import MlxError
from mlx.model.methods import METHODS
from mlx.model.parameters import defaults, estimator_class, signature

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

GARDENS = load("synthetic-gardens-clean").take(np.arange(200))
# Imported predictions are not learned, and editors that need more have tests of their own.
NAMES = [
    *(name for name in METHODS["classifier"] if name != "imported"),
    *(name for name in METHODS["editor"] if name not in ("sklearn", "review", "consensus")),
]
NEED_LABEL_SETS = ("impute", "disambiguate")
SELF_SCALING = ("auto", "label-tree")
BASE = NaiveBayes()
QUICK = {
    "random-forest": {"n_estimators": 10},
    "boosting": {"max_iter": 10, "learning_rate": 0.3, "min_samples_leaf": 5},
    "ecc": {"n_chains": 2},
    "stacking": {"folds": 2},
    "select": {"keep": 0.8},
}
every_method = pytest.mark.parametrize("name", NAMES)

# Checks of scikit-learn that a method is excused from, with the reason.
EXCEPTIONS = {
    "random-forest": {
        "check_classifiers_multilabel_output_format_predict_proba": (
            "It wants probabilities strictly between 0 and 1, and a forest's trees can all agree."
        )
    },
    "br-knn": {
        "check_classifiers_multilabel_output_format_predict_proba": "Neighbours can all agree too."
    },
    "mlenn": {
        "check_n_features_in_after_fitting": "Each row differs from its neighbours; none is left.",
        "check_supervised_y_2d": "Only 0 and 1 are left, and a column of those is a label matrix.",
    },
}


def make(name, **params):
    if name not in METHODS["classifier"]:
        model = EditedClassifier(estimator_class("editor", name)(), EvidentialKNN())
    else:
        settings = QUICK.get(name, {})
        if "estimator" in signature("classifier", name):
            settings = {"estimator": LogisticRegression() if name == "sklearn" else BASE} | settings
        model = estimator_class("classifier", name)(**settings)
    return configured(model, **params)


def scores(model, X):
    method = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
    return getattr(model, method)(X) if hasattr(model, method) else model.predict(X)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in NEED_LABEL_SETS])
def test_scikit_learns_estimator_checks(name):
    check_estimator(make(name), expected_failed_checks=EXCEPTIONS.get(name), on_skip=None)


@every_method
def test_arrays_sparse_matrices_and_frames_give_the_same_answers(name):
    X, Y, frame = GARDENS.X.copy(), GARDENS.Y, GARDENS.frame()
    X[:5, [0, 3]] = frame.iloc[:5, [0, 3]] = np.nan
    expected = scores(make(name, nominal=GARDENS.nominal).fit(X, Y), X)
    stored = sparse.csr_matrix(X)
    found = scores(make(name, nominal=GARDENS.nominal).fit(stored, Y), stored)
    # libsvm stops within 1e-3 of the optimum, at a point that rounding errors can shift.
    assert found == pytest.approx(expected, abs=5e-3 if name in ("svm", "svm-s") else 1e-5)
    for train, test in [(stored, X), (X, stored)]:
        found = scores(make(name, nominal=GARDENS.nominal).fit(train, Y), test)
        assert found == pytest.approx(expected, abs=5e-3)
    assert scores(make(name).fit(frame, Y), frame) == pytest.approx(expected, abs=1e-5)


@every_method
def test_a_rows_answer_depends_on_no_other_test_row_and_on_no_cache(name):
    train, test = GARDENS.take(np.arange(150)), GARDENS.X[150:]
    model = make(name, nominal=train.nominal).fit(train.X, train.Y)
    expected = scores(model, test)
    wild = np.vstack([test, [1e6, -1e6, np.nan, 7, np.nan]])
    assert scores(pickle.loads(pickle.dumps(model)), wild)[:-1] == pytest.approx(expected)
    with caching(), searching_up_to(40):
        make(name, nominal=train.nominal).fit(train.X, 1 - train.Y)
        other = {"random_state": 1} if name in SELF_SCALING else {"scale": "standard"}
        make(name, nominal=train.nominal, **other).fit(train.X, train.Y)
        again = make(name, nominal=train.nominal).fit(train.X, train.Y)
        assert scores(again, test) == pytest.approx(expected)


@pytest.mark.parametrize("estimator", [SVMS("learned"), RankSVM(), LikelihoodEditor()], ids=repr)
def test_the_number_of_threads_changes_no_bit(estimator):
    X = np.random.default_rng(0).random((1100, 40))
    Y, answers = (X[:, :3] + X[:, 3:6] > 1).astype(int), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            fitted = clone(estimator).fit(X, Y)
            answers.append(
                fitted.suspicion_ if hasattr(fitted, "suspicion_") else scores(fitted, X)
            )
            assert {pool["num_threads"] for pool in threadpool_info()} == {threads}
    np.testing.assert_array_equal(*answers)


@every_method
def test_it_learns_both_kinds_of_labels_and_constant_ones(name):
    frame, Y = GARDENS.frame(), np.column_stack([GARDENS.Y, np.zeros(200, int)])
    predicted = make(name).fit(frame[:150], Y[:150]).predict(frame[150:])
    commonest = Y[:150].mean(axis=0) > 0.5
    assert (predicted != Y[150:]).mean() < 0.75 * (commonest != Y[150:]).mean()
    words = np.array(["shade", "sun", "scorch"])[np.digitize(frame["sun_hours"], [5, 9])]
    numbers = frame[["sun_hours", "ph"]]
    if name in NEED_LABEL_SETS:
        with pytest.raises(MlxError, match=f"{name} needs multi-label data"):
            make(name).fit(numbers, words)
        return
    assert make(name).fit(numbers[:150], words[:150]).score(numbers[150:], words[150:]) > 0.8


@every_method
def test_it_works_in_a_pipeline_under_grid_search(name):
    pipeline = make_pipeline(FunctionTransformer(), make(name))
    parameter, values = (
        ("metric", ["f1"]) if name in SELF_SCALING else ("scale", ["minmax", "standard"])
    )
    key = next(key for key in pipeline.get_params() if key.endswith(f"__{parameter}"))
    search = GridSearchCV(pipeline, {key: values}, cv=2, scoring="f1_micro")
    assert search.fit(GARDENS.frame(), GARDENS.Y).cv_results_["mean_test_score"].min() > 0.5


@pytest.mark.parametrize(
    ("role", "name"), [(role, name) for role in METHODS for name in METHODS[role]]
)
def test_every_parameter_has_a_rule(role, name):
    assert defaults(role, name).keys() <= estimator_class(role, name).rules.keys()


@pytest.mark.parametrize("estimator", [MLkNN(k=0), MLkNN(k=True), KNNEditor(k=2.5)])
def test_a_bad_parameter_is_named_with_what_is_allowed(estimator):
    with pytest.raises(MlxError, match="k must be a whole number from 1; got"):
        estimator.fit(GARDENS.X, GARDENS.Y)
