import numpy as np
import pytest

from mlx.cleaning.cleaned.rewrite import rewritten
from mlx.datasets import load
from mlx.datasets.load import open_source
from mlx.datasets.options import Options
from mlx.errors import MlxError


@pytest.fixture
def file(tmp_path):
    """Write a file of text or bytes, and give its path."""

    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def refusal(tmp_path):
    """The message with which ``load`` refuses a file, without the test's folder."""

    def message(source, **options):
        with pytest.raises(MlxError) as caught:
            load(source, **options)
        return str(caught.value).replace(str(tmp_path), "")

    return message


@pytest.fixture
def edited():
    """Write a file again with only the rows of ``keep`` and with the labels ``Y``, as edit does."""

    def write(path, keep, Y, **options):
        out = path.with_name(f"out-{path.name}")
        loaded = open_source(path, Options(**options))
        out.write_bytes(rewritten(loaded, np.array(keep, bool), np.array(Y), out))
        return out

    return write
