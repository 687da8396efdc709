"""ECC, label powerset and RAkEL beside their peers with the same base, in CPU seconds.

python benchmarks/transformations.py [DATASET ...]
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from measure import heading, machine, row
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import ClassifierChain
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from skmultilearn import ensemble, problem_transform
from threadpoolctl import threadpool_limits

from mlx._learn.base.arrays import dense
from mlx.classifiers.baselines import Logistic
from mlx.classifiers.svm_s import OneHotSVM
from mlx.classifiers.transformations.chain import EnsembleOfChains
from mlx.classifiers.transformations.powerset import LabelPowerset
from mlx.classifiers.transformations.rakel import RAkEL
from mlx.datasets import load

BASES = {
    "logistic": (Logistic(), LogisticRegression(max_iter=1000)),
    "svm": (OneHotSVM(gamma=0.1), SVC(C=10, gamma=0.1)),
}


def scikit_learn_ecc(base: Any, X: Any, Y: np.ndarray, new: Any) -> np.ndarray:
    rng, votes = np.random.default_rng(0), []
    for seed in range(10):
        rows = rng.integers(len(Y), size=len(Y))
        chain = ClassifierChain(base, order="random", random_state=seed)
        votes.append(chain.fit(X[rows], Y[rows]).predict(new))
    return np.mean(votes, axis=0) > 0.5


def multilearn_powerset(base: Any, X: Any, Y: np.ndarray, new: Any) -> np.ndarray:
    return dense(problem_transform.LabelPowerset(base).fit(X, Y).predict(new))


def multilearn_rakel(base: Any, X: Any, Y: np.ndarray, new: Any) -> np.ndarray:
    model = ensemble.RakelO(base, 2 * Y.shape[1], 3, base_classifier_require_dense=[True, True])
    return dense(model.fit(X, Y).predict(new))


METHODS = {
    "ecc": (EnsembleOfChains, "scikit-learn", scikit_learn_ecc),
    "powerset": (LabelPowerset, "scikit-multilearn-ng", multilearn_powerset),
    "rakel": (RAkEL, "scikit-multilearn-ng", multilearn_rakel),
}


def ours(model: Any, X: Any, Y: np.ndarray, new: Any) -> np.ndarray:
    return model.fit(X, Y).predict(new)


def timed(work: Callable[[], np.ndarray], truth: np.ndarray) -> tuple[float, float]:
    """The least CPU time of three runs, or of as many as start within 2 s; and the Hamming loss."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 2:
        start = time.process_time()
        predicted = work()
        times.append(time.process_time() - start)
    return min(times), float(np.mean(predicted != truth))


def main(names: list[str]) -> None:
    warnings.simplefilter("ignore")
    print(machine(), end="\n\n")
    heading("Data", "Method", "Base", "Peer", "mlx", "Peer's", "Ratio", "Hamming losses")
    for name in names:
        train, test = load(name, split=True).train_test()
        scaler = MinMaxScaler().fit(train.X)
        scaled = scaler.transform(train.X), train.Y, scaler.transform(test.X)
        for method, (wrapper, peer, run_peer) in METHODS.items():
            for base, (own, other) in BASES.items():
                mine, loss = timed(partial(ours, wrapper(own), train.X, train.Y, test.X), test.Y)
                theirs, peer_loss = timed(partial(run_peer, other, *scaled), test.Y)
                times = f"{mine:.2f} s", f"{theirs:.2f} s", f"{theirs / mine:.1f}×"
                row(name, method, base, peer, *times, f"{loss:.3f}, {peer_loss:.3f}")


if __name__ == "__main__":
    # Idle BLAS threads spin, which would charge the peers many times their work.
    with threadpool_limits(1):
        main(sys.argv[1:] or ["emotions", "yeast"])
