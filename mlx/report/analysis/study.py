"""A study's results with their tests, arranged for looking up."""

import math
from dataclasses import replace
from functools import cached_property

from mlx.report.analysis.comparison import NO_METHOD, Comparison
from mlx.report.analysis.ranking import Ranking, rank_methods
from mlx.report.analysis.wording import joined, metric_title
from mlx.study.results.reading import CLEAN, Noise, Pipeline, Results
from mlx.study.results.sweeps import label_without, numbers_in

# With one label a row, each of these equals accuracy or follows from it.
_SAME_AS_ACCURACY = {"hamming_loss", "precision", "recall", "f1", "subset_accuracy"}
_SAME_AS_ACCURACY |= {"micro_f1", "micro_precision", "micro_recall"}
_CONVENTIONS = {"mulan": "MULAN", "sklearn": "scikit-learn"}


class Analysis:
    """A study's results, with its rankings and tests.

    ``means`` is the same study with each sweep of numbers as one method, if that leaves several.
    If the study added tuned cuts, this is about those, and ``own_cut`` about the stated ones.
    """

    def __init__(
        self, results: Results, comparisons: list[Comparison], means: "Analysis | None" = None
    ) -> None:
        self.results, self.comparisons, self.means = results, comparisons, means
        self.own_cut: Analysis | None = None
        self._rankings: dict[tuple[Noise, str], Ranking] = {}
        self._tests = {
            (pair.dataset, pair.noise, pair.metric, pair.a, pair.b): pair
            for pair in comparisons
            if pair.test != "nemenyi"
        }

    def led_by(self, metric: str) -> "Analysis":
        """The same study with another leading metric."""
        run = self.results.run.model_copy(update={"metric": metric})
        means = self.means.led_by(metric) if self.means else None
        return Analysis(replace(self.results, run=run), self.comparisons, means)

    @cached_property
    def mean_over(self) -> str:
        """What ``means`` averages, in words."""
        run = self.results.run
        parameters = (
            name
            for about in (*run.editors.values(), *run.classifiers.values())
            for name in numbers_in(about.swept)
        )
        return f"mean over {joined(dict.fromkeys(parameters))}"

    @cached_property
    def tests_made(self) -> set[str]:
        """The tests of pairs that gave a p-value somewhere."""
        return {pair.test for pair in self.comparisons if pair.is_tested}

    @cached_property
    def complete_datasets(self) -> list[str]:
        """The datasets that are ranked under every noise setting, whose means compare."""
        datasets = self.results.datasets
        for noise in self.results.noises:
            if ranked := self.ranking(noise).datasets:
                datasets = [name for name in datasets if name in ranked]
        return datasets

    @cached_property
    def main_noises(self) -> list[Noise]:
        """The first noise setting, which is clean labels if there are any, and the heaviest.

        The heaviest is chosen among those that the most datasets have, since each may have its own.
        """
        results = self.results

        def weight(noise: Noise) -> tuple[float, ...]:
            numbers = numbers_in(results.run.noise_facts(noise.label).params).values()
            return len(results.datasets_under(noise)), noise.rate, *numbers

        first, *others = results.noises
        return [first, max(others, key=weight)] if others else [first]

    @cached_property
    def metrics(self) -> list[str]:
        """The metrics worth a table, the leading one first."""
        results = self.results
        hidden = set() if self.multilabel else _SAME_AS_ACCURACY - {results.metric}
        metrics = [metric for metric in results.metrics if metric not in hidden]
        if wanted := results.run.config.get("tables"):
            metrics = [m for m in dict.fromkeys([results.metric, *wanted]) if m in results.metrics]
        return sorted(metrics, key=lambda metric: metric != results.metric)

    @cached_property
    def multilabel(self) -> bool:
        """Whether any dataset is multi-label."""
        return any(self.results.run.datasets[name].multilabel for name in self.results.datasets)

    @cached_property
    def edited(self) -> list[Pipeline]:
        """The edited methods whose classifier also ran without an editor, or after its rival."""
        methods = set(self.results.methods)
        return [m for m in self.results.methods if m.edited and self.results.rival(m) in methods]

    @property
    def only_dataset(self) -> str | None:
        """The dataset, if there is just one. So ``pair`` takes this for the study as a whole."""
        return self.results.datasets[0] if len(self.results.datasets) == 1 else None

    def only_dataset_under(self, noise: Noise) -> str | None:
        """The same for one noise setting, since a dataset may have noise of its own."""
        first, *others = self.results.datasets_under(noise)
        return None if others else first

    def ranking(self, noise: Noise, metric: str = "") -> Ranking:
        key = noise, metric or self.results.metric
        if key not in self._rankings:
            self._rankings[key] = rank_methods(self.results, *key)
        return self._rankings[key]

    def pair(
        self, dataset: str | None, noise: Noise, a: Pipeline, b: Pipeline, metric: str = ""
    ) -> Comparison | None:
        """The test of ``a`` against ``b`` within ``dataset``, or across all datasets for None."""
        setting = dataset, noise, metric or self.results.metric
        if pair := self._tests.get((*setting, a, b)):
            return pair
        opposite = self._tests.get((*setting, b, a))
        return opposite.swapped() if opposite else None

    def editing(self, dataset: str | None, noise: Noise) -> list[Comparison]:
        """Each classifier after editing (a) against its rival (b), where both have scores."""
        pairs = (self.with_rival(dataset, noise, method) for method in self.edited)
        return [pair for pair in pairs if pair and pair.n]

    def with_rival(
        self, dataset: str | None, noise: Noise, method: Pipeline, metric: str = ""
    ) -> Comparison | None:
        """The test of an edited method (a) against its rival (b)."""
        return self.pair(dataset, noise, method, self.results.rival(method), metric)

    def with_control(
        self, dataset: str | None, noise: Noise, method: Pipeline, metric: str = ""
    ) -> Comparison | None:
        """The test of a method (a) against its control (b)."""
        control = self.results.controls.get(method)
        return self.pair(dataset, noise, method, control, metric) if control else None

    def rivals(self, noise: Noise) -> dict[Pipeline, Pipeline]:
        """What the standings test each method against: its control, or else the leader."""
        if self.results.controls:
            return self.results.controls
        leader = self.ranking(noise).leader
        return {method: leader for method in self.results.methods if leader and method != leader}

    def friedman(self, noise: Noise, metric: str = "") -> Comparison | None:
        """The test of whether any methods differ in rank, by default on the leading metric."""
        return self.pair(None, noise, NO_METHOD, NO_METHOD, metric)

    def apart_from_threshold(self, method: Pipeline) -> tuple[Pipeline, str]:
        """The method without a swept threshold in its name, and that threshold ("" if unswept)."""
        about = self.results.run.classifiers[method.classifier]
        if "threshold" not in about.swept:
            return method, ""
        family = Pipeline(method.editor, label_without(about, ["threshold"]))
        return family, str(about.swept["threshold"])

    def editor_name(self, method: Pipeline) -> str:
        """The editor as a finder of wrong rows. Only a tuned one depends on the classifier."""
        tuned = self.results.run.editor(method.editor).tune
        return f"{method.editor}, tuned for {method.classifier}" if tuned else method.editor

    def heading(self, metric: str = "") -> str:
        """A metric's title, with an arrow that points to the better values."""
        metric = metric or self.results.metric
        arrow = "↑" if self.results.direction(metric) > 0 else "↓"
        return f"{metric_title(metric)} {arrow}"

    def validation(self, dataset: str) -> str:
        """How a dataset was divided, in words."""
        about = self.results.run.datasets[dataset]
        if about.validation == "split":
            return "one train/test split"
        kind = {"group": " by group", "time": " in time order"}.get(about.validation, "")
        splits = f"{about.folds} folds{kind}"
        if about.holdout:
            shares = f"{100 * (1 - about.holdout):g}/{100 * about.holdout:g}"
            if about.repeats == 1:
                return f"one {shares} split{kind}"
            splits, planned = f"{about.repeats} random {shares} splits{kind}", about.repeats
        elif about.repeats == 1:
            return splits
        else:
            splits, planned = f"{about.repeats} × {splits}", about.repeats * about.folds
        distinct = len(self.results.distinct_folds[dataset])
        return f"{splits} ({distinct} distinct)" if 0 < distinct < planned else splits

    def protocol(self, dataset: str) -> str:
        """How a dataset was divided, and what it is scored against if that is not its labels."""
        about = self.results.run.datasets[dataset]
        if about.gold or about.annotators:
            truth = "gold" if about.gold else "the vote"
            return f"{self.validation(dataset)}, scored against {truth}"
        return self.validation(dataset)

    def corrupted(self, noise: Noise, dataset: str | None = None) -> str:
        """The share of training rows that noise really changed; over datasets, its range."""
        by_dataset = {
            key.dataset: round(100 * outcome.means["corrupted"])
            for key, outcome in self.results.outcomes.items()
            if key.noise == noise and dataset in (None, key.dataset)
            if not (outcome.failed or math.isnan(outcome.means["corrupted"]))
        }
        if noise == CLEAN or not by_dataset:
            return ""
        low, high = min(by_dataset.values()), max(by_dataset.values())
        return f"{low}%" if low == high else f"{low}–{high}%"

    def with_noise(self, noise: Noise) -> str:
        """The end of a title, which names the noise if the study adds any."""
        return f", with {noise}" if self.results.has_noise else ""

    def noise_title(self, noise: Noise, dataset: str | None = None) -> str:
        """The noise that was asked for, with what it really changed."""
        share = self.corrupted(noise, dataset)
        return f"{noise} ({share} of rows changed)" if share else str(noise)

    @cached_property
    def scoring(self) -> str:
        """Sentences on how the scores were made, for the note of a table."""
        run = self.results.run
        source = _CONVENTIONS.get(run.conventions, run.conventions)
        text = f"Metrics follow the conventions of {source}."
        by_rule: dict[object, list[str]] = {}
        by_base: dict[str, list[str]] = {}
        for about in run.classifiers.values():
            if "threshold" not in about.swept:
                by_rule.setdefault(about.threshold, []).append(about.entry)
            if "base" in about.params and "base" not in about.swept:
                by_base.setdefault(about.params["base"], []).append(about.entry)
        with_own_cut = joined(dict.fromkeys(by_rule.pop("own", [])), 12)
        if len(by_rule) == 1 and not any("threshold" in c.swept for c in run.classifiers.values()):
            exception = f", except for {with_own_cut}" if with_own_cut else ""
            text += f" The threshold is {next(iter(by_rule))}{exception}."
        for base, names in by_base.items():
            text += f" The base of {joined(dict.fromkeys(names), 12)} is {base}."
        if gold := [name for name in self.results.datasets if run.datasets[name].gold]:
            text += f" On {joined(gold)}, test rows are scored against verified labels."
        return text
