"""How well a model does on rows that it has not seen, for when there is no study."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from mlx._learn.base.arrays import Array
from mlx._learn.base.folds import generator
from mlx._learn.base.many_labels import stacked
from mlx._learn.base.targets import label_sets
from mlx._learn.validation.out_of_sample import InnerFolds, out_of_sample
from mlx.datasets import Dataset
from mlx.errors import MlxWarning
from mlx.metrics.intervals import each_label
from mlx.metrics.table import TABLE, Predictions
from mlx.model.evaluation import against_truth
from mlx.model.model import Model

if TYPE_CHECKING:
    import pandas as pd

_FOLDS = 5
# Enough to tell a share to about a point and a half. Larger data is spared the other folds.
_TEST_ROWS = 1000


@dataclass(frozen=True, repr=False)
class Estimate:
    """A model's cross-validated quality.

    Attributes
    ----------
    n_rows : int
        How many rows were tested.
    truth : str
        What they were scored against, in words.
    measures : dict of str to dict
        The metrics of the model, and of always giving the commonest answer.
    labels : list of dict
        Each label's precision, recall and F1, as ``mlx evaluate --by label`` has them.
    """

    n_rows: int
    truth: str
    measures: dict[str, dict[str, float]]
    labels: list[dict[str, Any]]

    @property
    def summary(self) -> "pd.DataFrame":
        """``measures`` as a data frame."""
        import pandas as pd

        return pd.DataFrame.from_dict(self.measures, orient="index")

    @property
    def by_label(self) -> "pd.DataFrame":
        """``labels`` as a data frame."""
        import pandas as pd

        return pd.DataFrame(self.labels)

    def __repr__(self) -> str:
        title = f"Cross-validated on {self.n_rows:,} rows, against {self.truth}"
        return f"{title}\n{self.summary.round(3)}"


def held_out_predictions(model: Model, data: Dataset) -> Predictions:
    """From folds of the data, one after another until enough rows have been tested."""
    # A fold's model is never saved, so it may go on where too few rows share a word.
    model = clone(model).set_params(keep_rows=model.keep_rows or None)

    def fit_and_score(train: Array, test: Array) -> tuple[Array, Array]:
        # What holds for all the rows is said by the fit on those.
        with warnings.catch_warnings(action="ignore", category=MlxWarning):
            fitted = clone(model).fit(replace(data.take(train), gold=None))
        return fitted.predict_and_score(data.take(test))

    labels, tested = data.label_matrix, []
    rng = generator(model.random_state, labels, "folds", 1)
    folds = InnerFolds(labels, data.splitter, min(_FOLDS, len(data)), rng)
    for test, answers in out_of_sample(folds, fit_and_score):
        tested.append((test, *answers))
        if sum(len(rows) for rows, *_ in tested) >= _TEST_ROWS:
            break
    rows, predicted, scores = zip(*tested, strict=True)
    truth = data if data.gold is None else replace(data, Y=data.gold, unknown=None)
    return against_truth(truth.take(np.concatenate(rows)), stacked(predicted), stacked(scores))


def _commonest_answer(answers: Predictions) -> Predictions:
    """The same rows, each given the label set that most of them have."""
    sets = label_sets(answers.truth)
    row = (sets == np.bincount(sets).argmax()).argmax()
    return replace(answers, predicted=answers.truth[np.full(len(sets), row)], scores=None)


def _usual_metrics(answers: Predictions) -> list[str]:
    if not answers.multilabel:
        return ["accuracy", "macro_f1"]
    if not answers.has_every_score:
        return ["accuracy", "micro_f1", "p_at_1", "macro_f1"]
    return ["accuracy", "subset_accuracy", "micro_f1", "macro_f1"]


def _truth_in_words(data: Dataset) -> str:
    if data.gold is not None:
        return "the gold labels"
    return "their labels" if data.votes is None else "the annotators' vote"


def estimate_quality(model: Model, data: Dataset, aims: Sequence[str]) -> Estimate:
    """Cross-validate ``auto``, on the usual metrics and the ``aims``."""
    answers = held_out_predictions(model, data)
    metrics = [*_usual_metrics(answers), *aims]
    rivals = {"auto": answers, "always the commonest answer": _commonest_answer(answers)}
    measures = {
        who: {name: TABLE[name].measure(predictions) for name in metrics}
        for who, predictions in rivals.items()
    }
    labels = each_label(answers, data.label_names)
    return Estimate(answers.truth.shape[0], _truth_in_words(data), measures, labels)
