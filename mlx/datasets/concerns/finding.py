"""What a concern's finder looks at, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from mlx._learn.base.arrays import Array
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.dataset import Dataset
from mlx.datasets.options import Options


@dataclass(frozen=True)
class Subject:
    """A dataset under examination.

    ``loaded`` has its source's table, and ``read`` reads that source with other options. Both are
    None for rows that were given in memory with their labels.
    """

    data: Dataset
    options: Options
    loaded: Loaded | None = None
    read: Callable[[Options], Loaded] | None = None
    is_benchmark: bool = False

    def changed(self, **fields: Any) -> Self:
        """With these fields of the dataset replaced."""
        return replace(self, data=replace(self.data, **fields))

    def read_again(self, **options: Any) -> Self:
        """The same source, as it is read if these options are given too."""
        assert self.read
        loaded = self.read(replace(self.options, **options))
        return replace(self, data=loaded.dataset, options=loaded.options, loaded=loaded)

    def in_source(self, rows: Array) -> Array:
        """Where these rows of the dataset are among all the rows of its source."""
        return rows if self.loaded is None else self.loaded.rows[rows]


@dataclass(frozen=True)
class Finding:
    """One instance of a concern.

    Attributes
    ----------
    seen : str
        What is in the data, as a sentence.
    remedy : str
        What is done about it or, if it ``refuses``, what the user can do.
    mend : function or None
        Does it. None if nothing is to be done, or if the reading has done it.
    refuses : bool
        Whether the data is ambiguous, so that only the user can settle it.
    columns : sequence of str
        The columns that it is about.
    row_sets : sequence of arrays
        The rows that it is about, by ``Subject.in_source``: an array for each set of them.
    """

    seen: str
    remedy: str = ""
    mend: Callable[[Subject], Subject] | None = None
    refuses: bool = False
    columns: Sequence[str] = ()
    row_sets: Sequence[Array] = ()


def counted(number: int, singular: str, plural: str) -> str:
    """Such as "1 row is" or "1,200 rows are"."""
    return f"1 {singular}" if number == 1 else f"{number:,} {plural}"
