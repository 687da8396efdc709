"""`impute` and `disambiguate` beside their rivals.

python benchmarks/partial_labels.py studies FOLDER ...   finished studies, with a cut told the LCard
python benchmarks/partial_labels.py files                two files of partial multi-label papers
python benchmarks/partial_labels.py growth               CPU time as the rows double

`files` reads PML_art_7.mat and yeastBP.mat from $MLX_REAL_WORLD/candidates.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd

from mlx.classifiers import AutoClassifier
from mlx.datasets import load
from mlx.editing import DisambiguateEditor, ImputeEditor
from mlx.metrics import evaluate
from mlx.model import Model
from mlx.study.noise import corrupt
from mlx.study.results.store import Store

DEVELOPED_ON = ("emotions", "enron", "medical", "scene", "yeast")
FILES = {"PML_art_7": "candidate_labels", "yeastBP": "partial_labels"}


def told_cut(scores: np.ndarray, training_truth: np.ndarray) -> np.ndarray:
    """The true number of labels a row, on average, and at least one if every true set has one."""
    if training_truth.any(axis=1).all():
        scores = np.where(scores == scores.max(axis=1, keepdims=True), 2, scores)
    return scores >= np.quantile(scores, 1 - training_truth.mean())


def studies(*folders: str) -> None:
    for folder in folders:
        store, lines = Store(Path(folder)), []
        for job in store.read_index().jobs:
            record = store.read(job.key)
            assert record is not None
            truth, predicted, scores = (record.arrays[k] for k in ("truth", "predicted", "scores"))
            classifier, _, rule = job.classifier.partition("(")
            result = evaluate(truth, predicted, scores)
            figures = {f"{job.editor}, {rule.rstrip(')') or 'own'}": result["accuracy"]}
            figures[f"{job.editor}, precision"] = result["average_precision"]
            if job.editor == "none":
                cut = told_cut(scores, load(job.dataset, split=True).train_test()[0].Y)
                figures["none, told"] = evaluate(truth, cut)["accuracy"]
            sets = "five" if job.dataset in DEVELOPED_ON else "other"
            place = classifier, sets, f"{job.noise} {job.noise_rate:g}"
            lines += [(*place, name, value) for name, value in figures.items()]
        table = pd.DataFrame(lines, columns=["classifier", "sets", "noise", "figure", "value"])
        print(
            table.pivot_table("value", ["classifier", "figure"], ["sets", "noise"])
            .round(3)
            .to_string()
        )


def files() -> None:
    for name, variable in FILES.items():
        path = Path(os.environ["MLX_REAL_WORLD"], "candidates", f"{name}.mat")
        data = load(path, labels=variable, gold="target")
        order = np.random.default_rng(0).permutation(len(data))
        train, test = map(data.take, np.split(order, [round(0.7 * len(data))]))
        assert train.gold is not None
        assert test.gold is not None
        edited = Model(AutoClassifier(), DisambiguateEditor(), keep_rows=True).fit(train)
        predicted, scores = (
            Model(AutoClassifier(), keep_rows=True).fit(train).predict_and_score(test)
        )
        answers = {
            "as they are": (predicted, scores),
            "cut at 0.5": (scores > 0.5, scores),
            "cut told the LCard": (told_cut(scores, train.gold), scores),
            "disambiguate": edited.predict_and_score(test),
            "true labels": Model(AutoClassifier(), keep_rows=True)
            .fit(replace(train, Y=train.gold))
            .predict_and_score(test),
        }
        results = pd.DataFrame(
            {rival: evaluate(test.gold, *pair) for rival, pair in answers.items()}
        )
        false = (train.gold < train.Y).sum() / len(train)
        estimate = edited.editor_.errors_per_row_
        print(f"{name}: {false:.2f} false labels a row, estimated {estimate:.2f}")
        print(results.loc[["accuracy", "average_precision"]].round(3).to_string())


def growth() -> None:
    rng = np.random.default_rng(0)
    for n_rows in (10_000, 20_000, 40_000):
        X = rng.normal(size=(n_rows, 30))
        Y = (X @ rng.normal(size=(30, 20)) + rng.normal(size=(n_rows, 20)) > 7).astype(int)
        noisy = {
            ImputeEditor: corrupt(X, Y, 20, "hide", 0.5, rng)[1],
            DisambiguateEditor: corrupt(X, Y, 20, "candidates", None, rng, {"extra": 3})[1],
        }
        for editor, labels in noisy.items():
            start = process_time()
            editor().fit(X, labels)
            print(f"{n_rows} rows, {editor.__name__}: {process_time() - start:.1f} s", flush=True)


if __name__ == "__main__":
    {"studies": studies, "files": files, "growth": growth}[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
