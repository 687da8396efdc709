"""From a file's bytes to its text, for data, label files and configs alike."""

import codecs
import math
from pathlib import Path
from typing import NamedTuple

from mlx.errors import MlxError, option


class Text(NamedTuple):
    """A file's text, with the encoding in which it is written back."""

    content: str
    encoding: str = "utf-8"
    notices: tuple[str, ...] = ()

    def encode(self, lines: list[str]) -> bytes:
        return "".join(lines).encode(self.encoding)


def decode(
    path: Path,
    content: bytes,
    encoding: str | None = None,
    legacy: str = "cp1252",
    errors: str = "strict",
) -> Text:
    """Decode as the byte-order mark or else the user says, or else as UTF-8 or ``legacy``."""
    from charset_normalizer import from_bytes

    if content.startswith(codecs.BOM_UTF8):
        encoding = "utf-8-sig"
    # The first that fits is taken. Tables are not prose, so looking like prose must not count.
    candidates = ["utf_32", "utf_16", *(() if encoding else ("utf_8", legacy))]
    matches = from_bytes(
        content, cp_isolation=candidates, threshold=math.inf, preemptive_behaviour=False
    )
    fitting = {
        codecs.lookup(name).name for match in matches for name in match.could_be_from_charset
    }
    try:
        used = next(
            (n for n in candidates if codecs.lookup(n).name in fitting), encoding or "utf_8"
        )
        text = content.decode(used, errors)
    except LookupError as error:
        raise MlxError(
            f"Unknown encoding {encoding or legacy!r}. Use a name such as utf-8, cp1250 or "
            "shift_jis."
        ) from error
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise MlxError(
            f"{path}, line {line}: this is not {encoding or 'UTF-8 or Windows-1252'} text. "
            f"Save the file as UTF-8, or name its encoding with {option('encoding')}."
        ) from error
    notice = (
        f"{path} is not UTF-8, so it was read as Windows-1252. If names look wrong, set "
        f"{option('encoding')}."
    )
    return Text(text, used, (notice,) if used == legacy and not encoding else ())
