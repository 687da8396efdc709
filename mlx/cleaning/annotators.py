"""Each annotator's record, judged by the consensus that ``mlx edit`` would write."""

from dataclasses import replace
from typing import Any

from mlx._learn.base.rows import Rows
from mlx.datasets import Dataset
from mlx.datasets.annotators.agreement import by_annotator, trust_in_quality
from mlx.errors import MlxError, note, option
from mlx.model.features import features_of, with_usual_text_features
from mlx.model.parameters import build_editor


def annotator_records(data: Dataset) -> list[dict[str, Any]]:
    """The rows of ``mlx stats --by annotator``. A note says how far to trust them."""
    if data.votes is None:
        raise MlxError(
            f"{data.name} has no annotators. Name who answered with {option('annotator')}."
        )
    features = features_of(with_usual_text_features(data))
    editor = build_editor("consensus", {}, features)
    edited = editor.edit_rows(Rows(features.X, data.Y, splitter=data.splitter, votes=data.votes))
    consensus = replace(data, Y=edited.y).label_matrix
    note(trust_in_quality(data.votes))
    table = by_annotator(data.votes, consensus, data.label_names, data.multilabel)
    return [{"dataset": data.name, **record} for record in table.to_dict("records")]
