"""A user's function as a metric."""

import inspect
import math
from dataclasses import dataclass

import numpy as np

from mlx._learn.base.arrays import Array, dense
from mlx._runtime import limits
from mlx.errors import MlxError
from mlx.metrics.table import Metric, Predictions
from mlx.study.config.user_code import UserCode, describe_failure


@dataclass(frozen=True)
class OwnFunction:
    """Calls a function of (truth, predicted), (truth, scores) or all three, on copies of them."""

    code: UserCode

    def __call__(self, p: Predictions) -> float:
        if math.prod(p.truth.shape) > limits.DENSE_CELLS:
            return math.nan
        function = self.code.load()
        arguments = [dense(p.truth).astype(int), dense(p.predicted).astype(int)]
        try:
            taken = inspect.signature(function).parameters.values()
            positional = [arg for arg in taken if arg.kind < arg.VAR_POSITIONAL]
            needed = [arg for arg in positional if arg.default is arg.empty]
            names = [parameter.name for parameter in taken]
            if len(needed) > 2 or "scores" in names:
                if p.scores is None or not p.has_every_score:
                    return math.nan
                scores = p.scores.copy()
                if p.unknown is not None:
                    scores[p.unknown] = scores.min()
                if names[1:] == ["scores"]:
                    arguments.pop()
                arguments.append(scores)
            value = float(function(*arguments))
        except (Exception, SystemExit) as error:
            raise MlxError(
                f"the metric {self.code.name} failed: {describe_failure(error, [self.code])}. It "
                "must take (truth, predicted) or (truth, predicted, scores), and return a number."
            ) from error
        return value if math.isfinite(value) else math.nan


def own_metric(code: UserCode, truth: Array) -> Metric:
    """Its direction, and whether it reads label sets, show on perfect and on wrong answers."""
    function = OwnFunction(code)
    wrong = np.roll(truth, 1, axis=1) if (truth.sum(axis=1) == 1).all() else ~truth
    perfect, bad_sets, bad = (
        function(Predictions(truth, predicted, 0.1 + 0.8 * scored))
        for predicted, scored in ((truth, truth), (wrong, truth), (wrong, wrong))
    )
    higher = getattr(code.load(), "higher_is_better", None)
    if higher is None and not (perfect > bad or perfect < bad):
        raise MlxError(
            f"the metric {code.name} gives {perfect:g} for perfect predictions and {bad:g} for "
            f"wrong ones. Say which way is better: put `{code.name}.higher_is_better = True` "
            "(or False) after the function."
        )
    higher = bool(perfect > bad if higher is None else higher)
    ranking = perfect == bad_sets != bad
    return Metric(
        code.name, code.name, code.name, higher, function, ranking=ranking, every_score=ranking
    )
