"""Classifiers for single-label and multi-label data, in scikit-learn's style."""

from mlx.classifiers.edited import EditedClassifier
from mlx.classifiers.evidential_knn import EvidentialKNN
from mlx.classifiers.ml_knn import MLkNN
from mlx.classifiers.rank_svm import RankSVM
from mlx.classifiers.svm_s import SVMS

__all__ = ["SVMS", "EditedClassifier", "EvidentialKNN", "MLkNN", "RankSVM"]
