"""One test of significance: a row of comparisons.csv."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from mlx.report.analysis.inference import ALPHA
from mlx.study.results.reading import Noise, Pipeline

MIN_FOLDS = 3
# With fewer, Wilcoxon's two-sided test cannot reach 0.05 whatever the scores.
MIN_DATASETS = 6
NO_METHOD = Pipeline("", "")  # Friedman's test is about no pair.

COLUMNS = (
    *("test", "dataset", "noise", "noise_rate", "metric"),
    *("editor_a", "classifier_a", "editor_b", "classifier_b"),
    *("n", "mean_a", "mean_b", "difference", "ci_low", "ci_high", "wins", "ties", "losses"),
    *("favours", "statistic", "p_value", "p_holm", "p_holm_editing", "note", "p_adjusted", "cut"),
)


@dataclass
class Comparison:
    """One test of method ``a`` against ``b``. docs/reference/report.md explains the fields."""

    test: str
    dataset: str | None  # None for a test across datasets.
    noise: Noise
    metric: str
    a: Pipeline = NO_METHOD
    b: Pipeline = NO_METHOD
    n: int = 0
    mean_a: float = math.nan
    mean_b: float = math.nan
    difference: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    wins: int | None = None
    ties: int | None = None
    losses: int | None = None
    favours: str = ""
    statistic: float = math.nan
    p_value: float = math.nan
    p_holm: float = math.nan
    p_holm_editing: float = math.nan
    note: str = ""
    p_adjusted: float = math.nan  # The one of the two that decides the pair's verdict.
    datasets_needed: int = 0  # Set if the datasets are too few for ``p_adjusted`` to pass.

    @property
    def is_tested(self) -> bool:
        return not math.isnan(self.p_adjusted)

    @property
    def favoured(self) -> Pipeline | None:
        """The method that is ahead, significantly or not."""
        return {"a": self.a, "b": self.b}.get(self.favours)

    @property
    def winner(self) -> Pipeline | None:
        """The significantly better method, if there is one. Every verdict rests on this."""
        return self.favoured if self.p_adjusted < ALPHA else None

    @property
    def is_better(self) -> bool:
        """Whether ``a`` is significantly better."""
        return self.winner == self.a

    @property
    def is_worse(self) -> bool:
        """Whether ``a`` is significantly worse."""
        return self.winner == self.b

    def swapped(self) -> "Comparison":
        """The same test as seen from ``b``."""
        return replace(
            self,
            a=self.b,
            b=self.a,
            mean_a=self.mean_b,
            mean_b=self.mean_a,
            difference=-self.difference,
            ci_low=-self.ci_high,
            ci_high=-self.ci_low,
            wins=self.losses,
            losses=self.wins,
            favours={"a": "b", "b": "a"}.get(self.favours, ""),
            statistic=-self.statistic,
        )

    def row(self) -> dict[str, Any]:
        row = vars(self) | {"noise": self.noise.label, "noise_rate": self.noise.rate}
        row["editor_a"], row["classifier_a"] = self.a
        row["editor_b"], row["classifier_b"] = self.b
        return row


def count_significant(pairs: Sequence[Comparison]) -> tuple[int, int]:
    """In how many of the pairs ``a`` is significantly better, and in how many worse."""
    return sum(pair.is_better for pair in pairs), sum(pair.is_worse for pair in pairs)
