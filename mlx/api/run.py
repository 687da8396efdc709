"""``mlx.run``: a study, from its config to its result folder."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path

import pandas as pd

from mlx._learn.base.parameters import COUNT, UNSET
from mlx._runtime.files import check_outputs, read_csv
from mlx.errors import MlxError, listing, note, option, warn
from mlx.report.analysis.cautions import too_few_labels
from mlx.report.analysis.significance import write_comparisons
from mlx.report.analysis.wording import counted
from mlx.report.findings import findings
from mlx.study.plan import Study, open_study, select_jobs
from mlx.study.results.columns import COMBINATION
from mlx.study.results.store import Store
from mlx.study.runner import Progress, finish
from mlx.study.summary import write_results
from mlx.study.task import Job

FilePath = str | PathLike[str]
EXPORT_FORMS = ("folds", "predictions", "arff", "mat")


class StudyResult:
    """A study's result folder. ``StudyResult(folder)`` opens one that was written earlier.

    Parameters
    ----------
    folder : str or path
    metric, control : str, optional
        In place of the config's lead metric and control. An empty ``control`` means none.

    Attributes
    ----------
    summary : DataFrame
        A row for each dataset, noise, editor and classifier, as in summary.csv.
    folds : DataFrame
        A row for each job, as in folds.csv.
    folder : Path
    """

    def __init__(
        self, folder: FilePath, metric: str | None = None, control: str | None = None
    ) -> None:
        self.folder = Path(folder)
        self.analysis = write_comparisons(self.folder, metric, control)
        self.summary = _frame(self.folder / "summary.csv")
        self.folds = _frame(self.folder / "folds.csv")

    def report(self, metric: str | None = None, control: str | None = None) -> Path:
        """Write the tables, the figures and the page, and return the page's path."""
        from mlx.report.output import write_report

        self._check_unchanged()
        if metric is None and control is None:
            return write_report(self.analysis)
        return write_report(write_comparisons(self.folder, metric, control))

    def export(
        self, out: FilePath, forms: Sequence[str] = EXPORT_FORMS, trust_code: bool = False
    ) -> list[Path]:
        """Write the folds and predictions for other programs, and return the paths."""
        from mlx.study.exchange.export import export_study

        wanted = {forms} if isinstance(forms, str) else set(forms)
        if not wanted <= set(EXPORT_FORMS):
            raise MlxError(f"{option('forms')} takes any of {listing(EXPORT_FORMS)}.")
        self._check_unchanged()
        return export_study(self.folder, Path(out), wanted, trust_code)

    def _check_unchanged(self) -> None:
        if not _frame(self.folder / "summary.csv").equals(self.summary):
            raise MlxError(
                f"{self.folder} now holds another study's results. Run this one again, which "
                f"takes its finished jobs from there, or give each its own {option('name')}."
            )

    def __repr__(self) -> str:
        lines = [f"<StudyResult in {self.folder}: {counted(len(self.folds), 'job')}>"]
        lines += [f"{topic}: {one.sentence}" for topic, one in findings(self.analysis).items()]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from mlx.report.page import notebook_view

        return notebook_view(self.analysis)


def _frame(path: Path) -> pd.DataFrame:
    """A result file with its numbers as numbers. Names stay text, even one such as 2024."""
    table = pd.DataFrame(read_csv(path))
    for column in table.columns.difference([*COMBINATION[:2], *COMBINATION[3:]]):
        table[column] = table[column].mask(table[column] == "")
        with suppress(ValueError):
            table[column] = pd.to_numeric(table[column])
    return table


def run(
    config: FilePath | Mapping[str, object],
    *,
    out: FilePath = "results",
    name: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    only: str | Sequence[str] = (),
    force: bool = False,
    report: bool = True,
) -> StudyResult:
    """Run a study, as ``mlx run`` does. Finished jobs are kept, so only what is new runs.

    Parameters
    ----------
    config : str, path or dict
        A YAML file, or a dict with the same keys. In a dict, paths are relative to the working
        folder, and a dataset's ``path``, ``train`` and ``test`` may be data frames.
    out : str or path, default="results"
        The result folder is ``out/name``.
    name : str, optional
        By default the config file's name, or "study" for a dict.
    jobs : int, optional
        The number of worker processes. By default all cores, once the study proves long enough.
    scheduler : str, optional
        The address of a Dask cluster to run the jobs on.
    only : str or list of str, optional
        Run only the datasets, editors or classifiers of these names.
    force : bool, default=False
        Redo the jobs that are done.
    report : bool, default=True
        Write the tables, figures and page at once. ``result.report()`` does so at any time.

    Returns
    -------
    StudyResult
        With ``summary``, ``folds`` and ``report()``. A failed job gives a warning, and has its
        cause in the column ``error`` of ``folds``.

    Examples
    --------
    >>> import mlx, tempfile
    >>> config = {"datasets": "synthetic-gardens", "classifiers": ["ml-knn", "eml-knn"]}
    >>> with tempfile.TemporaryDirectory() as out:
    ...     result = mlx.run(config, out=out, report=False)
    >>> result.summary["classifier"].tolist(), len(result.folds)
    (['ml-knn', 'eml-knn'], 20)
    """
    if name is not None and (not name.strip(".") or Path(name).name != name):
        raise MlxError(f"{option('name')} is a folder's name, not a path; got {name!r}.")
    check_workers(jobs, scheduler)
    study = open_study(config if isinstance(config, Mapping) else Path(config), name)
    study.load()
    (wanted,) = select_jobs([study], (only,) if isinstance(only, str) else tuple(only))
    result = run_study(study, wanted, Path(out), jobs, scheduler, force, report)
    if failures := result.analysis.results.run.failures:
        first = failures[0]
        warn(
            f"{counted(len(failures), 'job')} without a result, as with {first.classifier} on "
            f"{first.dataset}: {first.error} The column `error` of `folds` has every cause."
        )
    return result


def check_workers(jobs: int | None, scheduler: str | None) -> None:
    """Refuse, before any data is read, a place to run that makes no sense."""
    (COUNT | UNSET).check(option("jobs"), jobs)
    if jobs and scheduler:
        raise MlxError(
            f"Give {option('jobs')} for this machine or {option('scheduler')} for a cluster, "
            "not both."
        )


def open_studies(configs: Sequence[Path], download: bool = True) -> list[Study]:
    """Check several configs, and only then load their data."""
    studies = [open_study(path) for path in configs]
    names = [study.name for study in studies]
    if twice := {name for name in names if names.count(name) > 1}:
        raise MlxError(f"Two configs are called {listing(twice)} and would share one folder.")
    for study in studies:
        study.load(download)
    return studies


def run_study(
    study: Study,
    wanted: list[Job],
    out: Path,
    workers: int | None,
    scheduler: str | None,
    force: bool,
    report: bool,
    progress: Progress | None = None,
) -> StudyResult:
    """Finish these jobs of a loaded study, and write its result folder."""
    store = Store(out / study.name)
    check_outputs(store.outputs(), study.files(), force=True)
    with store.locked():
        outcomes = finish(
            study, wanted, store, workers, scheduler=scheduler, force=force, progress=progress
        )
        write_results(study, outcomes, store, _command(study, out))
        result = StudyResult(store.folder)
        if report:
            result.report()
    if not report and (store.folder / "report.html").exists():
        note(f"The report in {store.folder} is from an earlier run. `mlx report` renews it.")
    for warning in result.analysis.results.run.warnings:
        warn(f"{warning.dataset}: {warning.message}")
    if caution := too_few_labels(result.analysis):
        note(caution)
    return result


def _command(study: Study, out: Path) -> str:
    """How to run it again."""
    document = study.file.document
    if document.is_file and document.path.stem == study.name:
        return shlex.join(["mlx", "run", str(document.path), "--out", str(out)])
    config = repr(str(document.path)) if document.is_file else "config"
    return f"mlx.run({config}, out={str(out)!r}, name={study.name!r})"
