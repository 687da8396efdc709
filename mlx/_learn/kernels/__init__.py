"""Kernels between rows, and leave-one-out kernel ridge regression."""
