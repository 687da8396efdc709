"""Simulate KDTM's two theorems: python configs/paper/kdtm_theorems.py FOLDER

For each distribution and sample size, many samples are drawn and their category probabilities are
estimated three ways: by plain frequencies, smoothed with the λ of the true probabilities (which
the theorems describe), and smoothed with the λ that KDTM estimates from the sample itself.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mlx._runtime.files import write_csv, write_file
from mlx.errors import MlxWarning
from mlx.report.figures import canvas
from mlx.symbolic import KDTM

DISTRIBUTIONS = {
    "nearly even": (0.28, 0.26, 0.24, 0.22),
    "uneven": (0.5, 0.3, 0.15, 0.05),
    "lopsided": (0.9, 0.05, 0.03, 0.02),
}
SIZES = (10, 20, 50, 100, 200, 500, 1000)
SAMPLES = 4000
LINES = {
    "error_frequency": "plain frequencies",
    "error_true_lambda": "smoothed, true λ",
    "error_estimated_lambda": "smoothed, estimated λ (KDTM)",
}


def kdtm_estimates(samples: np.ndarray, m: int) -> np.ndarray:
    """Each column is one sample. A category that a sample lacks gets the probability 0."""
    model = KDTM(nominal="all").fit(samples)
    estimates = np.zeros((samples.shape[1], m))
    for row, seen, shares in zip(estimates, model.categories_, model.probabilities_, strict=True):
        row[seen.astype(int)] = shares
    return estimates


def simulate(p: np.ndarray, n: int, rng: np.random.Generator) -> dict[str, float]:
    m, spread = len(p), 1 - p @ p
    lam = spread / (spread + n * (1 - 1 / m - spread))
    samples = rng.choice(m, (n, SAMPLES), p=p)
    frequency = (samples[:, :, None] == np.arange(m)).mean(axis=0)
    smoothed = (1 - lam) * frequency + lam / m
    estimates = (frequency, smoothed, kdtm_estimates(samples, m))
    errors = [((estimate - p) ** 2).sum(axis=1).mean() for estimate in estimates]
    return {
        "lambda": lam,
        "squared_bias": ((smoothed.mean(axis=0) - p) ** 2).sum(),
        "squared_bias_theorem_1": (lam**2 * (1 / m - p) ** 2).sum(),
        "variance": smoothed.var(axis=0).sum(),
        "variance_theorem_1": ((1 - lam) ** 2 * p * (1 - p) / n).sum(),
        "error_theorem_2": (1 - 1 / m) * lam**2 + ((1 - lam) ** 2 / n - lam**2) * spread,
    } | dict(zip(LINES, errors, strict=True))


def draw(rows: list[dict]) -> canvas.Picture:
    with canvas.style(DISTRIBUTIONS):
        figure = Figure(figsize=(canvas.WIDTH, 2.8), layout="constrained")
        for axes, name in zip(figure.subplots(1, 3, sharey=True), DISTRIBUTIONS, strict=True):
            own = [row for row in rows if row["distribution"] == name]
            for position, (column, label) in enumerate(LINES.items()):
                values = [row[column] for row in own]
                axes.loglog(SIZES, values, label=label, **canvas.series_style(position))
            axes.loglog(SIZES, [row["error_theorem_2"] for row in own], "k:", label="Theorem 2")
            axes.set(title=f"{name}: {DISTRIBUTIONS[name]}", xlabel="sample size N")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter("{x:g}")
        figure.axes[0].set_ylabel("summed squared error")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
        return canvas.picture(figure, "error", "", "")


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    rows = [
        {"distribution": name, "n": n} | simulate(np.array(p), n, rng)
        for name, p in DISTRIBUTIONS.items()
        for n in SIZES
    ]
    picture = draw(rows)
    write_csv(folder / "simulation.csv", rows)
    write_file(folder / "error.svg", picture.svg)
    write_file(folder / "error.pdf", picture.pdf)


if __name__ == "__main__":
    # Some samples are evenly spread by chance, which KDTM warns of.
    with warnings.catch_warnings(action="ignore", category=MlxWarning):
        main(Path(sys.argv[1]))
