from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mlx._runtime.text import decode
from mlx.errors import MlxError


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
@example("1;±;×\n2;§;¶\n")
@example("# coding: cp1252\né")
def test_unicode_is_read_as_saved_and_written_back_alike(text):
    with_bom = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
    for content in (text.encode(), *(f"\ufeff{text}".encode(name) for name in with_bom)):
        found = decode(Path("f"), content)
        assert (found.content, found.notices) == (text, ())
        assert len(found.encode([text])) == len(content)
        assert decode(Path("f"), found.encode([text])) == found


def test_windows_text_is_read_however_little_it_looks_like_prose():
    found = decode(Path("f"), "±;×;§\n€;¶;½\n".encode("cp1252"))
    assert found.content == "±;×;§\n€;¶;½\n"
    assert "Windows-1252" in found.notices[0]


def test_a_byte_of_neither_encoding():
    with pytest.raises(MlxError, match="line 2"):
        decode(Path("f"), b"a\n\x81")
    assert decode(Path("f"), b"# \x81", errors="replace").content == "# \ufffd"
