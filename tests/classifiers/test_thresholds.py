from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, hamming_loss, jaccard_score
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils.estimator_checks import check_estimator

from mlx._learn.base.folds import Splitter, generator
from mlx._learn.base.rows import Rows
from mlx._learn.validation.cuts import choose_cuts
from mlx.classifiers import EditedClassifier, MLkNN, Thresholded
from mlx.classifiers.baselines import Logistic
from mlx.datasets import load
from mlx.editing import KNNEditor
from mlx.errors import MlxError
from mlx.metrics.table import TABLE
from mlx.study.job import run_job
from mlx.study.plan import open_study

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 6))
Y = (X[:, :4] + RNG.normal(size=(300, 4)) > [0.5, 1, 1.5, 3.4]).astype(int)
BASE = OneVsRestClassifier(LogisticRegression(C=0.05))
FOLDS = Splitter().split(Y == 1, 3, generator(0, Y == 1, "tuning"))
HELD_OUT = cross_val_predict(BASE, X, Y, cv=FOLDS, method="predict_proba")
truths = arrays(bool, (8, 3)).filter(lambda m: m.any(axis=0).all() and not m.all(axis=0).any())


def jaccard(truth, predicted):
    return jaccard_score(truth, predicted, average="samples", zero_division=1)


@given(truths, arrays(int, (8, 3), elements=st.integers(0, 5)))
def test_the_tuned_cut_is_the_best_of_all_cuts(truth, scores):
    def naive(cut):
        predicted = scores > cut
        for row in np.flatnonzero(~predicted.any(axis=1) & truth.any(axis=1).all()):
            top = max(range(3), key=lambda label: (scores[row, label], truth[:, label].sum()))
            predicted[row, top] = True
        return predicted

    cuts = choose_cuts(
        "tuned", Rows(scores, truth), np.arange(8), scores / 1, TABLE["hamming_loss"]
    )
    best = min((naive(cut) != truth).mean() for cut in range(-1, 6))
    assert (cuts.apply(scores / 1) != truth).mean() == pytest.approx(best)


@pytest.mark.parametrize(
    ("metric", "merit"),
    [("accuracy", jaccard), ("coverage", jaccard), ("hamming_loss", lambda *m: -hamming_loss(*m))],
)
def test_the_cut_is_tuned_on_held_out_scores_for_the_metric(metric, merit):
    model = Thresholded(BASE, metric=metric).fit(X, Y)
    best = max(merit(Y, cut < HELD_OUT) for cut in np.linspace(0.1, 0.7, 61))
    assert merit(Y, model.thresholds_ < HELD_OUT) > best - 0.002
    assert (model.predict(X) == (model.predict_proba(X) > model.thresholds_)).all()


def test_the_cardinality_cut_gives_as_many_labels_as_there_are():
    assert (Thresholded(BASE, "cardinality").fit(X, Y).thresholds_ < HELD_OUT).sum() == Y.sum()


def test_each_common_label_gets_the_cut_of_its_best_f1_and_a_rare_one_the_common_cut():
    cuts = Thresholded(BASE, "per-label").fit(X, Y).thresholds_
    best = max(f1_score(Y[:, 2], HELD_OUT[:, 2] >= cut) for cut in np.sort(HELD_OUT[:, 2])[150:])
    assert f1_score(Y[:, 2], HELD_OUT[:, 2] > cuts[2]) == pytest.approx(best)
    assert Y[:, 3].sum() < 10
    assert cuts[3] == Thresholded(BASE).fit(X, Y).thresholds_[3]


@pytest.mark.parametrize("rule", ["tuned", "per-label", "cardinality"])
def test_a_row_gets_a_label_if_every_training_row_has_one_but_never_an_unseen_label(rule):
    some = Y.any(axis=1)
    labels = np.column_stack([Y[some], np.zeros(some.sum(), int)])
    predicted = Thresholded(MLkNN(), rule).fit(X[some], labels).predict(X)
    assert predicted.any(axis=1).all()
    assert not predicted[:, -1].any()
    assert not Thresholded(MLkNN(), rule).fit(X, Y).predict(X).any(axis=1).all()


def test_own_a_number_and_single_label_data():
    own = MLkNN().fit(X, Y)
    assert (Thresholded(MLkNN(), "own").fit(X, Y).predict(X) == own.predict(X)).all()
    assert (Thresholded(MLkNN(), 0.9).fit(X, Y).predict(X) == (own.predict_proba(X) > 0.9)).all()
    y = np.array(["a", "b"])[Y[:, 1]]
    assert (Thresholded(MLkNN()).fit(X, y).predict(X) == MLkNN().fit(X, y).predict(X)).all()
    with pytest.raises(MlxError, match="Did you mean 'tuned'"):
        Thresholded(MLkNN(), "tune").fit(X, Y)


def test_an_edited_classifiers_cut_is_chosen_on_rows_that_were_not_edited():
    edited = EditedClassifier(KNNEditor(remove=0.3), Logistic())
    scores = cross_val_predict(edited, X, Y, cv=FOLDS, method="predict_proba")
    assert (scores > Thresholded(edited, "cardinality").fit(X, Y).thresholds_).sum() == Y.sum()


def test_scikit_learns_estimator_checks():
    check_estimator(Thresholded(MLkNN()), on_skip=None)


def test_no_test_row_influences_a_cut(tmp_path):
    (tmp_path / "c.yaml").write_text(
        "datasets: [synthetic-gardens]\nvalidation: {folds: 2}\neditors: [none, knn]\n"
        "threshold: [tuned, per-label, cardinality]\nclassifiers: [ml-knn, naive-bayes]"
    )
    study = open_study(tmp_path / "c.yaml")
    study.add_dataset(0)
    (task,) = study.tasks.values()
    for job in study.jobs[::2]:
        test_rows = job.fold.rows()[1]
        features, labels = task.data.X.copy(), task.data.Y.copy()
        labels[test_rows], features[test_rows[150:]] = 1, features[test_rows[0]]
        spoilt = replace(task, data=replace(task.data, X=features, Y=labels))
        before, after = (run_job(t, job).arrays["predicted"] for t in (task, spoilt))
        assert (before[:150] == after[:150]).all()
        assert (before != after).any()


def test_a_sweep_of_thresholds_fits_once_and_an_entry_beats_the_top_level(study, monkeypatch):
    sizes, fit = [], Logistic._fit
    monkeypatch.setattr(Logistic, "_fit", lambda s, rows: sizes.append(len(rows)) or fit(s, rows))
    study.run(
        """
        datasets: [synthetic-gardens]
        validation: {folds: 2}
        threshold: 2
        classifiers:
          - {method: logistic, threshold: [own, 0.5, tuned, cardinality]}
          - ml-knn
        """,
        "--jobs=1",
    )
    assert sizes == [300, 200, 200, 200] * 2
    own, half, _, cardinality, nothing = study.table("summary")
    assert own["classifier"] == "logistic(threshold=own)"
    assert own["accuracy"] == half["accuracy"]
    assert float(cardinality["predicted_lcard"]) == pytest.approx(float(own["lcard"]), abs=0.1)
    assert (float(nothing["predicted_lcard"]), float(nothing["empty"])) == (0, 1)


def test_settings_are_tuned_under_the_threshold_that_they_will_have(study):
    # Only the weak penalty lets any score reach such a cut.
    text = "datasets: [synthetic-gardens]\nvalidation: {folds: 2}\n"
    study.run(text + "classifiers: [{method: logistic, threshold: 0.99, tune: {C: [1, 1e4]}}]")
    assert {row["tuned_C"] for row in study.table()} == {"10000.0"}


def test_tuned_cuts_lift_ml_knn_on_the_standard_splits(benchmark_data):
    for name in ("emotions", "medical"):
        train, test = load(name, split=True).train_test()
        models = [Thresholded(MLkNN(nominal=train.nominal), rule) for rule in ("own", "tuned")]
        own, tuned = (jaccard(test.Y, m.fit(train.X, train.Y).predict(test.X)) for m in models)
        assert tuned > own + 0.03


def test_scores_too_tied_for_the_cardinality_still_give_labels():
    truth, scores = np.eye(40, 5, dtype=bool), np.tile([1.0, 1, 0, 0, 0], (40, 1))
    cuts = choose_cuts("cardinality", Rows(scores, truth), np.arange(40), scores, TABLE["accuracy"])
    assert (cuts.apply(scores) == scores).all()
