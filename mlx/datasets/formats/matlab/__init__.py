"""MATLAB files: ``data`` and ``target``, or a ``train_`` and a ``test_`` pair of them."""

from mlx.datasets.formats.matlab.reader import read_matlab
from mlx.datasets.formats.matlab.variables import file_content, read_variables
from mlx.datasets.formats.matlab.writer import rewrite_matlab

__all__ = ["file_content", "read_matlab", "read_variables", "rewrite_matlab"]
