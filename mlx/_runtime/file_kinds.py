"""Telling a config and a saved model from a file of data."""

from pathlib import Path

MODEL_SIGNATURE = b"mlx model "


def is_config(path: Path) -> bool:
    """Whether a file is named as a config."""
    return path.suffix.lower() in (".yaml", ".yml")


def is_model(path: Path) -> bool:
    """Whether a file is a saved model, by its suffix or else by its first bytes."""
    if path.suffix.lower() == ".mlx":
        return True
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return file.read(len(MODEL_SIGNATURE)) == MODEL_SIGNATURE
    except OSError:
        return False
