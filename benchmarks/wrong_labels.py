"""The likelihood editor beside cleanlab, on labels that people really got wrong.

    python benchmarks/wrong_labels.py detection FILE ...   # finding the wrong rows
    python benchmarks/wrong_labels.py accuracy FILE ...    # what editing gains `auto`

A file has the columns id, text, given and gold, with ; between labels. Needs the `bench` extra.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import pandas as pd
from editing import SEED, show
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from threadpoolctl import threadpool_limits

from mlx import datasets
from mlx._learn.base.folds import stratified_folds
from mlx._runtime.cache import caching
from mlx.classifiers import AutoClassifier
from mlx.editing import LikelihoodEditor
from mlx.metrics import evaluate
from mlx.model import Model
from mlx.model.features import features_of
from mlx.model.parameters import build_editor


def load(path, text_features):
    common = {"gold": "gold", "text": "text", "drop": "id", "text_features": text_features}
    given = pd.read_csv(path, usecols=["given"], keep_default_na=False).given
    if given.str.fullmatch("[^;]+").all():
        return datasets.load(path, target="given", **common)
    return datasets.load(path, tags="given", blank_labels="off", **common)


def cleanlab(data):
    """Its suspicion, and the five-fold logistic regression's probabilities that it was given."""
    from cleanlab import multilabel_classification, rank

    model = LogisticRegression(C=10, max_iter=1000)
    if data.multilabel:
        model = OneVsRestClassifier(model.set_params(solver="liblinear", intercept_scaling=10))
    folds = KFold(5, shuffle=True, random_state=0)
    scores = cross_val_predict(model, data.X, data.Y, cv=folds, method="predict_proba")
    if not data.multilabel:
        return -rank.get_label_quality_scores(data.Y, scores), scores
    lists = [np.flatnonzero(row).tolist() for row in data.Y]
    return -multilabel_classification.rank.get_label_quality_scores(lists, scores), scores


def log_loss(data, scores):
    """Each row's: minus the log of the probability of its labels."""
    chances = np.where(data.label_matrix, scores, 1 - scores if data.multilabel else 1)
    return -np.log(np.maximum(chances, 1e-12)).sum(axis=1)


def detection(sets, options):
    precision, top, others = {}, {}, {}
    for data in map(features_of, sets):
        wrong = (data.gold != data.Y).reshape(len(data), -1).any(axis=1)
        start = time.process_time()
        theirs, scores = cleanlab(data)
        middle = time.process_time()
        editor = build_editor("likelihood", {"aim": "classifier"}, data).fit(data.X, data.Y)
        others[data.name] = {
            "wrong": wrong.mean(),
            "estimated": editor.noise_share_,
            "removed": 1 - len(editor.sample_indices_) / len(data),
            "cleanlab's seconds": middle - start,
            "likelihood's seconds": time.process_time() - middle,
        }
        rankings = {"cleanlab": theirs, "log-loss": log_loss(data, scores)}
        rankings["likelihood"] = editor.suspicion_
        rankings["with cleanlab's scores"] = editor.fit(data.X, data.Y, scores=scores).suspicion_
        precision[data.name] = {k: average_precision_score(wrong, v) for k, v in rankings.items()}
        top[data.name] = {
            name: wrong[np.argsort(-suspicion)[: len(data) // 20]].mean()
            for name, suspicion in rankings.items()
        }
    show("detection_ap", pd.DataFrame(precision).T)
    show("The share of real errors among the top 5%", pd.DataFrame(top).T)
    show("Shares of the rows, and CPU time", pd.DataFrame(others).T, mean=False)


def accuracy(sets, options):
    editors = {
        "given": None,
        "removed": LikelihoodEditor(),
        "relabelled": LikelihoodEditor("relabel"),
    }
    records = []
    for data in sets:
        fold = stratified_folds(data.label_matrix, 5, np.random.default_rng(SEED))
        for number in range(options.folds):
            train, test = (data.take(np.flatnonzero(m)) for m in (fold != number, fold == number))
            versions = {name: (editor, train) for name, editor in editors.items()}
            versions["gold"] = None, replace(train, Y=train.gold)
            gold = replace(test, Y=test.gold).label_matrix
            with caching():
                for name, (editor, rows) in versions.items():
                    model = Model(AutoClassifier(), editor, keep_rows=True).fit_as_given(rows)
                    score = evaluate(gold, model.predict_and_score(test)[0])["accuracy"]
                    records.append({"set": data.name, "labels": name, "score": score})
    table = pd.DataFrame(records).pivot_table("score", "set", "labels", sort=False)
    show("The accuracy of auto against gold, by its training labels", table)


def main():
    studies = {"detection": detection, "accuracy": accuracy}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=studies)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--text-features", default="words")
    parser.add_argument("--folds", type=int, default=5, help="how many of the five to use")
    options = parser.parse_args()
    sets = [load(path, options.text_features) for path in options.files]
    with threadpool_limits(1):  # Idle BLAS threads would count as cleanlab's CPU time.
        studies[options.part](sets, options)


if __name__ == "__main__":
    main()
