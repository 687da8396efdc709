"""Doing the jobs of a study that its store lacks, and measuring their stored predictions."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from mlx.errors import note
from mlx.metrics.table import Predictions, by_label
from mlx.metrics.top import inverse_propensities
from mlx.study.execution.workers import run_locally
from mlx.study.plan import Study
from mlx.study.results.store import Facts, Record, Store
from mlx.study.task import Job


class Progress:
    """Hears how a study's jobs go. This one says nothing."""

    @contextmanager
    def running(self, study: str, n_to_run: int, n_stored: int) -> Iterator[None]:
        """Around the jobs of one study."""
        yield

    @contextmanager
    def fitting(self) -> Iterator[None]:
        """Around the last fit of a study's winner, on all rows."""
        yield

    def job_ended(self) -> None:
        """After each job."""

    def inside_job(self, stage: str, share_done: float) -> None:
        """During a long job."""


@dataclass
class Outcomes:
    """What is known of a study's jobs, by their keys."""

    study: Study
    done: dict[str, Facts] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def add(self, job: Job, record: Record) -> None:
        """Keep a job's facts, with the metrics of its predictions among their values."""
        (facts, arrays), study = record, self.study
        predicted, scores = arrays["predicted"], arrays.get("scores")
        data, conventions = study.tasks[job.fold.dataset].data, study.file.config.conventions
        weights = inverse_propensities(data.Y[job.fold.rows()[0]]) if data.multilabel else None
        answers = Predictions(
            arrays["truth"],
            predicted,
            scores,
            conventions,
            data.multilabel,
            weights,
            unknown=arrays.get("unknown"),
            hierarchy=data.hierarchy,
        )
        sizes = predicted.sum(axis=1)
        values = facts["values"] | {
            name: metric.measure(answers) for name, metric in study.metrics.items()
        }
        values |= {"predicted_lcard": float(sizes.mean()), "empty": float((sizes == 0).mean())}
        self.done[job.key] = facts | {"values": values, "labels": by_label(answers)}

    def missing(self, jobs: list[Job]) -> list[Job]:
        """The jobs still to do. Two entries that differ only in name share one job."""
        return list({job.key: job for job in jobs if job.key not in self.done}.values())


def _recall(study: Study, store: Store) -> Outcomes:
    """Those of its jobs that the store holds."""
    outcomes = Outcomes(study)
    for job in outcomes.missing(study.jobs):
        if record := store.read(job.key):
            outcomes.add(job, record)
    return outcomes


def finish(
    study: Study,
    wanted: list[Job],
    store: Store,
    workers: int | None = None,
    *,
    scheduler: str | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Outcomes:
    """Run those of the wanted jobs that the store lacks, or all if forced, and save each."""
    progress = progress or Progress()
    if force:
        # At once, so that a run that fails or is stopped leaves no old record beside new ones.
        store.discard(job.key for job in wanted)
    outcomes = _recall(study, store)
    jobs = outcomes.missing(wanted)
    n_stored = len({job.key for job in wanted}) - len(jobs)
    with progress.running(study.name, len(jobs), n_stored):
        if not jobs:
            return outcomes
        if scheduler:
            from mlx.study.execution.cluster import run_on_cluster

            results = run_on_cluster(study.tasks, jobs, scheduler, note)
        else:
            results = run_locally(study.tasks, jobs, workers, progress.inside_job)
        with closing(results):
            for job, result in results:
                if isinstance(result, str):
                    outcomes.failed[job.key] = result
                else:
                    outcomes.add(job, store.save(job.key, result))
                progress.job_ended()
    return outcomes
