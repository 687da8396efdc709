"""A study's results with each sweep of numbers as one method, which scores its mean."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

from mlx.errors import MlxError
from mlx.study.results.columns import COMBINATION
from mlx.study.results.control import find_controls
from mlx.study.results.manifest import MethodFacts
from mlx.study.results.reading import Results
from mlx.study.results.sweeps import numbers_in, sweep_names

_METHOD = ["editor", "classifier"]


def over_sweeps(results: Results) -> Results | None:
    """None unless the study has such a sweep, and another method to compare it with."""
    run = results.run
    editors, classifiers = sweep_names(run.editors), sweep_names(run.classifiers)
    n_points = Counter(
        (editors.get(editor, editor), classifiers[classifier])
        for editor, classifier in results.methods
    )
    if not 1 < len(n_points) < len(results.methods):
        return None

    def averaged(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        """The mean of each sweep whose points are all there. One NaN makes it NaN."""
        table = table.replace({"editor": editors, "classifier": classifiers})
        groups = table.groupby(keys, sort=False)
        numbers = table.select_dtypes("number").columns.difference(keys)
        wanted = [
            n_points[pair] for pair in groups.size().index.to_frame()[_METHOD].itertuples(False)
        ]
        is_whole = groups[numbers].count().eq(wanted, axis=0)
        return (
            groups[numbers].mean().where(is_whole).assign(n_points=wanted)[groups.size() == wanted]
        )

    # Fold by fold, so that the folds stay paired with those of other methods.
    keys = list(COMBINATION)
    jobs = averaged(results.jobs, [*keys, "repeat", "fold"]).reset_index()
    by_sweep = jobs.groupby(keys)
    summary = averaged(results.summary, keys)
    summary["failed"] = (summary["failed"] * summary["n_points"]).round()
    summary["folds"] = by_sweep.size().reindex(summary.index, fill_value=0)
    deviations = by_sweep[list(run.higher_is_better)].std().add_suffix("_std")
    summary[deviations.columns] = deviations.reindex(summary.index)
    run = run.model_copy(
        update={
            "editors": _merged(run.editors, editors),
            "classifiers": _merged(run.classifiers, classifiers),
        }
    )
    try:
        if run.control:
            find_controls(run.control, run.editors, run.classifiers)
    except MlxError:
        run.control = None  # It is one point of a sweep.
    return Results(results.folder, run, summary.reset_index(), jobs, points=results)


def _merged(methods: Mapping[str, MethodFacts], names: Mapping[str, str]) -> dict[str, MethodFacts]:
    """The facts of each sweep, by its name in ``names``."""
    merged = {}
    for label, about in methods.items():
        averaged = {} if names[label] == label else numbers_in(about.swept)
        swept = {name: value for name, value in about.swept.items() if name not in averaged}
        rival = names.get(about.rival or "")
        merged[names[label]] = about.model_copy(update={"swept": swept, "rival": rival})
        if "threshold" in averaged:
            merged[names[label]].threshold = "swept"
    return merged
