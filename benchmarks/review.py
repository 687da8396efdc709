"""What checking a tenth of the rows gains, on labels that people really got wrong.

    python benchmarks/review.py labels [SET ...]       # the file's labels, however rows are picked
    python benchmarks/review.py classifier [SET ...]   # `auto`, by what it is trained on
    python benchmarks/review.py sweep SET ... --out FOLDER   # a study of the share of checked rows

Each figure is the accuracy against the gold labels. review_sets.py describes the data.
"""

import argparse
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from review_sets import FILES, data_options, one_answer_a_row
from scipy.special import expit, logit

from mlx._learn.base.rows import Rows
from mlx._learn.solvers.logistic import fit_logistic
from mlx._runtime.cache import caching
from mlx.classifiers import AutoClassifier
from mlx.classifiers.decision import decision_for
from mlx.datasets import load
from mlx.editing import ReviewEditor
from mlx.metrics import evaluate
from mlx.model import Model
from mlx.model.features import features_of
from mlx.model.parameters import build_editor

CHECKED, DRAWN = 0.1, 0.25
FOLDS = 5
SHARES = [0.02, 0.05, 0.1, 0.2]
EDITORS = {
    "given": None,
    "corrected": ReviewEditor(learn=False),
    "learned": ReviewEditor(),
    "learned for a file": ReviewEditor(aim="labels"),
    "gold": ReviewEditor(1.0),
}


def accuracy(data, labels):
    gold, labels = (replace(data, Y=Y).label_matrix for Y in (data.gold, labels))
    return evaluate(gold, labels)["accuracy"]


class Reviews:
    """The ways in which a person may pick the rows of one file."""

    def __init__(self, data, second, seed):
        self.data, self.rng = data, np.random.default_rng(seed)
        self.rows = Rows(data.X, data.Y, splitter=data.splitter)
        self.count = round(CHECKED * len(data))
        self.scores = None
        if second is not None:
            marks = second.str.get_dummies(";").reindex(columns=data.label_names, fill_value=0)
            self.scores = marks.where(second.notna(), axis=0).to_numpy(float)[:, None]

    def suspicion(self, scores=None):
        editor = build_editor("likelihood", {}, self.data)
        editor.edit_rows(replace(self.rows, scores=scores))
        return editor.suspicion_

    def review(self, checked, drawn, scores=None):
        """The fitted editor, and the labels that it hands on."""
        editor = build_editor("review", {}, self.data)
        rows = replace(self.rows, truth=self.data.gold, checked=checked, drawn=drawn, scores=scores)
        return editor, editor.edit_rows(rows).y

    def pick(self, priority, drawn_share=0.0, count=None):
        """Masks of the checked rows and of those among them that are drawn."""
        drawn, checked = np.zeros((2, len(priority)), bool)
        drawn[self.rng.permutation(len(drawn))[: round(drawn_share * self.count)]] = True
        order = np.argsort(-np.where(drawn, np.inf, priority), kind="stable")
        checked[order[: count or self.count]] = True
        return checked, drawn

    def ways(self):
        """Each way's name, with the arguments of ``review``."""
        data, own = self.data, self.suspicion()
        wrong = (data.gold != data.Y).reshape(len(data), -1).any(axis=1)
        anyhow = self.rng.random(len(data))
        yield "suspects, a quarter drawn", self.pick(own, DRAWN)
        yield "suspects only", self.pick(own)
        yield "twenty suspects", self.pick(own, count=20)
        yield "drawn only", self.pick(anyhow, 1.0)
        first, drawn = self.pick(own, DRAWN, self.count // 2)
        next_round = np.where(first, np.inf, self.review(first, drawn)[0].suspicion_)
        yield "two rounds", (self.pick(next_round)[0], drawn)
        yield "wrong rows by hand", self.pick(wrong + anyhow, count=self.count // 2)
        yield "wrong rows by hand, a quarter drawn", self.pick(wrong + anyhow, DRAWN)
        has_commonest = data.label_matrix[:, data.label_matrix.sum(axis=0).argmax()]
        yield "sheet sorted by label", self.pick(np.where(has_commonest, own, -np.inf))
        looked_at, drawn = self.pick(own)
        yield "only wrong suspects marked", (looked_at & wrong, drawn)
        looked_at, drawn = self.pick(own, DRAWN, 2 * self.count)
        yield "only wrong suspects marked, some drawn", (looked_at & wrong | drawn, drawn)
        if self.scores is not None:
            informed = self.suspicion(self.scores)
            yield "second opinion in round 1", self.pick(informed, DRAWN)
            yield "second opinion in round 1, none drawn", self.pick(informed)
            yield "second opinion in every round", (*self.pick(informed, DRAWN), self.scores)


def labels(names, options):
    records = []
    for name in names:
        with caching():
            for seed in range(options.draws):
                rows, second = one_answer_a_row(name, seed)
                data = features_of(load(rows, **data_options(name)))
                reviews = Reviews(data, second, seed)
                for way, arguments in reviews.ways():
                    corrected, checked = data.Y.copy(), arguments[0]
                    corrected[checked] = data.gold[checked]
                    alone = accuracy(data, corrected)
                    learned = accuracy(data, reviews.review(*arguments)[1])
                    records.append({"set": name, "way": way, "alone": alone, "learned": learned})
    table = pd.DataFrame(records).eval("gain = learned - alone")
    show("The corrections alone", table, "way", "alone")
    show("With learning", table, "way", "learned")
    show("The least gain of any draw", table, "way", "gain", "min")


def fitted(editor, train):
    """`auto` as a study fits it."""
    return Model(AutoClassifier(), editor, keep_rows=True).fit_as_given(train)


def shifted_scores(train, test):
    """The rival that corrects a random tenth, and shifts each label's log-odds to fit them."""
    model = fitted(ReviewEditor(choose="random", learn=False), train)
    checked = model.editor_.checked_
    known = replace(train, Y=model.editor_.suggested_).label_matrix
    own = model.classifier_.classifier_.classifier_.free_scores().astype(float)
    logits, ones = logit(own.clip(1e-6, 1 - 1e-6))[checked].T, np.ones((1, len(checked)))
    shifts = [
        fit_logistic(ones, y, 1.0, z)[0] for y, z in zip(known[checked].T, logits, strict=True)
    ]
    chances = expit(logit(model.predict_proba(test).clip(1e-6, 1 - 1e-6)) + shifts)
    if train.multilabel:
        return decision_for("accuracy", own, known).apply(chances)
    return chances == chances.max(axis=1, keepdims=True)


def classifier(names, options):
    records = []
    for name in names:
        data = load(one_answer_a_row(name, 0)[0], **data_options(name))
        folds = data.splitter.split(data.label_matrix, FOLDS, np.random.default_rng(0))
        for fold in folds[: options.folds]:
            train, test = map(data.take, fold)
            gold = replace(test, Y=test.gold).label_matrix
            with caching():
                answers = {
                    way: fitted(editor, train).predict_and_score(test)[0]
                    for way, editor in EDITORS.items()
                }
                answers["drawn, corrected, scores shifted"] = shifted_scores(train, test)
            for way, predicted in answers.items():
                score = evaluate(gold, predicted)["accuracy"]
                records.append({"set": name, "training labels": way, "score": score})
    show("auto", pd.DataFrame(records), "training labels", "score")


def sweep(names, options):
    options.out.mkdir(parents=True, exist_ok=True)
    datasets = []
    for name in names:
        one_answer_a_row(name, 0)[0].to_csv(options.out / f"{name}.csv", index=False)
        datasets.append({"path": f"{name}.csv", **data_options(name)})
    editors = [
        "none",
        {"name": "corrected", "method": "review", "share": SHARES, "learn": False},
        {"name": "learned", "method": "review", "share": SHARES},
    ]
    config = {"datasets": datasets, "validation": {"folds": FOLDS}, "editors": editors}
    config |= {"threshold": "own", "classifiers": ["auto"]}
    path = options.out / "review.yaml"
    path.write_text(yaml.safe_dump(config, sort_keys=False))
    subprocess.run([sys.executable, "-m", "mlx", "run", path, "--out", options.out], check=True)


def show(title, table, rows, column, summary="mean"):
    wide = table.pivot_table(column, rows, "set", summary, sort=False)
    wide[summary] = wide.agg(summary, axis=1, skipna=summary == "min")
    print(f"\n{title}\n{wide.round(3).to_string(na_rep='')}")


def main():
    parts = {"labels": labels, "classifier": classifier, "sweep": sweep}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"of {', '.join(FILES)}")
    parser.add_argument("--draws", type=int, default=3, help="of the answers and the checked rows")
    parser.add_argument("--folds", type=int, default=FOLDS, help="how many of the five to use")
    parser.add_argument("--out", type=Path, default=Path("review-sweep"), metavar="FOLDER")
    options = parser.parse_args()
    parts[options.part](options.sets or list(FILES), options)


if __name__ == "__main__":
    main()
