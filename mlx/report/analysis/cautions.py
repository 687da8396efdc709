"""A sign that a score says more about where the labels were cut than about the method."""

from mlx.report.analysis.study import Analysis
from mlx.report.analysis.wording import joined, number
from mlx.study.results.reading import CLEAN, Combination

# Shares of the data's mean number of labels in a row.
_FAR_FEWER = 2 / 3
_SURPLUS = 1.1
# Any other noise, a user's own too, may give rows more labels than they truly have.
_NOISES_THAT_ADD_NONE = ("none", "swap", "flip", "drop", "features", "miss", "confuse", "hide")
_CHOOSE_THEIR_CUT = ("imported", "auto", "label-tree")


def too_few_labels(study: Analysis) -> str:
    """Which methods predict far fewer labels than the data has; empty if none does."""
    results = study.results
    shares = {
        key: outcome.means["predicted_lcard"] / results.true_lcard(key.dataset)
        for key, outcome in results.outcomes.items()
        if outcome.means["predicted_lcard"] < _FAR_FEWER * results.true_lcard(key.dataset)
    }
    if not shares:
        return ""
    # The example is from clean labels where it can be, since noise is expected to do this.
    worst = min(shares, key=lambda key: (key.noise != CLEAN, shares[key]))
    methods = dict.fromkeys(key.method for key in shares)
    predicted = results.outcomes[worst].means["predicted_lcard"]
    text = (
        f"{joined(methods)} {'predicts' if len(methods) == 1 else 'predict'} far fewer labels than "
        f"the data has: as few as {number(predicted, 2)} a row against "
        f"{number(results.true_lcard(worst.dataset), 2)}, on {worst.dataset}."
    )
    return f"{text} Try `threshold: tuned`." if _tuning_may_help(study, worst) else text


def _tuning_may_help(study: Analysis, key: Combination) -> bool:
    """A cut that is learned from surplus labels would give far too many."""
    results = study.results
    classifier = results.run.classifiers[key.method.classifier]
    is_fixed = isinstance(classifier.threshold, int | float)
    has_own_cut = classifier.threshold == "own" and classifier.method not in _CHOOSE_THEIR_CUT
    if not (is_fixed or has_own_cut):
        return False
    given = results.descriptions[key.dataset]["lcard"]
    is_surplus = given > _SURPLUS * results.true_lcard(key.dataset)
    return not is_surplus and key.noise.kind in _NOISES_THAT_ADD_NONE
