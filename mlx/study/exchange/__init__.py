"""Folds for other programs, and their predictions back."""
