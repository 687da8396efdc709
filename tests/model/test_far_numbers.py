"""New rows whose numbers are in another unit, or whose text is blank."""

import warnings

import numpy as np
import pandas as pd
import pytest

import mlx as package
from mlx.classifiers.naive_bayes import NaiveBayes
from mlx.datasets import load
from mlx.datasets.new_rows import load_unlabelled
from mlx.errors import MlxWarning
from mlx.model import Model
from mlx.model import load as load_model

RANDOM = np.random.default_rng(0)
OLD = pd.DataFrame(
    {
        "price": np.r_[RANDOM.uniform(10.5, 499.5, 199).round(2), 999_999],
        "grams": RANDOM.uniform(3001, 8999, 200).round(1),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM.integers(0, 30, 200), "D"),
        "kind": RANDOM.choice(["a", "b"], 200),
    }
)
NEW = OLD[:20].assign(price=np.linspace(20, 400, 20))
pytestmark = pytest.mark.filterwarnings("ignore::mlx.errors.MlxNote")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.mlx"
    Model(NaiveBayes()).fit(load(OLD, target="kind")).save(path)
    return load_model(path)


@pytest.mark.parametrize("use", [package.predict, package.evaluate, Model.predict])
def test_cents_are_named_with_both_ranges_despite_a_training_outlier(model, use):
    expected = r"'price' has 2,000 to 40,000 where training had about [12]0 to (490|500)\."
    with pytest.warns(MlxWarning, match=expected):
        use(model, NEW.assign(price=NEW.price * 100))


def test_a_larger_unit_is_noticed_too(model):
    with pytest.warns(MlxWarning, match="'grams' has 5.5 where training had about 3,"):
        package.predict(model, NEW.assign(grams=5.5))


def test_later_dates_dearer_prices_and_a_few_outliers_are_no_cause(model):
    prices = np.r_[NEW.price[:15] * 2, [1e6] * 3, np.nan, np.nan]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        package.predict(model, NEW.assign(price=prices, day=pd.Timestamp("2031-01-01")))
    assert not [each for each in caught if "training range" in str(each.message)]


@pytest.mark.parametrize(
    ("prices", "ending"),
    [
        ([1.0, 2.0, 3.0], "Their labels rest on the other features."),
        ([1.0, 2.0, np.nan], "guesses for the 1 of them with no other feature either."),
        ([1.0, np.nan, np.nan], "Any labels for those are guesses."),
    ],
)
def test_only_a_row_with_nothing_else_is_a_guess_without_its_text(prices, ending):
    old = OLD[["price", "kind"]].assign(note=["ring twice", "leave at the door"] * 100)
    like = load(old, target="kind", text="note")
    new = load_unlabelled(pd.DataFrame({"price": prices, "note": ["ring", "", ""]}), like)
    assert new.notices[-1].endswith(ending)
