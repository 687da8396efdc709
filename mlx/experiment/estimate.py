"""Moved to ``mlx.model``."""

from mlx.datasets import Dataset
from mlx.errors import warn
from mlx.model import Model


def warn_of_training_rows(model: Model, data: Dataset) -> None:
    """Until ``mlx.evaluate`` leaves them out."""
    if share := model.overlap(data):
        warn(f"The model has learned from about {share:.0%} of these rows, which flatters it.")
