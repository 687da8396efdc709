"""How often the ranges of `mlx edit --reviewed` hold the truth.

    python benchmarks/review_interval.py [--rounds 2] FILE ...

A file has the columns id, text, given and gold, with ; between labels; or it has a row for each
answer, with the columns id, annotator, labels and gold, and one random answer of each item is
taken. In each simulated review the gold labels stand in for the person, who checks a tenth of the
rows: 100 drawn at random, or half of the checks if that is fewer, and then the top suspects.
"""

import argparse
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from mlx import datasets
from mlx._runtime.cache import caching
from mlx.cleaning.changes import Changes, has_any, sparse_labels
from mlx.cleaning.decisions import Decision, Decisions
from mlx.cleaning.progress import errors_left, forecast, wrong_share
from mlx.cleaning.rounds import Judge, suspects_of
from mlx.cleaning.sample import Sample
from mlx.datasets.label_lists import as_sets

CHECKED_SHARE = 0.1
DRAWN = 100


def load(path):
    frame = pd.read_csv(path, keep_default_na=False)
    if "annotator" in frame:
        frame = frame.sample(frac=1, random_state=0).drop_duplicates("id").sort_index()
        frame = frame.drop(columns=["annotator", "split"]).rename(columns={"labels": "given"})
    options = {"gold": "gold", "drop": "id", "text": ["text"] if "text" in frame else []}
    if frame.given.astype(str).str.fullmatch("[^;]+").all():
        return datasets.load(frame, target="given", **options)
    return datasets.load(frame, tags="given", blank_labels="off", **options)


def with_round(decisions, findings, gold, n_drawn, n_suspects):
    sample = decisions.sample.extended(n_drawn, decisions.checked)
    drawn = sample.rows[~decisions.checked[sample.rows]].tolist()
    suspects = suspects_of(findings.verdict, decisions)
    suspects = suspects[~np.isin(suspects, drawn)][:n_suspects].tolist()
    number = decisions.last_round + 1
    new = {row: Decision("relabel", gold[row], number, row in drawn) for row in drawn + suspects}
    return replace(decisions, sample=sample, by_row=decisions.by_row | new, last_round=number)


def simulate(data, n_reviews, n_rounds):
    """A row for each review: what it reported beside the truth."""
    gold = sparse_labels(data.gold, len(data.label_names))
    gold_sets = as_sets(gold)
    unchanged = Changes.none(data)
    wrong = has_any(gold != unchanged.given)
    n_checked = round(CHECKED_SHARE * len(data))
    n_drawn = min(DRAWN, n_checked // 2)
    judge = Judge(data, "likelihood", {})
    first = judge.findings(Decisions(unchanged, Sample.of(b"", len(data)), {}))
    for number in range(n_reviews):
        decisions = Decisions(unchanged, Sample.of(str(number).encode(), len(data)), {})
        findings = first
        for _ in range(n_rounds):
            sizes = n_drawn // n_rounds, (n_checked - n_drawn) // n_rounds
            decisions = with_round(decisions, findings, gold_sets, *sizes)
            findings = judge.findings(decisions)
        share = wrong_share(decisions, findings)
        left = errors_left(decisions, findings)
        truly_left = has_any(gold != findings.changes.labels).sum()
        expected = forecast(decisions, findings)
        next_suspects = suspects_of(findings.verdict, decisions)[: expected.n_suspects]
        yield {
            "wrong": wrong.mean(),
            "share held": share.low <= wrong.mean() <= share.high,
            "left": truly_left,
            "estimated": left.estimate,
            "low": left.low,
            "high": left.high,
            "range held": left.low <= truly_left <= left.high,
            "next hit rate": wrong[next_suspects].mean(),
            "forecast": expected.hit_rate,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+")
    parser.add_argument("--reviews", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for position, path in enumerate(arguments.files):
        with caching():
            reviews = pd.DataFrame(simulate(load(path), arguments.reviews, arguments.rounds))
        means = reviews.astype(float).mean()
        if not position:
            print("| data |", " | ".join(means.index), "|\n|---|" + "--:|" * len(means))
        cells = (f"{mean:.0f}" if mean > 1 else f"{mean:.2f}" for mean in means)
        print(f"| {path.split('/')[-1].split('.')[0]} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
