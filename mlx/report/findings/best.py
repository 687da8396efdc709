"""Which method is best, and how sure that is, in plain sentences."""

import math

from mlx.analysis.comparison import MIN_DATASETS
from mlx.analysis.inference import ALPHA
from mlx.analysis.ranking import Ranking, best_methods
from mlx.analysis.study import Analysis
from mlx.analysis.wording import counted, joined, metric_name, number, p_phrase
from mlx.report.findings.finding import Caveat, Finding, Tag, no_test, too_few_datasets
from mlx.results.reading import Noise, Pipeline


def winner(study: Analysis, noise: Noise) -> Finding:
    """The method that leads. With a control, the tests are told in a finding of their own."""
    results = study.results
    ranking = study.ranking(noise)
    leader = ranking.leader
    if leader is None:
        which = "" if study.only_dataset_under(noise) else " on enough datasets to be ranked"
        return Finding(f"No method finished all its jobs{which}, so there is no winner.")
    if len(ranking.methods) == 1:
        finding = _alone(study, noise)
    elif study.only_dataset_under(noise):
        finding = _on_one_dataset(study, noise)
    else:
        finding = _on_many_datasets(study, noise)

    left_out = [method for method in results.methods if method not in ranking.methods]
    left_out_data = [name for name in results.datasets_under(noise) if name not in ranking.datasets]
    if left_out or left_out_data:
        finding.details.append(
            "Left out of the ranking, because jobs failed or gave no "
            f"{metric_name(results.metric)}: {joined([*left_out, *left_out_data])}."
        )
    if results.run.editor(leader.editor).swept or results.run.classifiers[leader.classifier].swept:
        finding.details.append(
            Caveat("This was picked from a sweep by its test scores, so its score is optimistic.")
        )
    return finding


def _score(study: Analysis, dataset: str, noise: Noise, method: Pipeline) -> str:
    outcome = study.results.outcome(dataset, noise, method)
    assert outcome is not None
    mean, std = outcome.means[study.results.metric], outcome.stds[study.results.metric]
    return number(mean) if math.isnan(std) else f"{number(mean)} ± {number(std)}"


def _alone(study: Analysis, noise: Noise) -> Finding:
    results, (datasets, (method,), _) = study.results, study.ranking(noise)
    name = metric_name(results.metric)
    low, *others = sorted(datasets, key=lambda d: results.score(d, noise, method, results.metric))
    reached = f"{_score(study, low, noise, method)} on {low}"
    if others:
        reached = f"from {reached} to {_score(study, others[-1], noise, method)} on {others[-1]}"
    why = "The study has one method" if len(results.methods) == 1 else "Only this method is ranked"
    return Finding(
        f"The {name} of {method} {'runs' if others else 'is'} {reached}.",
        details=[f"{why}, so there is nothing to compare it with."],
    )


def _on_one_dataset(study: Analysis, noise: Noise) -> Finding:
    ranking = study.ranking(noise)
    (dataset,) = ranking.datasets
    leader, second, *_ = ranking.average
    leaders = ranking.sharing_rank_with(leader)
    finding = Finding(
        f"{joined(leaders)} {'has' if len(leaders) == 1 else 'tie for'} the best "
        f"{metric_name(study.results.metric)} on {dataset}: "
        f"{_score(study, dataset, noise, leader)}."
    )
    if study.results.controls:
        return finding
    pair = study.pair(dataset, noise, leader, second)
    assert pair is not None
    if len(leaders) == 1:
        higher = pair if pair.difference > 0 else pair.swapped()
        gap = f"Next is {second}, {number(higher.difference)} behind"
        if not math.isnan(higher.ci_low):
            gap += f" (unadjusted 95% interval {number(higher.ci_low)} to {number(higher.ci_high)})"
        finding.details.append(f"{gap}.")
    _add_certainty(finding, study, dataset, noise)
    return finding


def _on_many_datasets(study: Analysis, noise: Noise) -> Finding:
    results, ranking = study.results, study.ranking(noise)
    leader, *rivals = ranking.average
    leaders, n = ranking.sharing_rank_with(leader), len(ranking.datasets)
    finding = Finding(
        f"{joined(leaders)} {'ranks' if len(leaders) == 1 else 'tie for'} first on "
        f"{metric_name(results.metric)} over {counted(n, 'dataset')}."
    )
    best = {name: best_methods(results, name, noise, results.metric) for name in ranking.datasets}
    finding.details.append(_standing(ranking, sum(leader in methods for methods in best.values())))
    if results.controls:
        return finding
    if n >= MIN_DATASETS:
        _add_certainty(finding, study, None, noise)
        if friedman := study.friedman(noise):
            differ = "differ" if friedman.p_value < ALPHA else "are not shown to differ"
            finding.details.append(
                f"Taken together, the methods {differ} "
                f"(Friedman's test, {p_phrase(friedman.p_value)})."
            )
        if finding.certainty == Tag.TOO_FEW and (outranked := study.outranked(noise, leader)):
            finding.details.append(f"Nemenyi's test puts {leader} ahead of {joined(outranked)}.")
        return finding

    finding.certainty = Tag.TOO_FEW
    pair = study.pair(None, noise, leader, rivals[0])
    if pair and pair.datasets_needed:
        finding.details.append(too_few_datasets(pair))
    ahead = [name for name in best if all(study.beats(name, noise, leader, r) for r in rivals)]
    behind = [name for name in best if study.beats(name, noise, best[name][0], leader)]
    who = leader if len(leaders) > 1 else "It"
    if ahead:
        finding.details.append(f"{who} is significantly ahead of all others on {joined(ahead, 5)}.")
    if behind:
        finding.details.append(f"{who} is significantly behind the best on {joined(behind, 5)}.")
    return finding


def _standing(ranking: Ranking, n_won: int) -> str:
    """The average ranks of the first and the next. The first is the best on ``n_won`` datasets."""
    average = ranking.average
    methods = list(average)
    leader = methods[0]
    n_leaders = len(ranking.sharing_rank_with(leader))
    rank = f"an average rank of {number(average[leader], 2)}"
    text = f"Among {len(methods)} methods, "
    if n_leaders > 1:
        text += f"the leaders share {rank}."
    else:
        datasets = counted(len(ranking.datasets), "dataset")
        text += f"{leader} has {rank} and the best score on {n_won} of {datasets}."
    if n_leaders < len(methods):
        seconds = ranking.sharing_rank_with(methods[n_leaders])
        verb = "are" if len(seconds) > 1 else "is"
        text += f" Next {verb} {joined(seconds)}, with {number(average[seconds[0]], 2)}."
    return text


def _add_certainty(finding: Finding, study: Analysis, dataset: str | None, noise: Noise) -> None:
    """Tag the finding, and say how the leader fares in its test against each other method."""
    ranking = study.ranking(noise)
    leader, *rivals = ranking.average
    tied = ranking.sharing_rank_with(leader)[1:]
    pairs = {rival: pair for rival in rivals if (pair := study.pair(dataset, noise, leader, rival))}
    tested = {rival: pair for rival, pair in pairs.items() if pair.is_tested}
    if not tested:
        finding.certainty = Tag.UNTESTED
        finding.details.append(no_test(pairs[rivals[0]]))
        return
    test = "Wilcoxon's test"
    if dataset:
        test = f"corrected t-test on {pairs[rivals[0]].n} paired folds"
    if len(rivals) > 1:
        test += ", Holm-adjusted"
    beaten = [rival for rival, pair in tested.items() if pair.is_better]
    if len(beaten) == len(rivals) and not tied:
        finding.certainty = Tag.SIGNIFICANT
        worst, whom = p_phrase(max(pair.p_adjusted for pair in tested.values())), ""
        if len(rivals) > 1:
            worst, whom = f"the largest {worst}", " over every other method"
        finding.details.append(f"The lead{whom} is significant ({test}: {worst}).")
        return

    hopeless = [rival for rival, pair in tested.items() if pair.datasets_needed]
    # The first in average rank may still lose to a rival head to head.
    stronger = [rival for rival, pair in tested.items() if pair.is_worse]
    close = [rival for rival in tested if rival not in beaten + hopeless + stronger]
    untested = [rival for rival in rivals if rival not in tested]
    if untested and not (close or hopeless or stronger):
        finding.certainty = Tag.PARTLY
    elif tied:
        finding.certainty = Tag.NO_WINNER
    else:
        finding.certainty = Tag.TOO_FEW if hopeless else Tag.UNCLEAR
    if hopeless:
        finding.details.append(
            f"{too_few_datasets(tested[hopeless[0]])} Naming a control makes fewer comparisons."
        )
    if stronger:
        finding.details.append(
            f"But {leader} is significantly worse than {joined(stronger)} ({test})."
        )
    if close:
        evidence = f"({test}: {p_phrase(tested[close[0]].p_adjusted)})"
        if close[0] in tied:
            sentence = f"The test does not separate {leader} from {close[0]} {evidence}"
            likewise = "or from"
        else:
            sentence = f"The lead over {close[0]} could be chance {evidence}"
            likewise = "and so could that over"
        if len(close) > 1:
            sentence += f", {likewise} {counted(len(close) - 1, 'other')}"
        finding.details.append(f"{sentence}.")
    if untested:
        finding.details.append(f"It could not be tested against {joined(untested)}.")
    if beaten:
        whom = joined(beaten) if len(beaten) < 3 else f"{len(beaten)} of the {len(rivals)} others"
        finding.details.append(f"{leader if tied else 'It'} is significantly better than {whom}.")
