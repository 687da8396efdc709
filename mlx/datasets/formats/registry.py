"""The table of file formats, and telling which one a file has."""

import re
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from mlx._learn.base.arrays import Array
from mlx.datasets.formats.cells.header_check import check_is_header
from mlx.datasets.formats.cells.infer import infer_types
from mlx.datasets.formats.form import FileForm
from mlx.datasets.formats.storage import data_text, read_bytes, unpacked_name
from mlx.datasets.formats.table import NewCells, Table
from mlx.datasets.options import Options
from mlx.errors import MlxError, option


class FileFormat(NamedTuple):
    """``reader`` and ``writer`` name functions in this folder, which are imported on first use.

    ``signature`` is a pattern that shows the format in a file whose suffix does not. The reader
    gets the file's bytes if the format ``is_binary``, and otherwise its text.
    """

    suffixes: tuple[str, ...]
    reader: str
    writer: str
    signature: bytes
    is_binary: bool = False

    def read(self, path: Path, content: bytes, options: Options) -> Table:
        reader = resolve_name(f"{__package__}.{self.reader}")
        if self.is_binary:
            return reader(path, content, options)
        text = data_text(path, content, options)
        table = reader(path, text.content, options)
        table.notices[:0] = text.notices
        return table

    def rewrite(self, table: Table, options: Options, keep: Array, changes: NewCells) -> bytes:
        return resolve_name(f"{__package__}.{self.writer}")(table, options, keep, changes)


_ARFF_START = rb"(?im)^[ \t]*@(?:relation|attribute)[ \t]"
_KEEL_START = rb"(?im)^[ \t]*@(?:in|out)puts?[ \t]"
_JSON_START = rb"""\A\s*(?:\[\s*)?\{\s*["']"""
_LIBSVM_START = (
    rb"\A(?:[ \t]*+(?:#.*+|[-+\d., \t]*+)\n)*+[ \t]*+(?:[-+\d.,]++[ \t]++)*+(?:qid:\d+[ \t]+)?"
    rb"\d+:[-+]?[\d.]+(?:[eE][-+]?\d+)?(?:\s|\Z)"
)
_FASTTEXT_LINE = rb"(?m)^\"?__label__[^\s,]+[ \t]|[ \t]__label__[^\s,]+[ \t]*$"
_FASTTEXT_START = rb'(?:\xef\xbb\xbf)?(?:(?:__label__.*|"__label__(?:[^"]|"")*+"\r?)(?:\n|\Z)){2}'
FORMATS = {
    "Excel": FileFormat(
        (".xlsx", ".xlsm"),
        "excel.reader.read_excel",
        "excel.writer.rewrite_excel",
        rb"^PK\x03\x04",
        True,
    ),
    "MATLAB": FileFormat(
        (".mat",), "matlab.read_matlab", "matlab.rewrite_matlab", rb"^MATLAB ", True
    ),
    "Parquet": FileFormat(
        (".parquet", ".pq"), "parquet.read_parquet", "parquet.rewrite_parquet", rb"^PAR1\x15", True
    ),
    "JSON": FileFormat(
        (".jsonl", ".json", ".ndjson"),
        "json_records.read_json",
        "json_records.rewrite_json",
        _JSON_START,
    ),
    "KEEL": FileFormat((".dat",), "arff.reader.read_arff", "arff.writer.rewrite_arff", _KEEL_START),
    "ARFF": FileFormat(
        (".arff",), "arff.reader.read_arff", "arff.writer.rewrite_arff", _ARFF_START
    ),
    "LIBSVM": FileFormat(
        (".libsvm", ".svm", ".svmlight"),
        "libsvm.read_libsvm",
        "libsvm.rewrite_libsvm",
        _LIBSVM_START,
    ),
    "fastText": FileFormat(
        (".txt",), "fasttext.read_fasttext", "fasttext.rewrite_fasttext", _FASTTEXT_LINE
    ),
    "CSV": FileFormat(
        (".csv", ".tsv", ".tab"), "delimited.read_delimited", "delimited.rewrite_delimited", b""
    ),
}
_SIGNATURE_BYTES = 100_000
# Files of any format go by these, so there the content decides.
_VAGUE_SUFFIXES = (".dat", ".data", ".txt")
SUFFIXES = {
    suffix: name
    for name, row in FORMATS.items()
    for suffix in row.suffixes
    if suffix not in _VAGUE_SUFFIXES
}
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as .xlsx or CSV.",
    b"<?xml": "XML. Name the data file instead; an XML file of labels goes in {labels}.",
}


def _format_of(path: Path, content: bytes, options: Options, expected: str) -> str:
    suffix = unpacked_name(path).suffix.lower()
    for start, description in _OTHER_FORMATS.items():
        if content.startswith(start):
            raise MlxError(f"{path} is {description.format(labels=option('labels'))}")
    if not content or content.isspace():
        raise MlxError(f"{path} is empty.")
    for name in ("Excel", "Parquet"):  # Nothing else starts as these do.
        if re.match(FORMATS[name].signature, content):
            return name
    is_delimited = options.separator is not None or options.header_row is not None
    may_be_lines = not is_delimited and options.named_columns <= {"text", "labels"}
    if SUFFIXES.get(suffix) == "CSV" and may_be_lines and re.match(_FASTTEXT_START, content):
        return "fastText"
    if suffix in SUFFIXES:
        return SUFFIXES[suffix]
    if suffix in (".yaml", ".yml"):
        raise MlxError(f"{path} is not a data file. mlx reads {', '.join(FORMATS)}.")
    # Without zeros, byte-order marks and CRs, the signatures fit any encoding and line end.
    start = (
        content[:_SIGNATURE_BYTES]
        .replace(b"\0", b"")
        .lstrip(b"\xef\xbb\xbf\xfe\xff")
        .replace(b"\r", b"\n")
    )
    name = next(name for name, row in FORMATS.items() if re.search(row.signature, start))
    if name in ("fastText", "CSV"):
        if is_delimited:
            return "CSV"
        # New rows for a model of a fastText file are bare lines of text.
        if expected in ("fastText", "CSV"):
            return expected
    return name


def format_and_options(
    path: Path, content: bytes, options: Options, form: FileForm
) -> tuple[str, Options]:
    """A file's format, and the options that read it if it is to be in this ``form``."""
    name = _format_of(path, content, options, form.format)
    suffix = unpacked_name(path).suffix.lower()
    if suffix in SUFFIXES and suffix != form.suffix:
        form = form.without_delimiters()
    return name, form.applied(options, name, content)


def read_cells(path: Path, options: Options, form: FileForm | None = None) -> Table:
    """Every column of a data file of any format. Those whose type it does not state are raw."""
    content = read_bytes(path)
    name, options = format_and_options(path, content, options, form or FileForm())
    table = FORMATS[name].read(path, content, options)
    table.format = name
    return table


def read_table(path: Path, options: Options) -> Table:
    """The same, with each raw column given the type that its cells show."""
    table = infer_types(read_cells(path, options), options)
    check_is_header(table, options)
    return table
