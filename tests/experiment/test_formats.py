"""Folders that released versions wrote must keep opening. Never regenerate these files."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat


@pytest.mark.parametrize(
    "saved", sorted(Path(__file__).parent.glob("format-*")), ids=lambda p: p.name
)
def test_a_saved_study_reports_exports_and_runs_again(saved, mlx, tmp_path):
    home = Path(shutil.copytree(saved, tmp_path / "home"))
    folder = home / "study"
    assert mlx("report", folder, "--export", home / "export").exit_code == 0
    rows = pd.read_csv(home / "export/tiny-predictions.csv").query("editor == 'none'")
    rows = rows[rows["classifier"] == rows["classifier"].iloc[0]]
    wrong = rows.filter(like="true_").to_numpy() != rows.filter(like="predicted_").to_numpy()
    assert wrong.mean() == pytest.approx(pd.read_csv(folder / "summary.csv")["hamming_loss"][0])
    assert mlx("run", home / "study.yaml", "--out", home, "--no-report").exit_code == 0


def test_a_released_folder_is_run_again_to_the_same_results(mlx, tmp_path):
    home = Path(shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "home"))
    before = pd.read_csv(home / "study/summary.csv")
    assert mlx("run", home / "study.yaml", "--out", home, "--no-report").exit_code == 0
    after = pd.read_csv(home / "study/summary.csv")
    pd.testing.assert_frame_equal(after[before.columns][:1], before[:1])


def test_an_earlier_folder_exports_the_folds_that_it_had(mlx, tmp_path, monkeypatch):
    home = Path(shutil.copytree(Path(__file__).parent / "format-2", tmp_path / "home"))
    # As if mlx now divided the rows otherwise.
    monkeypatch.setattr("mlx.study.task.generator", lambda *_: np.random.default_rng(1))
    assert mlx("report", home / "study", "--export", home / "x").exit_code == 0
    stored = pd.read_csv(home / "x/tiny-folds.csv").query("fold == 1 and part == 'test'")
    exported = loadmat(home / "x/tiny/repeat1-fold1.mat")
    assert exported["test_rows"].ravel().tolist() == stored["row"].tolist()


def test_stored_best_scores_are_read_back(mlx, tmp_path):
    home = Path(shutil.copytree(Path(__file__).parent / "format-3", tmp_path / "home"))
    export = ("--export", home / "export", "--forms", "predictions")
    assert mlx("report", home / "study", *export).exit_code == 0
    rows = pd.read_csv(home / "export/wide-predictions.csv").sort_values("row")
    assert rows["true"].tolist() == [f"{row % 3};{1000 - row % 2}" for row in range(12)]
    assert (rows["score_1"] >= rows["score_10"]).all()
