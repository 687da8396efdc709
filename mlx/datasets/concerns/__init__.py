"""What in a dataset can spoil a result, and what is done about it. ``table`` lists them all."""

from mlx.datasets.concerns.settling import settle, with_copies

__all__ = ["settle", "with_copies"]
