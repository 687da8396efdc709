"""Which checked rows can speak for the unchecked ones.

Rows that were drawn at random can. So can the top of the editor's own ranking, since only what the
editor sees has put them there. Rows that were picked in any other way, by hand or by evidence that
the editor lacks, may hold more errors than rows which look alike to it.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mlx._learn.base.arrays import Array

# The share of checked rows at a place in the ranking is taken over about this many on each side.
NEARBY_PLACES = 10
# The top of the ranking counts as checked as far as this share of its rows are.
_CHECKED_SHARE = 0.8
# Above this share, the unchecked rows at a place may be what a person's choice has left.
_PASSED_OVER = 1 / 3
# Nothing is fitted on fewer checked rows, and nothing changes before this number or share.
FEWEST_CHECKED, _ENOUGH_ROWS, _ENOUGH_SHARE = 10, 50, 0.05


class Selection(NamedTuple):
    """How the checked rows were picked. Each field has an entry for each row.

    Attributes
    ----------
    drawn
        The checked rows that were drawn at random.
    top
        The run at the top of the ranking of the other rows, in which nearly all are checked.
    nearby_share
        The share of checked rows at the row's place in that ranking.
    """

    checked: Array
    drawn: Array
    top: Array
    nearby_share: Array

    @classmethod
    def find(cls, suspicion: Array, checked: Array, drawn: Array, is_right: Array) -> Self:
        """``is_right`` marks the checked rows whose given labels were confirmed."""
        ranking = np.argsort(-suspicion, kind="stable")
        ranking = ranking[~drawn[ranking]]
        in_order = checked[ranking].astype(float)
        nearby_share = np.zeros(len(checked))
        nearby_share[ranking] = gaussian_filter1d(in_order, NEARBY_PLACES)
        surplus = np.cumsum(in_order - _CHECKED_SHARE)
        # A person may mark only the wrong rows, so skipped rows must be few beside confirmed ones.
        surplus[2 * np.cumsum(1 - in_order) > np.cumsum(is_right[ranking])] = 0
        top = np.zeros(len(checked), bool)
        top[ranking[: np.r_[0, surplus].argmax()]] = True
        return cls(checked, drawn, top, nearby_share)

    @property
    def can_speak(self) -> bool:
        """Whether they can show what helps the others: some are drawn, or most are the top."""
        has_drawn = self.drawn.sum() >= FEWEST_CHECKED
        return self.are_enough and bool(has_drawn or self.witnesses.sum() >= self.checked.sum() / 2)

    @property
    def are_enough(self) -> bool:
        """A handful of glaring errors says little about a large file."""
        enough = min(_ENOUGH_ROWS, _ENOUGH_SHARE * len(self.checked))
        return bool(self.checked.sum() >= max(FEWEST_CHECKED, enough))

    @property
    def witnesses(self) -> Array:
        """The checked rows that can show whether a change helps the others."""
        return self.drawn | (self.top & self.checked)

    @property
    def out_of_turn(self) -> Array:
        """How far each row's being checked exceeds what the ranking explains: from -1 to 1."""
        return np.where(self.drawn, 0, self.checked - self.nearby_share)

    @property
    def passed_over(self) -> Array:
        """The rows that were left unchecked among many checked ones, perhaps as they are right."""
        return ~self.checked & (self.nearby_share > _PASSED_OVER)
