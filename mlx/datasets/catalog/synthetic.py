"""Synthetic datasets of our own, the same on every machine, so that everything works offline."""

import random
from collections.abc import Callable
from itertools import product

import numpy as np

from mlx.datasets.dataset import Dataset, Feature

_LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


def _gardens(name: str, n_rows: int, wrong_share: float) -> Dataset:
    # Only `random()` is used: Python keeps its sequence for a seed the same in every version.
    uniform = random.Random(0).random
    soils, sites = ("clay", "loam", "sand"), ("bed", "pot")
    X, Y = [], []
    for _ in range(n_rows):
        sun, rain, ph = round(2 + 10 * uniform(), 1), round(300 + 900 * uniform()), uniform()
        ph = round(4.5 + 4 * ph, 1)
        soil, site = int(3 * uniform()), int(2 * uniform())
        X.append([sun, rain, ph, soil, site])
        Y.append(
            [
                sun > 7 and rain < 950,
                sun < 6.5 and rain > 600,
                ph < 6 and soils[soil] != "clay",
                soils[soil] == "loam" or (sun > 9 and ph > 6),
                sites[site] == "pot" and rain < 850,
            ]
        )
    labels = np.array(Y, dtype=np.uint8)
    noisy = labels.copy()
    for row in range(n_rows):
        chance, other = uniform(), int(n_rows * uniform())
        if chance < wrong_share:
            noisy[row] = labels[other]
    features = (
        Feature("sun_hours"),
        Feature("rain_mm"),
        Feature("ph"),
        Feature("soil", soils),
        Feature("site", sites),
    )
    plants = ("lavender", "fern", "heather", "rose", "sedum")
    return Dataset(name, np.array(X, dtype=float), noisy, features, plants)


def gardens() -> Dataset:
    """Plants that suit 600 gardens: mixed features; about 20% of rows have another row's labels."""
    return _gardens("synthetic-gardens", 600, 0.2)


def clean_gardens() -> Dataset:
    """The same gardens with the right labels."""
    return _gardens("synthetic-gardens-clean", 600, 0.0)


def _has_won(board: tuple[int, ...], player: int) -> bool:
    return any(board[a] == board[b] == board[c] == player for a, b, c in _LINES)


def tic_tac_toe() -> Dataset:
    """All 958 final boards of tic-tac-toe, from its rules; the class is whether x won."""
    marks = ("blank", "x", "o")
    boards, x_won = [], []
    for board in product(range(3), repeat=9):
        lead = board.count(1) - board.count(2)
        if lead not in (0, 1):
            continue
        x, o = _has_won(board, 1), _has_won(board, 2)
        x_moved_last = lead == 1 and not o and (x or 0 not in board)
        if x_moved_last or (lead == 0 and o and not x):
            boards.append(board)
            x_won.append(int(x))
    squares = product(("top", "middle", "bottom"), ("left", "centre", "right"))
    features = tuple(Feature(f"{row}_{column}", marks) for row, column in squares)
    X = np.array(boards, dtype=float)
    return Dataset("synthetic-tic-tac-toe", X, np.array(x_won), features, ("other", "x_wins"))


GENERATORS: dict[str, Callable[[], Dataset]] = {
    "synthetic-gardens": gardens,
    "synthetic-gardens-clean": clean_gardens,
    "synthetic-tic-tac-toe": tic_tac_toe,
}
