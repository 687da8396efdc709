"""Labels that may not be what they were read as."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import compress

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.columns.blanks import blank_advice
from mlx.datasets.columns.hierarchy import xml_parents
from mlx.datasets.columns.spellings import alike_spellings, usual_spellings
from mlx.datasets.concerns.finding import Finding, Subject, counted
from mlx.datasets.formats.words import quoted
from mlx.datasets.options import as_names
from mlx.datasets.tags.joined import joined_by
from mlx.datasets.tags.syntax import SEPARATORS
from mlx.errors import listing, option

# Blank tags are too many to mean "none" beyond this share of the rows, or in a run at the end.
_MOST_BLANK, _FEWEST_BLANK_ROWS = 0.25, 10
_CHANCE_OF_A_RUN = 1e-6
_LIKE_TAGS = re.compile(r"\[.*\]|\{.*\}|__label__.*\s__label__.*")


def _written_names(loaded: Loaded) -> tuple[Counter[str], list[list[str]], Array]:
    """The tags or classes as written: how many rows have each, and each row's, as coded lists."""
    if tagged := loaded.labels.tagged:
        cells, codes = [cell.tags for cell in tagged.cells], tagged.codes
    else:
        cells, codes = [[name] for name in loaded.labels.spelt], loaded.dataset.Y
    counts: Counter[str] = Counter()
    for names, count in zip(cells, np.bincount(codes).tolist(), strict=False):
        counts.update(dict.fromkeys(names, count))
    return counts, cells, codes


def spelt_alike(subject: Subject) -> Iterator[Finding]:
    """Tags or classes that differ only in case or spacing. Declared ones are as they were meant."""
    loaded = subject.loaded
    if loaded is None or loaded.roles.kind == "labels" or loaded.table.parents:
        return
    if (
        loaded.roles.kind == "class"
        and loaded.table.columns[loaded.roles.columns[0]].kind != "string"
    ):
        return
    twins = alike_spellings(dict.fromkeys((*loaded.labels.spelt, *loaded.labels.rare)))
    if not twins:
        return
    counts, cells, codes = _written_names(loaded)
    spellings = usual_spellings({name: counts[name] for names in twins for name in names})
    has_other = np.array([not spellings.keys().isdisjoint(names) for names in cells])
    examples = listing((" and ".join(map(quoted, names)) for names in twins), 3)
    yield Finding(
        f"some labels are spelt in several ways: {examples}.",
        "Each counts as one, under its commonest spelling.",
        mend=lambda subject: subject.read_again(spellings=spellings),
        columns=subject.data.label_columns,
        row_sets=[subject.in_source(np.flatnonzero(has_other[codes]))],
    )


def nested_in_xml(subject: Subject) -> Iterator[Finding]:
    """MULAN's XML file nests the labels, which says that they form a hierarchy."""
    xml = subject.loaded and subject.loaded.roles.xml
    if not xml or subject.options.hierarchy is not None or not any(xml_parents(xml).values()):
        return
    data, seen = subject.data, f"{xml.name} nests its labels"
    place_of = {name: place for place, name in enumerate(data.label_names)}
    is_off = ~data.label_matrix if data.unknown is None else ~data.label_matrix & ~data.unknown
    lacks_parent = np.zeros(len(data), dtype=bool)
    for label, parents in xml_parents(xml).items():
        for parent in parents:
            if label in place_of and parent in place_of:
                lacks_parent |= (data.Y[:, place_of[label]] > 0) & is_off[:, place_of[parent]]
    if len(rows := np.flatnonzero(lacks_parent)):
        yield Finding(
            f"{seen}, but {counted(len(rows), 'row has', 'rows have')} a label without its parent.",
            f"Set {option('hierarchy')} to true to add the parents, or to false for flat labels.",
            refuses=True,
            row_sets=[subject.in_source(rows)],
        )
    else:
        yield Finding(
            f"{seen}.",
            "They are learned as a hierarchy, so no label is predicted without its ancestors.",
            mend=lambda subject: subject.read_again(hierarchy=True),
        )


def guessed_class(subject: Subject) -> Iterator[Finding]:
    """The last column was taken for the class, but it may be one of several labels."""
    for doubt in subject.loaded.roles.doubts if subject.loaded else ():
        seen = f"the class would be {quoted(subject.data.label_columns[0])}, but"
        yield Finding(seen, doubt, refuses=True, columns=subject.data.label_columns)


def classes_like_lists(subject: Subject) -> Iterator[Finding]:
    """Each combination of tags has been read as a class of its own."""
    data = subject.data
    if subject.loaded is None or data.multilabel:
        return
    _, joined, is_sure = joined_by(dict.fromkeys(data.label_names), SEPARATORS) or ("", "", False)
    in_brackets = next(filter(_LIKE_TAGS.fullmatch, data.label_names), None)
    if example := joined if is_sure else in_brackets:
        yield Finding(
            f"the class {quoted(example)} looks like a list of tags.",
            f"If it is, name the column with {option('tags', data.label_columns)}.",
            refuses=True,
            columns=data.label_columns,
        )


def _gold_has_blanks_too(loaded: Loaded, blank: Array) -> bool:
    """Verified rows without a tag show that having none is usual."""
    if loaded.dataset.gold is None:
        return False
    return bool(2 * np.count_nonzero(loaded.dataset.gold.sum(axis=1) == 0) >= blank.sum())


def blank_tags(subject: Subject) -> Iterator[Finding]:
    """So many rows have no tag, or so many at the end, that they may not be tagged yet."""
    loaded = subject.loaded
    if loaded is None or subject.options.blank_labels is not None or not loaded.labels.tagged:
        return
    # An annotator's empty answer is an answer, and these formats have no other way to say none.
    if subject.data.votes is not None or loaded.table.format == "LIBSVM" or loaded.table.parents:
        return
    blank = loaded.labels.tagged.has_blank()
    if blank.sum() < _FEWEST_BLANK_ROWS or _gold_has_blanks_too(loaded, blank):
        return
    # People tag from the top down. Blanks at the top come from sorting.
    n_last = int(blank[::-1].argmin())
    is_unfinished = n_last >= _FEWEST_BLANK_ROWS and blank.mean() ** n_last < _CHANCE_OF_A_RUN
    if is_unfinished or blank.mean() > _MOST_BLANK:
        together = f", the last {n_last:,} among them" if is_unfinished else ""
        yield Finding(
            f"{blank.sum():,} of {len(blank):,} rows have blank tags{together}.",
            blank_advice(),
            refuses=True,
            columns=subject.data.label_columns,
            row_sets=[subject.in_source(np.flatnonzero(blank))],
        )


def only_in_gold(subject: Subject) -> Iterator[Finding]:
    """Tags that only the verified labels have. The reading has added them to the labels."""
    loaded, data = subject.loaded, subject.data
    if loaded is None or not loaded.labels.tagged or data.gold is None:
        return
    is_new = (data.Y.sum(axis=0) == 0) & (data.gold.sum(axis=0) > 0)
    if is_new.any():
        rows = np.flatnonzero(data.gold[:, np.flatnonzero(is_new)].sum(axis=1))
        yield Finding(
            f"some tags are only among the verified ones: "
            f"{listing(compress(data.label_names, is_new))}.",
            "They cannot be learned, and count as missed.",
            columns=as_names(subject.options.gold),
            row_sets=[subject.in_source(rows)],
        )
