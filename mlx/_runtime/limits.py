"""Sizes beyond which input is refused at once. docs/reference/limits.md lists them."""

FILE_BYTES = 1_000_000_000
LINES = 20_000_000
COLUMNS = 1_000_000
XML_BYTES = 50_000_000
XML_DEPTH = 100
DENSE_CELLS = 500_000_000
# With more labels than this and more cells than that, only each row's best scores are kept.
FEW_LABELS = 1_000
SCORE_CELLS = 20_000_000
BEST_SCORES = 100
LABELS = 1_000_000
MAGNITUDE = 1e100
# A model's file may unpack to so many bytes, and so many more for each of its own.
MODEL_BYTES, MODEL_GROWTH = 1_000_000_000, 100
MODEL_JSON_BYTES, MODEL_JSON_GROWTH = 10_000_000, 20
CONFIG_BYTES = 1_000_000
CONFIG_VALUES = 100_000
CONFIG_DEPTH = 30
JOBS = 200_000
TUNING_SETTINGS = 10_000
