"""The headlines: which method won, whether editing helped, and how sure that is."""

import math
from enum import StrEnum
from typing import NamedTuple

from mlx.metrics.table import TABLE
from mlx.report.analysis.comparison import MIN_DATASETS, Comparison, count_significant
from mlx.report.analysis.published import Match, match_published, reproduction
from mlx.report.analysis.ranking import Ranking
from mlx.report.analysis.study import Analysis
from mlx.report.analysis.wording import (
    capitalized,
    counted,
    decimals_for,
    joined,
    metric_name,
    number,
)
from mlx.report.tables.published_tables import unmatched_note
from mlx.study.results.reading import NONE, Noise, Pipeline


class Tag(StrEnum):
    """How sure a finding is."""

    SIGNIFICANT = "significant"
    PARTLY = "partly significant"
    UNCLEAR = "could be chance"
    BY_DATASET = "tested dataset by dataset"
    NO_WINNER = "no winner"
    TOO_FEW = "too few datasets"
    UNTESTED = "not tested"


class Headline(NamedTuple):
    """A headline, a tag for its certainty, and what the tables cannot show."""

    headline: str
    certainty: str = ""
    caveats: tuple[str, ...] = ()

    @property
    def sentence(self) -> str:
        """The headline with its certainty, as plain text."""
        if self.certainty in self.headline:
            return self.headline
        return f"{self.headline.removesuffix('.')} ({self.certainty})."


def findings(study: Analysis) -> dict[str, Headline]:
    """Headlines by topic. A caveat that holds for several is given with the first."""
    by_topic = _with_means(study)
    if study.results.run.published:
        by_topic["Published figures"] = _reproduced(study.own_cut or study)
    said = set[str]()
    for topic, finding in by_topic.items():
        by_topic[topic] = finding._replace(
            caveats=tuple(c for c in finding.caveats if c not in said)
        )
        said.update(finding.caveats)
    return by_topic


def _reproduced(study: Analysis) -> Headline:
    matches, others, unmatched = match_published(study.results)
    missed = [_beside_published(match) for match in matches if not match.is_reproduced]
    caveats = [f"Not reproduced: {joined(missed, 6)}."] if missed else []
    if others:
        caveats.append(f"Not run here: {joined(dict.fromkeys(row.method for row in others), 8)}.")
    if unmatched:
        caveats.append(unmatched_note(unmatched))
    headline = reproduction(matches) if matches else "No published figure matches a run here."
    return Headline(headline, "", tuple(caveats))


def _beside_published(match: Match) -> str:
    digits = decimals_for(match.row.value)
    figures = f"{number(match.ours, digits)} against {number(match.row.value, digits)}"
    return f"{match.method} on {match.row.dataset} ({metric_name(match.row.metric)} {figures})"


def _with_means(study: Analysis) -> dict[str, Headline]:
    """If the control is a sweep, the findings are about the means over sweeps."""
    if study.means is None:
        return _by_topic(study)
    of_means = {
        f"{topic} ({study.mean_over})": finding for topic, finding in _by_topic(study.means).items()
    }
    if study.results.control_is_swept:
        return of_means
    if len(study.means.results.run.classifiers) == len(study.results.run.classifiers):
        return _by_topic(study)  # Only editors are swept, and they have a finding already.
    topic, best = next(iter(of_means.items()))
    return _by_topic(study) | {topic: best}


def _by_topic(study: Analysis) -> dict[str, Headline]:
    """For the study's first noise setting, and then under the heaviest."""
    by_topic = {}
    best = "Best method" if len(study.results.methods) > 1 else "Result"
    rivals = dict.fromkeys(study.results.rival(method).editor for method in study.edited) or [NONE]
    for noise in study.main_noises:
        suffix = study.with_noise(noise)
        by_topic[best + suffix] = winner(study, noise)
        if against := against_control(study, noise):
            by_topic[f"Against the control{suffix}"] = against
        for rival in rivals:
            topic = "Editing" if rival == NONE else f"Editing against {rival}"
            if effect := effect_of_editing(study, noise, rival):
                by_topic[topic + suffix] = effect
    return by_topic


def winner(study: Analysis, noise: Noise) -> Headline:
    """The method that leads."""
    results, ranking = study.results, study.ranking(noise)
    metric = metric_name(results.metric)
    dataset = study.only_dataset_under(noise)
    if (leader := ranking.leader) is None:
        which = "" if dataset else " on enough datasets to be ranked"
        return Headline(f"No method finished all its jobs{which}, so there is no winner.")
    caveats = []
    left_out: list[object] = [method for method in results.methods if method not in ranking.methods]
    left_out += [name for name in results.datasets_under(noise) if name not in ranking.datasets]
    if left_out:
        caveats.append(f"Left out, because jobs failed or gave no {metric}: {joined(left_out)}.")
    if len(ranking.methods) == 1:
        return Headline(_alone(study, noise), "", tuple(caveats))
    classifier = results.run.classifiers[leader.classifier]
    if results.run.editor(leader.editor).swept or len(classifier.swept) > bool(
        classifier.tuned_from
    ):
        caveats.append("It was picked from a sweep by its test scores, so its score is optimistic.")
    leaders = ranking.sharing_rank_with(leader)
    if dataset:
        verb = "has" if len(leaders) == 1 else "tie for"
        claim = f"{verb} the best {metric} on {dataset}: {_score(study, dataset, noise, leader)}"
    else:
        verb = "ranks" if len(leaders) == 1 else "tie for"
        claim = f"{verb} first on {metric} over {counted(len(ranking.datasets), 'dataset')}"
    certainty, reasons = _certainty_of_lead(study, dataset, noise, ranking)
    return Headline(f"{joined(leaders)} {claim}.", certainty, (*reasons, *caveats))


def _score(study: Analysis, dataset: str, noise: Noise, method: Pipeline) -> str:
    outcome = study.results.outcome(dataset, noise, method)
    assert outcome is not None
    mean, std = outcome.means[study.results.metric], outcome.stds[study.results.metric]
    return number(mean) if math.isnan(std) else f"{number(mean)} ± {number(std)}"


def _alone(study: Analysis, noise: Noise) -> str:
    results, (datasets, (method,), _) = study.results, study.ranking(noise)
    low, *others = sorted(datasets, key=lambda d: results.score(d, noise, method, results.metric))
    reached = f"{_score(study, low, noise, method)} on {low}"
    if not others:
        return f"The {metric_name(results.metric)} of {method} is {reached}."
    highest = f"{_score(study, others[-1], noise, method)} on {others[-1]}"
    return f"The {metric_name(results.metric)} of {method} runs from {reached} to {highest}."


def _certainty_of_lead(
    study: Analysis, dataset: str | None, noise: Noise, ranking: Ranking
) -> tuple[Tag, list[str]]:
    """By the leader's test against each other method. With a control, some are not made."""
    leader, *rivals = ranking.average
    pairs = [pair for rival in rivals if (pair := study.pair(dataset, noise, leader, rival))]
    tested = [pair for pair in pairs if pair.is_tested]
    # The first in average rank may still lose to a rival head to head.
    if stronger := [pair.b for pair in tested if pair.is_worse]:
        return Tag.UNCLEAR, [f"Head to head, it is significantly worse than {joined(stronger)}."]
    if len(ranking.sharing_rank_with(leader)) > 1:
        return Tag.NO_WINNER, []
    if not tested or any(pair.datasets_needed for pair in tested):
        return _why_untested(pairs)
    if not all(pair.is_better for pair in tested):
        return Tag.UNCLEAR, []
    if untested := [rival for rival in rivals if not any(pair.b == rival for pair in tested)]:
        return Tag.PARTLY, [f"Its lead over {joined(untested)} is not tested, and could be chance."]
    return Tag.SIGNIFICANT, []


def _why_untested(pairs: list[Comparison]) -> tuple[Tag, list[str]]:
    if needed := max((pair.datasets_needed for pair in pairs), default=0):
        reason = f"It could be chance: for this many comparisons, a test needs {needed} datasets."
        return Tag.TOO_FEW, [reason]
    notes = [pair.note.removeprefix("not tested: ") for pair in pairs if pair.note]
    return Tag.UNTESTED, [
        f"With no p-value ({note}), a lead could be chance." for note in notes[:1]
    ]


def against_control(study: Analysis, noise: Noise) -> Headline | None:
    """How many methods the control beats and loses to; None for a study without a control."""
    results = study.results
    if not results.controls:
        return None
    name, metric = results.run.control, metric_name(results.metric)
    dataset = study.only_dataset_under(noise)
    tests = (study.with_control(dataset, noise, method) for method in results.controls)
    pairs = [pair for pair in tests if pair and pair.n]
    if not pairs:
        return Headline(f"No method finished beside the control {name}.")
    total = counted(len(results.controls), "other method")
    n_better, n_beaten = count_significant(pairs)
    counts = {"better": n_beaten, "worse": n_better}
    if verdicts := [f"{word} than {count}" for word, count in counts.items() if count]:
        certainty = Tag.SIGNIFICANT if n_better + n_beaten == len(results.controls) else Tag.PARTLY
        return Headline(
            f"On {metric}, {name} is significantly {joined(verdicts)} of {total}.", certainty
        )
    ahead = sum(pair.favours == "b" for pair in pairs)
    headline = f"Head to head on {metric}, {name} is ahead of {ahead} of {total}."
    if any(pair.is_tested and not pair.datasets_needed for pair in pairs):
        return Headline(headline, Tag.UNCLEAR)
    certainty, reasons = _why_untested(pairs)
    return Headline(headline, certainty, tuple(reasons))


def effect_of_editing(study: Analysis, noise: Noise, rival: str = NONE) -> Headline | None:
    """What the editors with this rival changed in the leading metric; None without editors."""
    results = study.results
    if not any(method.edited for method in results.methods):
        return None
    if not study.edited:
        advice = "Add none to the config's editors, to run each classifier unedited too."
        return Headline("The study cannot say whether editing helped.", "", (advice,))

    def tests(dataset: str | None) -> list[Comparison]:
        return [pair for pair in study.editing(dataset, noise) if pair.b.editor == rival]

    within = [pair for name in results.datasets for pair in tests(name)]
    across = [pair for pair in tests(None) if pair.n >= MIN_DATASETS and not pair.datasets_needed]
    if not within:
        return Headline("No classifier finished both with and without editing.")
    cases = across or within
    caveats = []
    if len(cases) > 1:
        where = "" if across or study.only_dataset else " on one dataset"
        caveats.append(f"A case is one editor with one classifier{where}.")
    if any(pair.favours == "a" and _has_fixed_cut(study, pair.a) for pair in cases):
        caveats.append("With a fixed cut, a gain may only come from predicting more labels.")
    if any(pair.winner for pair in cases):
        certainty = Tag.SIGNIFICANT if across or study.only_dataset else Tag.BY_DATASET
        headline = _significant_change(cases, metric_name(results.metric))
    elif any(pair.is_tested for pair in cases):
        certainty = Tag.UNCLEAR
        headline = _observed_change(study, cases, "could be chance")
    else:
        certainty, reasons = _why_untested(cases)
        headline = _observed_change(study, cases, "is not tested")
        caveats = [*reasons, *caveats]
    return Headline(headline, certainty, tuple(caveats))


def _has_fixed_cut(study: Analysis, method: Pipeline) -> bool:
    """Whether the leading metric depends on a cut that was not learned."""
    metric = study.results.metric
    if not study.multilabel or (metric in TABLE and TABLE[metric].ranking):
        return False
    about = study.results.run.classifiers[method.classifier]
    return about.threshold == "own" and about.method not in ("auto", "label-tree")


def _in_cases(count: int, cases: list[Comparison]) -> str:
    if len(cases) == 1:
        return ""
    if count == len(cases) == 2:
        return " in both cases"
    return f" in {'all' if count == len(cases) else f'{count} of'} {len(cases)} cases"


def _observed_change(study: Analysis, cases: list[Comparison], doubt: str) -> str:
    """A headline that gives the direction first: a test with few folds can miss a large gain."""
    results, name = study.results, metric_name(study.results.metric)
    better, worse = (sum(pair.favours == side for pair in cases) for side in "ab")
    if not (better or worse):
        return f"Editing did not change {name}."
    is_higher = (better >= worse) == (results.direction(results.metric) > 0)
    mostly, otherwise = ("higher", "lower") if is_higher else ("lower", "higher")
    change = f"{mostly} after editing{_in_cases(max(better, worse), cases)}"
    if better and worse:
        change += f" and {otherwise} in {min(better, worse)}"
    return f"{capitalized(name)} is {change}, but that {doubt}."


def _significant_change(cases: list[Comparison], metric: str) -> str:
    """A headline for cases of which at least one is significant."""
    if headline := _naming_editors(cases, metric):
        return headline
    helped, hurt = count_significant(cases)
    effect = f"{'improved' if helped else 'worsened'} {metric}{_in_cases(helped or hurt, cases)}"
    editors = _by_editor([pair for pair in cases if pair.winner])
    if helped and hurt:
        effect += f", and worsened it in {hurt}"
    elif len(editors) < len(_by_editor(cases)):
        effect += f", with {joined(editors)}"
    return f"Editing significantly {effect}."


def _by_editor(cases: list[Comparison]) -> dict[str, list[Comparison]]:
    by_editor: dict[str, list[Comparison]] = {}
    for pair in cases:
        by_editor.setdefault(pair.a.editor, []).append(pair)
    return by_editor


def _naming_editors(cases: list[Comparison], metric: str) -> str | None:
    """A headline for several editors, if one has all the gains and one has all the losses.

    A count over all of them would blame a good editor for what a bad one did.
    """
    editors = _by_editor(cases)
    improving = {editor: count_significant(pairs)[0] for editor, pairs in editors.items()}
    worsening = {editor: count_significant(pairs)[1] for editor, pairs in editors.items()}
    clauses: list[str] = []
    for verb, counts in (("improved", improving), ("worsened", worsening)):
        responsible = [editor for editor in editors if counts[editor]]
        if len(responsible) > 1 or len(editors) == 1:
            return None
        for editor in responsible:
            count, total = counts[editor], len(editors[editor])
            share = f" in {'all' if count == total else count} of its {total} cases"
            effect = f"{verb} it" if clauses else f"significantly {verb} {metric}"
            clauses.append(f"{editor} {effect}{share if total > 1 else ''}")
    return f"Editing with {', and '.join(clauses)}."
