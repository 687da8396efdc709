"""Models that earlier releases saved. Never regenerate these files.

Each folder's answers.json has what that release predicted for its new.csv. The models
pipeline and removed-parameter were saved under scikit-learn 1.7.1.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mlx
from mlx.model import load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ANSWERS = {
    file.with_name(f"{name}.mlx"): answers
    for file in sorted(Path(__file__).parent.glob("format-*/methods/answers.json"))
    for name, answers in json.loads(file.read_text()).items()
}
# Their predictions have been corrected since, as docs/upgrading.md says.
CORRECTED = {"format-1/grouped", "format-1/br-knn"}


def name_of(path):
    return f"{path.parents[1].name}/{path.stem}"


@pytest.mark.parametrize("path", ANSWERS, ids=name_of)
def test_a_saved_model_answers_as_it_did(path):
    """One with rows may be fitted again. One without must be as it was."""
    model = load(path)
    assert model.keep_rows != path.stem.startswith("no-rows")
    predicted, scores = model.predict_and_score(path.with_name("new.csv"))
    np.testing.assert_allclose(
        scores, ANSWERS[path]["scores"], atol=0.01 if model.keep_rows else 1e-4
    )
    if name_of(path) not in CORRECTED:
        np.testing.assert_array_equal(predicted, ANSWERS[path]["predicted"])


@pytest.mark.parametrize("name", ["no-rows-logistic", "no-rows-text"])
def test_a_saved_filter_still_knows_its_training_file(name):
    """That holds only as long as rows get the digests that they had."""
    home = Path(__file__).with_name("format-3") / "methods"
    model = load(home / f"{name}.mlx")
    assert model.rows_to_leave_out(home / "old.csv").all()
    assert not model.rows_to_leave_out(home / "new.csv").any()


def test_a_saved_model_still_knows_how_its_dates_and_weights_were_written():
    """It learned that January to June is early, from dates such as 31.01.2024 and 20 to 43 kg."""
    home = Path(__file__).with_name("format-3") / "dates"
    model = load(home / "seasons.mlx")
    assert model.predict(home / "new.csv").tolist() == ["late", "early"]
    in_grams = pd.DataFrame({"sown": ["01.12.2024"], "weight": [25_500]})
    with pytest.warns(UserWarning, match="training had about 20 to 43"):
        mlx.predict(model, in_grams)
