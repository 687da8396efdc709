"""The sets with people's real errors that the benchmarks of `review` share.

They lie in the folder that MLX_REAL_WORLD names. A file of wrong-labels/ has the columns id, text,
given and gold, and may have a second person's labels in `second`. A file of annotators/ has a row
for each answer, of which one is drawn for each item, and another as its second opinion.
"""

import os
from pathlib import Path

import pandas as pd

ANNOTATED = ("music", "emoji", "medical", "ptbr")
FILES = {
    **{name: f"annotators/{name}.csv.xz" for name in ANNOTATED},
    "noisyag-news": "wrong-labels/noisyag-news.csv",
    "brighter-hin": "wrong-labels/brighter-hin.csv",
    "goemotions": "wrong-labels/goemotions.csv",
    "brighter-hin-two": "wrong-labels/brighter-hin-two.csv.xz",
}
_OF_CLASSES = ("music", "emoji", "noisyag-news")


def one_answer_a_row(name, seed):
    """The set's rows with `given` and `gold`, and a second opinion for each, or None."""
    rows = pd.read_csv(Path(os.environ["MLX_REAL_WORLD"], FILES[name]), keep_default_na=False)
    if name in ANNOTATED:
        answers = rows.sample(frac=1, random_state=seed).drop(columns=["split", "annotator"])
        turn = answers.groupby("id").cumcount()
        rows = answers[turn == 0].sort_values("id").rename(columns={"labels": "given"})
        rows = rows.copy().assign(
            second=rows["id"].map(answers[turn == 1].set_index("id")["labels"])
        )
    rows = rows.drop(columns="id").reset_index(drop=True)
    second = rows.pop("second") if "second" in rows else None
    return rows, second


def data_options(name):
    """How `load` or a config reads those rows."""
    labels = (
        {"target": "given"} if name in _OF_CLASSES else {"tags": "given", "blank_labels": "off"}
    )
    return {**labels, "gold": "gold", **({} if name == "music" else {"text": ["text"]})}
