"""`mlx edit` with thousands of labels.

    python benchmarks/editing_many_labels.py speed FILE      # beside `mlx fit`
    python benchmarks/editing_many_labels.py detection FILE  # finding injected errors

The file has the columns title and tags.
"""

import resource
import sys
import tempfile

import numpy as np
from measure import MLX, heading, process, row
from sklearn.metrics import average_precision_score

from mlx._learn.base.arrays import dense
from mlx.datasets import load
from mlx.model.features import features_of
from mlx.model.parameters import build_editor
from mlx.study.noise import corrupt

KINDS, RATE = ("swap", "flip", "drop", "add"), 0.05


def speed(path):
    heading("", "CPU seconds", "GB")
    with tempfile.TemporaryDirectory() as folder:
        for command, *output in (("edit", "--suspects", "s.csv"), ("fit", "-o", "m.mlx")):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            options = "--tags", "tags", "--text", "title", output[0], f"{folder}/{output[1]}"
            _, memory = process(*MLX, command, path, *options)
            seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            row(command, f"{seconds:.1f}", f"{memory:.2f}")


def detection(path):
    """Each kind of noise strikes its own twentieth of the rows."""
    data = features_of(load(path, tags="tags", text="title"))
    given, wrong = dense(data.Y).copy(), np.zeros(len(data), bool)
    for seed, kind in enumerate(KINDS):
        rng = np.random.default_rng(seed)
        _, noisy, changed = corrupt(data.X, dense(data.Y), given.shape[1], kind, RATE, rng)
        given[changed & ~wrong] = noisy[changed & ~wrong]
        wrong |= changed
    suspicion = build_editor("likelihood", {}, data).fit(data.X, given).suspicion_
    heading("wrong rows", "detection_ap")
    row(f"{wrong.mean():.3f}", f"{average_precision_score(wrong, suspicion):.3f}")


if __name__ == "__main__":
    parts = {"speed": speed, "detection": detection}
    if len(sys.argv) != 3 or sys.argv[1] not in parts:
        raise SystemExit(__doc__)
    parts[sys.argv[1]](sys.argv[2])
