"""From the cells of one header row or several to a name for each column."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from mlx.datasets.formats.words import quoted_name
from mlx.datasets.options import Options, as_names
from mlx.errors import option

# What SurveyMonkey puts under a question where an option's name would be.
NO_OPTION = ("Response", "Open-Ended Response")
_BETWEEN_LEVELS = " - "
# "Question [Option]" in Google Forms and LimeSurvey, and "Q3_1" in Qualtrics.
_QUESTION_AND_OPTION = re.compile(r"(?s)(.*?\S)\s*\[.+\]|(Q[\d.]+)_\d+")


class ColumnNames(NamedTuple):
    """``groups`` has what else the columns answer to, such as the question over its options.

    ``repeated`` has the names that several columns share, which are told apart by a number.
    """

    names: list[str]
    groups: dict[str, list[int]]
    repeated: list[str]


def header_paths(
    levels: Sequence[Sequence[str]], merged: Collection[tuple[int, int]] = ()
) -> list[tuple[str, ...]]:
    """The filled cells over each column, from the top.

    A heading reaches over the blank cells on its right. If the sheet has ``merged`` cells, each
    given by its level and its place, a heading reaches only over those.
    """
    paths = []
    before = [""] * len(levels)
    for place in range(max(map(len, levels))):
        cells = [row[place].strip() if place < len(row) else "" for row in levels]
        first_filled = next((level for level, cell in enumerate(cells) if cell), 0)
        for level in range(first_filled):
            if not merged or (level, place) in merged:
                cells[level] = before[level]
        before = cells
        top, *lower = cells
        path = [top, *(cell for cell in lower if not (top and cell in NO_OPTION))]
        paths.append(tuple(dict.fromkeys(filter(None, path))))
    return paths


def name_columns(paths: Sequence[tuple[str, ...]]) -> ColumnNames:
    """Name each column by as many of the cells over it as it takes to tell it from the others."""
    uses = Counter(path[:depth] for path in paths for depth in range(1, len(path) + 1))
    names = []
    groups: dict[str, list[int]] = defaultdict(list)
    for index, path in enumerate(paths):
        telling = (depth for depth in range(1, len(path)) if uses[path[:depth]] == 1)
        name = _BETWEEN_LEVELS.join(path[: next(telling, len(path))])
        names.append(name)
        for other_name in {name, *path, *_question_in(name)}:
            for spelling in {other_name, " ".join(other_name.split())}:
                groups[spelling].append(index)
    repeated = [name for name, count in Counter(names).items() if count > 1]
    names = _numbered(names, set(repeated))
    taken = set(names)
    others = {name: sorted(set(places)) for name, places in groups.items() if name not in taken}
    return ColumnNames(names, others, repeated)


def _question_in(name: str) -> tuple[str, ...]:
    match = _QUESTION_AND_OPTION.fullmatch(name)
    return (match[1] or match[2],) if match else ()


def _numbered(names: list[str], repeated: set[str]) -> list[str]:
    """Two columns named Other become Other (1) and Other (2)."""
    taken = set(names)
    counts: Counter[str] = Counter()
    numbered = []
    for name in names:
        new_name = name
        while name in repeated and new_name in taken:
            counts[name] += 1
            new_name = f"{name} ({counts[name]})"
        numbered.append(new_name)
    return numbered


def unsettled_repeat(columns: ColumnNames, options: Options) -> str | None:
    """What to say about a name that several columns share, unless an option speaks of them."""
    named = {*options.named_columns, *as_names(str(options.labels))}
    for name in columns.repeated:
        own_names = [columns.names[index] for index in columns.groups[name]]
        places = set(columns.groups[name])
        in_named_group = any(places.intersection(columns.groups.get(one, ())) for one in named)
        if not in_named_group and named.isdisjoint(own_names):
            return (
                f"{len(own_names)} columns are named {quoted_name(name)}. Rename them, or leave "
                f"them out with {option('drop', [name])}, or one with "
                f"{option('drop', own_names[-1:])}."
            )
    return None


def with_groups_spelt_out(
    options: Options, names: Sequence[str], groups: Mapping[str, list[int]]
) -> Options:
    """The options that decide how cells are typed, with each group's columns beside its name."""

    def spelt_out(given: Sequence[str]) -> tuple[str, ...]:
        return (*given, *(names[index] for name in given for index in groups.get(name, ())))

    if not groups:
        return options
    nominal = options.nominal
    if nominal != "all":
        nominal = spelt_out((*as_names(nominal), *as_names(options.target)))
    return replace(options, drop=spelt_out(tuple(options.word_columns)), nominal=nominal)
