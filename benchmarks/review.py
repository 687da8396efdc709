"""What `review` gains `auto` on labels that people really got wrong, beside its rivals.

    python benchmarks/review.py FOLDER

It needs wrong-labels/ in the folder that MLX_REAL_WORLD names, whose files have the columns id,
text, given and gold. It writes two studies to FOLDER and runs them: `review` sweeps the share of
checked rows, and `review-rivals` checks a tenth in other ways. Checking every row gives gold.
"""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit, logit

from mlx.classifiers import AutoClassifier
from mlx.classifiers.decision import decision_for
from mlx.editing import ReviewEditor
from mlx.experiment.plan import open_study
from mlx.experiment.task import truth_of
from mlx.metrics import evaluate
from mlx.model import Model
from mlx.solvers.logistic import fit_logistic

LABELS = {
    "noisyag-news": {"target": "given"},
    "brighter-hin": {"tags": "given", "blank_labels": "off"},
    "goemotions": {"tags": "given", "blank_labels": "off"},
}
SHARES = [0.02, 0.05, 0.1, 0.2]
EDITORS = {
    "review": [
        "none",
        {"name": "corrected", "method": "review", "share": SHARES, "learn": False},
        {"name": "learned", "method": "review", "share": SHARES},
    ],
    "review-rivals": [
        {"name": "gold", "method": "review", "share": 1.0},
        {"method": "review", "choose": ["suspects", "random"], "learn": [False, True]},
    ],
}


def run(name, folder):
    files = Path(os.environ["MLX_REAL_WORLD"], "wrong-labels").resolve()
    common = {"gold": "gold", "text": ["text"], "drop": ["id"]}
    datasets = [{"path": str(files / f"{n}.csv"), **own, **common} for n, own in LABELS.items()]
    config = {"datasets": datasets, "validation": {"folds": 5}, "editors": EDITORS[name]}
    path = folder / f"{name}.yaml"
    path.write_text(yaml.safe_dump(config | {"classifiers": ["auto"]}, sort_keys=False))
    subprocess.run([sys.executable, "-m", "mlx", "run", path, "--out", folder], check=True)
    return pd.read_csv(folder / name / "summary.csv")


def shifted_scores(train, test):
    """The rival that corrects a random tenth, and shifts each label's log-odds to fit them."""
    model = Model(AutoClassifier(), ReviewEditor(choose="random", learn=False)).fit(train)
    checked, labels = (
        model.editor_.checked_,
        replace(train, Y=model.editor_.suggested_).label_matrix,
    )
    own = model.classifier_.classifier_.classifier_.free_scores().astype(float)
    logits, ones = logit(own.clip(1e-6, 1 - 1e-6))[checked].T, np.ones((1, len(checked)))
    shifts = [
        fit_logistic(ones, y, 1.0, z)[0] for y, z in zip(labels[checked].T, logits, strict=True)
    ]
    chances = expit(logit(model.predict_proba(test).clip(1e-6, 1 - 1e-6)) + shifts)
    predicted = chances == chances.max(axis=1, keepdims=True)
    if train.multilabel:
        predicted = decision_for("accuracy", own, labels).apply(chances)
    return evaluate(truth_of(test), predicted, chances)


def shifting(config):
    """On the study's folds."""
    study = open_study(config)
    for position in range(len(LABELS)):
        study.add_dataset(position)
    for name, task in study.tasks.items():
        parts = (map(task.data.take, fold.rows()) for fold in task.folds(task.noises[0]))
        means = pd.DataFrame([shifted_scores(*part) for part in parts]).mean()
        yield {"dataset": name, "editor": "random corrected, scores shifted", **means}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    tables = [run(name, folder) for name in EDITORS]
    table = pd.concat([*tables, pd.DataFrame(shifting(folder / "review.yaml"))])
    for column in ("accuracy", "average_precision", "errors_found", "learned"):
        wide = table.pivot_table(column, "editor", "dataset", sort=False)
        print(f"\n{column}\n{wide.round(3).to_string()}")
