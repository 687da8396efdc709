"""Corrupting training rows on purpose, to see what an editor finds and what it is worth."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse
from mlx._learn.base.parameters import SHARE, Rule, number, one_of, takes_any_keyword
from mlx._learn.base.unknown import split_unknown, with_nan
from mlx._runtime.threads import row_blocks
from mlx.errors import MlxError

KINDS = ("swap", "flip", "drop", "features", "miss", "add", "confuse", "hide", "candidates")
# They change how many labels a row has.
MULTILABEL_KINDS = ("drop", "miss", "add", "hide", "candidates")
# On data with annotators, they act on the answers.
ANSWER_KINDS = ("swap", "flip", "drop", "miss", "add", "confuse", "candidates")
_OWN_RULES = {
    "hide": {"rate": number("a share from 0 and below 1", lambda value: 0 <= value < 1)},
    "candidates": {"extra": number("a whole number from 0", lambda value: value >= 0, int)},
}
_BLOCK_CELLS = 2**20


def parameter_rules(kind: str) -> dict[str, Rule]:
    """The parameters that a built-in kind needs."""
    return _OWN_RULES.get(kind, {"rate": SHARE})


def corrupt(
    X: Matrix,
    Y: Array,
    n_labels: int,
    kind: str | Callable[..., Any],
    rate: float | None,
    rng: np.random.Generator,
    parameters: dict[str, Any] | None = None,
) -> tuple[Matrix, Array, Array]:
    """The new X and Y, in the form that they came in, and which rows now differ.

    ``kind`` is one of ``KINDS`` (see docs/reference/editing.md) or a user's function. ``rate`` is
    the share of the rows that is picked, or for "hide" of the cells, which become NaN. The inputs
    stay as they are, and ``X`` is the same object if no feature changed.

    >>> rng = np.random.default_rng(0)
    >>> _, y, changed = corrupt(np.eye(4), np.zeros(4, int), 2, "flip", 0.5, rng)
    >>> int(y.sum()), int(changed.sum())
    (2, 2)
    """
    parameters = parameters or {}
    if callable(kind):
        return _by_function(X, Y, n_labels, kind, function_arguments(kind, rate, rng, parameters))
    one_of(*KINDS).check("The kind of noise", kind)
    for name, rule in parameter_rules(kind).items():
        rule.check(f"The {name} of noise", ({"rate": rate} | parameters).get(name))
    if kind in MULTILABEL_KINDS and Y.ndim == 1:
        outcome = "with two classes" if kind in ("add", "candidates") else "without a class"
        raise MlxError(
            f"The noise {kind!r} needs multi-label data: it would leave a row {outcome}. "
            "Use 'flip', 'swap' or 'confuse'."
        )
    if kind == "hide":
        hidden = rng.permutation(Y.size).reshape(Y.shape) < round((rate or 0) * Y.size)
        return X, with_nan(Y.copy(), hidden), hidden.sum(axis=1) > 0
    if kind == "candidates":
        false = _false_candidates(Y != 0, parameters["extra"], rng)
        return X, np.where(false, 1, Y).astype(Y.dtype), false.sum(axis=1) > 0
    n_rows, count = len(Y), int((rate or 0) * len(Y) + 0.5)
    picked = np.sort(rng.permutation(n_rows)[:count])
    changed = np.zeros(n_rows, bool)
    if not count:
        return X, Y.copy(), changed
    if kind == "features":
        X, changed[picked] = _resample_features(X, picked, rng)
        return X, Y.copy(), changed

    noisy = Y.copy()
    if kind == "swap":
        noisy[picked] = Y[rng.integers(n_rows, size=count)]
    elif kind in ("miss", "add"):
        cells = _cells_by_label_rate((Y != 0) == (kind == "miss"), count, rng)
        noisy[cells] = kind == "add"
    elif kind == "confuse":
        _confuse(X, noisy, n_labels, count, rng)
    elif Y.ndim == 2:
        on = Y[picked] != 0
        noisy[_one_cell_each(picked, on, rng)] = 0
        if kind == "flip":
            noisy[_one_cell_each(picked, ~on, rng)] = 1
    elif n_labels > 1:
        noisy[picked] = (Y[picked] + rng.integers(1, n_labels, size=count)) % n_labels
    return X, noisy, (noisy != Y).reshape(n_rows, -1).any(axis=1)


def _false_candidates(on: Array, extra: int, rng: np.random.Generator) -> Array:
    """``extra`` random labels that each row lacks, but never all that it lacks."""
    places = np.where(on, np.inf, rng.random(on.shape)).argsort(axis=1).argsort(axis=1)
    return places < np.minimum(extra, (~on).sum(axis=1, keepdims=True) - 1)


def _cells_by_label_rate(
    allowed: Array, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """An allowed cell in each of up to ``count`` rows, with a random rate for each label."""
    # Each cell waits an exponential time, and the rows whose first cell comes soonest are picked.
    rates = rng.exponential(size=allowed.shape[1])
    waits = np.where(allowed, rng.exponential(size=allowed.shape) / rates, np.inf)
    rows = np.argsort(waits.min(axis=1), kind="stable")[:count]
    rows = rows[allowed[rows].any(axis=1)]
    return rows, waits[rows].argmin(axis=1)


def _confuse(X: Matrix, Y: Array, n_labels: int, count: int, rng: np.random.Generator) -> None:
    """In ``count`` rows of ``Y``, replace a label by the most similar one that the row lacks."""
    on = Y != 0 if Y.ndim == 2 else Y[:, None] == np.arange(n_labels)
    rows, old = _cells_by_label_rate(on & ~on.all(axis=1, keepdims=True), count, rng)
    # Rounding hides how the sums were taken, and the small random part settles ties.
    similarity = _label_similarity(X, on).round(6) + 1e-7 * rng.random((n_labels, n_labels))
    new = np.where(on[rows], -np.inf, similarity[old]).argmax(axis=1)
    if Y.ndim == 1:
        Y[rows] = new
    else:
        Y[rows, old], Y[rows, new] = 0, 1


def _label_similarity(X: Matrix, on: Array) -> Array:
    """(labels, labels): the cosine between the labels' mean rows, on standardised features."""
    values = sparse.csr_array(X, dtype=float, copy=True)
    values.data[np.isnan(values.data)] = 0
    mean = values.sum(axis=0) / len(on)
    spread = np.sqrt(np.maximum(values.power(2).sum(axis=0) / len(on) - mean**2, 0))
    varies = spread > 1e-6 * np.abs(mean)
    centres = (values.T @ on.astype(float) - np.outer(mean, on.sum(axis=0)))[varies]
    centres /= spread[varies, None]
    centres /= np.maximum(np.linalg.norm(centres, axis=0), 1e-6)
    # A label that no row has is like no other.
    return np.where(on.any(axis=0), centres.T @ centres, -2)


def function_arguments(
    function: Callable[..., Any], rate: float | None, rng: Any, parameters: dict[str, Any]
) -> dict[str, Any]:
    """What a user's noise function is given after X and Y, by name."""
    taken = inspect.signature(function).parameters
    named = dict(parameters)
    if rate is not None or ("rate" in taken and taken["rate"].default is inspect.Parameter.empty):
        named["rate"] = rate
    if "rng" in taken or takes_any_keyword(function):
        named["rng"] = rng
    return named


def _by_function(
    X: Matrix,
    Y: Array,
    n_labels: int,
    function: Callable[..., Any],
    named: dict[str, Any],
) -> tuple[Matrix, Array, Array]:
    """Call a user's noise function, and check its answer."""
    name = f"The noise function {getattr(function, '__name__', type(function).__name__)}"
    answer = function(X.copy(), Y.copy(), **named)
    new_X, new_Y = answer if isinstance(answer, tuple) and len(answer) == 2 else (X, answer)
    try:
        new_Y = np.asarray(dense(new_Y), float)
        if new_X is not X:
            new_X = (type(X) if is_sparse(X) else dense)(new_X).astype(float)
    except (TypeError, ValueError) as error:
        raise MlxError(f"{name} must return the new Y, or (X, Y), as arrays of numbers.") from error
    for letter, old, new in (("X", X, new_X), ("Y", Y, new_Y)):
        if new.shape != old.shape:
            got = "None" if answer is None else f"the shape {new.shape}"
            raise MlxError(f"{name} must return {letter} in the shape {old.shape}, but gave {got}.")
    new_Y, hidden = split_unknown(new_Y)
    if not np.isin(new_Y, np.arange(2 if Y.ndim == 2 else n_labels)).all():
        classes = f"the class numbers 0 to {n_labels - 1}"
        allowed = "0 and 1, or NaN for unknown" if Y.ndim == 2 else classes
        raise MlxError(f"{name} must return a Y that holds only {allowed}.")
    moved = np.zeros(len(Y), bool)
    if new_X is not X:
        for rows in row_blocks(*X.shape, cells=_BLOCK_CELLS):
            moved[rows] = _rows_that_differ(dense(X[rows]), dense(new_X[rows]))
    changed = moved | (new_Y != Y).reshape(len(Y), -1).any(axis=1)
    if hidden is not None:
        changed |= hidden.any(axis=1)
    return new_X if moved.any() else X, with_nan(new_Y.astype(Y.dtype), hidden), changed


def _rows_that_differ(old: Array, new: Array) -> Array:
    return ~((new == old) | (np.isnan(new) & np.isnan(old))).all(axis=1)


def _one_cell_each(rows: Array, allowed: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The row and column of a random allowed cell, for each row that has one."""
    columns = np.where(allowed, rng.random(allowed.shape), -1).argmax(axis=1)
    possible = allowed.any(axis=1)
    return rows[possible], columns[possible]


def _resample_features(X: Matrix, picked: Array, rng: np.random.Generator) -> tuple[Matrix, Array]:
    """The new matrix, and which of the picked rows differ in it."""
    n_rows, n_features = X.shape
    differs = np.zeros(len(picked), bool)
    if n_rows < 2 or n_features == 0:
        return X, differs
    source = sparse.csr_array(X) if is_sparse(X) else X
    half, step = (n_features + 1) // 2, max(1, _BLOCK_CELLS // n_features)
    blocks = []
    for start in range(0, len(picked), step):
        rows = picked[start : start + step]
        columns = rng.random((len(rows), n_features)).argpartition(half - 1, axis=1)[:, :half]
        # The order that a partition leaves differs between processors.
        columns.sort(axis=1)
        donors = (rows[:, None] + rng.integers(1, n_rows, size=columns.shape)) % n_rows
        new = dense(source[donors.ravel(), columns.ravel()]).reshape(columns.shape)
        block = dense(source[rows])
        old = np.take_along_axis(block, columns, axis=1)
        differs[start : start + step] = _rows_that_differ(old, new)
        np.put_along_axis(block, columns, new, axis=1)
        blocks.append(sparse.csr_array(block) if is_sparse(X) else block)
    if not differs.any():
        return X, differs
    if not is_sparse(X):
        noisy = X.copy()
        noisy[picked] = np.vstack(blocks)
        return noisy, differs
    order = np.arange(n_rows)
    order[picked] = n_rows + np.arange(len(picked))
    return type(X)(sparse.vstack([source, *blocks], format="csr")[order]), differs
