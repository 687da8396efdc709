"""`auto` with and without the hierarchy, on the gene functions of Vens et al. (2008).

python benchmarks/hierarchies.py

It reads NAME-train.arff.xz and NAME-test.arff.xz from $MLX_REAL_WORLD/hierarchies.
"""

import os
from pathlib import Path

import pandas as pd

from mlx.classifiers import AutoClassifier
from mlx.datasets import load
from mlx.metrics import evaluate
from mlx.model import Model

# The micro_ap of C-HMCNN (Giunchiglia and Lukasiewicz 2020).
PUBLISHED = {"eisen_FUN": 0.306, "cellcycle_FUN": 0.255, "eisen_GO": 0.455, "cellcycle_GO": 0.413}
# Every gene has these, and the published figures leave them out.
TOP_TERMS = ["GO0003674", "GO0005575", "GO0008150"]
METRICS = ("micro_ap", "hierarchical_f1", "hierarchy_violations")


def measure(name: str) -> dict[str, float]:
    folder = Path(os.environ["MLX_REAL_WORLD"], "hierarchies")
    train, test = load(
        folder / f"{name}-train.arff.xz",
        test=folder / f"{name}-test.arff.xz",
        drop=TOP_TERMS if name.endswith("GO") else [],
    ).train_test()
    model = Model(AutoClassifier(), keep_rows=True).fit(train)
    answers = {
        "hierarchy": model.predict_and_score(test),
        "flat": model.classifier_.predict_and_score(test.X),
    }
    row = {"C-HMCNN micro_ap": PUBLISHED[name]}
    for kind, (predicted, scores) in answers.items():
        result = evaluate(test.Y, predicted, scores, classes=test.label_names, parents=test.parents)
        row |= {f"{kind} {metric}": result[metric] for metric in METRICS}
    return row


if __name__ == "__main__":
    table = pd.DataFrame({name: measure(name) for name in PUBLISHED})
    print(table.assign(mean=table.mean(axis=1)).round(4).to_string())
