"""How good, how well calibrated and how fast `auto` is, beside its rivals.

    python benchmarks/auto.py PART [DATASET ...]

PART is tables, symbolic, rows, text, speed or scale. The benchmarks are found as `mlx datasets`
finds them. `text` and `speed` need the public tagging data in the folder that MLX_REAL_WORLD
names. Times are CPU seconds.
"""

import os
import resource
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measure import heading, machine, row
from scipy import sparse
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from mlx._learn.base.folds import Splitter, generator
from mlx._learn.base.scores import with_all_classes
from mlx.classifiers import AutoClassifier
from mlx.datasets import Dataset, load
from mlx.metrics import evaluate
from mlx.model.features import TextFeatures, with_vectors

EIGHT = ["emotions", "scene", "yeast", "medical", "enron", "birds", "flags", "genbase"]
SYMBOLIC = [
    *("audiology", "balance-scale", "breast-cancer", "car", "dermatology", "hayes-roth"),
    *("kr-vs-kp", "lymph", "nursery", "primary-tumor", "promoters", "soybean", "splice"),
    *("tic-tac-toe", "vote"),
]
EMBEDDING = "sentence-transformers/all-MiniLM-L6-v2"
BOTH = ("words", "chars")


class Dissected(AutoClassifier):
    """Keeps its validated members, so that each can then be tried alone."""

    def _validate(self, members, views, folds):
        if not hasattr(self, "validated"):
            estimates = super()._validate(members, views, folds)
            self.validated = dict(
                zip(members, zip(members.values(), estimates, strict=True), strict=True)
            )
            return estimates
        members.clear()
        members[self.alone], estimates = self.validated[self.alone]
        return [estimates]


def calibration_error(truth, chances):
    """The mean gap between probability and frequency in ten bins, over cells of 0.1 and more."""
    bins = np.minimum(chances * 10, 9).astype(int).ravel()
    gaps = np.bincount(bins, (chances - truth).ravel(), 10)
    return np.abs(gaps[1:]).sum() / (bins > 0).sum()


def scored(model, test):
    truth = test.label_matrix
    answers, classes = model.predict_and_score(test.X), np.arange(truth.shape[1])
    predicted, chances = with_all_classes(*answers, model.classes_, classes)
    chances = chances.clip(0, 1)
    scores = evaluate(truth, predicted, chances)
    return scores | {"calibration": calibration_error(truth, chances)}


def assess(train, test, groups=None, members=True):
    """The metrics of `auto`, and the accuracy of its best member: by validation, in hindsight."""
    model = Dissected(feature_groups=groups, nominal=train.nominal).fit(train.X, train.Y)
    found, labels = scored(model, test), train.label_matrix[:, model.classes_.astype(int)]
    errors, accuracies = [], []
    for name in list(model.members_) if members else ():
        model.alone = name
        accuracies.append(scored(model.fit(train.X, train.Y), test)["accuracy"])
        errors.append(np.square(model.free_scores() - labels).sum())
    if members:
        found |= {"best member": accuracies[np.argmin(errors)], "in hindsight": max(accuracies)}
    return found


def show(results, columns):
    """Print (name, scores) pairs as they come, and then their means."""
    heading("Data", *columns)
    table = []
    for name, scores in results:
        table.append([scores.get(column, np.nan) for column in columns])
        row(name, *(f"{value:.3f}" for value in table[-1]))
    row("mean", *(f"{value:.4f}" for value in np.mean(table, axis=0)))


CHECKS = ["calibration", "best member", "in hindsight"]


def tables(*names):
    def one(name):
        train, test = load(name, split=True).train_test()
        return name, assess(train, test, members=len(train) < 10_000)

    show(map(one, names or EIGHT), ["accuracy", "f1", "micro_f1", "average_precision", *CHECKS])


def symbolic(*names):
    """On the folds of configs/paper/symbolic.yaml, beside that study's tuned one-hot SVM."""
    summary = pd.read_csv(Path(__file__).parents[1] / "results/paper/symbolic/summary.csv")
    svm = summary[summary["classifier"] == "svm"].set_index("dataset")

    def one(name):
        data = load(name)
        rng = generator(0, data.label_matrix, "folds", 1)
        folds = Splitter().split(data.label_matrix, svm["folds"][name], rng)
        found = pd.DataFrame([assess(data.take(train), data.take(test)) for train, test in folds])
        return name, dict(found.mean()) | {"tuned SVM": svm["accuracy"][name]}

    show(map(one, names or SYMBOLIC), ["accuracy", "tuned SVM", *CHECKS])


def rows(*names):
    """Accuracy with and without the training rows: on the standard split, or on three folds."""

    def parts(name):
        if name not in SYMBOLIC:
            return [load(name, split=True).train_test()]
        data = load(name)
        folds = Splitter().split(data.label_matrix, 3, generator(0, data.label_matrix, "folds", 1))
        return [(data.take(train), data.take(test)) for train, test in folds]

    def accuracy(train, test, keep_rows):
        model = AutoClassifier(nominal=train.nominal, keep_rows=keep_rows)
        return scored(model.fit(train.X, train.Y), test)["accuracy"]

    def one(name):
        found = [[accuracy(*part, keep) for keep in (True, False)] for part in parts(name)]
        return name, dict(zip(columns, np.mean(found, axis=0), strict=True))

    columns = ["with rows", "without"]
    for group in [names] if names else (EIGHT, SYMBOLIC):
        show(map(one, group), columns)


def text_data(name, texts, Y, n_train):
    aside, names = {"text": np.array(texts, object)}, tuple(map(str, range(Y.shape[1])))
    return Dataset(name, np.empty((len(Y), 0)), Y, (), names, n_train, aside, ("text",))


def tagging(name):
    """netflix; goemotions, trained on its dev file; or goemotions-all, on its train file."""
    folder = Path(os.environ["MLX_REAL_WORLD"], "tagging")
    if name == "netflix":
        parts = [pd.read_csv(folder / f"netflix-{part}.csv") for part in ("train", "test")]
    else:
        files = [f"goemotions-{'train' if name.endswith('all') else 'dev'}", "goemotions-test"]
        options = {"sep": "\t", "quoting": 3, "dtype": str, "names": ["text", "tags", "id"]}
        parts = [pd.read_csv(folder / f"{file}.tsv", **options) for file in files]
    both = pd.concat(parts).rename(columns={"description": "text", "listed_in": "tags"})
    Y = MultiLabelBinarizer().fit_transform(both["tags"].str.split(", ?", regex=True))
    return text_data(name, both["text"], Y, len(parts[0]))


def featured(data, **options):
    train, test = with_vectors(replace(data, **options)).train_test()
    features = TextFeatures(train, "minmax")
    return features.transform(train), features.transform(test), features.groups


def script(train, test):
    """The short script: LinearSVC, with C and one cut tuned on three folds, and a label a row."""

    def decide(scores, cut):
        return (scores > cut) | (scores == scores.max(axis=1, keepdims=True))

    def accuracy(predicted):
        return ((predicted & truth).sum(axis=1) / (predicted | truth).sum(axis=1)).mean()

    X, truth, trials = sparse.csr_matrix(train.X), train.label_matrix, []
    folds = KFold(3, shuffle=True, random_state=0)
    for C in (0.1, 0.3, 1):
        model = OneVsRestClassifier(LinearSVC(C=C, random_state=0))
        scores = cross_val_predict(model, X, train.Y, cv=folds, method="decision_function")
        trials += [(accuracy(decide(scores, cut)), C, cut) for cut in np.arange(-8, 3) / 10]
    _, C, cut = max(trials)
    model = OneVsRestClassifier(LinearSVC(C=C, random_state=0)).fit(X, train.Y)
    return decide(model.decision_function(test.X), cut)


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def text(*names):
    def each():
        for name in names or ("goemotions", "netflix"):
            for embedding in (None, EMBEDDING):
                train, test, groups = featured(
                    tagging(name), text_features=BOTH, embedding=embedding
                )
                rival = evaluate(test.Y, script(train, test))["accuracy"]
                title = f"{name}: {', '.join(group.split(':')[1] for group in groups)}"
                yield title, assess(train, test, groups) | {"script": rival}

    show(each(), ["accuracy", "script", "average_precision", *CHECKS])


def auto(train, test, groups):
    return AutoClassifier(feature_groups=groups).fit(train.X, train.Y).predict(test.X)


def speed():
    heading("goemotions, fit and predict", "auto, s", "script, s", "Times as fast")
    for units in (BOTH[:1], BOTH):
        train, test, groups = featured(tagging("goemotions"), text_features=units)
        auto(train.take(np.arange(50)), test.take(np.arange(50)), groups)  # Compiles, once.
        ours, theirs = timed(auto, train, test, groups)[1], timed(script, train, test)[1]
        row(", ".join(units), f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}")


def generated(n_rows, n_labels=20, n_words=50_000):
    """Texts of 15 words of Zipf's law, and 3 words of each of their labels."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list("etaoinshrdlucmfwyp"), 6)) for _ in range(n_words)])
    Y = (rng.random((n_rows + 1000, n_labels)) < 0.08).astype(int)
    own = rng.integers(n_words, size=(n_labels, 200))
    texts = [
        " ".join(
            words[np.r_[rng.zipf(1.2, 15) % n_words, own[on][:, rng.integers(200, size=3)].ravel()]]
        )
        for on in Y == 1
    ]
    return text_data("generated", texts, Y, n_rows)


def scale(*names):
    """Each size runs in a process of its own, for its peak memory."""
    if len(names) != 1:
        heading("Words and characters", "Training rows", "Accuracy", "Seconds", "Peak GB")
        for name in names or ("10000", "100000", "goemotions-all"):
            subprocess.run([sys.executable, __file__, "scale", name], check=True)
        return
    data = generated(int(names[0])) if names[0].isdigit() else tagging(names[0])
    start = time.process_time()
    train, test, groups = featured(data, text_features=BOTH)
    accuracy = evaluate(test.Y, auto(train, test, groups))["accuracy"]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )
    row(
        data.name,
        f"{len(train):,}",
        f"{accuracy:.3f}",
        f"{time.process_time() - start:.0f}",
        f"{peak:.2f}",
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tables, symbolic, rows, text, speed, scale)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        raise SystemExit(__doc__)
    if len(sys.argv) == 2:
        print(machine())
    parts[sys.argv[1]](*sys.argv[2:])
