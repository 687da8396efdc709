"""Labelling many texts, and explaining a long one: python benchmarks/batch_prediction.py PART

PART is `batch [TIMES]` or `explain`. It needs MLX_REAL_WORLD, with goemotions in tagging/. `batch`
labels its 43,410 training texts, once and TIMES over (10 by default), with a model of its dev file.
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

TEXT = "text"


def posts(part):
    path = Path(os.environ["MLX_REAL_WORLD"], "tagging", f"goemotions-{part}.tsv")
    return pd.read_csv(path, sep="\t", names=[TEXT, "tags", "id"], dtype=str)


def our_model():
    from mlx.classifiers import AutoClassifier
    from mlx.datasets import load
    from mlx.model import Model

    data = load(posts("dev"), text=TEXT, tags="tags", drop="id", text_features=["words", "chars"])
    return Model(AutoClassifier(), keep_rows=False).fit(data)


def their_model():
    """The same features, and a linear SVM for each label."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    train = posts("dev")
    labels = train["tags"].str.get_dummies(",")
    words = TfidfVectorizer(min_df=3)
    chars = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 5), min_df=3, sublinear_tf=True)
    pipeline = make_pipeline(make_union(words, chars), OneVsRestClassifier(LinearSVC(C=0.3)))
    return pipeline.fit(train[TEXT], labels), list(labels)


def peer(model, new, output):
    """The script that a user of scikit-learn would write for the same file."""
    pipeline, names = joblib.load(model)
    rows = pd.read_csv(new, dtype=str, keep_default_na=False)
    scores = pd.DataFrame(pipeline.decision_function(rows[TEXT]), columns=names)
    marks = (scores > 0).astype(int)
    columns = [rows[["id"]], marks.add_prefix("predicted_"), scores.add_prefix("score_")]
    pd.concat(columns, axis=1).to_csv(output, index=False)


def cost(*command):
    """The CPU seconds and peak GB of a command.

    A child's peak starts at its parent's size, so a small process starts it.
    """
    meter = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "usage = resource.getrusage(resource.RUSAGE_CHILDREN);"
        "print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)"
    )
    arguments = [sys.executable, "-c", meter, sys.executable, *map(str, command)]
    seconds, peak = map(float, subprocess.check_output(arguments).split())
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def batch(times=10):
    from measure import heading, row

    texts = posts("train")[["id", TEXT]]
    # Each round's texts end in a word of their own, so that no text repeats.
    rounds = [texts.assign(text=texts[TEXT] + f" r{number}") for number in range(int(times))]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        our_model().save(folder / "ours.mlx")
        joblib.dump(their_model(), folder / "theirs.joblib")
        rounds[0].to_csv(folder / "few.csv", index=False)
        pd.concat(rounds).to_csv(folder / "many.csv", index=False)
        output = folder / "out.csv"
        predict = ("-m", "mlx", "predict", folder / "ours.mlx", "--force", "-o", output)
        few = cost(*predict, folder / "few.csv")
        many = cost(*predict, folder / "many.csv")
        theirs = cost(__file__, "peer", folder / "theirs.joblib", folder / "many.csv", output)
    heading("", "Rows", "CPU seconds", "Peak GB")
    for who, n_rounds, (seconds, peak) in (
        ("`mlx predict`", 1, few),
        ("`mlx predict`", len(rounds), many),
        ("scikit-learn and pandas", len(rounds), theirs),
    ):
        row(who, f"{n_rounds * len(texts):,}", f"{seconds:.1f}", f"{peak:.2f}")
    print(f"Time, ours over theirs: {many[0] / theirs[0]:.2f}")
    print(f"Memory, many rows over few: {many[1] / few[1]:.2f}")


def fall_without(model, text, label, words):
    """The summed falls of a label's score, without each of these words in turn."""
    from mlx._learn.preprocessing.text import TextInWords

    cut = TextInWords(text)
    texts = [text, *(cut.without([cut.words.index(word)]) for word in words)]
    scores = model.predict_and_score(texts)[1][:, model.label_names_.index(label)]
    return (scores[0] - scores[1:]).sum()


def explain():
    """The cost by length, and how much of the exact reasons' weight the shortlist finds."""
    from measure import heading, row

    from mlx.model import explanation

    model, test = our_model(), posts("test")
    words = " ".join(test[TEXT]).split()
    model.explain(["warm up"])
    heading("Words", "CPU seconds", "Seconds per 1,000 words", "Peak MB")
    for length in (1500, 6000, 24_000):
        text = " ".join(words[:length])
        start = time.process_time()
        model.explain([text])
        seconds = time.process_time() - start
        tracemalloc.start()
        model.explain([text])
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        row(f"{length:,}", f"{seconds:.2f}", f"{1000 * seconds / length:.2f}", f"{peak:.0f}")

    texts = [" ".join(words[start : start + 3000]) for start in range(0, 18_000, 3000)]
    quick = model.explain(texts)
    explanation._MANY_WORDS = np.inf
    shares = [
        fall_without(model, text, label, ours[label]) / fall_without(model, text, label, reasons)
        for text, ours, exact in zip(texts, quick, model.explain(texts), strict=True)
        for label, reasons in exact.items()
    ]
    print(f"Of the exact reasons' weight: {np.mean(shares):.0%}, over {len(shares)} labels")


if __name__ == "__main__":
    {"batch": batch, "explain": explain, "peer": peer}[sys.argv[1]](*sys.argv[2:])
