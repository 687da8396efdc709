"""Result folders with made-up scores, in the layout that `mlx run` writes."""

import itertools
import json
import statistics

import numpy as np

from mlx._runtime.files import write_csv
from mlx.metrics import METRICS

KEY = ("dataset", "noise", "noise_rate", "editor", "classifier")
ABOUT_A_JOB = ("repeat", "fold", "n_train", "n_test", "error")
HOSTILE = [
    "<script>alert(1)</script><img src=x onerror=alert(2)>",
    "=SUM(A1) | **b** [x](y) $\\frac{a$ %#&_^~ \\input{none}",
    "[分类器] Ёлка café λ 🙂",
    "_two\nlines \x1b[31m\u202e -- " + "very long " * 25,
]


def write_study(
    folder,
    score,
    datasets=("songs",),
    editors=("none",),
    classifiers=("a", "b"),
    noises=(("none", 0.0),),
    folds=5,
    validation="folds",
    labels=("rock", "jazz", "folk"),
    repeats=1,
    facts=None,
    **run,
):
    """``score(job)`` gives the accuracy, or None for a failure. Losses are 1 less the accuracy.

    It may also give a dict with further columns. ``facts`` go into run.json for each dataset.
    """
    jobs, summary, by_label = [], [], []
    for dataset, noise, editor, classifier in itertools.product(
        datasets, noises, editors, classifiers
    ):
        key = dict(zip(KEY, (dataset, *noise, editor, classifier), strict=True))
        parts = itertools.product(range(1, repeats + 1), range(1, folds + 1))
        rows = [_job(key | {"repeat": repeat, "fold": fold}, score) for repeat, fold in parts]
        jobs += rows
        summary.append(_summary(key, rows))
        for i, label in enumerate(labels):
            scores = dict.fromkeys(("precision", "recall", "f1"), 0.9 / (i + 1))
            by_label.append(key | {"label": label, **scores, "support": 100 // (i + 1)})
    write_csv(folder / "folds.csv", jobs)
    write_csv(folder / "summary.csv", summary)
    write_csv(folder / "labels.csv", by_label)
    sizes = {"instances": 1000, "features": 72, "numeric": 70, "nominal": 2, "labels": len(labels)}
    sizes |= {"lcard": 1.5, "lden": 1.5 / len(labels), "dl": 7, "missing": 0}
    write_csv(folder / "datasets.csv", [{"dataset": name, **sizes} for name in datasets])
    about = {"checksum": "0f" * 16, "multilabel": True, "validation": validation}
    about |= {"folds": folds, "repeats": repeats} | (facts or {})
    content = {
        "format_version": 1,
        "name": "study",
        "command": "mlx run study.yaml",
        "config": {"seed": 0, "datasets": list(datasets)},
        "metric": "accuracy",
        "versions": {"mlx": "1.0"},
        "datasets": dict.fromkeys(datasets, about),
        "editors": {label: entry_of(label) for label in editors},
        "classifiers": {label: entry_of(label) for label in classifiers},
        "warnings": [],
        "failures": [
            {name: job[name] for name in (*KEY, "repeat", "fold", "error")}
            for job in jobs
            if job["error"]
        ],
        "published": [],
    }
    (folder / "run.json").write_text(json.dumps(content | run))
    return folder


def by_fold(scores):
    """A ``score`` from a list of fold scores for each classifier, or (editor, classifier)."""

    def score(job):
        found = scores.get((job["editor"], job["classifier"])) or scores[job["classifier"]]
        return found[job["fold"] - 1]

    return score


def repeated(score):
    """The same splits in every repeat, in another order."""
    return lambda job: score(job | {"fold": (job["fold"] + job["repeat"] - 2) % 5 + 1})


def at_random(effects=None, spread=0.01):
    """A ``score`` with a level for each dataset, and an effect for each editor or classifier."""
    effects, random, levels = effects or {}, np.random.default_rng(0), {}

    def score(job):
        level = levels.setdefault(job["dataset"], random.uniform(0.4, 0.7))
        effect = effects.get(job["editor"], 0) + effects.get(job["classifier"], 0)
        return level + effect - job["noise_rate"] / 3 + random.normal(0, spread)

    return score


def entry_of(label):
    name, _, rest = label.partition("(")
    settings = (part.split("=") for part in rest.rstrip(")").split(", ") if part.count("=") == 1)
    swept = {key: json.loads(value) if value[:1].isdigit() else value for key, value in settings}
    about = {"entry": name, "method": name, "params": swept, "swept": swept}
    return about | {"threshold": swept.get("threshold", "own")}


def _job(job, score):
    given = score(job)
    given = given if isinstance(given, dict) else {"accuracy": given}
    accuracy = given["accuracy"]
    sizes = {"n_train": 800, "n_test": 200}
    if accuracy is None:
        return job | sizes | {"error": "ValueError: it broke"}
    values = {name: accuracy if higher else 1 - accuracy for name, higher in METRICS.items()}
    edited = job["editor"] != "none"
    values["removed"] = entry_of(job["editor"])["swept"].get("remove", 0.12 * edited)
    if edited and job["noise_rate"]:
        values |= {"detection_auc": 0.85, "detection_ap": 0.6}
    return job | values | given | sizes | {"error": ""}


def _summary(key, rows):
    done = [row for row in rows if not row["error"]]
    row = key | {"folds": len(done), "failed": len(rows) - len(done)}
    beside = (name for job in done for name in job if name not in (*KEY, *ABOUT_A_JOB))
    for name in dict.fromkeys((*METRICS, *beside)):
        values = [job[name] for job in done if name in job]
        row[name] = statistics.fmean(values) if values else None
        row[f"{name}_std"] = float(np.std(values, ddof=1)) if values[1:] else None
    return row
