"""How a file was written, so that further files of the same rows are read alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from mlx.datasets.options import Options


@dataclass(frozen=True)
class FileForm:
    """The form of a training file.

    ``subheader`` has the cells of the last row of a header of several rows. A file without a
    header has ``column_orders``: the columns that further files may have, one choice for each
    number of columns.
    """

    format: str = ""
    suffix: str = ""
    encoding: str = ""
    separator: str | None = None
    quoting: str | None = None
    sheet: str | int | None = None
    header_row: int | Sequence[int] | None = None
    subheader: tuple[str, ...] = ()
    column_orders: tuple[tuple[str, ...], ...] = ()
    has_decimal_commas: bool = False

    @property
    def settings(self) -> dict[str, Any]:
        """The options that were needed to find its table."""
        keys = ("quoting", "sheet", "header_row", "separator")
        return {key: value for key in keys if (value := getattr(self, key)) is not None}

    def without_delimiters(self) -> "FileForm":
        """For a file whose name says that it has its own, as .csv does after .tsv."""
        return replace(self, separator=None, quoting=None)

    def applied(self, options: Options, format: str, content: bytes) -> Options:
        """The options for a further file, with this form's wherever they set none."""
        settings = self.settings if format == self.format else {}
        if format == "Excel" and self.has_decimal_commas:
            settings["decimal"] = ","  # so that a true 3.125 does not pass for 3125
        # A further file may be UTF-8 whatever this one was.
        if self.encoding and not _is_utf8(content):
            settings["encoding"] = self.encoding
        unset = {key: value for key, value in settings.items() if getattr(options, key) is None}
        return replace(options, column_orders=self.column_orders, **unset)


def _is_utf8(content: bytes) -> bool:
    """UTF-16 passes for UTF-8 with zeros."""
    try:
        return "\0" not in content.decode()
    except UnicodeError:
        return False
