"""Which methods are compared with which, by what test: the rows of comparisons.csv."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._runtime.files import check_outputs, write_csv, writing
from mlx.report.analysis import inference, rank_tests
from mlx.report.analysis.comparison import COLUMNS, MIN_DATASETS, MIN_FOLDS, Comparison
from mlx.report.analysis.inference import ALPHA, TOLERANCE
from mlx.report.analysis.ranking import Ranking, best_methods, rank_methods, score_matrix
from mlx.report.analysis.study import Analysis
from mlx.study.results.means import over_sweeps
from mlx.study.results.reading import CLEAN, Noise, Pipeline, Results, read_results
from mlx.study.results.store import Store

ALL_PAIRS_UP_TO = 10

_TOO_FEW_DATASETS = f"too few datasets: a test needs {MIN_DATASETS}"


def write_comparisons(
    folder: Path, metric: str | None = None, control: str | None = None
) -> Analysis:
    """Write comparisons.csv and mean_comparisons.csv from a result folder's scores.

    ``metric`` and ``control`` are those of ``read_results``.
    """
    study = analyse(read_results(folder, metric, control))
    views = {"own": study.own_cut, "tuned": study} if study.own_cut else {"": study}
    means = {cut: view.means for cut, view in views.items() if view.means}
    of_means = folder / "mean_comparisons.csv"
    check_outputs([folder / "comparisons.csv", of_means], Store(folder).inputs(), force=True)
    write_csv(folder / "comparisons.csv", _rows(views), COLUMNS)
    if means:
        write_csv(of_means, _rows(means), COLUMNS)
    else:
        with writing(of_means):
            of_means.unlink(missing_ok=True)
    return study


def _rows(by_cut: Mapping[str, Analysis]) -> Iterator[dict[str, object]]:
    for cut, study in by_cut.items():
        for pair in study.comparisons:
            yield pair.row() | {"cut": cut}


def analyse(results: Results) -> Analysis:
    """Run every test of a study. If it added tuned cuts, those take the place of the own ones."""
    classifiers = results.run.classifiers
    added = {label: about.tuned_from for label, about in classifiers.items() if about.tuned_from}
    if not results.summary["classifier"].isin(added).any():
        return _tested(results.without(added))
    study = _tested(results.without(added.values()))
    if not results.summary["classifier"].isin(added).all():
        study.own_cut = _tested(results.without(added))
    return study


def _tested(results: Results) -> Analysis:
    means = over_sweeps(results)
    of_means = Analysis(means, list(_compare(means))) if means else None
    return Analysis(results, list(_compare(results)), of_means)


def _compare(results: Results) -> Iterator[Comparison]:
    """Noise settings are never mixed or compared with each other."""
    if len(results.methods) < 2:
        return
    for noise in results.noises:
        for dataset in results.datasets:
            yield from _within(results, dataset, noise)
        if len(results.datasets) > 1:
            for metric in results.metrics:
                yield from _across(results, noise, metric)


def _pairs(results: Results, methods: Sequence[Pipeline], leader: Pipeline | None) -> Array:
    """The positions (a, b) in ``methods`` of the pairs to test.

    With a control or many methods, those are each method against itself unedited, and against its
    control or else the leader. In a before-and-after pair a is the edited method, and otherwise
    it is the later one.
    """
    place = {method: i for i, method in enumerate(methods)}
    editing = {(i, place.get(results.rival(method), i)) for method, i in place.items()}
    if len(methods) <= ALL_PAIRS_UP_TO and not results.controls:
        chosen = {(a, b) for a in range(len(methods)) for b in range(a)}
    else:
        rivals = results.controls or dict.fromkeys(methods, leader)
        chosen = set()
        for method, i in place.items():
            if (rival := rivals.get(method)) in place:
                chosen.add((max(i, place[rival]), min(i, place[rival])))
    chosen = editing | {(a, b) for a, b in chosen if (b, a) not in editing}
    return np.array([(a, b) for a, b in sorted(chosen) if a != b], dtype=int).reshape(-1, 2)


def _describe(
    template: Comparison, methods: Sequence[Pipeline], pairs: Array, scores: Array, direction: int
) -> tuple[list[Comparison], Array]:
    """Each pair's means, wins and losses, and the (pairs, folds) differences that a test takes.

    ``scores`` has a row for each method, and a column for each fold or dataset.
    """
    first, second = scores[pairs[:, 0]], scores[pairs[:, 1]]
    differences = first - second
    paired = ~np.isnan(differences)
    gains = direction * differences
    columns = (
        paired.sum(axis=1),
        first.sum(axis=1, where=paired),
        second.sum(axis=1, where=paired),
        (gains > TOLERANCE).sum(axis=1),
        (gains < -TOLERANCE).sum(axis=1),
    )
    setting = template.test, template.dataset, template.noise, template.metric
    comparisons = []
    for (a, b), n, sum_a, sum_b, wins, losses in zip(
        pairs.tolist(), *(column.tolist() for column in columns), strict=True
    ):
        pair = Comparison(*setting, methods[a], methods[b], n)
        if n:
            pair.mean_a, pair.mean_b, pair.difference = sum_a / n, sum_b / n, (sum_a - sum_b) / n
            pair.wins, pair.ties, pair.losses = wins, n - wins - losses, losses
            pair.favours = _side(direction * pair.difference)
        comparisons.append(pair)
    return comparisons, differences


def _side(gain: float) -> str:
    if abs(gain) <= TOLERANCE:
        return ""
    return "a" if gain > 0 else "b"


def _adjust(results: Results, comparisons: Sequence[Comparison], n_methods: int) -> None:
    """Holm's correction in both families. A pair that is in both takes the later verdict."""
    controls = results.controls
    tested = [pair for pair in comparisons if not math.isnan(pair.p_value)]
    editing = [pair for pair in tested if results.rival(pair.a) == pair.b]
    if controls:
        with_control = set(map(frozenset, controls.items()))
        main = [pair for pair in tested if frozenset((pair.a, pair.b)) in with_control]
        families = [(editing, "p_holm_editing", len(editing)), (main, "p_holm", len(main))]
    else:
        # The best method is picked after seeing the scores, so every pair counts, listed or not.
        n_pairs = max(len(tested), math.comb(n_methods, 2))
        families = [(tested, "p_holm", n_pairs), (editing, "p_holm_editing", len(editing))]
    # The later family is the narrower question, which was asked before the scores were seen.
    for family, column, size in families:
        _holm(family, column, size)


def _holm(family: Sequence[Comparison], column: str, size: int) -> None:
    adjusted = inference.holm(np.array([pair.p_value for pair in family]), size).tolist()
    needed = _datasets_needed(size)
    hopeless = all(pair.test == "wilcoxon" and pair.n < needed for pair in family)
    for pair, p_value in zip(family, adjusted, strict=True):
        setattr(pair, column, p_value)
        pair.p_adjusted = p_value
        pair.datasets_needed = needed if hopeless else 0
        pair.note = f"too few datasets: after adjustment a test needs {needed}" if hopeless else ""


def _datasets_needed(family_size: int) -> int:
    """On n datasets Wilcoxon's smallest p is 2 / 2ⁿ, and Holm's first step multiplies it."""
    return next(n for n in count(MIN_DATASETS) if family_size * 2 / 2**n < ALPHA)


def _within(results: Results, dataset: str, noise: Noise) -> Iterator[Comparison]:
    """Corrected t-tests on one dataset, for every metric."""
    outcomes = results.outcomes_on(dataset, noise)
    methods = list(outcomes)
    # A split that comes up again in a later repeat is no new evidence.
    values = results.by_fold(dataset, noise, [*results.metrics, "n_train", "n_test"])
    if np.isnan(values).all():
        return
    n_train, n_test = np.nansum(np.fmax.reduce(values[..., -2:], axis=0), axis=0)
    test_over_train = n_test / n_train
    values[[outcome.failed > 0 for outcome in outcomes.values()]] = np.nan
    scores = values[..., :-2].transpose(2, 0, 1)
    # Repeats of a split share their test rows, so they say nothing of sampling error.
    one_split = results.run.datasets[dataset].validation == "split"
    # Each period is trained on the ones before it, so their scores are no random sample.
    in_time = results.run.datasets[dataset].validation == "time"

    for metric, by_fold in zip(results.metrics, scores, strict=True):
        leaders = best_methods(results, dataset, noise, metric)
        if not leaders:
            continue
        template = Comparison("corrected-t", dataset, noise, metric)
        pairs = _pairs(results, methods, leaders[0])
        comparisons, differences = _describe(
            template, methods, pairs, by_fold, results.direction(metric)
        )
        for pair in comparisons:
            if outcomes[pair.a].failed or outcomes[pair.b].failed:
                pair.note = "not tested: some jobs failed"
            elif not pair.n:
                pair.note = "not tested: a method lacks this metric"
            elif one_split:
                pair.note = "a single split: a test needs folds"
            elif in_time:
                pair.note = "not tested: folds in time are not a random sample"
            elif pair.n < MIN_FOLDS:
                unit = "repeats" if results.run.datasets[dataset].holdout else "folds"
                pair.note = f"too few {unit}: a test needs {MIN_FOLDS}"
        tested = [i for i, pair in enumerate(comparisons) if not pair.note]
        if tested:
            test = inference.corrected_t_test(differences[tested], test_over_train)
            for i, t, p, margin in zip(tested, *(part.tolist() for part in test), strict=True):
                pair = comparisons[i]
                pair.statistic, pair.p_value = t, p
                pair.ci_low, pair.ci_high = pair.difference - margin, pair.difference + margin
                if math.isnan(p):
                    pair.note = "not tested: the difference is the same in every fold"
            _adjust(results, comparisons, int(np.isfinite(by_fold).any(axis=1).sum()))
        yield from comparisons


def _signed_rank_tests(
    pairs: Sequence[Comparison], differences: Array, direction: int, family_size: int
) -> None:
    for pair, by_dataset in zip(pairs, differences, strict=True):
        if pair.n < MIN_DATASETS:
            pair.note, pair.datasets_needed = _TOO_FEW_DATASETS, _datasets_needed(family_size)
        else:
            pair.statistic, pair.p_value = inference.wilcoxon(by_dataset[~np.isnan(by_dataset)])
            pair.favours = _side(direction * pair.statistic)


def against_one(
    methods: Sequence[Pipeline], scores: Array, one: int, direction: int, family_size: int
) -> list[Comparison]:
    """Wilcoxon's test of each other method against this one, from (methods, datasets) scores."""
    places = np.array([(i, one) for i in range(len(methods)) if i != one]).reshape(-1, 2)
    template = Comparison("wilcoxon", None, CLEAN, "")
    pairs, differences = _describe(template, methods, places, scores, direction)
    _signed_rank_tests(pairs, differences, direction, family_size)
    _holm([pair for pair in pairs if not math.isnan(pair.p_value)], "p_holm", family_size)
    return pairs


def _across(results: Results, noise: Noise, metric: str) -> Iterator[Comparison]:
    """Wilcoxon's, Friedman's and Nemenyi's tests across the datasets."""
    ranking, direction = rank_methods(results, noise, metric), results.direction(metric)
    pairs = _pairs(results, results.methods, ranking.leader)
    scores = score_matrix(results, noise, metric).T
    template = Comparison("wilcoxon", None, noise, metric)
    comparisons, differences = _describe(template, results.methods, pairs, scores, direction)
    family_size = len(results.controls) or math.comb(len(results.methods), 2)
    _signed_rank_tests(comparisons, differences, direction, family_size)
    _adjust(results, comparisons, int((np.isfinite(scores).sum(axis=1) >= MIN_DATASETS).sum()))
    yield from comparisons

    if len(ranking.methods) > 2:
        overall = Comparison("friedman", None, noise, metric, n=len(ranking.datasets))
        if overall.n < MIN_DATASETS:
            overall.note = _TOO_FEW_DATASETS
        else:
            overall.statistic, overall.p_value = rank_tests.friedman(ranking.ranks)
            if overall.p_value >= ALPHA:
                overall.note = "not significant, so no post-hoc test follows"
        yield overall
        if overall.p_value < ALPHA:
            yield from _post_hoc(ranking, comparisons)


def _post_hoc(ranking: Ranking, pairs: Sequence[Comparison]) -> list[Comparison]:
    average = ranking.average
    tests = []
    for pair in pairs:
        if pair.a in average and pair.b in average:
            test = Comparison("nemenyi", None, pair.noise, pair.metric, pair.a, pair.b)
            test.n = len(ranking.datasets)
            test.mean_a = average[pair.a]
            test.mean_b = average[pair.b]
            test.difference = test.mean_a - test.mean_b
            test.favours = _side(-test.difference)
            tests.append(test)
    p_values = rank_tests.nemenyi(ranking.ranks, [test.difference for test in tests])
    for test, p_value in zip(tests, p_values, strict=True):
        test.p_value = p_value
    return tests
