"""Sizes beyond which input is refused at once. docs/limits.md lists them."""

DENSE_CELLS = 500_000_000
CONFIG_BYTES = 1_000_000
CONFIG_VALUES = 100_000
CONFIG_DEPTH = 30
JOBS = 200_000
TUNING_SETTINGS = 10_000
