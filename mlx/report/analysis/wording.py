"""How numbers and names read in sentences, tables and figures."""

import math
import re
from collections.abc import Iterable

from mlx.errors import listing
from mlx.metrics.table import TABLE

MISSING = "–"

# Control codes, direction overrides, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)


def visible(text: object) -> str:
    """Spell out the characters that would break a line, a file or the reading order."""
    return _UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], str(text))


def shortened(text: object, most: int) -> str:
    """Cut out the middle, since names of a sweep differ at their end."""
    text = visible(text)
    head = (most - 1) // 2
    return text if len(text) <= most else f"{text[:head]}…{text[head + 1 - most :]}"


def metric_name(metric: str) -> str:
    """The metric as a sentence names it."""
    return TABLE[metric].title if metric in TABLE else metric


def metric_title(metric: str) -> str:
    """The metric as it starts a sentence."""
    return capitalized(metric_name(metric))


def capitalized(text: str) -> str:
    """Raise the first letter, and leave the others as they are."""
    return text[:1].upper() + text[1:]


def number(value: float, digits: int = 3) -> str:
    """Fixed decimals with a true minus sign; a dash for NaN."""
    return MISSING if math.isnan(value) else f"{value:z,.{digits}f}".replace("-", "−")


def decimals_for(value: float) -> int:
    """Three, or as many as show two figures of a tiny value.

    >>> decimals_for(0.25), decimals_for(0.00017), decimals_for(0)
    (3, 5, 3)
    """
    return max(3, 1 - math.floor(math.log10(value))) if value > 0 else 3


def signed(value: float, digits: int = 3) -> str:
    """A difference, with its sign unless it rounds to zero."""
    return f"+{number(value, digits)}" if round(value, digits) > 0 else number(value, digits)


def percent(share: float) -> str:
    """A share with one decimal; a dash for NaN."""
    return MISSING if math.isnan(share) else f"{100 * share:.1f}%"


def p_number(p_value: float) -> str:
    """Three decimals, never rounded up to 0.050 from the significant side."""
    if p_value < 0.001:
        return "< 0.001"
    return number(min(p_value, 0.049) if p_value < 0.05 else p_value)


def p_phrase(p_value: float) -> str:
    """A p-value as part of a sentence."""
    return f"p {'' if p_value < 0.001 else '= '}{p_number(p_value)}"


def counted(count: int, noun: str) -> str:
    """A count with its noun, in the plural unless it is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(names: Iterable[object], most: int = 3) -> str:
    """Names as part of a sentence.

    >>> joined("abc"), joined("abcde")
    ('a, b and c', 'a, b, c and 2 more')
    """
    texts = [str(name) for name in names]
    if 1 < len(texts) <= most:
        return f"{', '.join(texts[:-1])} and {texts[-1]}"
    return listing(texts, most)
