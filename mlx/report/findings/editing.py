"""Whether editing helped, in plain sentences."""

from statistics import fmean

from mlx.analysis.cautions import change_by_threshold, gain_from_threshold
from mlx.analysis.comparison import MIN_DATASETS, Comparison, count_significant
from mlx.analysis.study import Analysis
from mlx.analysis.wording import capitalized, counted, joined, metric_name, number, p_phrase, signed
from mlx.report.findings.finding import Caveat, Finding, Tag, no_test, too_few_datasets
from mlx.results.reading import Noise

_A_CASE = "A case is one editor with one classifier"


def effect_of_editing(study: Analysis, noise: Noise) -> Finding | None:
    """What editing changed in the leading metric; None for a study without editors."""
    results = study.results
    if not any(method.edited for method in results.methods):
        return None
    if not study.edited:
        return Finding(
            "The study cannot say whether editing helped.",
            details=["Add none to the config's editors, to run each classifier unedited too."],
        )
    within = [pair for name in results.datasets for pair in study.editing(name, noise)]
    overall = [pair for pair in study.editing(None, noise) if pair.n >= MIN_DATASETS]
    across = [pair for pair in overall if not pair.datasets_needed]
    if not within:
        return Finding("No classifier finished both with and without editing.")
    cases = across or within
    tested = [pair for pair in cases if pair.is_tested]
    if any(pair.winner for pair in cases):
        certainty = Tag.SIGNIFICANT if across or study.only_dataset else Tag.BY_DATASET
        finding = Finding(_significant_change(cases, metric_name(results.metric)), certainty)
    elif tested:
        finding = Finding(_observed_change(study, cases, "could be chance"), Tag.UNCLEAR)
    else:
        finding = Finding(_observed_change(study, cases, "is not tested"), Tag.UNTESTED)

    finding.details += change_by_threshold(study, noise) or _change_by_editor(cases)
    finding.details += _extremes(study, cases) + gain_from_threshold(study, noise)
    if not tested:
        where = "" if study.only_dataset else " on one dataset"
        definition = f" {_A_CASE}{where}." if len(cases) > 1 else ""
        finding.details.append(Caveat(no_test(cases[0]) + definition))
    elif len(cases) > 1:
        finding.details += _about_cases(study, cases, tested, across=bool(across))
    if across:
        finding.details.append(_dataset_by_dataset(within))
    elif overall:
        finding.details.append(too_few_datasets(overall[0]))
    return finding


def _in_cases(count: int, cases: list[Comparison]) -> str:
    if len(cases) == 1:
        return ""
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


def _change_by_editor(cases: list[Comparison]) -> list[str]:
    editors = _by_editor(cases)
    if len(editors) in (1, len(cases)):
        return []
    changes = (
        f"{signed(fmean(pair.difference for pair in pairs))} with {editor}"
        for editor, pairs in editors.items()
    )
    return [f"On average, the change is {joined(changes, 8)}."]


def _dataset_by_dataset(pairs: list[Comparison]) -> str:
    sides = [pair.favours for pair in pairs]
    text = (
        f"On single datasets, editing is ahead in {sides.count('a')} of "
        f"{len(pairs)} comparisons and behind in {sides.count('b')}."
    )
    if tested := sum(pair.is_tested for pair in pairs):
        helped, hurt = count_significant(pairs)
        which = "these" if tested == len(pairs) else f"the {tested} that could be tested"
        text += f" Of {which}, it is significantly better in {helped} and worse in {hurt}."
    return text


def _extremes(study: Analysis, cases: list[Comparison]) -> list[str]:
    def gain(pair: Comparison) -> float:
        return study.results.direction(pair.metric) * pair.difference

    def describe(pair: Comparison) -> str:
        where = "" if study.only_dataset else f" on {pair.dataset or 'average'}"
        p_value = f", {p_phrase(pair.p_adjusted)}" if pair.is_tested else ""
        return (
            f"with {pair.a.editor}, {pair.a.classifier} goes from {number(pair.mean_b)} to "
            f"{number(pair.mean_a)}{where} ({signed(pair.difference)}{p_value})."
        )

    if len(cases) == 1:
        return [capitalized(describe(cases[0]))]
    best, worst = max(cases, key=gain), min(cases, key=gain)
    gained = [f"Largest gain: {describe(best)}"] if gain(best) > 0 else []
    return gained + ([f"Largest loss: {describe(worst)}"] if gain(worst) < 0 else [])


def _about_cases(
    study: Analysis, cases: list[Comparison], tested: list[Comparison], across: bool
) -> list[str]:
    text = _A_CASE
    if across:
        text += ", tested across the datasets (Wilcoxon's test, Holm-adjusted)."
    elif study.only_dataset:
        text += " (corrected t-test, Holm-adjusted)."
    else:
        text += " on one dataset (corrected t-test, Holm-adjusted within each dataset only)."
    sentences: list[str] = [Caveat(text)]
    unclear = sum(pair.winner is None for pair in tested)
    if 0 < unclear < len(tested):
        sentences.append(f"In {counted(unclear, 'case')} the change could be chance.")
    if untested := len(cases) - len(tested):
        sentences.append(f"{counted(untested, 'case')} could not be tested.")
    return sentences
