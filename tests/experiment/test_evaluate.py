from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import jaccard_score, make_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score

from mlx._learn.base.arrays import dense
from mlx._learn.base.folds import Splitter, generator
from mlx.classifiers import SVMS, EditedClassifier, EvidentialKNN, MLkNN, RankSVM
from mlx.datasets import load
from mlx.editing import KNNEditor, LikelihoodEditor
from mlx.model.features import TextFeatures
from mlx.model.model import Model
from mlx.study import job as stages
from mlx.study.plan import open_study
from mlx.study.results.store import Store

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def planned(tmp_path, text):
    (tmp_path / "c.yaml").write_text(text)
    study = open_study(tmp_path / "c.yaml")
    study.add_dataset(0)
    return study, next(iter(study.tasks.values()))


@pytest.mark.parametrize("name", ["synthetic-gardens", "synthetic-tic-tac-toe"])
def test_a_job_equals_the_same_estimators_in_python(study, name):
    study.run(
        f"""
        datasets: [{name}]
        validation: {{folds: 2}}
        editors: [knn, likelihood]
        classifiers: [{{method: ml-knn, k: [5, 15]}}, svm-s, rank-svm]
        """
    )
    data, store = load(name), Store(study.folder)
    editors = {"knn": KNNEditor(), "likelihood": LikelihoodEditor()}
    classifiers = {"ml-knn(k=5)": MLkNN(5), "svm-s": SVMS(), "rank-svm": RankSVM()}
    jobs = [j for j in store.read_index().jobs if j.classifier in classifiers]
    assert len(jobs) == 12
    for job in jobs[::2]:
        stored = store.read(job.key).arrays
        train, test = (data.take(np.flatnonzero(np.unpackbits(mask))) for mask in stored["masks"])
        model = EditedClassifier(editors[job.editor], classifiers[job.classifier])
        predicted = model.fit(train.frame(), train.Y).predict(test.frame())
        assert (replace(test, Y=predicted).label_matrix == stored["predicted"]).all()


def test_test_rows_and_their_labels_change_nothing_that_is_fitted(tmp_path):
    study, task = planned(
        tmp_path,
        "datasets: [synthetic-gardens]\nvalidation: {folds: 2}\n"
        "noise: {kind: features, rate: 0.2}\neditors: [knn, likelihood]\n"
        "classifiers: [{method: eml-knn, k: auto, nominal_distance: kdtm},"
        " {method: svm-s, bandwidth: classwise, tune: {C: [1, 30]}}]",
    )
    for job in study.jobs[::2]:
        test_rows = job.fold.rows()[1]
        X, Y = task.data.X.copy(), task.data.Y.copy()
        Y[test_rows] = 1 - Y[test_rows]
        X[test_rows[20:]] = [1e4, -1e4, np.nan, np.nan, 0]
        before = stages.run_job(task, job)
        after = stages.run_job(replace(task, data=replace(task.data, X=X, Y=Y)), job)
        assert after.arrays["scores"][:20] == pytest.approx(before.arrays["scores"][:20])
        for fact in ("tuned", "rounds", "bandwidths"):
            assert after.facts.get(fact) == before.facts.get(fact)
        assert (before.arrays["truth"] == task.data.Y[test_rows]).all()
        assert (after.arrays["truth"] != before.arrays["truth"]).all()


def test_detection_ranks_the_rows_whose_labels_really_changed(tmp_path):
    study, task = planned(
        tmp_path,
        "datasets: [synthetic-gardens-clean]\nnoise: {kind: swap, rate: 0.3}\n"
        "editors: [knn]\nclassifiers: [ml-knn]",
    )
    job = study.jobs[0]
    noisy = stages.with_noise(task, job.fold, task.data.take(job.fold.rows()[0]))[0]
    changed = (task.data.Y[job.fold.rows()[0]] != noisy.Y).any(axis=1)
    expected = roc_auc_score(changed, KNNEditor().fit(noisy.frame(), noisy.Y).suspicion_)
    assert stages.run_job(task, job).facts["values"]["detection_auc"] == pytest.approx(expected)
    assert expected > 0.8


@pytest.mark.parametrize("metric", ["accuracy", "hamming_loss"])
def test_tuning_chooses_what_grid_search_does_on_the_same_folds(metric):
    data, grid = load("synthetic-gardens"), {"k": [1, 8, 60], "smoothing": [1, 30]}
    folds = Splitter().split(data.Y, 3, generator(0, data.label_matrix, "tuning"))

    def score(model, X, Y):
        if metric == "hamming_loss":
            return (model.predict(X) == Y).mean()
        return jaccard_score(Y, model.predict(X), average="samples", zero_division=1)

    expected = (
        GridSearchCV(MLkNN(nominal=data.nominal), grid, cv=folds, scoring=score)
        .fit(data.X, data.Y)
        .best_params_
    )
    tune = {f"classifier__{name}": values for name, values in grid.items()}
    chosen = Model(MLkNN(), tune=tune, metric=metric).fit(data).best_params_
    assert list(chosen.values()) == list(expected.values())


def test_no_word_of_the_test_rows_enters_the_vocabulary():
    words = np.array(["red rose", "red fern", "blue rose"], object)
    data = replace(load("synthetic-gardens").take(np.arange(3)), aside={"t": words}, text=("t",))
    features = TextFeatures(data.take([0, 1]), "minmax")
    train, test = (features.transform(data.take(rows)) for rows in ([0, 1], [2]))
    assert test.feature_names[5:] == train.feature_names[5:] == ("t:fern", "t:red", "t:rose")
    assert dense(test.X)[:, 5:].tolist() == [[0, 0, 1]]
    rare = 1 + np.log(3 / 2)
    assert train.X[:, 5:].toarray()[0] == pytest.approx(np.array([0, 1, rare]) / np.hypot(1, rare))


def test_tuning_edits_inside_each_inner_fold_and_tunes_the_editor_too(study):
    study.run(
        """
        datasets: [synthetic-gardens]
        validation: {folds: 2}
        editors: [{method: knn, tune: {k: [1, 9], remove: [0, 0.1, 0.4]}}]
        classifiers: [{method: eml-knn, tune: {k: [1, 15]}}]
        """
    )
    data, store = load("synthetic-gardens"), Store(study.folder)
    grid = {"editor__k": [1, 9], "editor__remove": [0, 0.1, 0.4], "classifier__k": [1, 15]}
    for job, row in zip(store.read_index().jobs, study.table(), strict=True):
        train = data.take(np.flatnonzero(np.unpackbits(store.read(job.key).arrays["masks"][0])))
        folds = Splitter().split(train.Y, 3, generator(0, train.label_matrix, "tuning"))
        score = make_scorer(jaccard_score, average="samples", zero_division=1)
        model = EditedClassifier(KNNEditor(), EvidentialKNN())
        best = GridSearchCV(model, grid, cv=folds, scoring=score).fit(train.frame(), train.Y)
        found = [float(row[f"tuned_{name}"]) for name in ("editor.k", "remove", "k")]
        assert found == [best.best_params_[name] for name in grid]


def test_two_labels_can_be_scored_by_scikit_learn():
    data = load("synthetic-gardens")
    X, Y = data.frame(), data.Y[:, :2]
    train, test = np.arange(400), np.arange(400, 600)
    scores = MLkNN().fit(X[:400], Y[train]).predict_proba(X[400:])
    (found,) = cross_val_score(MLkNN(), X, Y, cv=[(train, test)], scoring="roc_auc")
    assert found == pytest.approx(roc_auc_score(Y[test], scores))
