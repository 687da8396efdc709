"""The editors beside cleanlab, on injected noise. wrong_labels.py has people's real errors.

    python benchmarks/editing.py detection [SET ...]   # finding corrupted rows
    python benchmarks/editing.py accuracy [SET ...]    # what editing gains a classifier
    python benchmarks/editing.py clean [SET ...]       # what it removes with no noise added
    python benchmarks/editing.py time [SET ...]
    python benchmarks/editing.py scale

The default sets are the five that the design was chosen on. Needs the `bench` extra.
"""

import argparse
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss
from sklearn.preprocessing import minmax_scale, normalize
from threadpoolctl import threadpool_limits

from mlx import datasets
from mlx._learn.base.arrays import dense
from mlx._learn.base.folds import generator, stratified_folds
from mlx._runtime.cache import caching
from mlx.classifiers import AutoClassifier, MLkNN, Thresholded
from mlx.editing import LikelihoodEditor
from mlx.metrics import evaluate
from mlx.model.parameters import build_editor
from mlx.study.noise import corrupt

DEVELOPMENT = ["emotions", "scene", "yeast", "medical", "enron"]
SEED = 101


class Cleanlab:
    """cleanlab on five-fold logistic regression, with the C that suits the clean labels best."""

    def __init__(self, X, Y):
        def loss(C):
            return log_loss(Y.ravel(), self.probabilities(X, Y, C).ravel())

        self.C = min((0.1, 1, 10), key=loss)

    @staticmethod
    def probabilities(X, Y, C):
        X = np.nan_to_num(minmax_scale(dense(X)))
        wordlike = (X != 0).mean() < 0.2
        X = sparse.csr_matrix(X) if wordlike else X - X.mean(axis=0)
        model = LogisticRegression(C=C, solver="lbfgs", max_iter=1000)
        if wordlike:
            model.set_params(solver="liblinear", intercept_scaling=10)
        fold = stratified_folds(Y > 0, 5, np.random.default_rng(0))
        found = np.empty(Y.shape)
        for test in (fold == number for number in range(5)):
            train_X, test_X = X[~test], X[test]
            for label, y in enumerate(Y[~test].T):
                varies = y.min() < y.max()
                found[test, label] = (
                    model.fit(train_X, y).predict_proba(test_X)[:, 1] if varies else y[0]
                )
        return found

    def fit_resample(self, X, Y):
        from cleanlab.multilabel_classification.filter import find_label_issues
        from cleanlab.multilabel_classification.rank import get_label_quality_scores

        lists = [np.flatnonzero(row).tolist() for row in Y]
        probabilities = self.probabilities(X, Y, self.C)
        self.suspicion_ = -get_label_quality_scores(lists, probabilities)
        keep = ~find_label_issues(lists, probabilities, n_jobs=1)
        return X[keep], Y[keep]


def show(title, table, mean=True, form="{:.3f}"):
    if mean:
        table = pd.concat([table, table.mean().to_frame("mean").T])
    names = [" ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in table.columns]
    print(f"\n{title}\n\n| | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for name, row in table.iterrows():
        name = ", ".join(name) if isinstance(name, tuple) else name
        print(f"| {name} | {' | '.join(form.format(value) for value in row)} |", flush=True)


def study_editor(method, data):
    """With the defaults of a study, which aims at the classifier."""
    return build_editor(method, {"aim": "classifier"} if method == "likelihood" else {}, data)


def parts(name, n_folds):
    """(training set, test set): a Yahoo set's own split, or the first folds out of five."""
    if name.startswith("yahoo"):
        yield datasets.load(name, split=True).train_test()
        return
    data = datasets.load(name)
    fold = stratified_folds(data.label_matrix, 5, np.random.default_rng(SEED))
    for number in range(n_folds):
        yield tuple(data.take(np.flatnonzero(part)) for part in (fold != number, fold == number))


def noisy(train, kind, rate):
    """The corrupted labels, and which rows changed."""
    rng = generator(SEED, train.label_matrix, kind, rate)
    return corrupt(train.X, train.Y, len(train.label_names), kind, rate, rng)[1:]


def detection(names, options):
    records = []
    for name in names:
        cleanlab = None
        for train, _ in parts(name, options.folds):
            cleanlab = cleanlab or Cleanlab(train.X, train.Y)
            editors = {method: study_editor(method, train) for method in ("knn", "likelihood")}
            with caching():
                for kind in options.kinds:
                    Y, changed = noisy(train, kind, 0.2)
                    record = {"set": name, "kind": kind, "changed": changed.mean()}
                    for label, editor in (editors | {"cleanlab": cleanlab}).items():
                        editor.fit_resample(train.X, Y)
                        record[label] = average_precision_score(changed, editor.suspicion_)
                    records.append(record | {"estimated": editors["likelihood"].noise_share_})
    columns = ["knn", "cleanlab", "likelihood", "changed", "estimated"]
    for by in ("set", "kind"):
        table = pd.DataFrame(records).groupby(by, sort=False)[columns].mean()
        show(f"detection_ap and the share of wrong rows, with 20% corrupted, by {by}", table)


def accuracy(names, options):
    records = []
    for name in names:
        for train, test in parts(name, options.folds):
            classifiers = {
                "ml-knn": MLkNN(nominal=train.nominal),
                "ml-knn, tuned cut": Thresholded(MLkNN(nominal=train.nominal), "tuned"),
                "auto": AutoClassifier(nominal=train.nominal),
            }
            with caching():
                versions = [("clean labels", (train.X, train.Y))]
                for kind in options.kinds:
                    Y, changed = noisy(train, kind, 0.3)
                    versions += [("none", (train.X, Y))]
                    for method in ("knn", "likelihood"):
                        editor = study_editor(method, train)
                        versions += [(method, editor.fit_resample(train.X, Y))]
                    versions += [("oracle", (train.X[~changed], Y[~changed]))]
                for editor, rows in versions:
                    for label, classifier in classifiers.items():
                        score = evaluate(test.Y, classifier.fit(*rows).predict(test.X))["accuracy"]
                        records.append({"set": name, "by": label, "editor": editor, "score": score})
    for by in ("by", ["by", "set"]):
        table = pd.DataFrame(records).pivot_table("score", by, "editor", sort=False)
        show("Accuracy with 30% corrupted", table, mean=False)


def clean(names, options):
    rows = {}
    for name in names:
        data = datasets.load(name)
        editor = study_editor("likelihood", data).fit(data.X, data.Y)
        rows[name] = {
            "explained": editor.explained_variance_,
            "estimated": editor.noise_share_,
            "held back": editor.held_back_ / len(data),
            "removed": 1 - len(editor.sample_indices_) / len(data),
        }
    show("The likelihood editor with no noise added", pd.DataFrame(rows).T)


def times(names, options):
    rows = {}
    for name in names:
        data = datasets.load(name)
        Y, _ = noisy(data, "flip", 0.2)
        editors = {method: study_editor(method, data) for method in ("knn", "likelihood")}
        editors["cleanlab"] = Cleanlab(data.X, data.Y)
        seconds = {label: [] for label in editors}
        for label in 3 * list(editors):
            start = time.process_time()
            editors[label].fit_resample(data.X, Y)
            seconds[label].append(time.process_time() - start)
        rows[name] = {label: np.median(values) for label, values in seconds.items()}
        rows[name]["cleanlab / likelihood"] = rows[name]["cleanlab"] / rows[name]["likelihood"]
    show("CPU seconds, median of three", pd.DataFrame(rows).T, False, "{:.2f}")


def large_data(name):
    """X, Y and the editor's settings."""
    rng = np.random.default_rng(0)
    if name == "100,000 × 100 generated":
        hidden = rng.normal(size=(100_000, 8))
        X = hidden @ rng.normal(size=(8, 100)) + rng.normal(size=(100_000, 100))
        return X, (hidden @ rng.normal(size=(8, 10)) > 1.5).astype(np.int8), {}
    if name == "20,000 generated texts, TF-IDF":
        n_rows, n_words, length = 20_000, 30_000, 120
        topics = rng.integers(20, size=(n_rows, 2))
        words = (n_words ** rng.random((n_rows, length))).astype(int)
        words[:, :20] = (words[:, :20] + 1000 * (1 + np.repeat(topics, 10, axis=1))) % n_words
        rows = np.repeat(np.arange(n_rows), length)
        counts = sparse.csr_array((np.ones(words.size), (rows, words.ravel())))
        X = normalize(counts * np.log(n_rows / (1 + (counts > 0).sum(axis=0))))
        Y = np.eye(20, dtype=np.int8)[topics].max(axis=1)
        return sparse.csr_array(X), Y, {"scale": "none", "distance": "cosine"}
    data = datasets.load(name)
    return data.X, data.Y, {"nominal": data.nominal}


def measure_large(name):
    X, Y, settings = large_data(name)
    X, Y, changed = corrupt(X, Y, Y.shape[1], "swap", 0.2, np.random.default_rng(1))
    start = time.process_time()
    editor = LikelihoodEditor(**settings).fit(X, Y)
    return {
        "CPU seconds": f"{time.process_time() - start:.0f}",
        "peak MiB": f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f}",
        "detection_ap": f"{average_precision_score(changed, editor.suspicion_):.2f}",
        "estimated (changed) share": f"{editor.noise_share_:.2f} ({changed.mean():.2f})",
    }


def scale(names, options):
    names = ["tmc2007-500", "20,000 generated texts, TF-IDF", "100,000 × 100 generated"]
    # A process for each, so that each has its own peak.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        table = pd.DataFrame(pool.map(measure_large, names), names)
    show("The likelihood editor with 20% swapped", table, False, "{}")


def main():
    studies = {study.__name__: study for study in (detection, accuracy, clean, scale)}
    studies["time"] = times
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=studies)
    parser.add_argument("sets", nargs="*", default=DEVELOPMENT)
    parser.add_argument("--kinds", nargs="+", default=["swap", "flip"], help="of noise")
    parser.add_argument("--folds", type=int, default=5, help="how many of the five to use")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "May not flag all label issues")
    # Idle BLAS threads spin, which would charge cleanlab many times its work.
    with threadpool_limits(1):
        studies[options.part](options.sets, options)


if __name__ == "__main__":
    main()
