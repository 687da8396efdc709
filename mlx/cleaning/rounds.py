"""One round of cleaning: an editor judges the rows, in the light of the decisions so far."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, Matrix
from mlx._learn.base.many_labels import as_sparse
from mlx._learn.base.rows import Rows
from mlx._learn.base.unknown import with_nan
from mlx.cleaning.changes import Changes, has_any
from mlx.cleaning.decisions import Decisions
from mlx.datasets import Dataset
from mlx.editing.base import Editor
from mlx.editing.verdict import Verdict
from mlx.model.features import features_of, with_usual_text_features
from mlx.model.parameters import build_editor, signature


class Findings(NamedTuple):
    """What is to change, and the editor's verdict, whose matrices are like ``Changes.labels``.

    An editor that only samples has no verdict.
    """

    changes: Changes
    verdict: Verdict | None


@dataclass(frozen=True, eq=False)
class Judge:
    """The editor of a dataset's rounds.

    Attributes
    ----------
    rows : Dataset
        The rows to judge, which are the first ones of the dataset.
    scores : ndarray of shape (rows, sources, labels), or None
    keeps_unlabelled : bool
        Whether a row without a label may be waiting for one, and so is never removed.
    """

    rows: Dataset
    method: str
    parameters: Mapping[str, object]
    scores: Array | None = None
    keeps_unlabelled: bool = False

    @property
    def fills_unknown(self) -> bool:
        """A guess is written into a user's data only on request."""
        return self.method == "impute"

    @cached_property
    def _features(self) -> Dataset:
        if self.rows.votes is None:
            return features_of(self.rows)
        # As for a model, so that the written consensus is the one that `mlx fit` learns from.
        return features_of(with_usual_text_features(self.rows))

    def editor(self, after_decisions: bool) -> Editor:
        """A new editor. One that cannot learn from checked rows hands over to ``review``."""
        editor = build_editor(self.method, dict(self.parameters), self.rows)
        if not after_decisions or editor.can.reads_truth or editor.can.reads_votes:
            return editor
        shared = signature("editor", "review").keys() & self.parameters.keys()
        return build_editor("review", {name: self.parameters[name] for name in shared}, self.rows)

    def findings(self, decisions: Decisions) -> Findings:
        """The person's changes, with the editor's for the rows that nobody has checked."""
        editor = self.editor(after_decisions=decisions.last_round > 0)
        editor.set_params(nominal=self._features.nominal)
        editor.edit_rows(self._rows_for(editor, decisions))
        unchecked = np.flatnonzero(~decisions.checked[: len(self.rows)])
        changes = decisions.changes
        removed = np.setdiff1d(unchecked, editor.sample_indices_)
        if not editor.can.judges_rows:
            return Findings(changes.removing(removed), None)
        if self.keeps_unlabelled:
            removed = removed[has_any(changes.given)[removed]]
        verdict = self._over_all_labels(editor.verdict_)
        if verdict.relabelled is not None:
            labels, filled = verdict.relabelled[unchecked], None
            if self.rows.unknown is not None and self.fills_unknown and not decisions.last_round:
                filled = self.rows.unknown[unchecked]
            elif self.rows.unknown is not None:
                labels = labels > as_sparse(self.rows.unknown[unchecked])
            changes = changes.relabelling(unchecked, labels, filled)
        return Findings(changes.removing(removed), verdict)

    def _rows_for(self, editor: Editor, decisions: Decisions) -> Rows:
        data = self._features
        rows = Rows(data.X, data.Y, data.unknown, data.splitter, hierarchy=data.hierarchy)
        if self.scores is not None:
            scores = self.scores if data.multilabel else self.scores[:, :, np.unique(data.Y)]
            rows = replace(rows, scores=scores)
        if editor.can.reads_votes:
            rows = replace(rows, votes=data.votes)
        if not decisions.last_round:
            return rows
        judged = slice(len(data))
        decided = decisions.changes
        truth = decided.Y[judged]
        if data.unknown is not None:
            truth = with_nan(truth, data.unknown & ~decided.filled[judged].toarray())
        # Nobody has said what the labels of a removed row should be.
        checked = (decisions.checked & decided.keep)[judged]
        drawn = np.zeros_like(checked)
        drawn[decisions.drawn.rows] = decisions.drawn.is_fair
        return replace(rows, truth=truth, checked=checked, drawn=drawn & checked)

    def _over_all_labels(self, verdict: Verdict) -> Verdict:
        """An editor knows only the classes that occur, and nothing of a hierarchy."""
        shape = len(self.rows), len(self.rows.label_names)
        columns = np.arange(shape[1]) if self.rows.multilabel else np.asarray(verdict.classes, int)
        hierarchy = self.rows.hierarchy

        def widened(labels: Matrix, lift: bool = True) -> Matrix:
            if labels is None:
                return None
            narrow = as_sparse(labels).astype(bool)
            narrow.eliminate_zeros()
            wide = sparse.csr_array((narrow.data, columns[narrow.indices], narrow.indptr), shape)
            return hierarchy.lifted(wide) if hierarchy and lift else wide

        return verdict._replace(
            suggested=widened(verdict.suggested),
            relabelled=widened(verdict.relabelled),
            held_out=widened(verdict.held_out),
            doubted=widened(verdict.doubted, lift=False),
        )


def suspects_of(verdict: Verdict, decisions: Decisions) -> Array:
    """The rows without a decision, from the most to the least suspect."""
    ranking = np.argsort(-verdict.suspicion, kind="stable")
    return ranking[~decisions.checked[ranking]]
