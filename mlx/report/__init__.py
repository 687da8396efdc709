"""Tables, figures and a page from a result folder. Nothing here fits a model."""

from mlx.report.output import build

__all__ = ["build"]
