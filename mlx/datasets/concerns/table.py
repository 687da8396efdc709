"""The table of concerns. They are settled in its order, each on what the earlier ones left."""

from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import NamedTuple

from mlx.datasets.concerns import answers, columns, copies, labels, leaks, near_copies, remarks
from mlx.datasets.concerns.finding import Finding, Subject
from mlx.datasets.options import Names, as_names
from mlx.errors import MlxError, listing, option, suggestion


class Depth(Enum):
    """How far an examination goes. Each includes those above it."""

    SETTLE = auto()  # what would spoil a result
    DESCRIBE = auto()  # also what is only worth knowing
    SEARCH = auto()  # also what takes a search among the rows


class Concern(NamedTuple):
    """``find`` gives its instances. A benchmark's published protocol lets most concerns through."""

    name: str
    find: Callable[[Subject], Iterable[Finding]]
    depth: Depth = Depth.SETTLE
    holds_for_benchmarks: bool = False


CONCERNS = (
    # Those that may read the source again come first, since that undoes other changes.
    Concern("true-labels", leaks.true_labels_beside_candidates),
    Concern("tag-spelling", labels.spelt_alike),
    Concern("annotator-spelling", answers.annotators_spelt_alike),
    Concern("nested-labels", labels.nested_in_xml),
    Concern("unnamed-labels", labels.guessed_class, holds_for_benchmarks=True),
    Concern("tags-as-classes", labels.classes_like_lists),
    Concern("united-answers", answers.united_answers),
    Concern("blank-tags", labels.blank_tags),
    Concern("gold-only", labels.only_in_gold),
    Concern("totals", columns.row_of_totals),
    Concern("label-copy", leaks.copies_of_labels),
    Concern("free-text", columns.free_text),
    Concern("unspaced-text", columns.unspaced_text),
    Concern("id", columns.identifiers, holds_for_benchmarks=True),
    Concern("group-id", leaks.group_ids),
    # An ID would tell copies apart, so these come after it.
    Concern("copies", copies.copies),
    Concern("split-items", answers.split_items),
    Concern("constant", remarks.constant, Depth.DESCRIBE),
    Concern("zero-rows", remarks.zero_rows, Depth.DESCRIBE),
    Concern("rare-labels", remarks.rare_labels, Depth.DESCRIBE),
    Concern("near-copies", near_copies.with_other_labels, Depth.SEARCH),
)
# The last depends on a model, so `evaluate` looks for it.
NAMES = (*(concern.name for concern in CONCERNS), "training-rows")


def accepted_names(accept: Names | None) -> tuple[str, ...]:
    """The names of the option ``accept``, each of which must be a concern's."""
    names = as_names(accept)
    for name in names:
        if name not in NAMES:
            hint = suggestion(name, NAMES) or f" They are {listing(NAMES, len(NAMES))}."
            raise MlxError(f"{option('accept')} names {name!r}, which is no concern.{hint}")
    return names
