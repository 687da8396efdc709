import os
import subprocess
import sys

import pytest

from mlx._runtime.files import read_csv

from ..analysis.studies import at_random, write_study


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_another_process_day_and_matplotlibrc_give_the_same_bytes(mlx, tmp_path):
    folder = write_study(tmp_path / "study", at_random())
    result = mlx("report", folder)
    assert (result.exit_code, result.stdout) == (0, f"{folder / 'report.html'}\n")
    before = contents(folder)
    assert {folder / "comparisons.csv", folder / "figures/scores.pdf"} <= set(before)

    (tmp_path / "matplotlibrc").write_text("text.usetex: True\nlines.linewidth: 9\n")
    changed = {"SOURCE_DATE_EPOCH": "86400", "PYTHONHASHSEED": "7", "MATPLOTLIBRC": str(tmp_path)}
    command = [sys.executable, "-m", "mlx", "report", folder]
    subprocess.run(command, env=os.environ | changed, check=True, capture_output=True)
    assert contents(folder) == before


def test_stale_files_go_and_the_users_stay(mlx, tmp_path):
    mlx("report", write_study(tmp_path, at_random()))
    own = [tmp_path / name for name in ("figures/noise.pdf", "tables/mine.tex", "notes.md")]
    for path in own:
        path.write_text("mine")
    with (tmp_path / ".report-files").open("a") as ledger:
        ledger.write("notes.md\ntables/../notes.md\n")

    mlx("report", write_study(tmp_path, at_random(), classifiers=["a"]))
    assert not list(tmp_path.glob("*/standings.*"))
    assert [path.read_text() for path in own] == ["mine"] * 3


def test_damage_gives_one_message_and_keeps_the_last_report(mlx, tmp_path):
    mlx("report", write_study(tmp_path, at_random(), classifiers=["a"]))
    (tmp_path / "labels.csv").write_text("dataset\nsongs\n")
    before = contents(tmp_path)
    result = mlx("report", tmp_path)
    assert result.exit_code == 2
    assert "labels.csv is damaged" in result.stderr
    assert contents(tmp_path) == before


def test_a_missing_folder_is_not_created(mlx, tmp_path):
    result = mlx("report", tmp_path / "\x1b[31mabsent")
    assert result.exit_code == 2
    assert "does not exist" in result.stderr
    assert "\x1b" not in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_real_run_is_reported_and_exported(mlx, tmp_path):
    rows = (f"{i % 7},{i % 5},{int(i % 7 > 3)},{int(i % 5 > 1)}\n" for i in range(60))
    (tmp_path / "data.csv").write_text("u,v,high,wide\n" + "".join(rows))
    (tmp_path / "published.csv").write_text(
        "dataset,classifier,setting,validation,metric,value\ndata,ml-knn,k=3,3-fold,f1,0.5\n"
    )
    (tmp_path / "study.yaml").write_text(
        "datasets: [{path: data.csv, labels: 'last:2'}]\n"
        "validation: {folds: 3}\n"
        "classifiers: [{method: ml-knn, k: [3, 5]}]\n"
        "published: published.csv\n"
    )
    assert mlx("run", tmp_path / "study.yaml", "--out", tmp_path, "--no-report").exit_code == 0

    result = mlx("report", tmp_path / "study", "--export", tmp_path / "export")
    page, *exported = result.stdout.splitlines()
    assert page == str(tmp_path / "study/report.html")
    assert exported
    assert set(exported) == set(map(str, (tmp_path / "export").iterdir()))
    (match,) = read_csv(tmp_path / "study/tables/published.csv")
    assert match["classifier"] == "ml-knn(k=3)"
    assert match["ours"] == read_csv(tmp_path / "study/summary.csv")[0]["f1"]


def test_another_metric_leads_and_a_control_is_named_or_dropped(mlx, tmp_path):
    def score(job):
        return {"accuracy": 0.5, "f1": 0.5 + job["fold"] / 100 * "abc".index(job["classifier"])}

    def tested():
        return sum(row["metric"] == "f1" for row in read_csv(tmp_path / "comparisons.csv"))

    write_study(tmp_path, score, classifiers="abc", control="a")
    assert mlx("report", tmp_path, "--metric", "f1", "--control", "b").exit_code == 0
    assert "c has the best F1" in (tmp_path / "report.html").read_text()
    assert "The control is b." in (tmp_path / "tables/f1.md").read_text()
    assert tested() == 2
    mlx("report", tmp_path, "--control", "")
    assert tested() == 3


@pytest.mark.parametrize(
    ("option", "message"),
    [("--metric=acuracy", "Did you mean 'accuracy'?"), ("--control=q", "There are a, b, none.")],
)
def test_an_unknown_name_writes_nothing(mlx, tmp_path, option, message):
    before = contents(write_study(tmp_path, at_random()))
    result = mlx("report", tmp_path, option)
    assert (result.exit_code, contents(tmp_path)) == (2, before)
    assert message in result.stderr


def test_the_page_names_the_remedy_for_too_few_labels_and_each_base(study, mlx):
    study.run(
        "datasets: [synthetic-gardens]\nvalidation: {folds: 2}\n"
        "classifiers: [{method: br, base: naive-bayes, threshold: 0.999}, ml-knn]"
    )
    assert mlx("report", study.folder).exit_code == 0
    page = (study.folder / "report.html").read_text()
    assert "Try <code>threshold: tuned</code>" in page
    assert "The threshold is 0.999, except for ml-knn. The base of br is naive-bayes." in page
