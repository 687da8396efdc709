"""Texts as vectors from a sentence-transformers model, each encoded once and kept on disk."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._runtime.fingerprint import fingerprint
from mlx._runtime.progress import report_progress
from mlx.errors import MlxError

# Each batch is stored as it ends, so an interrupted run loses little.
_BATCH = 256


def _model_key(model: str) -> str:
    """A name stands for itself, and a folder for the present state of its files."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        return fingerprint(model)
    files = {str(path): path.stat() for path in folder.resolve().rglob("*") if path.is_file()}
    return fingerprint(sorted((name, s.st_size, s.st_mtime_ns) for name, s in files.items()))


def _load(model: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging
    except ImportError as error:
        raise MlxError(
            "`embedding` needs sentence-transformers. "
            'In the source folder of mlx, run: pip install ".[embeddings]"'
        ) from error
    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        source = str(Path(model).expanduser()) if model.startswith("~") else model
        return SentenceTransformer(source, trust_remote_code=False)
    except Exception as error:  # The hub, the readers of weights and torch each raise their own.
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise MlxError(
            f"Cannot load the embedding {model!r}: {reason}. Give the name of a model on Hugging "
            "Face, such as sentence-transformers/all-MiniLM-L6-v2, or without a network a folder "
            "that holds one. A model that needs code of its own is never run."
        ) from error
    finally:
        if had_bars:
            logging.enable_progress_bar()


@contextmanager
def _vector_store(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)")
            yield store
    except (OSError, sqlite3.Error) as error:
        raise MlxError(
            f"Cannot use the cache of embeddings {path}: {error}. "
            "Delete that file, or set MLX_CACHE to a folder that you can write to."
        ) from error


def encode(texts: Sequence[str], model: str, cache: Path) -> Array:
    """Unit-length vectors of shape (texts, dimensions), in single precision.

    The model is loaded only if the folder ``cache`` lacks one of the texts. It holds their
    digests, never the texts themselves.
    """
    digests = {text: fingerprint(text) for text in map(str, texts)}
    vectors: dict[str, bytes] = {}
    with _vector_store(cache / f"{_model_key(model)}.sqlite") as store:
        for text, digest in digests.items():
            for (vector,) in store.execute("SELECT vector FROM vectors WHERE text = ?", [digest]):
                vectors[text] = vector
        # Texts of like length need the least padding.
        new = sorted(digests.keys() - vectors.keys(), key=lambda text: (len(text), text))
        if new:
            report_progress("encoding texts", 0)
            encoder = _load(model)
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            encoded = encoder.encode(batch, normalize_embeddings=True, show_progress_bar=False)
            vectors.update(zip(batch, map(bytes, encoded.astype("<f4")), strict=True))
            with store:
                rows = [(digests[text], vectors[text]) for text in batch]
                store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
            report_progress("encoding texts", (start + len(batch)) / len(new))
    return np.array([np.frombuffer(vectors[text], "<f4") for text in texts], np.float32)
