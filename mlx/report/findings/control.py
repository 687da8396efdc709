"""How the control fared against each other method, in plain sentences."""

from mlx.analysis.comparison import Comparison, count_significant
from mlx.analysis.study import Analysis
from mlx.analysis.wording import counted, joined, metric_name
from mlx.report.findings.finding import Caveat, Finding, Tag, no_test, too_few_datasets
from mlx.results.reading import Noise


def against_control(study: Analysis, noise: Noise) -> Finding | None:
    """Which methods the control beats and loses to; None for a study without a control."""
    results = study.results
    if not results.controls:
        return None
    name, metric = results.run.control, metric_name(results.metric)
    dataset = study.only_dataset_under(noise)
    pairs = _tests(study, dataset, noise)
    if not pairs:
        return Finding(f"No method finished beside the control {name}.")
    tested = {pair.a: pair for pair in pairs if pair.is_tested and not pair.datasets_needed}
    beaten = [method for method, pair in tested.items() if pair.is_worse]
    better = [method for method, pair in tested.items() if pair.is_better]
    unclear = [method for method, pair in tested.items() if pair.winner is None]

    total = counted(len(results.controls), "other method")
    counts = {"better": len(beaten), "worse": len(better)}
    verdicts = [f"{word} than {count}" for word, count in counts.items() if count]
    if verdicts:
        certainty = Tag.SIGNIFICANT if len(beaten + better) == len(results.controls) else Tag.PARTLY
        finding = Finding(
            f"On {metric}, {name} is significantly {joined(verdicts)} of {total}.", certainty
        )
    else:
        ahead = sum(pair.favours == "b" for pair in pairs)
        headline = f"Head to head on {metric}, {name} is ahead of {ahead} of {total}."
        finding = Finding(headline, Tag.UNCLEAR)

    untested = [method for method in results.controls if tested and method not in tested]
    for sentence, methods in (
        ("It is significantly better than {}.", beaten),
        ("It is significantly worse than {}.", better),
        ("Its difference from {} could be chance.", unclear),
        ("It could not be tested against {}.", untested),
    ):
        if methods:
            finding.details.append(sentence.format(joined(methods, 6)))
    fullest = max(pairs, key=lambda pair: pair.n)
    if tested:
        test = "The corrected t-test" if dataset else "Wilcoxon's test across datasets"
        family = counted(len(tested), "comparison")
        finding.details.append(Caveat(f"{test} is Holm-adjusted for {family}."))
    elif fullest.datasets_needed:
        finding.certainty = Tag.TOO_FEW
        finding.details.append(too_few_datasets(fullest))
    else:
        finding.certainty = Tag.UNTESTED
        finding.details.append(no_test(fullest))
    if not dataset:
        finding.details += _dataset_by_dataset(study, noise)
    return finding


def _tests(study: Analysis, dataset: str | None, noise: Noise) -> list[Comparison]:
    """Each method (a) against its control (b), where both have scores."""
    pairs = (study.with_control(dataset, noise, method) for method in study.results.controls)
    return [pair for pair in pairs if pair and pair.n]


def _dataset_by_dataset(study: Analysis, noise: Noise) -> list[str]:
    pairs = (pair for name in study.results.datasets for pair in _tests(study, name, noise))
    tested = [pair for pair in pairs if pair.is_tested]
    losses, wins = count_significant(tested)
    text = (
        f"On single datasets, the control is significantly better in {wins} "
        f"and worse in {losses} of {counted(len(tested), 'tested comparison')}."
    )
    return [text] if tested else []
