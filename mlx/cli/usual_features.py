"""Moved to ``mlx.model.features``."""

from mlx.model.features import usual_text_features

__all__ = ["usual_text_features"]
