import errno
import os
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlx._runtime.files import (
    all_or_none,
    check_outputs,
    csv_text,
    open_output,
    read_csv,
    write_csv,
    write_file,
)
from mlx.errors import MlxError


@given(st.text("='+-@ \t\r\n\",a1é", max_size=6))
def test_any_text_reads_back(tmp_path, text):
    write_csv(tmp_path / "t.csv", [{"id": 1, "text": text}])
    assert read_csv(tmp_path / "t.csv") == [{"id": "1", "text": text}]


def test_formulas_become_text_and_numbers_stay_numbers():
    row = {"=a": "=1+1", "b": "-2", "c": -0.5, "d": " @x", "e": float("nan"), "f": 2e-9}
    assert csv_text([row]) == "'=a,b,c,d,e,f\n'=1+1,-2,-0.500000000,' @x,,2.000000e-09\n"


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_full_disk_leaves_every_old_file_and_nothing_else(tmp_path):
    write_file(tmp_path / "a.csv", "old")
    with pytest.raises(MlxError, match=r"c\.csv: No space left"), all_or_none():
        write_file(tmp_path / "a.csv", "new")
        write_file(tmp_path / "b.csv", "new")
        with open_output(tmp_path / "c.csv") as stream:
            stream.write(b"ne")
            raise OSError(errno.ENOSPC, "No space left on device")
    assert contents(tmp_path) == {"a.csv": "old"}


@pytest.mark.parametrize("locked", ["a", "c", None])
def test_a_file_that_cannot_be_replaced_brings_the_others_back(tmp_path, monkeypatch, locked):
    def replace(path, target):
        if locked in (path.name, target.name):
            raise PermissionError(errno.EACCES, "In use")
        return path.rename(target)

    write_file(tmp_path / "a", "old")
    write_file(tmp_path / "c", "old")
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(MlxError, match="In use") if locked else nullcontext(), all_or_none():
        for name in "abca":
            write_file(tmp_path / name, "new")
    assert contents(tmp_path) == (
        dict.fromkeys("ac", "old") if locked else dict.fromkeys("abc", "new")
    )


@pytest.mark.parametrize(
    "spelling",
    ["in.csv", "absent/../in.csv", "link.csv", "hard.csv", "here/in.csv", "model/weights"],
)
def test_no_spelling_of_an_input_is_an_output(tmp_path, monkeypatch, spelling):
    monkeypatch.chdir(tmp_path)
    write_file(Path("in.csv"), "data")
    write_file(Path("model/weights"), "data")
    Path("link.csv").symlink_to("in.csv")
    Path("here").symlink_to(".")
    os.link("in.csv", "hard.csv")
    with pytest.raises(MlxError, match="is an input"):
        check_outputs([None, spelling], ["missing.csv", None, "in.csv", "model"], force=True)


def test_other_files_are_replaced_only_by_force_and_each_once(tmp_path):
    write_file(tmp_path / "old.csv", "old")
    check_outputs([tmp_path / "old.csv", tmp_path / "new.csv"], [], force=True)
    with pytest.raises(MlxError, match="exists"):
        check_outputs([tmp_path / "absent/../old.csv"], [], force=False)
    with pytest.raises(MlxError, match="two different files"):
        check_outputs([tmp_path / "new.csv", tmp_path / "x/../New.csv"], [], force=True)
    with pytest.raises(MlxError, match="is a folder"):
        check_outputs([tmp_path], [], force=True)


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_permissions(tmp_path, mode):
    (path := tmp_path / "a.csv").write_text("old")
    path.chmod(mode)
    write_file(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_is_written_through(tmp_path, exists):
    (link := tmp_path / "latest.csv").symlink_to("a.csv")
    if exists:
        (tmp_path / "a.csv").write_text("old")
    write_file(link, "new")
    assert (link.is_symlink(), (tmp_path / "a.csv").read_text()) == (True, "new")


def test_a_link_to_a_pipe_leaves_the_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    (link := tmp_path / "a.csv").symlink_to(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_file(link, "new")
        assert (reader.read(), pipe.is_fifo()) == ("new", True)
