"""``run.json``: what a study was, as its result folder records it."""

from collections.abc import Container
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError, ValidationInfo, field_validator

from mlx.errors import MlxError, listing
from mlx.metrics.table import TABLE
from mlx.study.config.published import PublishedFigure
from mlx.study.results.store import FORMAT_VERSION

NONE = "none"
NOT_RUN = "Not run yet."  # In place of a job's error.


class Noise(NamedTuple):
    """A noise setting. Its ``rate`` is 0 if the noise takes none."""

    label: str
    rate: float
    parameters: str = ""  # All the others, swept or not, as in "extra=3".

    @property
    def kind(self) -> str:
        return self.label.partition("(")[0]

    @property
    def without_rate(self) -> str:
        return f"{self.kind}({self.parameters}) noise" if self.parameters else f"{self.kind} noise"

    def __str__(self) -> str:
        if self.label == NONE:
            return "no added noise"
        return f"{100 * self.rate:g}% {self.without_rate}" if self.rate else self.without_rate


CLEAN = Noise(NONE, 0.0)


class DatasetFacts(BaseModel):
    """A dataset, and how it was divided."""

    checksum: str
    multilabel: bool
    validation: str
    folds: int
    repeats: int
    holdout: float | None = None
    gold: bool = False
    annotators: bool = False
    distinct_folds: list[tuple[int, int]] | None = None  # Format 1 does not record them.


class MethodFacts(BaseModel):
    """An editor or a classifier, with every default filled in."""

    entry: str
    method: str
    params: dict[str, Any]
    swept: dict[str, Any]
    tune: dict[str, Any] = {}
    threshold: str | float | None = "own"
    tuned_from: str | None = None
    rival: str | None = None
    ceiling: bool = False


class NoiseFacts(BaseModel):
    """A noise's parameters, other than its rate."""

    params: dict[str, Any] = {}
    swept: dict[str, Any] = {}


class RunWarning(BaseModel):
    """A warning about the data or from a job."""

    dataset: str | None = None
    message: str


class FailedJob(BaseModel):
    """A job without a result, and why."""

    dataset: str
    noise: str
    noise_rate: float
    editor: str
    classifier: str
    error: str


class Manifest(BaseModel):
    """The parts of ``run.json`` that are read back."""

    format_version: int = Field(le=FORMAT_VERSION)
    name: str
    command: str
    config: dict[str, Any]
    own_metrics: dict[str, bool] = {}  # Whether a higher value is the better one.
    metric: str
    conventions: str = "mlx"
    control: str | None = None
    versions: dict[str, str]
    datasets: dict[str, DatasetFacts]
    noises: dict[str, NoiseFacts] = {}
    editors: dict[str, MethodFacts]
    classifiers: dict[str, MethodFacts]
    notes: list[RunWarning] = []
    warnings: list[RunWarning]
    failures: list[FailedJob]
    published: list[PublishedFigure]

    @field_validator("metric")
    @classmethod
    def _is_known(cls, metric: str, info: ValidationInfo) -> str:
        if metric not in TABLE and metric not in info.data.get("own_metrics", {}):
            raise ValueError(metric)
        return metric

    def noise(self, label: str, rate: float, without: Container[str] = ()) -> Noise:
        """The setting that the columns ``noise`` and ``noise_rate`` name."""
        params = self.noise_facts(label).params
        values = (f"{name}={value}" for name, value in params.items() if name not in without)
        return Noise(label, rate, ", ".join(values))

    def noise_facts(self, label: str) -> NoiseFacts:
        """Folders from before noises had parameters record none."""
        return self.noises.get(label) or NoiseFacts()

    def editor(self, label: str) -> MethodFacts:
        """An editor's facts. Imported predictions follow ``none``, even if the config lacks it."""
        return self.editors.get(label) or MethodFacts(
            entry=label, method=label, params={}, swept={}
        )

    @cached_property
    def higher_is_better(self) -> dict[str, bool]:
        """Every metric of the study: ours, then the user's own."""
        return {name: metric.higher_is_better for name, metric in TABLE.items()} | self.own_metrics


def damaged(path: Path, reason: str) -> MlxError:
    """The error for a result file that is not as mlx wrote it."""
    return MlxError(f"{path} is damaged ({reason}). Run the study again to rewrite it.")


def read_manifest(folder: Path) -> Manifest:
    """Read a folder's ``run.json``; raise MlxError if it is absent, damaged or too new."""
    path = folder / "run.json"
    try:
        return Manifest.model_validate_json(path.read_text("utf-8-sig", "replace"))
    except (FileNotFoundError, NotADirectoryError):
        inside = sorted(file.parent for file in folder.glob("*/run.json"))
        advice = (
            f"Give one of those inside it: {listing(inside)}."
            if inside
            else "Give the folder that `mlx run` wrote, such as results/study."
        )
        reason = "it has no run.json" if folder.exists() else "it does not exist"
        raise MlxError(f"{folder} is not a result folder: {reason}. {advice}") from None
    except OSError as error:
        raise MlxError(f"Cannot read {path}: {error.strerror}.") from error
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"] == "less_than_equal":
            raise MlxError(
                f"{path} has format version {fault['input']}, and this mlx reads up to "
                f"{FORMAT_VERSION}. Upgrade mlx to read it."
            ) from None
        if not fault["loc"]:
            raise damaged(path, "it is not JSON with a format_version") from error
        raise damaged(path, f"{fault['loc'][0]!r} is missing or not as mlx wrote it") from error
