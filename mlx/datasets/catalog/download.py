"""Downloading a catalogue file into the user's cache."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from mlx._runtime.files import write_file
from mlx.errors import MlxError, note

_TIMEOUT_SECONDS = 30
_BACKOFF_SECONDS = 1
_BUSY = (429, 500, 502, 503, 504)


class RemoteFile(NamedTuple):
    """A file of the catalogue. ``path`` is its place in the cache."""

    path: str
    size: int
    sha256: str
    url: str


def cache_folder() -> Path:
    """Where downloads are kept."""
    if folder := os.environ.get("MLX_CACHE"):
        return Path(folder).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("mlx-multilabel", appauthor=False)


def is_intact(path: Path, file: RemoteFile) -> bool:
    """Whether the file at this path has the catalogue's checksum."""
    try:
        with path.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest() == file.sha256
    except OSError as error:
        raise MlxError(f"Cannot read {path}: {error.strerror}.") from error


def _fetch(file: RemoteFile) -> bytes:
    """The file's content, or enough of it to show that it is too long."""
    from requests import Session
    from requests.adapters import HTTPAdapter, Retry

    retry = Retry(
        total=3,
        connect=0,
        read=False,
        other=0,
        status_forcelist=_BUSY,
        backoff_factor=_BACKOFF_SECONDS,
        raise_on_status=False,
        respect_retry_after_header=False,  # It may ask for hours.
    )
    with Session() as session:
        session.mount(file.url, HTTPAdapter(max_retries=retry))
        response = session.get(file.url, stream=True, timeout=_TIMEOUT_SECONDS)
        response.raise_for_status()
        content = bytearray()
        for chunk in response.iter_content(2**16):
            content += chunk
            if len(content) > file.size:
                break
        return bytes(content)


def _reason(error: Exception) -> str:
    from requests import exceptions
    from urllib3.exceptions import ReadTimeoutError

    if isinstance(error, exceptions.HTTPError) and error.response is not None:
        status = error.response.status_code
        if status in _BUSY:
            return f"the server answered {status} each time, so try again later"
        return f"the server answered {status}"
    if isinstance(error, exceptions.SSLError):
        return (
            "the secure (TLS) connection failed. If your network has certificates of its own, "
            "name their file in REQUESTS_CA_BUNDLE"
        )
    # requests calls a time-out in the middle of a transfer a connection error.
    if isinstance(error, exceptions.Timeout) or isinstance(error.__context__, ReadTimeoutError):
        return f"the connection timed out after {_TIMEOUT_SECONDS} seconds"
    if isinstance(error, exceptions.ChunkedEncodingError):
        return "the transfer was cut short"
    return "there is no connection to the server"


def download(file: RemoteFile) -> Path:
    """Fetch and verify a file. One that fails leaves nothing in the cache."""
    path = cache_folder() / file.path

    def failure(reason: str) -> MlxError:
        return MlxError(
            f"Cannot download {file.path}: {reason}. Get {file.url} in another way and save it as "
            f"{path}, or as {file.path} in the folder that MLX_DATA names."
        )

    note(f"Downloading {file.path} ({file.size / 1e6:.1f} MB).")
    try:
        content = _fetch(file)
    except OSError as error:
        raise failure(_reason(error)) from error
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise failure("what came has the wrong SHA-256 checksum")
    write_file(path, content)
    return path
