"""Whether the numbers in a printed table's brackets are ranks or deviations."""

from collections import defaultdict
from itertools import combinations

from mlx.study.config.printed.figures import Figure

# A rank that is misprinted, or split by digits that were rounded away, must not overturn the rest.
_LEAST_AGREEMENT = 0.5


def with_bracketed_deviations(figures: list[Figure], datasets: list[str]) -> list[Figure]:
    """Numbers in brackets are deviations, unless all of them can be ranks."""
    by_dataset = defaultdict(list)
    for figure, dataset in zip(figures, datasets, strict=True):
        if figure.bracket is not None:
            by_dataset[dataset].append((figure.value, figure.bracket))
    brackets = [bracket for pairs in by_dataset.values() for _, bracket in pairs]
    is_concise = all(one.in_last_digits is not None for one in figures if one.bracket is not None)
    can_be_ranks = all(number >= 1 and (2 * number).is_integer() for number in brackets)
    if can_be_ranks and (not is_concise or _are_ranked(list(by_dataset.values()))):
        return figures
    return [
        one._replace(std=one.in_last_digits if is_concise else one.bracket)
        if one.std is None
        else one
        for one in figures
    ]


def _are_ranked(datasets: list[list[tuple[float, float]]]) -> bool:
    """Whether no bracket passes the number of methods, or the brackets follow the values.

    An excerpt of a table keeps the ranks that it had among all methods.
    """
    if all(bracket <= len(pairs) for pairs in datasets for _, bracket in pairs):
        return True
    products = [
        (value - other_value) * (bracket - other_bracket)
        for pairs in datasets
        for (value, bracket), (other_value, other_bracket) in combinations(pairs, 2)
        if value != other_value
    ]
    n_rising = sum(product > 0 for product in products)
    n_falling = sum(product < 0 for product in products)
    return abs(n_rising - n_falling) >= _LEAST_AGREEMENT * len(products)
