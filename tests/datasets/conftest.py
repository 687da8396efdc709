import pytest

from mlx.datasets import load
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
