"""Editors: they take mislabelled rows out of a training set."""

from mlx.editing.knn import KNNEditor

__all__ = ["KNNEditor"]
