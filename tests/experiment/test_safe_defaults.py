"""What a study does unasked, so that its figures and its folder can be trusted."""

import re

import numpy as np
import pandas as pd
import pytest

import mlx
from mlx.errors import MlxError
from mlx.study.job import with_noise
from mlx.study.plan import open_study

pytestmark = pytest.mark.filterwarnings("ignore::mlx.errors.MlxWarning")
NEAREST = {"class": "sklearn.neighbors.KNeighborsClassifier", "n_neighbors": 1}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda report=False, **config: mlx.run(config, jobs=1, report=report)


def random_rows(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(n_rows, 4)).round(4)).add_prefix("x")
    return rows.assign(kind=rng.choice(list("abcd"), n_rows))


def plain_labels(n_rows=150):
    rng = np.random.default_rng(0)
    Y = (rng.random((n_rows, 3)) < 0.45).astype(int)
    X = (Y + 0.15 * rng.normal(size=Y.shape)).round(4)
    return pd.DataFrame(X).add_prefix("x"), pd.DataFrame(Y).add_prefix("y")


@pytest.mark.parametrize(
    "validation",
    [
        {"folds": 3},
        {"folds": 3, "stratify": False},
        {"holdout": 0.3},
        {"folds": 3, "group": "when"},
        {"holdout": 0.3, "group": "when"},
        {"folds": 2, "time": "when"},
        {"holdout": 0.3, "time": "when"},
    ],
)
def test_no_split_tests_a_copy_of_a_training_row(run, validation):
    rows = random_rows(100)
    data = pd.concat([rows, rows[:12]], ignore_index=True)
    data["when"] = np.arange(len(data)) // 2
    data.to_csv("d.csv", index=False)
    dataset = {"path": "d.csv", "target": "kind", "drop": "when"}
    result = run(datasets=dataset, validation=validation, classifiers=NEAREST)
    result.export("x", ["folds"])
    parts = pd.read_csv("x/d-folds.csv")
    parts["original"] = (parts["row"] - 1) % 100
    assert parts.groupby(["fold", "original"])["part"].nunique().max() == 1


def test_accepted_copies_are_other_jobs(run):
    dataset = {"path": pd.concat([random_rows(40)] * 4), "target": "kind"}
    config = {"validation": {"folds": 4}, "classifiers": NEAREST}
    assert run(datasets=dataset, **config).summary["accuracy"][0] < 0.5
    assert run(datasets=dataset | {"accept": "copies"}, **config).summary["accuracy"][0] > 0.9


def test_test_rows_are_not_learned_from_the_training_file(run):
    rows = random_rows(100)
    dataset = {"train": rows[:80], "test": rows[40:], "target": "kind"}
    (job,) = run(datasets=dataset, validation="split", classifiers=NEAREST).folds.itertuples()
    assert (job.n_train, job.n_test) == (40, 60)
    assert job.accuracy < 0.5


def test_a_result_folder_quotes_no_cell(run):
    rng = np.random.default_rng(0)
    topics = rng.choice(["billing", "login"], 60)
    data = pd.DataFrame({"topic": topics, "customer": rng.choice(["Ann Quar", "Bob"], 60)})
    data.loc[7, "customer"] = "ann quar"
    data["body"] = [
        f"{t} help call 5550179999 I am zed{chr(97 + n % 26)} {n}" for n, t in enumerate(topics)
    ]
    dataset = {"path": data, "tags": "topic", "text": "body"}
    select = {"method": "select", "keep": 1.0}
    result = run(datasets=dataset, validation={"folds": 2}, classifiers=select)
    features = pd.read_csv(result.folder / "features.csv")
    assert "body:billing" in set(features["feature"])
    assert features["chosen"].max() == 1
    for path in filter(lambda path: path.is_file(), result.folder.rglob("*")):
        assert not re.search(rb"(?i)ann quar|5550179999|:zed", path.read_bytes()), path


def test_a_rivals_file_with_the_rows_text_is_not_copied(run):
    rows = random_rows(20)
    dataset = {"train": rows[:10], "test": rows[10:], "target": "kind"}
    answers = pd.DataFrame({"row": range(11, 21), "predicted": rows["kind"][0]})
    answers.to_csv("bare.csv", index=False)
    answers.assign(text="private").to_csv("full.csv", index=False)
    rivals = [{"method": "imported", "name": n, "path": f"{n}.csv"} for n in ("bare", "full")]
    result = run(datasets=dataset, validation="split", classifiers=rivals)
    assert {path.name for path in result.folder.glob("source/*")} == {"study.yaml", "bare.csv"}


def test_the_verdict_on_an_editor_rests_on_the_tuned_cut(run):
    config = {
        "datasets": {"path": pd.concat(plain_labels(), axis=1), "labels": "last:3"},
        "validation": {"folds": 3},
        "noise": {"kind": "drop", "rate": 0.6},
        "editors": ["none", "sample"],
        "classifiers": [{"method": "ml-knn", "k": [5, 10]}],
        "control": "ml-knn(k=5)",
    }
    results, tests = {}, {}
    for threshold in ("own", "tuned", None):
        results[threshold] = run(**config, threshold=threshold)
        tests[threshold] = pd.read_csv(results[threshold].folder / "comparisons.csv")
    both = results[None].summary
    is_added = both["classifier"].str.endswith(", threshold=tuned)")
    own = results["own"].summary
    pd.testing.assert_frame_equal(both[~is_added][own.columns].reset_index(drop=True), own)
    assert both[is_added]["accuracy"].tolist() == results["tuned"].summary["accuracy"].tolist()
    for cut in ("own", "tuned"):
        p_values = tests[None][tests[None]["cut"] == cut]["p_adjusted"]
        np.testing.assert_array_equal(p_values, tests[cut]["p_adjusted"])
    judged = {method.classifier for method in results[None].analysis.edited}
    assert judged == set(both[is_added]["classifier"])


@pytest.mark.parametrize(
    ("dataset", "classifier"),
    [
        ("synthetic-tic-tac-toe", "ml-knn"),
        ("synthetic-gardens", "auto"),
        ("synthetic-gardens", {"method": "ml-knn", "threshold": "own"}),
    ],
)
def test_no_cut_is_added_where_none_is_needed_or_one_is_named(dataset, classifier):
    study = open_study({"datasets": dataset, "editors": ["none", "knn"], "classifiers": classifier})
    study.load()
    assert len(study.jobs) == 20


def test_unknown_cells_are_off_only_as_the_baseline_for_impute(run):
    X, Y = plain_labels()
    hidden = Y.astype("Int64").mask(np.random.default_rng(1).random(Y.shape) < 0.6)
    dataset = {"path": X.join(hidden), "labels": "last:3", "blank_labels": "unknown"}
    config = {"datasets": dataset, "validation": {"folds": 2}, "classifiers": "logistic"}
    assert run(**config).summary["hamming_loss"][0] < 0.05
    off, filled = run(**config, editors=["none", "impute"], threshold="own").summary["hamming_loss"]
    assert filled < 0.05 < 0.3 < off


@pytest.mark.parametrize("place", ["results/study/labels.csv", "results/study/tables/f1.md"])
def test_an_input_inside_the_result_folder_is_not_written_over(run, tmp_path, place):
    config = {"validation": {"folds": 2}, "classifiers": NEAREST}
    run(datasets={"path": random_rows(20), "target": "kind"}, **config)
    (tmp_path / place).parent.mkdir(exist_ok=True)
    random_rows(20).to_csv(place, index=False)
    (tmp_path / "link.csv").symlink_to(place)
    before = (tmp_path / place).read_bytes()
    with pytest.raises(MlxError, match="is an input"):
        run(datasets={"path": "link.csv", "target": "kind"}, **config)
    assert (tmp_path / place).read_bytes() == before


def test_an_export_does_not_write_over_a_rivals_answers(run, tmp_path):
    random_rows(20).to_csv("d.csv", index=False)
    config = {"datasets": {"path": "d.csv", "target": "kind"}, "validation": {"folds": 2}}
    run(**config, classifiers=NEAREST).export("x", ["predictions"])
    result = run(**config, classifiers={"method": "imported", "path": "x/d-predictions.csv"})
    with pytest.raises(MlxError, match="is an input"):
        result.export(tmp_path / "absent/../x")
    assert not (tmp_path / "x/d-folds.csv").exists()


@pytest.mark.parametrize(
    "config",
    [
        {"datasets": {"path": "synthetic-gardens", "scores": "p.csv"}},
        {"datasets": "synthetic-gardens", "editors": {"method": "likelihood", "scores": "p.csv"}},
    ],
)
def test_outside_scores_are_refused(run, config):
    with pytest.raises(MlxError, match="seen its test rows"):
        run(**config, classifiers="ml-knn")


def test_folds_in_time_get_no_p_value(run):
    dataset = {"path": random_rows(60).assign(day=range(60)), "target": "kind"}
    classifiers = [NEAREST, "naive-bayes"]
    result = run(datasets=dataset, validation={"time": "day", "folds": 4}, classifiers=classifiers)
    assert pd.read_csv(result.folder / "comparisons.csv")["p_value"].isna().all()


@pytest.fixture
def answers():
    """Three annotators of 90 items, each right four times in five."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=90)
    items = pd.DataFrame((np.eye(3)[truth] + 0.3 * rng.normal(size=(90, 3))).round(4))
    items = items.add_prefix("x").assign(item=range(90), truth=np.array(list("abc"))[truth])
    table = pd.concat([items.assign(who=name) for name in ("ann", "bob", "cy")], ignore_index=True)
    table["kind"] = table["truth"].where(rng.random(270) < 0.8, rng.choice(list("abc"), 270))
    return {"path": table, "target": "kind", "item": "item", "annotator": "who", "gold": "truth"}


def test_noise_changes_the_answers_and_the_vote_follows(answers):
    noise = {"kind": "flip", "rate": 0.3}
    study = open_study({"datasets": answers, "noise": noise, "classifiers": "ml-knn"})
    study.load()
    (task,), fold = study.tasks.values(), study.jobs[0].fold
    clean = task.data.take(fold.rows()[0])
    noisy, corrupted = with_noise(task, fold, clean)
    assert len(noisy.votes) == 3 * 81
    assert (noisy.votes.labels != clean.votes.labels).any(axis=1).sum() == round(0.3 * 3 * 81)
    counts = noisy.votes.counts
    assert (counts[np.arange(81), noisy.Y] == counts.max(axis=1)).all()
    assert (corrupted == (noisy.Y != clean.Y)).all()


def test_consensus_sees_no_test_rows_answers_and_is_scored_against_gold(run, answers):
    config = {"validation": {"folds": 2}, "editors": ["none", "consensus"], "classifiers": NEAREST}
    result = run(datasets=answers, **config)
    vote, consensus = result.summary["accuracy"]
    assert consensus >= vote > 0.7
    result.export("x", ["predictions"])
    (path,) = result.folder.parent.parent.glob("x/*-predictions.csv")
    tested = pd.read_csv(path).query("editor == 'consensus'").sort_values("row")
    assert tested["true_a"].tolist() == (answers["path"]["truth"][:90] == "a").tolist()


def test_consensus_without_annotators_is_refused_before_any_job(run):
    with pytest.raises(MlxError, match="annotator"):
        run(datasets="synthetic-gardens", editors="consensus", classifiers="ml-knn")


@pytest.mark.parametrize(("errors", "n_rows"), [("surplus", 2), ("missing", 4)])
def test_among_candidate_labels_no_tuned_cut_is_added(run, errors, n_rows):
    editors = ["none", {"method": "disambiguate", "errors": errors}]
    config = {"editors": editors, "classifiers": "ml-knn", "validation": {"folds": 2}}
    assert len(run(datasets="synthetic-gardens", **config).summary) == n_rows
