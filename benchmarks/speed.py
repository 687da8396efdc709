"""mlx beside its peers, in wall time: python benchmarks/speed.py [PART...]"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import arff
import numpy as np
from kernel_speed import rank_svm_on_yeast, tuned_svm_s_on_splice
from measure import heading, machine, row, seconds
from sklearn.model_selection import KFold
from sklearn.neighbors import NearestNeighbors

from mlx._learn.base.arrays import dense
from mlx._learn.neighbors.index import NeighborIndex
from mlx.classifiers import MLkNN
from mlx.datasets import load
from mlx.datasets.catalog import entries as catalog
from mlx.editing import KNNEditor, knn

# The work, the peer, our seconds, the peer's, and the speed-up that we aim for.
Results = Iterator[tuple[str, str, float, float, float]]


def file_of(name: str) -> Path:
    return catalog.fetch(catalog.lookup(name))[0]


def ten_folds(name: str) -> Results:
    data, peer = load(name), "scikit-multilearn-ng"
    script = [sys.executable, Path(__file__).with_name("peer_ml_knn.py"), file_of(name)]
    script.append(str(len(data.label_names)))
    if hasattr(data.X, "tocsr"):
        script.append("sparse")
    theirs = float(subprocess.run(script, check=True, stdout=subprocess.PIPE).stdout)

    def fit_and_predict() -> None:
        for train, test in KFold(10, shuffle=True, random_state=0).split(data.X):
            model = MLkNN(nominal=data.nominal).fit(data.X[train], data.Y[train])
            model.predict(data.X[test]), model.predict_proba(data.X[test])

    yield f"10-fold ML-kNN on {name}", peer, seconds(fit_and_predict), theirs, 30


def ml_knn() -> Results:
    yield from ten_folds("yeast")
    yield from ten_folds("enron")


def search_in(name: str, X: object) -> Results:
    ranks, full = np.arange(X.shape[0]), dense(X)
    ours = seconds(lambda: NeighborIndex(X, "euclidean", ranks).leave_one_out(10))
    theirs = min(
        seconds(lambda form=form: NearestNeighbors(n_neighbors=10).fit(form).kneighbors(), 3)
        for form in ([full] if X is full else [X, full])
    )
    yield f"Neighbour search, {name}", "`NearestNeighbors`", ours, theirs, 1

    def product(points: np.ndarray) -> None:
        out = np.empty((512, len(points)), points.dtype)
        for start in range(0, len(points), 512):
            block = points[start : start + 512]
            np.matmul(block, points.T, out=out[: len(block)])

    for bits, points in ((64, full), (32, full.astype(np.float32))):
        bare = seconds(lambda points=points: product(points), 3)
        yield "The same", f"the bare float{bits} product", ours, bare, 1 / 1.5


def search() -> Results:
    yield from search_in("20,000 × 100", np.random.default_rng(0).normal(size=(20_000, 100)))
    yield from search_in("bibtex", load("bibtex").X)


def search_afresh(self: knn._RemainingNeighbors, gone: np.ndarray) -> np.ndarray:
    self.kept[gone] = False
    rows = np.flatnonzero(self.kept)
    index = NeighborIndex(self._index._train.exact[rows], "euclidean", self._index.ranks[rows])
    found = index.leave_one_out(self.indices.shape[1])
    self.indices[rows], self.distances[rows] = rows[found.indices], found.distances
    return rows


def editor() -> Results:
    data, ours, plain = load("yeast"), KNNEditor(remove=0.3), KNNEditor(remove=0.3)
    quick = seconds(lambda: ours.fit(data.X, data.Y))
    with mock.patch.object(knn._RemainingNeighbors, "remove", search_afresh):
        slow = seconds(lambda: plain.fit(data.X, data.Y))
    if not np.array_equal(ours.sample_indices_, plain.sample_indices_):
        raise SystemExit("The two editors removed different rows.")
    yield "`knn` editor, 30% of yeast", "our own search, afresh each round", quick, slow, 8


def kernels() -> Results:
    ours, peer = map(seconds, rank_svm_on_yeast())
    yield "`rank-svm` on yeast, degree 8", "one `SVC` a label", ours, peer, 3
    ours, peer = map(seconds, tuned_svm_s_on_splice())
    yield "`svm-s` tuned over 9 settings on splice", "`GridSearchCV` of `SVC`", ours, peer, 5


def parse(name: str, modes: tuple[int, ...]) -> Results:
    path = file_of(name)

    def liac(mode: int) -> None:
        with path.open() as file:
            arff.load(file, encode_nominal=True, return_type=mode)

    theirs = min(seconds(lambda mode=mode: liac(mode)) for mode in modes)
    yield f"Parsing {name}", "liac-arff, fastest mode", seconds(lambda: load(path)), theirs, 3


def parsing() -> Results:
    yield from parse("yeast", (arff.DENSE,))
    yield from parse("bibtex", (arff.COO, arff.LOD))


PARTS = {part.__name__: part for part in (ml_knn, search, editor, kernels, parsing)}

if __name__ == "__main__":
    print(machine())
    heading("Work", "Beside", "mlx, s", "Peer, s", "Speed-up", "Target")
    for part in sys.argv[1:] or PARTS:
        for work, peer, ours, theirs, target in PARTS[part]():
            verdict = f"{target:.2g}×" + (", **missed**" if theirs / ours < target else "")
            row(work, peer, f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.1f}×", verdict)
