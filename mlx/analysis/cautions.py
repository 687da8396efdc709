"""Signs that a score says more about where the labels were cut than about the method."""

import math
from statistics import fmean

from mlx.analysis.study import Analysis
from mlx.analysis.wording import joined, metric_name, number, signed
from mlx.metrics.table import TABLE
from mlx.results.reading import CLEAN, Combination, Noise, Pipeline

# The first two are shares of the data's mean number of labels in a row.
_FAR_FEWER = 2 / 3
_LARGE_CHANGE = 0.1
_VISIBLE_GAIN = 0.0005
# Any other noise, a user's own too, may give rows more labels than they truly have.
_NOISES_THAT_ADD_NONE = ("none", "swap", "flip", "drop", "features", "miss", "confuse", "hide")


def _may_be_surplus(study: Analysis, dataset: str, noise: Noise) -> bool:
    """Whether the training rows may have more labels than the test rows are scored against."""
    lcard = study.results.descriptions[dataset]["lcard"]
    is_surplus = lcard > (1 + _LARGE_CHANGE) * study.results.true_lcard(dataset)
    return is_surplus or noise.kind not in _NOISES_THAT_ADD_NONE


def _remedy(study: Analysis, key: Combination) -> str:
    classifier = study.results.run.classifiers[key.method.classifier]
    if classifier.method == "imported":
        return "The remedy is a lower cut in the program that made the predictions."
    if _may_be_surplus(study, key.dataset, key.noise):
        return (
            "The training labels may be surplus, and a cut that is learned from them would then "
            "give far too many. Try the editor disambiguate, or a lower number as the threshold."
        )
    if str(classifier.threshold).startswith("precision"):
        return "For more, ask for a lower precision."
    if classifier.threshold == "cardinality":
        return "The scores are too often tied for any cut to give the right number."
    tunes_itself = classifier.method == "auto" and classifier.threshold == "own"
    if classifier.threshold == "tuned" or tunes_itself:
        return "That suited the lead metric in training. For more, use `threshold: cardinality`."
    return "The remedy is `threshold: tuned`."


def too_few_labels(study: Analysis) -> list[str]:
    """Sentences on the methods that predict far fewer labels than the data has, with the remedy."""
    results = study.results
    lacking: dict[str, dict[Combination, float]] = {}
    for key, outcome in results.outcomes.items():
        lcard = results.true_lcard(key.dataset)
        if outcome.means["predicted_lcard"] < _FAR_FEWER * lcard:
            remedy = _remedy(study, key)
            lacking.setdefault(remedy, {})[key] = outcome.means["predicted_lcard"] / lcard

    sentences = []
    for remedy, shares in lacking.items():
        # The example is from clean labels where it can be, since noise is expected to do this.
        worst = min(shares, key=lambda key: (key.noise != CLEAN, shares[key]))
        means = results.outcomes[worst].means
        methods = dict.fromkeys(key.method for key in shares)
        names = [m for m in methods if not (m.edited and m.unedited in methods)]
        datasets = dict.fromkeys(key.dataset for key in shares)
        spread = f", on {len(datasets)} datasets" if len(datasets) > 1 else ""
        where = worst.dataset + ("" if worst.noise == CLEAN else f" with {worst.noise}")
        verb = "predicts" if len(names) == 1 else "predict"
        sentences.append(
            f"{joined(names)} {verb} far fewer labels than the data has{spread}. On "
            f"{where}, {worst.method} gives {number(means['predicted_lcard'], 2)} a row against "
            f"{number(results.true_lcard(worst.dataset), 2)}, and none to "
            f"{means['empty']:.0%} of the rows. {remedy}"
        )
    return sentences


def gain_from_threshold(study: Analysis, noise: Noise) -> list[str]:
    """Sentences on the largest gain of editing that a classifier's own threshold may explain."""
    results, metric = study.results, study.results.metric

    def change(dataset: str, method: Pipeline, column: str) -> float:
        before, after = results.before_and_after(dataset, noise, method, column)
        return after - before

    gains = {
        (dataset, method): gain
        for dataset in results.datasets
        for method in study.edited
        if results.run.classifiers[method.classifier].threshold == "own"
        if (gain := results.direction(metric) * change(dataset, method, metric)) >= _VISIBLE_GAIN
        if abs(change(dataset, method, "predicted_lcard"))
        > _LARGE_CHANGE * results.descriptions[dataset]["lcard"]
    }
    if not gains or (metric in TABLE and TABLE[metric].ranking):
        return []
    dataset, method = max(gains, key=gains.__getitem__)
    before, after = results.before_and_after(dataset, noise, method, "predicted_lcard")
    text = (
        f"A threshold may explain {'this gain' if len(gains) == 1 else f'{len(gains)} gains'}: on "
        f"{dataset}, {method.editor} changes the {metric_name(metric)} of {method.classifier} by "
        f"{signed(change(dataset, method, metric))}, but also its labels a row from "
        f"{number(before, 2)} to {number(after, 2)}."
    )
    tuned = study.with_threshold(method, "tuned")
    if tuned is None or math.isnan(tuned_change := change(dataset, tuned, metric)):
        if _may_be_surplus(study, dataset, noise):
            return [f"{text} Compare again with a higher number as the threshold."]
        return [f"{text} Compare again with `threshold: tuned`."]
    return [f"{text} With a tuned threshold, the change is {signed(tuned_change)}."]


def change_by_threshold(study: Analysis, noise: Noise) -> list[str]:
    """For a sweep of ``threshold``, a sentence on each editor's mean change under each value."""
    changes: dict[str, dict[str, list[float]]] = {}
    for pair in study.editing(study.only_dataset, noise):
        if threshold := study.apart_from_threshold(pair.a)[1]:
            changes.setdefault(pair.a.editor, {}).setdefault(threshold, []).append(pair.difference)
    parts = [
        f"{editor} {joined((f'{signed(fmean(v))} under {name}' for name, v in by_cut.items()), 5)}"
        for editor, by_cut in list(changes.items())[:6]
    ]
    return [f"Mean change by threshold: {'; '.join(parts)}."] if parts else []
