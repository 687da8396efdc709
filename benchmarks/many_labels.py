"""`label-tree` beside napkinXC, omikuji and PECOS, and how its cost grows.

    python benchmarks/many_labels.py peers PEERS/bin/python [DATASET...]
    python benchmarks/many_labels.py growth
    python benchmarks/many_labels.py study [DATASET...]
    python benchmarks/many_labels.py names [DATASET...]

PECOS needs NumPy 1, so the peers get an environment of their own:

    python -m venv PEERS
    PEERS/bin/pip install "numpy<2" "scipy<1.14" scikit-learn napkinxc omikuji
    PEERS/bin/pip install --no-deps libpecos

It needs Linux, MLX_DATA, and MLX_REAL_WORLD with the subjects' files in many-labels/.
"""

import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from measure import MLX, heading, machine, process, row
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from mlx._learn.base.many_labels import best_labels, cells_at
from mlx._learn.preprocessing.text import TermWeights
from mlx.classifiers import LabelTree
from mlx.datasets import load
from mlx.model import Model

BONSAI = {"cluster_k": 100, "cluster_balanced": False, "max_depth": 3}
# Each starts with the peer's defaults. The best is picked on the test rows, which favours the peer.
GRIDS: dict[str, list[dict[str, Any]]] = {
    "napkinxc": [
        {},
        {"loss": "l2", "liblinear_c": 1},
        {"loss": "l2", "liblinear_c": 0.5},
        {"arity": 16},
    ],
    "omikuji": [{}, {"linear_c": 0.5}, BONSAI, BONSAI | {"linear_c": 0.5}],
    "pecos": [{"C": C, "splits": splits} for splits in (16, 64) for C in (1, 0.5)],
}
COSTS = {"fit": ".2f", "predict": ".2f", "peak": ",.0f", "size": ".0f"}


def subjects(name: str) -> dict[str, Any]:
    """The dataset's entry in a config."""
    stem = Path(os.environ["MLX_REAL_WORLD"], "many-labels", name).resolve()
    files = {part: f"{stem}-{part}.csv.xz" for part in ("train", "test")}
    return files | {"tags": "tags", "text": "title"}


def features(name: str) -> tuple[Any, Any, Any, Any]:
    """The TF-IDF rows and the labels, of the training and then of the test part."""
    if name.startswith("subjects"):
        entry = subjects(name)
        data = load(entry.pop("train"), **entry)
        texts = data.aside["title"].tolist()
        X = TermWeights(texts[: data.n_train], "words").transform(texts)
    else:
        data = load(name, split=True)
        X = TfidfTransformer().fit(data.X[: data.n_train]).transform(data.X)
    X, Y = (sparse.csr_matrix(matrix).astype(np.float32).sorted_indices() for matrix in (X, data.Y))
    return X[: data.n_train], Y[: data.n_train], X[data.n_train :], Y[data.n_train :]


def measured(python: str, name: str, parts: tuple[Any, ...], **setting: Any) -> dict[str, Any]:
    script = Path(__file__).with_name("label_tree_contenders.py")
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        for part, matrix in zip(("X", "Y", "new"), parts, strict=False):
            sparse.save_npz(Path(folder, part), matrix, compressed=False)
        with Path(folder, "log").open("w+") as log:
            command = [python, script, name, folder, json.dumps(setting)]
            if subprocess.run(command, env=one_thread, stdout=log, stderr=log).returncode:
                raise SystemExit(Path(log.name).read_text()[-2000:])
        result = json.loads(Path(folder, "result.json").read_text())
    truth = [set(labels) for labels in parts[3].tolil().rows]
    for k in (1, 5):
        hits = [len(true & set(best[:k])) for true, best in zip(truth, result["best"], strict=True)]
        result[f"P@{k}"] = np.mean(hits) / k
    return result | {"setting": setting, "seconds": result["fit"] + result["predict"]}


def report(*names: object, result: dict[str, Any]) -> dict[str, Any]:
    costs = (format(result[cost], form) for cost, form in COSTS.items())
    row(*names, f"{result['P@1']:.4f}", f"{result['P@5']:.4f}", *costs)
    return result


def peers(python: str, *datasets: str) -> None:
    for dataset in datasets or ("subjects-4k", "bibtex", "delicious"):
        parts, fastest = features(dataset), np.inf
        heading(dataset, "Setting", "P@1", "P@5", "Fit, CPU s", "Predict", "Peak MB", "Model MB")

        def run(python: str, name: str, parts: Any = parts, **setting: Any) -> dict[str, Any]:
            return report(name, setting, result=measured(python, name, parts, **setting))

        ours = [run(sys.executable, "label_tree", trees=trees) for trees in (1, 3)]
        for name, grid in GRIDS.items():
            singles = [run(python, name, trees=1, **setting) for setting in grid]
            best = max(singles, key=lambda result: result["P@1"] + result["P@5"])
            run(python, name, **best["setting"] | {"trees": 3})
            fastest = min(fastest, *(result["seconds"] for result in singles))
        print(f"\nOne tree takes {ours[0]['seconds'] / fastest:.2f} of the fastest peer's time.\n")


def growth() -> None:
    """Parts of subjects-20k. Fewer labels are a random tenth, on the same rows and columns."""
    X, Y, new, truth = features("subjects-20k")
    tenth = np.sort(np.random.default_rng(0).permutation(Y.shape[1])[: Y.shape[1] // 10])
    heading("Rows", "Labels", "P@1", "P@5", "Fit, CPU s", "Predict", "Peak MB", "Model MB")
    for n_rows in (X.shape[0] // 10, X.shape[0]):
        for labels in (tenth, np.arange(Y.shape[1])):
            parts = X[:n_rows], Y[:n_rows][:, labels], new, truth[:, labels]
            report(
                n_rows, len(labels), result=measured(sys.executable, "label_tree", parts, trees=1)
            )


def study(*datasets: str) -> None:
    """`mlx run` with `auto`, from the raw files to the report."""
    metrics = ("p_at_1", "p_at_5", "ndcg_at_5", "psp_at_5", "accuracy", "micro_f1")
    heading("Data", *metrics, "CPU s", "Peak GB")
    for name in datasets or ("subjects-4k", "subjects-20k"):
        config = {"datasets": [subjects(name)], "validation": "split", "classifiers": ["auto"]}
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "study.yaml").write_text(json.dumps(config))
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            _, peak = process(*MLX, "run", Path(folder, "study.yaml"), "--out", folder)
            spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            (means,) = csv.DictReader(Path(folder, "study/summary.csv").read_text().splitlines())
        row(name, *(f"{float(means[m]):.3f}" for m in metrics), f"{spent:.0f}", f"{peak:.2f}")


def names(*datasets: str) -> None:
    """`label-tree` on the subjects' codes, which say nothing, and with their names."""
    texts = Path(os.environ["MLX_REAL_WORLD"], "many-labels", "subjects-names.csv.xz")
    heading("Data", "Labels' text", "P@1", "P@5", "CPU s", "Beside the codes")
    for name in datasets or ("subjects-4k",):
        times = []
        for title, label_text in (("codes, warming up", None), ("codes", None), ("names", texts)):
            entry = subjects(name)
            train, test = load(entry.pop("train"), **entry, label_text=label_text).train_test()
            start = time.process_time()
            scores = Model(LabelTree()).fit(train).predict_and_score(test)[1]
            times.append(time.process_time() - start)
            hits = cells_at(test.label_matrix, best_labels(scores, 5)[0])
            if len(times) > 1:
                figures = f"{hits[:, 0].mean():.3f}", f"{hits.mean():.3f}", f"{times[-1]:.1f}"
                row(name, title, *figures, f"{times[-1] / times[1]:.2f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(machine(), end="\n\n")
    {"peers": peers, "growth": growth, "study": study, "names": names}[sys.argv[1]](*sys.argv[2:])
