"""The route of sparse labels and best scores, under limits that a tiny file exceeds."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mlx._learn.base.folds import stratified_folds
from mlx._learn.base.rows import Rows
from mlx._learn.validation.cuts import choose_cuts
from mlx._runtime import limits
from mlx.datasets import load
from mlx.datasets.describe import describe
from mlx.errors import MlxError
from mlx.metrics.table import TABLE
from mlx.model import load as load_model

OPTIONS = {"tags": "tags", "text": "title"}


@pytest.fixture
def titles(tmp_path):
    """300 rows with two of 40 tags. The title has a word for each."""
    pairs = np.random.default_rng(0).integers(40, size=(300, 2))
    lines = [f"w{a} and w{b},t{a};t{b},t{a}" for a, b in pairs]
    (tmp_path / "titles.csv").write_text("\n".join(["title,tags,first", *lines]) + "\n")
    return tmp_path / "titles.csv"


@pytest.fixture
def many(monkeypatch):
    for name, size in {"FEW_LABELS": 30, "SCORE_CELLS": 100, "BEST_SCORES": 12}.items():
        monkeypatch.setattr(limits, name, size)
    return lambda: monkeypatch.setattr(limits, "DENSE_CELLS", 3000)


def study(titles, *lines):
    entry = "datasets: [{path: titles.csv, tags: tags, text: title, drop: first}]"
    path = titles.with_name("study.yaml")
    path.write_text("\n".join([entry, "validation: {folds: 2}", *lines]))
    return path


def test_sparse_labels_have_the_same_cells_statistics_and_folds(titles, many):
    plain = load(titles, gold="first", **OPTIONS)
    many()
    wide = load(titles, gold="first", **OPTIONS)
    assert isinstance(plain.Y, np.ndarray)
    np.testing.assert_array_equal(wide.Y.toarray(), plain.Y)
    np.testing.assert_array_equal(wide.gold.toarray(), plain.gold)
    assert describe(wide) == describe(plain)
    folds = [stratified_folds(d.label_matrix, 3, np.random.default_rng(0)) for d in (plain, wide)]
    np.testing.assert_array_equal(*folds)


def test_too_many_tags_are_refused(titles, monkeypatch):
    monkeypatch.setattr(limits, "LABELS", 39)
    with pytest.raises(MlxError, match="40 different tags, over the limit of 39"):
        load(titles, **OPTIONS)


def test_unknown_cells_are_refused_with_remedies_that_work(titles, many):
    titles.write_text(titles.read_text() + "not tagged yet,,\n")
    assert load(titles, blank_labels="unknown", **OPTIONS).unknown.sum() == 40
    many()
    with pytest.raises(MlxError, match=r"40 labels in 301 rows.*unlabelled.*`min_label_count`"):
        load(titles, blank_labels="unknown", **OPTIONS)
    assert load(titles, blank_labels="unlabelled", **OPTIONS).Y.shape == (300, 40)
    assert load(titles, blank_labels="unknown", min_label_count=19, **OPTIONS).unknown[-1].all()


@pytest.mark.parametrize("hidden", [0, 0.2])
@pytest.mark.parametrize("rule", ["tuned", "per-label", "cardinality"])
def test_best_scores_get_the_cuts_of_full_scores_that_lack_the_same_cells(rule, hidden):
    rng = np.random.default_rng(0)
    truth = rng.random((80, 8)) < 0.2
    truth[:, 0] |= ~truth.any(axis=1)
    scores, unknown = rng.random(truth.shape) + 0.4 * truth, rng.random(truth.shape) < hidden
    scores[scores < np.sort(scores, axis=1)[:, [-5]]] = 0
    rows, answers = Rows(scores, truth & ~unknown, unknown if hidden else None), []
    for form in (np.where(scores > 0, scores, -np.inf), sparse.csr_array(scores)):
        cuts = choose_cuts(rule, rows, np.arange(80), form, TABLE["f1"])
        answers.append((cuts.values, sparse.csr_array(cuts.apply(form)).toarray()))
    np.testing.assert_equal(*answers)


@pytest.mark.parametrize("sparse_labels", [False, True])
def test_a_study_runs_resumes_and_exports_lists(mlx, titles, many, tmp_path, sparse_labels):
    if sparse_labels:
        many()
    tree = "{method: label-tree, n_trees: 1, threshold: cardinality, tune: {C: [0.00001, 1]}}"
    config = study(titles, f"classifiers: [auto, {tree}]", "tuning: {metric: psp_at_5, folds: 2}")
    run = ("run", config, "--out", tmp_path, "--no-report", "-j", "1")
    result = mlx(*run)
    assert "too few for coverage" in result.stderr
    assert "0 jobs to run" in mlx(*run).stderr
    summary = pd.read_csv(tmp_path / "study/summary.csv")
    assert summary["accuracy"].min() > 0.8
    assert summary[["coverage", "macro_auc"]].isna().all(axis=None)
    assert mlx("report", tmp_path / "study", "--export", tmp_path / "export").exit_code == 0
    rows = pd.read_csv(tmp_path / "export/titles-predictions.csv").query("classifier == 'auto'")
    hits = [
        [r[f"label_{k}"] in r["true"].split(";") for k in (1, 2, 3)] for _, r in rows.iterrows()
    ]
    assert np.mean(hits) == pytest.approx(summary["p_at_3"][0])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("classifiers: [auto, ml-knn]", "too many labels for the classifier ml-knn"),
        ("classifiers: [{method: br, base: auto}]", "too many labels for the classifier br"),
        ("classifiers: [auto]\neditors: [knn]", "too many labels for the editor knn"),
        ("classifiers: [auto]\nnoise: [{kind: hide, rate: 0.1}]", "labels for `hide` noise"),
        ("classifiers: [auto]\ntuning: {metric: ranking_loss}", "too few for ranking_loss"),
    ],
)
def test_what_cannot_cope_is_refused_before_the_run(mlx, titles, many, tmp_path, line, message):
    many()
    result = mlx("run", study(titles, line), "--out", tmp_path)
    assert result.exit_code == 2
    assert message in " ".join(result.stderr.split())
    assert not list(tmp_path.rglob("*.job"))


def test_a_model_of_sparse_labels_is_saved_and_lists_the_best(mlx, titles, many, tmp_path):
    many()
    model, output = tmp_path / "m.mlx", tmp_path / "out.csv"
    options = ("--tags", "tags", "--text", "title", "--drop", "first")
    assert "only words are counted" in mlx("fit", titles, *options, "-o", model).stderr
    assert mlx("predict", model, titles, "-o", output).exit_code == 0
    rows, truth = pd.read_csv(output), pd.read_csv(titles)["tags"].str.split(";")
    assert all(label in tags for label, tags in zip(rows["label_1"], truth, strict=True))
    assert "score_t0" not in rows
    scored = mlx("evaluate", model, titles, "--format", "json", "--accept", "training-rows")
    assert '"p_at_1": 1.0' in scored.stdout
    saved, data = load_model(model), load(titles, drop="first", **OPTIONS)
    assert (saved.predict(data) != data.Y).nnz < 0.1 * data.Y.nnz
    assert saved.predict_proba(data).nnz == 12 * len(data)
    assert mlx("edit", titles, *options, "-o", tmp_path / "edited.csv").exit_code == 0
    assert pd.read_csv(tmp_path / "edited.csv").equals(pd.read_csv(titles))
    refused = mlx("edit", titles, *options, "--method", "knn")
    assert "too many labels for" in refused.stderr


def test_the_config_of_init_can_be_run(mlx, titles, many, tmp_path):
    many()
    options = ("--from", titles, "--tags", "tags", "--text", "title", "--drop", "first")
    assert mlx("init", tmp_path, *options).exit_code == 0
    assert mlx("run", tmp_path / "study.yaml", "--out", tmp_path, "--dry-run").exit_code == 0
