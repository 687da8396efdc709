"""Folders that released versions wrote must keep opening. Never regenerate these files."""

import shutil
from pathlib import Path

import pandas as pd
import pytest


@pytest.mark.parametrize(
    "saved", sorted(Path(__file__).parent.glob("format-*")), ids=lambda p: p.name
)
def test_a_saved_study_reports_exports_and_runs_again(saved, mlx, tmp_path):
    home = Path(shutil.copytree(saved, tmp_path / "home"))
    folder = home / "study"
    assert mlx("report", folder, "--export", home / "export").exit_code == 0
    rows = pd.read_csv(home / "export/tiny-predictions.csv").query("editor == 'none'")
    wrong = rows.filter(like="true_").to_numpy() != rows.filter(like="predicted_").to_numpy()
    assert wrong.mean() == pytest.approx(pd.read_csv(folder / "summary.csv")["hamming_loss"][0])
    assert mlx("run", home / "study.yaml", "--out", home, "--no-report").exit_code == 0
