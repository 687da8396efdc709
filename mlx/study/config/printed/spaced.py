"""A table in which only blanks divide the cells, as text that is copied from a PDF has."""

import re

from mlx.errors import MlxError, listing
from mlx.study.config.printed.figures import is_blank, looks_like_figure
from mlx.study.config.printed.names import metric_named

# Cells divide at blanks, but not around ± or ×, nor before a bracket or inside one.
GAP = re.compile(r"(?<![±×\s])(?<!\+-)(?<!\+/-)\s+(?![\s±×(\[%*•◦∘○●†‡↑↓]|\+/?-|[^()]*\))")
_WIDE_GAP = re.compile(r"\s{2,}")
_CORNER = re.compile(
    r"(?i)^((data[ -]?sets?|data|corpus|methods?|algorithms?|classifiers?|models?|approach|name)"
    r"(\s*[/\\]\s*|\s+))+"
)
_CAPTION_OR_FOOTNOTE = re.compile(r"(?i)tab(le|\.)\s|[*•◦†‡]\S*\s")
_AVERAGE_RANK = re.compile(r"(?i)\b(av[ge]?\.?|average|mean) (rank)")
_DECIMAL = re.compile(r"\d*[.,]\d")


def spaced_rows(lines: list[str]) -> list[list[str]]:
    """The cells of lines that are not empty."""
    return _aligned_rows(lines) or _rows_of_words(lines)


def _aligned_rows(lines: list[str]) -> list[list[str]]:
    """Two blanks divide the cells, if that gives every row as many as a header with a corner."""
    rows = list(map(_WIDE_GAP.split, lines))
    table = [
        row for line, row in zip(lines, rows, strict=True) if row[1:] or _name_and_figures(line)[1:]
    ]
    is_aligned = len(set(map(len, table))) == 1 and len(table[0]) > 1
    return rows if is_aligned and _CORNER.match(f"{table[0][0]} ") else []


def _rows_of_words(lines: list[str]) -> list[list[str]]:
    """The number of figures tells the names apart."""
    rows = [_name_and_figures(line) if place else [line] for place, line in enumerate(lines)]
    of_figures = [place for place, row in enumerate(rows) if len(row) > 1]
    if not of_figures:
        return rows
    above = [place for place in range(of_figures[0]) if not metric_named(lines[place])]
    with_corner = [
        n for n in range(of_figures[-1]) if _CORNER.match(lines[n]) and len(rows[n]) == 1
    ]
    has_corner = bool(with_corner) and with_corner[0] < of_figures[0]
    for place in with_corner if has_corner else above[-1:]:
        below = next(rows[n] for n in of_figures if n > place)
        rows[place] = _headings(lines[place], len(below) - 1)
    return rows


def _name_and_figures(line: str) -> list[str]:
    """A row's name may have several words. A line of prose is one cell."""
    words = GAP.split(line)
    is_result = [looks_like_figure(word) or is_blank(word) for word in words]
    if _CAPTION_OR_FOOTNOTE.match(line) or not any(is_result[1:]):
        return [line]
    start = is_result.index(True, 1)
    if all(is_result[start:]) or any(map(_DECIMAL.match, words[start:])):
        return [" ".join(words[:start]), *words[start:]]
    return [line]


def _headings(line: str, n_columns: int) -> list[str]:
    """The header's cells, with an empty one in the corner."""
    names = _CORNER.sub("", line)
    spaced_out = _WIDE_GAP.split(names)
    words = GAP.split(_AVERAGE_RANK.sub(r"\1\2", names))
    if names == line and len(spaced_out) == n_columns + 1:
        return spaced_out
    for headings in (spaced_out, words):
        if len(headings) == n_columns:
            return ["", *headings]
    raise MlxError(
        f"the header has the words {listing(words, 12)} over {n_columns} columns of figures, so "
        "it is unclear which name is whose. Put two blanks between the cells, a name in every row, "
        "and a dash for each missing figure."
    )
