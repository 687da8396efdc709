"""Loading datasets: ARFF, CSV, Excel and MATLAB files, and the catalogue of benchmarks."""

from mlx.datasets.dataset import Dataset, Feature
from mlx.datasets.load import load

__all__ = ["Dataset", "Feature", "load"]
