"""What an editor can do, as it declares that to whatever runs it."""

from typing import NamedTuple


class Abilities(NamedTuple):
    """What an editor declares as ``can``.

    Attributes
    ----------
    judges_rows
        It leaves a ``Verdict``, which a resampler does not.
    reads_truth
        A study hands it the verified labels, as ``Rows.truth``.
    reads_scores, reads_votes
        It uses ``Rows.scores``, or ``Rows.votes``.
    repairs_labels
        It keeps every row, and knows their labels better than the given ones do. It then edits
        once, and cuts and parameters are validated on its ``trusted`` rows. Any other editor works
        anew in each inner fold, which is judged on the given labels.
    fills_unknown
        The rows that it hands on have no unknown cell.
    takes_sparse_labels
        It can judge more labels than a dense matrix holds.
    """

    judges_rows: bool = True
    reads_truth: bool = False
    reads_scores: bool = False
    reads_votes: bool = False
    repairs_labels: bool = False
    fills_unknown: bool = False
    takes_sparse_labels: bool = False


def abilities_of(editor: object) -> Abilities:
    """What any editor can do. None and a user's own class declare nothing."""
    declared = getattr(editor, "can", None)
    return declared if isinstance(declared, Abilities) else Abilities(judges_rows=False)
