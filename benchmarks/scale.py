"""Memory on large data, growth with size, cores and reruns: python benchmarks/scale.py [PART...]

Each figure is that of a new process. This one imports nothing large, since a child's peak memory
is never reported as less than its parent's.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from measure import MLX, heading, machine, process, row

GENERATE = """
import sys, numpy as np
from mlx.datasets import Dataset, Feature
from mlx.datasets.formats.arff.writer import write_arff
rng, n = np.random.default_rng(0), int(sys.argv[2])
X = rng.normal(size=(n, 100)).round(5)
Y = (X[:, :10] + rng.normal(size=(n, 10)) > 1).astype(np.uint8)
features, labels = (Feature(f"x{i}") for i in range(100)), (f"y{i}" for i in range(10))
write_arff(Dataset("big", X, Y, tuple(features), tuple(labels)), sys.argv[1])
"""
STAGES = """
import sys, time, numpy as np
from mlx.datasets import load
from mlx._learn.neighbors.index import NeighborIndex
start = time.perf_counter()
data = load(sys.argv[1])
parsed = time.perf_counter()
NeighborIndex(data.X, "euclidean", np.arange(len(data))).leave_one_out(10)
print(parsed - start, time.perf_counter() - parsed)
"""
FIT = """
import sys
from mlx.classifiers import *
from mlx.datasets import load
from mlx.editing import *
data = load(sys.argv[1])
nominal = data.nominal
eval(sys.argv[2]).fit(data.X, data.Y).predict(data.X[:5000])
"""
EDITED = "EditedClassifier(KNNEditor(nominal=nominal), MLkNN(nominal=nominal))"


def run(folder: Path, config: str, *options: object) -> tuple[float, float]:
    (folder / "study.yaml").write_text(config)
    return process(*MLX, "run", folder / "study.yaml", "--out", folder, "--no-report", *options)


def memory(folder: Path) -> None:
    heading("Work, with one worker", "Seconds", "Peak GB", "Target")

    def show(work: str, measured: tuple[float, float], target: float) -> None:
        verdict = f"{target}" + (", **missed**" if measured[1] > target else "")
        row(work, f"{measured[0]:.0f}", f"{measured[1]:.2f}", verdict)

    for work, study, target in (
        ("`knn` editing and `ml-knn` on tmc2007-500", "datasets: tmc2007-500\neditors: knn", 1),
        ("`ml-knn` on delicious", "datasets: delicious", 1.5),
    ):
        show(f"{work}, ten folds", run(folder, f"{study}\nclassifiers: ml-knn", "--jobs=1"), target)
    fitted = process(sys.executable, "-c", FIT, "nursery", "SVMS('none', nominal=nominal)")
    show("`svm-s` fitted on all of nursery", fitted, 1.5)
    edited = process(*MLX, "edit", "tmc2007-500", "-o", folder / "edited.arff")
    show("`mlx edit` (likelihood) on tmc2007-500", edited, 2)


def growth(folder: Path) -> None:
    heading("Generated rows × 100", "Parsing, s", "Search, s", "`knn` + `ml-knn`, s", "Peak GB")
    figures = []
    for n_rows in (10_000, 100_000):
        path = folder / f"{n_rows}.arff"
        process(sys.executable, "-c", GENERATE, path, n_rows)
        stages = subprocess.check_output([sys.executable, "-c", STAGES, path]).split()
        figures.append([*map(float, stages), *process(sys.executable, "-c", FIT, path, EDITED)])
        row(f"{n_rows:,}", *(f"{figure:.3g}" for figure in figures[-1]))
    row("growth", *(f"{large / small:.1f}×" for small, large in zip(*figures, strict=True)))


def cores(folder: Path) -> None:
    heading("Study", "Seconds")
    study = "datasets: [yeast, scene]\neditors: [none, knn]\nclassifiers: [eml-knn, rank-svm, svm]"
    one, two = (run(folder, study, "--force", f"--jobs={n}")[0] for n in (1, 2))
    # With an editor and no `threshold`, each of the 120 jobs also runs with a tuned cut.
    row("240 jobs on yeast and scene, `--jobs 1`", f"{one:.1f}")
    row("The same, `--jobs 2`", f"{two:.1f} ({one / two:.2f}× as fast)")
    study = "datasets: synthetic-gardens\nvalidation: {repeats: 10}\n"
    study += f"classifiers: {{method: ml-knn, k: {list(range(1, 101))}}}"
    row("10,000 small jobs", f"{run(folder, study)[0]:.1f}")
    row("The same again, all done", f"{run(folder, study)[0]:.1f}")


PARTS = {part.__name__: part for part in (memory, growth, cores)}

if __name__ == "__main__":
    print(machine())
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            print()
            PARTS[name](Path(scratch))
