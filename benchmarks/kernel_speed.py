"""The kernel methods beside scikit-learn's SVC, in CPU seconds, and SVM-S's peak memory.

python benchmarks/kernel_speed.py [rank-svm] [svm-s] [large] [memory]
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from measure import process
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from mlx._runtime.cache import caching
from mlx.classifiers import SVMS, RankSVM
from mlx.datasets import load
from mlx.model.model import Model

Work = Callable[[], object]
COSTS, FACTORS = [1, 10, 300], [0.25, 1, 3]


def rank_svm_on_yeast() -> tuple[Work, Work]:
    """Our work and the peer's: fit on the standard split at degree 8, and predict."""
    train, test = load("yeast", split=True).train_test()
    kernel = {"kernel": "poly", "degree": 8, "gamma": 1, "coef0": 1, "C": 1}
    ours, peer = RankSVM(**kernel, scale="none"), OneVsRestClassifier(SVC(**kernel))
    return (
        lambda: ours.fit(train.X, train.Y).predict(test.X),
        lambda: peer.fit(train.X, train.Y).predict(test.X),
    )


def tuned_svm_s_on_splice() -> tuple[Work, Work]:
    """Our work and the peer's: choose among nine settings by three folds, and fit the best."""
    data = load("splice")

    def ours() -> Model:
        grid = {"classifier__C": COSTS, "classifier__gamma_factor": FACTORS}
        with caching():
            return Model(SVMS(), tune=grid).fit(data)

    def peer() -> GridSearchCV:
        # Dense, since SVC is slower on the sparse form. The widths are ours.
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        gamma = 1 / (2 * encoder.fit_transform(data.X).var(axis=0).sum())
        grid = {"svc__C": COSTS, "svc__gamma": [gamma * factor for factor in FACTORS]}
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        return GridSearchCV(make_pipeline(encoder, SVC()), grid, cv=folds).fit(data.X, data.Y)

    return ours, peer


def generated(n_rows: int = 22_000) -> tuple[np.ndarray, np.ndarray]:
    """30 attributes of five unevenly common values, and a noisy class with one interaction."""
    rng = np.random.default_rng(1)
    X = np.column_stack([rng.choice(5, n_rows, p=rng.dirichlet([5] * 5)) for _ in range(30)])
    effects = rng.normal(size=(30, 5))
    signal = effects[np.arange(30), X].sum(axis=1) + 4 * (X[:, 0] == X[:, 1])
    signal += 2 * rng.normal(size=n_rows)
    return X.astype(float), (signal > np.median(signal)).astype(int)


def beside_svc(name: str, C: float) -> None:
    """Fit on ten elevenths of the rows and predict the rest, with one C and gamma for both."""
    X, y = generated() if name == "generated" else (load(name).X, load(name).Y)
    is_test = np.arange(len(X)) % 11 == 0
    is_nominal = y.ndim == 1
    settings = {"C": C, "nominal": "all"} if is_nominal else {"C": C, "scale": "none"}

    def timed(model: Any, points: np.ndarray) -> tuple[np.ndarray, float]:
        start = time.process_time()
        predicted = model.fit(points[~is_test], y[~is_test]).predict(points[is_test])
        return predicted, time.process_time() - start

    model = SVMS("none", **settings)
    _, first = timed(model, X)
    predicted, ours = timed(model, X)
    _, smoothed = timed(SVMS("classwise" if name == "nursery" else "mse", **settings), X)
    peer = SVC(C=C, gamma=model.gamma_, break_ties=True)
    points = OneHotEncoder(sparse_output=False).fit_transform(X) if is_nominal else X
    expected, theirs = timed(peer if is_nominal else OneVsRestClassifier(peer), points)
    print(
        f"{name}, C = {C}: svm {ours:.2f} s (first call {first:.2f} s), svm-s {smoothed:.2f} s, "
        f"SVC {theirs:.2f} s, {theirs / ours:.1f}× and {theirs / smoothed:.1f}×; "
        f"{(predicted != expected).sum()} of {expected.size} predictions differ",
        flush=True,
    )


def seconds(work: Work, runs: int) -> float:
    def once() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return float(np.median([once() for _ in range(runs)]))


def peak() -> float:
    """The peak GB of a new process that fits SVM-S on the generated rows and predicts them."""
    code = (
        f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r});"
        "from kernel_speed import SVMS, generated; X, y = generated(20_000);"
        "SVMS(nominal='all').fit(X, y).predict(X)"
    )
    return process(sys.executable, "-c", code)[1]


def main(parts: list[str]) -> None:
    if "memory" in parts:
        print(f"svm-s on 20,000 generated rows: {peak():.2f} GB")
    if "large" in parts:
        for name in ("splice", "yeast", "nursery", "generated"):
            for C in (1, 10, 300):
                beside_svc(name, C)
    for name, prepare, runs in (
        ("rank-svm", rank_svm_on_yeast, 3),
        ("svm-s", tuned_svm_s_on_splice, 1),
    ):
        if name in parts:
            ours, peer = prepare()
            first, later, theirs = seconds(ours, 1), seconds(ours, 3), seconds(peer, runs)
            print(
                f"{name}: {later:.2f} s (first call {first:.2f} s), "
                f"scikit-learn {theirs:.2f} s, {theirs / later:.1f}×"
            )


if __name__ == "__main__":
    main(sys.argv[1:] or ["rank-svm", "svm-s", "large", "memory"])
