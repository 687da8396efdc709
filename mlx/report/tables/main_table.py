"""The main metrics of every method on every dataset. The terminal and notebooks show this table."""

import math
from collections.abc import Iterator

from mlx.report.analysis.study import Analysis
from mlx.report.analysis.wording import percent
from mlx.report.tables.score_tables import (
    against,
    control_note,
    decimals,
    score_cell,
    score_cells,
    spread_note,
)
from mlx.report.tables.table import Block, Cell, ReportTable
from mlx.study.results.reading import CLEAN, Noise, Pipeline, Summary

# What an editor did, by its column in summary.csv. Each is shown if any editor did it.
_SHARES = {"removed": "Removed", "added": "Added", "errors_found": "Errors found"}


def main_table(study: Analysis) -> ReportTable:
    """A block for each dataset and noise setting, with the leading metric first."""
    results = study.results
    lead, *others = _main_metrics(study)
    outcomes = results.outcomes.values()
    shares = [name for name in _SHARES if any(one.means[name] > 0 for one in outcomes)]
    digits = {metric: decimals(study, metric) for metric in (lead, *others)}
    compared = ["By editing"] if study.edited else []
    if any(results.rival(method).edited for method in study.edited):
        compared.append("Against")

    def row(name: str, outcome: Summary, scores: list[Cell], changes: list[Cell]) -> list[Cell]:
        edits = [outcome.means[share] or math.nan for share in shares]
        edit_cells = [Cell("" if math.isnan(share) else percent(share)) for share in edits]
        return [Cell(name), scores[0], *changes[: len(compared)], *edit_cells, *scores[1:]]

    def rows(view: Analysis, dataset: str, noise: Noise) -> Iterator[list[Cell]]:
        columns = [score_cells(view, dataset, noise, metric, digits[metric]) for metric in digits]
        for method, *scores in zip(view.results.methods, *columns, strict=True):
            if outcome := view.results.outcome(dataset, noise, method):
                change = _change(study, dataset, noise, method, digits[lead])
                yield row(str(method), outcome, scores, change)

    def ceilings(dataset: str, noise: Noise) -> Iterator[list[Cell]]:
        for key, outcome in results.ceilings.items():
            if (key.dataset, key.noise) == (dataset, noise):
                scores = [score_cell(outcome, metric, digits=digits[metric]) for metric in digits]
                yield row(str(key.method), outcome, scores, [Cell("ceiling"), Cell("")])

    blocks = []
    for dataset, noise in dict.fromkeys(key[:2] for key in results.outcomes):
        heading = f"{dataset}: {study.protocol(dataset)}"
        if noise != CLEAN:
            heading += f", {study.noise_title(noise, dataset)}"
        blocks.append(
            Block(heading, list(rows(study, dataset, noise)), list(ceilings(dataset, noise)))
        )
        if study.own_cut:
            shown = {cells[0].text for cells in blocks[-1].rows}
            own = [
                cells for cells in rows(study.own_cut, dataset, noise) if cells[0].text not in shown
            ]
            blocks.append(Block("The same, with each classifier's own cut", own))
    header = ["Method", study.heading(lead), *compared]
    header += [*(_SHARES[name] for name in shares), *map(study.heading, others)]
    note = f"{spread_note(study)}{'; the best is in bold' if len(results.methods) > 1 else ''}."
    note += f"{control_note(study)} {study.scoring}"
    return ReportTable("metrics", "The main metrics", header, blocks, note)


def _change(
    study: Analysis, dataset: str, noise: Noise, method: Pipeline, digits: int
) -> list[Cell]:
    """What an editor gains, and against what."""
    if method not in study.edited:
        return [Cell(""), Cell("")]
    rival = study.results.rival(method)
    gain = against(study.with_rival(dataset, noise, method), digits)[0]
    return [gain, Cell(rival.editor if rival.edited else "no editing")]


def _main_metrics(study: Analysis) -> list[str]:
    """Those that the config's ``tables`` names, or else the most telling ones."""
    results = study.results
    if results.run.config.get("tables") and study.metrics:
        return study.metrics
    # Average precision ranks a row's labels, which with two classes only repeats accuracy.
    ranking = (
        "macro_auc" if all(map(results.is_two_class, results.datasets)) else "average_precision"
    )
    wanted = [ranking, "macro_f1", "hamming_loss", "micro_f1", "accuracy"]
    # With many labels only each row's best scores are kept.
    means = (outcome.means for outcome in results.outcomes.values())
    if any(math.isnan(mean[ranking]) and not math.isnan(mean["p_at_1"]) for mean in means):
        wanted = ["p_at_1", "p_at_5", "psp_at_5"]
    return list(dict.fromkeys([results.metric, *(m for m in wanted if m in study.metrics)]))
