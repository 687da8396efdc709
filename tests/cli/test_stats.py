import csv
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from mlx.cli import cli

SONGS = "tempo,mood,calm,loud\n60,a,1,0\n,a,1,1\n90,b,1,1\n120,,0,0\n"


@pytest.fixture
def songs(tmp_path):
    (tmp_path / "songs.csv").write_text(SONGS)
    return tmp_path / "songs.csv"


def test_figures_worked_by_hand(mlx, songs):
    [row] = json.loads(mlx("stats", songs, "--labels", "calm,loud", "--format", "json").stdout)
    expected = {"dataset": "songs", "instances": 4, "features": 2, "numeric": 1, "nominal": 1}
    expected |= {"labels": 2, "lcard": 1.25, "lden": 0.625, "dl": 3, "missing": 2}
    expected |= {"no_label": 1, "mean_ir": (3 / 3 + 3 / 2) / 2}
    assert {key: row[key] for key in expected} == expected


def test_several_datasets_make_one_table(mlx):
    names = ["synthetic-gardens", "synthetic-tic-tac-toe"]
    rows = csv.DictReader(mlx("stats", *names, "--format", "csv").stdout.splitlines())
    assert [row["instances"] for row in rows] == ["600", "958"]
    table = mlx("stats", *names).stdout
    assert all(word in table for word in ("LCard", "LDen", "DL", "958", "class from"))
    assert max(map(len, table.splitlines())) <= 80


def test_by_label(mlx, songs):
    result = mlx("stats", songs, "--labels", "last:2", "--by", "label", "--format", "json")
    found = [(r["label"], r["count"], r["share"], r["ir"]) for r in json.loads(result.stdout)]
    assert found == [("calm", 3, 0.75, 1), ("loud", 2, 0.5, 1.5)]


def test_by_feature_shows_the_bandwidth_even_where_it_is_one(mlx, tmp_path):
    trees = ["ash"] * 10 + ["elm"] * 6 + ["oak"] * 4
    lines = [f"{tree},{'uv'[n % 2]},{n},p" for n, tree in enumerate(trees)]
    (tmp_path / "d.csv").write_text("\n".join(["tree,even,n,class", *lines]))
    arguments = "stats", tmp_path / "d.csv", "--by", "feature"
    tree, even, n = json.loads(mlx(*arguments, "--format", "json").stdout)
    variance = 1 - (0.5**2 + 0.3**2 + 0.2**2)
    assert tree["lambda"] == pytest.approx(variance / (variance + 20 * (2 / 3 - variance)))
    assert (even["lambda"], n["lambda"], n["mean"], n["max"]) == (1, None, 9.5, 19)
    assert "1.000" in mlx(*arguments).stdout


def test_warnings(mlx, tmp_path):
    head = "number,code,remark,same,x,common,rare\n"
    rows = [f"{n},c{n},seen on day {n} again,0,{n % 4},1,{int(n == 0)}\n" for n in range(20)]
    (tmp_path / "a.csv").write_text(head + "".join(rows[:17]))
    (tmp_path / "b.csv").write_text(head + "".join(rows[17:]))
    pair = "stats", tmp_path / "a.csv", "--test", tmp_path / "b.csv", "--labels", "last:2"
    first, second = mlx(*pair).stderr, mlx(*pair, "--drop", "number,code,remark").stderr
    for part in ("like an ID: code.", "free text: remark.", "constant: same.", "rare (1)"):
        assert part in first
    assert ("5 rows are all zero" in first, "5 rows are all zero" in second) == (False, True)
    assert "ID" not in second


def test_sound_data_gets_no_warning(mlx):
    assert mlx("stats", "synthetic-gardens", "synthetic-tic-tac-toe").stderr == ""


def test_names_cannot_drive_the_terminal_or_a_spreadsheet(mlx, tmp_path):
    (tmp_path / "d.csv").write_text("x,class\n1,=A1\x1b[2J[red]\n2,b\n")
    arguments = "stats", tmp_path / "d.csv", "--by", "label"
    assert "=A1\\x1b[2J[red]" in mlx(*arguments).stdout
    assert ",'=A1" in mlx(*arguments, "--format", "csv").stdout


def test_a_missing_file_is_one_message(mlx, songs):
    result = mlx("stats", songs.with_name("song.csv"))
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "Did you mean 'songs.csv'" in result.stderr


def test_dense_data_needs_no_heavy_library(songs):
    script = (
        "import sys; from mlx.cli import cli\n"
        "cli(['stats', sys.argv[1], '--labels', 'last:2'], standalone_mode=False)\n"
        "print({'scipy', 'sklearn', 'pandas', 'pooch', 'openpyxl'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", script, songs], capture_output=True, check=True)
    assert result.stdout.strip().endswith(b"set()")


def test_csv_is_utf_8_whatever_the_consoles_code_page(tmp_path):
    (tmp_path / "d.csv").write_text("x,class\n1,é\n2,猫\n", encoding="utf-8")
    arguments = ["stats", str(tmp_path / "d.csv"), "--by", "label", "--format", "csv"]
    printed = CliRunner(charset="cp1252").invoke(cli, arguments).stdout_bytes
    assert [row.split(",")[1] for row in printed.decode().splitlines()] == ["label", "é", "猫"]


def test_a_tiny_density_keeps_two_digits(mlx, tmp_path):
    (tmp_path / "d.csv").write_text("x,tags\n" + "".join(f"{n % 7},t{n}\n" for n in range(2500)))
    assert " 0.00040 " in mlx("stats", tmp_path / "d.csv", "--tags", "tags").stdout
