"""`consensus` beside its rivals, on the answers of real annotators.

    python benchmarks/annotators.py [labels] [asking] [classifier] [scale]

It needs crowd-kit, cleanlab, and annotators/ in the folder that MLX_REAL_WORLD names, whose files
have a row for each answer. Each item's answers are put in one random order, and a method gets the
first few. Accuracy is against `gold`; for tags it is the intersection over the union.
"""

import os
import sys
import time
import warnings
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from measure import heading, machine, row

from mlx._learn.base.rows import Rows
from mlx._learn.base.targets import top_label
from mlx._learn.base.votes import Votes
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.validation.evidence.predictors import Evidence
from mlx._runtime.cache import sharing
from mlx.classifiers import AutoClassifier
from mlx.classifiers.decision import BestExpectedSet
from mlx.datasets import load
from mlx.editing import ConsensusEditor
from mlx.editing.consensus.prior import Prior
from mlx.model import Model
from mlx.model.features import features_of
from mlx.model.parameters import build_editor

TEXT = {"text": "text", "text_features": ["words", "chars"]}
SETS = {
    "music": {"target": "labels"},
    "emoji": {"target": "labels", **TEXT},
    "medical": {"tags": "labels", **TEXT},
    "ptbr": {"tags": "labels", **TEXT},
}
PRIOR_VOTES = 2
STEP = 0.25  # answers an item that each round of asking adds
ROUNDS = 9
FOLDS = 3


def read(name):
    path = Path(os.environ["MLX_REAL_WORLD"], "annotators", f"{name}.csv.xz")
    return load(path, item="id", annotator="annotator", gold="gold", drop="split", **SETS[name])


def first_answers(data, counts):
    """The data with each item's first answers: as many as `counts`, which may differ by item."""
    votes = data.votes
    draws = pd.Series(np.random.default_rng(0).random(len(votes)))
    turn = draws.groupby(votes.rows).rank().to_numpy()
    votes = votes.select(turn <= np.broadcast_to(counts, len(data))[votes.rows])
    labels = votes.majority(data.multilabel)
    Y = labels.astype(data.Y.dtype) if data.multilabel else labels.argmax(axis=1)
    return replace(data, votes=votes, Y=Y)


def accuracy(labels, data):
    gold = replace(data, Y=data.gold).label_matrix
    union = (labels | gold).sum(axis=1)
    return np.where(union, (labels & gold).sum(axis=1) / np.maximum(union, 1), 1).mean()


def as_matrix(classes, data):
    return np.asarray(classes)[:, None] == np.arange(len(data.label_names))


def verdict(data, **params):
    editor = build_editor("consensus", params, data)
    editor.edit_rows(Rows(data.X, data.Y, splitter=data.splitter, votes=data.votes))
    return editor.verdict_


def prior(data):
    """The editor's own prior from the features, fitted to the answers as they are."""
    rows = Rows(FeatureMatrix(data.X, data.nominal), data.Y, splitter=data.splitter)
    scores = Evidence(build_editor("consensus", {}, data), rows).scores(data.votes.shares)
    return Prior([scores], data.multilabel).refit(data.votes.shares)


def vote_with_prior(data):
    """The simplest strong rival. Its tags are chosen by the same rule as ours."""
    votes = data.votes
    shares = votes.counts + PRIOR_VOTES * prior(data)
    shares /= votes.answers_per_row[:, None] + PRIOR_VOTES
    if data.multilabel:
        return BestExpectedSet("accuracy", votes.labels).apply(shares)
    return top_label(shares, votes.shares.mean(axis=0))


def crowd_kit(name, data):
    """One of its methods with the defaults. Each tag is a task of its own."""
    from crowdkit import aggregation

    def labels(answers):
        frame = {"task": data.votes.rows, "worker": data.votes.annotators, "label": answers}
        return getattr(aggregation, name)().fit_predict(pd.DataFrame(frame)).sort_index()

    if data.multilabel:
        return np.column_stack([labels(tag.astype(int)) for tag in data.votes.labels.T]) == 1
    return as_matrix(labels(data.votes.labels.argmax(axis=1)), data)


def by_annotator(data):
    votes = data.votes
    table = np.full((len(data), len(votes.names)), np.nan)
    table[votes.rows, votes.annotators] = votes.labels.argmax(axis=1)
    return table[:, np.unique(votes.annotators)]


def crowdlab(data):
    """Given our prior for a classifier's probabilities."""
    from cleanlab.multiannotator import get_label_quality_multiannotator

    if data.multilabel:
        return None
    if len(data.votes) == len(data):  # It refuses data in which no item has two answers.
        return data.label_matrix
    extras = {"return_detailed_quality": False, "return_annotator_stats": False, "verbose": False}
    found = get_label_quality_multiannotator(by_annotator(data), prior(data), **extras)
    return as_matrix(found["label_quality"]["consensus_label"], data)


METHODS = {
    "Vote": lambda data: data.label_matrix,
    "Vote, with the prior as two more votes": vote_with_prior,
    "Dawid-Skene": partial(crowd_kit, "DawidSkene"),
    "MACE": partial(crowd_kit, "MACE"),
    "CROWDLAB": crowdlab,
    "`consensus`, `features: false`": lambda data: verdict(data, features=False).suggested,
    "`consensus`": lambda data: verdict(data).suggested,
}


def compare_labels(sets):
    for peer in ("cleanlab.multiannotator", "crowdkit.aggregation"):
        import_module(peer)  # so that importing is not timed
    sets = [first_answers(features_of(data), 2) for data in sets]
    verdict(sets[-1].take(np.arange(100)))  # compiles
    heading("Two answers an item: accuracy (CPU seconds)", *SETS, "Mean")
    for name, method in METHODS.items():
        cells, results = [], []
        for data in sets:
            start = time.process_time()
            labels = method(data)
            seconds = time.process_time() - start
            results.append(np.nan if labels is None else accuracy(labels, data))
            cells.append("" if labels is None else f"{results[-1]:.3f} ({seconds:.2f})")
        row(name, *cells, "" if np.isnan(results).any() else f"{np.mean(results):.3f}")


def least_sure(data):
    found = verdict(data)
    return found.suggested, found.suspicion


def at_random(data):
    return verdict(data).suggested, np.random.default_rng(len(data.votes)).random(len(data))


def activelab(data):
    from cleanlab.multiannotator import get_active_learning_scores

    return crowdlab(data), -get_active_learning_scores(by_annotator(data), prior(data))[0]


def ask(data, strategy):
    """The answers an item, and the accuracy, after each round."""
    counts, curve = np.ones(len(data), dtype=int), []
    for _ in range(ROUNDS):
        with redirect_stdout(None):  # cleanlab prints
            labels, need = strategy(first_answers(data, counts))
        curve.append((counts.mean(), accuracy(labels, data)))
        has_more = np.flatnonzero(counts < data.votes.answers_per_row)
        counts[has_more[np.argsort(-need[has_more])[: round(STEP * len(data))]]] += 1
    return curve


def compare_asking(sets):
    columns = ("Accuracy at 1, 1.5, 2 answers", "Answers to match the vote of 3", "With the prior")
    heading("Set", "Asking", *columns)
    for name, data in zip(SETS, map(features_of, sets), strict=True):
        strategies = {"Least sure": least_sure, "At random": at_random}
        if not data.multilabel:
            strategies["ActiveLab"] = activelab
        with sharing():
            three = first_answers(data, 3)
            targets = accuracy(three.label_matrix, data), accuracy(vote_with_prior(three), data)
            row(name, f"{len(three.votes) / len(data):.2f} answers", "", *np.round(targets, 3))
            for strategy_name, strategy in strategies.items():
                curve = ask(data, strategy)
                needed = (
                    next((f"{n:.2f}" for n, reached in curve if reached >= target), "over 3")
                    for target in targets
                )
                row("", strategy_name, ", ".join(f"{y:.3f}" for _, y in curve[:5:2]), *needed)


def compare_classifiers(sets):
    heading(f"`auto` on {FOLDS} folds, two answers an item", "Vote", "`consensus`")
    for name, data in zip(SETS, sets, strict=True):
        data = first_answers(data, 2)
        folds = data.splitter.split(data.label_matrix, FOLDS, np.random.default_rng(0))
        predicted = np.zeros((2, *data.label_matrix.shape), dtype=bool)
        for train, test in folds:
            with sharing():
                for labels, editor in zip(predicted, (None, ConsensusEditor()), strict=True):
                    model = Model(AutoClassifier(), editor, keep_rows=True)
                    model.fit_as_given(data.take(train))
                    labels[test] = model.predict_and_score(data.take(test))[0]
        row(name, *(f"{accuracy(labels, data):.3f}" for labels in predicted))


def compare_sizes(_):
    heading("Answers, about 10 tags and 20 features", "CPU seconds")
    rng = np.random.default_rng(0)
    for n_rows in (100, 10_000, 40_000):
        X = rng.normal(size=(n_rows, 20))
        rows = np.repeat(np.arange(n_rows), 3)
        labels = X[rows, :10] + rng.normal(0, 0.7, (len(rows), 10)) > 1
        votes = Votes(rows, np.arange(len(rows)) % 50, labels, tuple(map(str, range(50))))
        start = time.process_time()
        ConsensusEditor().fit(X, votes.majority(True), votes=votes)
        if n_rows > 100:  # The first compiles.
            row(f"{len(votes):,}", f"{time.process_time() - start:.1f}")


PARTS = {
    "labels": compare_labels,
    "asking": compare_asking,
    "classifier": compare_classifiers,
    "scale": compare_sizes,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(machine())
    datasets = [read(name) for name in SETS]
    for part in sys.argv[1:] or PARTS:
        print()
        PARTS[part](datasets)
