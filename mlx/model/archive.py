"""The container of a saved model.

It is a line with the format's version, a line with the SHA-256 of the rest, and a ZIP archive.
That has about.json, and for each part PART.json and the arrays PART/0.npy, PART/1.npy and so on.
"""

import hashlib
import io
import json
import re
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.format import read_array

from mlx._learn.base.arrays import Array
from mlx._runtime import limits
from mlx._runtime.file_kinds import MODEL_SIGNATURE
from mlx._runtime.files import write_file
from mlx.errors import MlxError

FORMAT_VERSION = 3
_HEAD = re.compile(MODEL_SIGNATURE + rb"(\d{1,9})\n(?:([0-9a-f]{64})\n)?")


class Encoded(NamedTuple):
    """A value for JSON, and the arrays to which it refers by their places."""

    node: Any
    arrays: list[Array]


def damaged(path: Path, reason: object) -> MlxError:
    """The error for a file that is not as it was written."""
    return MlxError(f"{path} is damaged ({reason}). Copy it again, or fit the model anew.")


def _excess(archive: zipfile.ZipFile, size: int) -> str:
    """Words for what an archive of this size would unpack to, if that is beyond a limit."""
    for suffix, content, allowed in (
        (".json", "JSON", limits.MODEL_JSON_BYTES + limits.MODEL_JSON_GROWTH * size),
        ("", "data", limits.MODEL_BYTES + limits.MODEL_GROWTH * size),
    ):
        total = sum(info.file_size for info in archive.infolist() if info.filename.endswith(suffix))
        if total > allowed:
            return (
                f"{total / 1e6:,.0f} MB of {content}, and the limit for a file of its size is "
                f"{allowed / 1e6:,.0f} MB"
            )
    return ""


def _zipped(members: dict[str, bytes], unpacked: set[str]) -> tuple[bytes, str]:
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            packing = zipfile.ZIP_STORED if name in unpacked else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), content, packing)
    return stream.getvalue(), _excess(archive, stream.tell())


def write_archive(path: Path, about: dict[str, Any], parts: dict[str, Encoded]) -> None:
    """Write the file in one step."""
    members, unpacked = {"about.json": json.dumps(about).encode()}, set()
    for name, (node, arrays) in parts.items():
        members[f"{name}.json"] = json.dumps(node).encode()
        for number, array in enumerate(arrays):
            np.save(stream := io.BytesIO(), array, allow_pickle=False)
            members[f"{name}/{number}.npy"] = stream.getvalue()
            # Fitted numbers hardly shrink, unless they were rounded for a model without rows.
            if name == "state" and array.dtype.kind == "f" and about["keeps_rows"]:
                unpacked.add(f"{name}/{number}.npy")
    body, excess = _zipped(members, unpacked)
    if excess:
        body, _ = _zipped(members, set(members))
    head = f"{FORMAT_VERSION}\n{hashlib.sha256(body).hexdigest()}\n"
    write_file(path, MODEL_SIGNATURE + head.encode() + body)


class Archive:
    """A model's file that is whole and within the limits. Nothing is unpacked until then."""

    def __init__(self, path: Path) -> None:
        try:
            content = path.read_bytes()
        except OSError as error:
            raise MlxError(f"Cannot read {path}: {error.strerror}.") from error
        if not (head := _HEAD.match(content)):
            raise MlxError(f"{path} is not a model, or its start is damaged. `mlx fit` writes one.")
        self.version, body = int(head[1]), content[head.end() :]
        if self.version > FORMAT_VERSION:
            raise MlxError(f"{path} was written by a newer mlx. Upgrade mlx to use it.")
        if not self.version or head[2] != hashlib.sha256(body).hexdigest().encode():
            raise damaged(path, "it was cut short or altered")
        self._zip = zipfile.ZipFile(io.BytesIO(body))
        if excess := _excess(self._zip, len(body)):
            raise MlxError(f"{path} is too large to open: it would unpack to {excess}.")
        self.about = self._json("about")

    def _json(self, name: str) -> Any:
        # `read` alone would unpack all that there is, whatever size the archive states.
        with self._zip.open(member := self._zip.getinfo(f"{name}.json")) as file:
            return json.loads(file.read(member.file_size))

    def __contains__(self, name: str) -> bool:
        return f"{name}.json" in self._zip.namelist()

    def part(self, name: str) -> Encoded:
        count = sum(member.startswith(f"{name}/") for member in self._zip.namelist())
        files = (self._zip.open(f"{name}/{number}.npy") for number in range(count))
        return Encoded(self._json(name), [read_array(file, allow_pickle=False) for file in files])
