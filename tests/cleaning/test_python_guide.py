"""The guide's examples run, on its own data where that is at hand, and on made-up news."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

GUIDE = Path(__file__).parents[2] / "docs/guides/python.md"
BLOCKS = re.findall(r"^```python\n(.*?)^```", GUIDE.read_text("utf-8"), re.MULTILINE | re.DOTALL)

pytestmark = [
    pytest.mark.filterwarnings("ignore::mlx.errors.MlxNote"),
    pytest.mark.usefixtures("few_trees"),
]


def run(blocks, news, folder, monkeypatch):
    monkeypatch.chdir(folder)
    news.to_csv("noisyag-news.csv", index=False)
    names = {}
    for block in blocks:
        exec(block, names)
    gold = news.set_index("id").gold[names["train"].index]
    n_wrong = [(table.given != gold).sum() for table in (names["train"], names["review"].cleaned())]
    return names["score"].accuracy.item(), *n_wrong


def test_the_first_example_cleans_real_news_in_ten_lines(real_world, tmp_path, monkeypatch):
    assert len(BLOCKS[0].splitlines()) <= 10
    news = pd.read_csv(real_world / "wrong-labels/noisyag-news.csv")
    accuracy, before, after = run(BLOCKS[:1], news, tmp_path, monkeypatch)
    assert accuracy > (news.given == news.gold).mean()
    assert after < 0.7 * before


def test_every_example_runs(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    gold = rng.choice(["sports", "world", "business"], 1600)
    given = np.where(np.arange(1600) % 10, gold, np.roll(gold, 1))
    text = [f"{topic} news w{rng.integers(50)} v{rng.integers(5000)}" for topic in gold]
    news = pd.DataFrame({"text": text, "given": given, "gold": gold}).reset_index(names="id")
    accuracy, before, after = run(BLOCKS, news.assign(id=news.id + 7), tmp_path, monkeypatch)
    assert accuracy > 0.95 and after == 0 < before
