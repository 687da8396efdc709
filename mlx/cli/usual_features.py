"""What ``mlx fit`` and ``mlx init`` count in a text, unless they are told."""

from mlx.base.many_labels import are_many
from mlx.cli.terminal import notice
from mlx.datasets import Dataset
from mlx.preprocessing.text import share_without_words

_SAMPLED_TEXTS = 2000
_MOST_WITHOUT_WORDS = 0.5


def usual_text_features(data: Dataset) -> tuple[str, ...]:
    """Words and characters. With many labels only words, if the texts can be cut into them."""
    is_costly = data.multilabel and are_many(len(data.label_names), len(data))
    samples = (data.aside[name][:_SAMPLED_TEXTS] for name in data.text)
    if not is_costly or any(share_without_words(texts) > _MOST_WITHOUT_WORDS for texts in samples):
        return ("words", "chars")
    notice(
        "With this many labels, only words are counted. --text-features words,chars is more "
        "accurate, but takes over ten times as long and makes a much larger model."
    )
    return ("words",)
