"""What the headings of a printed table name: a metric, a summary, or a method or dataset."""

import re

from mlx.metrics.table import TABLE

_CITATION = re.compile(
    r"\s*\[[\d\s,–-]+\]|\s*[(\[][^()\[\]]*\b(?:19|20)\d\d[a-z]?[)\]]|[⁰¹²³⁴-⁹†‡§]+$|\s*[↑↓]"
)
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_SUMMARY = re.compile(
    r"(avg?|ave|average|mean|overall|total|no|numberof)?(rank(s|ing)?|values?|scores?|wins?)?"
    r"|wins?(ties?|draws?)?loss(es)?|wtl"
    r"|(rel|relative)?(imp|impr|improv|improvements?|gain|diff|difference|delta|δ)|p|pvalues?"
    r"|std|stddev|sd|year|venue|ref|params|parameters|(run|training)?time"
    r"|lcard|lden|cardinality|density|labels|features|instances|examples"
)
# Methods are named by such words too, in capitals.
_ACRONYMS = ("GAIN", "DELTA")
_PART = re.compile(r"((?P<test>test(ing)?)|train(ing)?|val(id(ation)?)?|dev)(set|data|split)?")
_ABBREVIATIONS = {
    "hamming_loss": ("hl", "hloss", "hamloss"),
    "accuracy": ("acc", "jaccard"),
    "one_error": ("oe", "oneerr", "1error"),
    "coverage": ("cov", "cv"),
    "ranking_loss": ("rl", "rloss", "rankloss"),
    "average_precision": ("ap", "avgprec", "aveprec", "avgprecision"),
    "subset_accuracy": ("subsetacc", "exactmatch"),
    "f1": ("f1score", "fmeasure", "examplef1", "ebf1"),
    **{
        f"{average}_f1": (f"{average}f", f"{average[:2]}f1", f"f1{average}", f"{average}fmeasure")
        for average in ("micro", "macro")
    },
    **{f"p_at_{k}": (f"precision{k}", f"precisionat{k}") for k in (1, 3, 5)},
    "psp_at_5": tuple(f"propensityscored{p}5" for p in ("p", "pat", "precision", "precisionat")),
}
# We have none of these, but a table of one must not pass for a metric with a like name.
_OTHER_METRICS = {
    "error rate": ("errorrate", "errorrates", "testerror"),
    "0/1 loss": ("01loss", "zerooneloss"),
    "Hamming score": ("hammingscore", "hammingaccuracy"),
}
_AVERAGED = re.compile(r"(?i)(?<=m[ia]cro)\W?averag\w+")
_SHORTEST_IN_PROSE = 5  # In a sentence, "CV" or "AP" may be anything, but "P@5" may not.
_MOST_WORDS = 5


def loosely(name: str) -> str:
    """A name without its case and punctuation.

    >>> loosely("ML-kNN") == loosely("MLkNN") == loosely("ml_knn")
    True
    """
    return re.sub(r"[^\w+]|_", "", name.casefold()) or name


_METRICS = {
    loosely(spelling): metric.name
    for metric in TABLE.values()
    for spelling in (metric.name, metric.title, *_ABBREVIATIONS.get(metric.name, ()))
}
_IN_PROSE = {
    **{
        spelling: name
        for spelling, name in _METRICS.items()
        if len(spelling) >= _SHORTEST_IN_PROSE or re.search(r"at\d$", spelling)
    },
    **{spelling: name for name, spellings in _OTHER_METRICS.items() for spelling in spellings},
}


def without_citation(name: str) -> str:
    """A name without its reference, footnote mark or arrow.

    >>> without_citation("CC [17]"), without_citation("CC (Read et al., 2011) ↑")
    ('CC', 'CC')
    """
    return _CITATION.sub("", name).strip() or name


def is_summary(name: str) -> bool:
    """Whether a row or column holds no results of its own, as "Avg. rank" and "Year" do not."""
    words = _BRACKETS.sub("", name).strip()
    if without_citation(name) in _ACRONYMS or not any(map(str.isalnum, words)):
        return False
    return bool(_SUMMARY.fullmatch(loosely(words)))


def part_named(heading: str) -> str | None:
    """If a heading names a part of a dataset, whether that is the "test" part or an "other"."""
    part = _PART.fullmatch(loosely(heading))
    if part is None:
        return None
    return "test" if part["test"] else "other"


def metric_named(heading: str) -> str | None:
    """Our name of the metric that is all of this heading, but for its unit and its arrow."""
    heading = _AVERAGED.sub("", heading)
    return _METRICS.get(loosely(heading)) or _METRICS.get(loosely(_BRACKETS.sub("", heading)))


def metrics_mentioned(caption: str) -> set[str]:
    """The metrics in a sentence. "Average precision" does not also mention precision."""
    caption = _AVERAGED.sub("", caption).replace("@", " at ")
    words, found = re.findall(r"[^\W_]+", caption.casefold()), set()
    while words:
        starts = ("".join(words[:count]) for count in range(_MOST_WORDS, 0, -1))
        start = next((s for s in starts if s in _IN_PROSE), "")
        if start:
            found.add(_IN_PROSE[start])
        n_letters = len(words.pop(0))
        while n_letters < len(start):
            n_letters += len(words.pop(0))
    return found
