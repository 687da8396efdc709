"""Models as they are shipped: python benchmarks/shipping.py quality|speed [DATA...]

It needs MLX_REAL_WORLD, with the files of disaster, goemotions and netflix in tagging/.
"""

import os
import re
import sys
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measure import cpu_seconds, heading, machine, row
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from mlx.classifiers import AutoClassifier
from mlx.datasets import load
from mlx.metrics import evaluate
from mlx.model import Model
from mlx.model import load as load_model

DISASTER_DROP = ["id", "split", "original", "event", "actionable_haiti", "date_haiti", "related"]
DATA = {
    "disaster": (
        ("disaster-train.csv", "disaster-test.csv"),
        {"labels": "last:36", "text": "message", "drop": DISASTER_DROP},
    ),
    "goemotions": (
        ("goemotions-dev.tsv", "goemotions-test.tsv"),
        {"header_row": 0, "text": "column1", "tags": "column2", "drop": "column3"},
    ),
    "netflix": (
        ("netflix-train.csv", "netflix-test.csv"),
        {"text": "description", "tags": "listed_in", "drop": "show_id"},
    ),
}
TIMED_ROWS, EXPLAINED_ROWS = 200, 300


def shipped(train, **params):
    """A model as it comes back from its file, and that file's MB."""
    with tempfile.TemporaryDirectory() as folder:
        Model(AutoClassifier(), **params).fit(train).save(path := Path(folder, "m.mlx"))
        return load_model(path), path.stat().st_size / 1e6


def frame_of(data):
    texts = {name: data.aside[name] for name in data.text}
    return pd.DataFrame(dict(replace(data, text=()).frame().astype(object)) | texts)


def pipeline(train, new):
    """scikit-learn's way to the same features, fitted, and each new row as it takes one."""
    words = TfidfVectorizer(min_df=3)
    chars = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 5), min_df=3, sublinear_tf=True)
    [text], svm = train.text, OneVsRestClassifier(LinearSVC(C=0.3))
    if not train.features:
        peer = make_pipeline(make_union(words, chars), svm).fit(train.aside[text], train.Y)
        return peer, [[cell] for cell in new[text]]
    one_hot = (OneHotEncoder(handle_unknown="ignore"), list(train.feature_names))
    peer = make_pipeline(make_column_transformer((words, text), (chars, text), one_hot), svm)
    return peer.fit(frame_of(train), train.Y), [new[n : n + 1] for n in range(len(new))]


def speed(train, test):
    """The median CPU time to label one row. The rivals take turns, row by row."""
    model, new = shipped(train)[0], frame_of(test)[:TIMED_ROWS]
    peer, its_rows = pipeline(train, new)
    times = [
        [
            cpu_seconds(partial(one.predict, rows), runs=1)
            for one, rows in ((model, record), (peer, its_rows[n]), (model, new[n : n + 1]))
        ]
        for n, record in enumerate(new.to_dict("records"))
    ]
    record, theirs, frame = 1000 * np.median(times, axis=0)
    return {
        "Without rows, from a record and from a frame, ms": f"{record:.1f}, {frame:.1f}",
        "scikit-learn's pipeline, ms": f"{theirs:.1f}",
        "Ours over theirs": f"{record / theirs:.2f}, {frame / theirs:.2f}",
    }


def by_confidence(model, test):
    """The accuracy in each fifth of the rows, from the least sure."""
    predicted, order = model.predict(test), np.argsort(model.confidence(test))
    return [
        evaluate(test.Y[rows], predicted[rows])["accuracy"] for rows in np.array_split(order, 5)
    ]


def falls(model, test):
    """The mean fall of a label's score without its explaining words, and without as many others."""
    rng, [column] = np.random.default_rng(0), test.text
    test, cases = test.take(np.arange(EXPLAINED_ROWS)), []
    for place, (text, why) in enumerate(zip(test.aside[column], model.explain(test), strict=True)):
        words = sorted(set(re.findall(r"\w\w+", text.lower())))
        for label, reasons in why.items():
            own, others = [w for w in words if w in reasons], [w for w in words if w not in reasons]
            if own and len(others) >= len(own):
                drawn = rng.choice(others, len(own), replace=False)
                less = [re.sub(rf"(?i)\b({'|'.join(w)})\b", "", text) for w in (own, drawn)]
                cases.append((place, test.label_names.index(label), text, *less))
    rows, labels, *versions = map(np.array, zip(*cases, strict=True))
    varied = (replace(test.take(rows), aside={column: texts.astype(object)}) for texts in versions)
    whole, *less = (model.predict_proba(one)[np.arange(len(rows)), labels] for one in varied)
    return [(whole - scores).mean() for scores in less]


def split(name):
    files, options = DATA[name]
    first, second = (Path(os.environ["MLX_REAL_WORLD"], "tagging", file) for file in files)
    return load(first, test=second, text_features=["words", "chars"], **options).train_test()


def quality(train, test):
    full, full_size = shipped(train, keep_rows=True)
    bare, bare_size = shipped(train)
    accuracies = [evaluate(test.Y, model.predict(test))["accuracy"] for model in (full, bare)]
    precise = shipped(train, threshold={"precision": 0.9})[0]
    cut, claim = evaluate(test.Y, precise.predict(test)), precise.classifier_.reached_
    return {
        "MB, full and without rows": f"{full_size:.1f}, {bare_size:.1f}",
        "Accuracy, full and without rows": ", ".join(f"{value:.3f}" for value in accuracies),
        "`--precision 0.9`: precision, recall": (
            f"{cut['micro_precision']:.3f}, {cut['micro_recall']:.3f}"
        ),
        "The precision that was claimed, and its interval": (
            "{precision:.3f}, {precision_low:.2f} to {precision_high:.2f}".format(**claim)
        ),
        "Accuracy by fifths of `confidence`": " ".join(
            f"{a:.2f}" for a in by_confidence(bare, test)
        ),
        "Fall of a score without its `why`, and without other words": ", ".join(
            f"{fall:.3f}" for fall in falls(bare, test)
        ),
    }


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Label not")
    print(machine())
    part = {"quality": quality, "speed": speed}[sys.argv[1]]
    results = {name: part(*split(name)) for name in sys.argv[2:] or DATA}
    heading("", *results)
    for figure in next(iter(results.values())):
        row(figure, *(own[figure] for own in results.values()))
