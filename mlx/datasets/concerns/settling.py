"""Going through the table of concerns: each is mended, refused or let through."""

from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from mlx.datasets.concerns.copies import marked_copies
from mlx.datasets.concerns.finding import Finding, Subject
from mlx.datasets.concerns.table import CONCERNS, Concern, Depth, accepted_names
from mlx.datasets.dataset import Dataset
from mlx.datasets.options import Names, Options
from mlx.errors import MlxError, option


class Outcome(StrEnum):
    """What becomes of a finding."""

    MENDED = "mended"
    REFUSED = "refused"
    ACCEPTED = "accepted"
    BENCHMARK = "benchmark"
    NOTED = "noted"  # It changes no result.


class Issue(NamedTuple):
    """A finding, with its concern's name and what became of it."""

    concern: str
    finding: Finding
    outcome: Outcome

    def message(self, dataset: str) -> str:
        """What to tell the user about the dataset of this name."""
        remedy, accept = self.finding.remedy, option("accept", self.concern)
        ending = {
            Outcome.MENDED: f"{remedy} To prevent that, use {accept}.",
            Outcome.REFUSED: f"{remedy} To go on with the data as it is, use {accept}.",
            Outcome.ACCEPTED: f"That stays so, by {accept}.",
            Outcome.BENCHMARK: f"The benchmark's published protocol keeps that ({self.concern}).",
            Outcome.NOTED: f"({self.concern})",
        }[self.outcome]
        return f"{dataset}: {self.finding.seen} {ending}"


def examine(subject: Subject, depth: Depth = Depth.SETTLE) -> tuple[Subject, list[Issue]]:
    """The subject with all that can be mended, and every issue. Nothing is refused yet."""
    accepted = accepted_names(subject.options.accept)
    issues = []
    for concern in CONCERNS:
        if concern.depth.value > depth.value:
            continue
        exemption = _exemption(concern, accepted, subject.is_benchmark)
        if exemption and depth is Depth.SETTLE:
            continue
        for finding in list(concern.find(subject)):
            outcome = exemption or _outcome(concern, finding)
            issues.append(Issue(concern.name, finding, outcome))
            if outcome is Outcome.MENDED and finding.mend:
                subject = finding.mend(subject)
    return subject.changed(accepted=accepted), issues


def _exemption(concern: Concern, accepted: Sequence[str], is_benchmark: bool) -> Outcome | None:
    if concern.name in accepted:
        return Outcome.ACCEPTED
    if is_benchmark and concern.depth is Depth.SETTLE and not concern.holds_for_benchmarks:
        return Outcome.BENCHMARK
    return None


def _outcome(concern: Concern, finding: Finding) -> Outcome:
    if finding.refuses:
        return Outcome.REFUSED
    return Outcome.MENDED if concern.depth is Depth.SETTLE else Outcome.NOTED


def settled(subject: Subject) -> Subject:
    """The subject with its concerns mended and told in its notices, unless one is refused."""
    subject, issues = examine(subject)
    data = subject.data
    if refused := [issue for issue in issues if issue.outcome is Outcome.REFUSED]:
        raise MlxError("\n".join(issue.message(data.name) for issue in refused))
    return subject.changed(
        notices=(*data.notices, *(issue.message(data.name) for issue in issues)),
        mended=tuple((issue.concern, tuple(issue.finding.columns)) for issue in issues),
    )


def settle(data: Dataset, accept: Names = (), nominal: Names = ()) -> Dataset:
    """Settle the concerns of a frame's rows, as ``load`` does those of a file.

    ``nominal`` names the columns that the user has declared to be categories.
    """
    return settled(Subject(data, Options(accept=accept, nominal=nominal))).data


def with_copies(data: Dataset, accept: Names = ()) -> Dataset:
    """Settle only the copies, as for an array, whose columns must keep their places."""
    data = replace(data, accepted=accepted_names(accept))
    return data if "copies" in data.accepted else marked_copies(data)
