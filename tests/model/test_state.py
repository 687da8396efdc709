"""What a saved model holds, and when that is enough."""

import hashlib
import io
import json
import warnings
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeRegressor

from mlx._runtime import limits
from mlx.classifiers import AutoClassifier, BinaryRelevance, MLkNN
from mlx.classifiers.adapter import ScikitClassifier
from mlx.classifiers.auto.forest import PlainForest
from mlx.classifiers.baselines import Logistic
from mlx.datasets import load
from mlx.editing import KNNEditor
from mlx.editing.review.editor import ReviewEditor
from mlx.errors import MlxError, MlxWarning
from mlx.model import Model, file
from mlx.model import load as load_model
from mlx.model.methods import METHODS, estimator_class

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

GARDENS = load("synthetic-gardens")
# A prime that is no other size here, so an array with one entry a row stands out.
ROWS = 53
OLD, NEW = GARDENS.take(np.arange(ROWS)), GARDENS.take(np.arange(500, 520))
HOLD_OBJECTS_OF_SCIKIT_LEARN = {"random-forest", "boosting"}


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, content):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in content.items():
            archive.writestr(name, member)
    digest = hashlib.sha256(stream.getvalue()).hexdigest()
    path.write_bytes(f"mlx model 3\n{digest}\n".encode() + stream.getvalue())


def install(monkeypatch, *libraries):
    versions = file.installed_versions() | dict.fromkeys(("mlx", "python", *libraries), "99")
    monkeypatch.setattr(file, "installed_versions", lambda: versions)


def loaded_without_a_fit(path):
    with warnings.catch_warnings(action="error", category=MlxWarning):
        return load_model(path)


def classifier(name):
    cls = estimator_class("classifier", name)
    quick = {"n_estimators": 3, "n_chains": 2, "max_iter": 20}
    return cls(**{key: value for key, value in quick.items() if key in cls().get_params()})


@pytest.mark.parametrize("name", sorted(METHODS["classifier"].keys() - {"sklearn"}))
def test_every_classifier_outlasts_new_libraries(name, tmp_path, monkeypatch):
    """Without rows if it can, and else with them."""
    try:
        model = Model(classifier(name), KNNEditor(), "tuned", keep_rows=False).fit(OLD)
    except MlxError as error:
        assert f"{name} cannot be saved without rows, since" in str(error)
        model = Model(classifier(name), KNNEditor(), "tuned", keep_rows=True).fit(OLD)
    model.save(tmp_path / "m.mlx")
    install(monkeypatch, "scipy", "numba")
    if name not in HOLD_OBJECTS_OF_SCIKIT_LEARN:
        install(monkeypatch, "numpy", "scikit-learn")
    again = loaded_without_a_fit(tmp_path / "m.mlx")
    np.testing.assert_array_equal(again.predict_and_score(NEW), model.predict_and_score(NEW))
    content = members(tmp_path / "m.mlx")
    assert f'"classifier:{name}"'.encode() in content["state.json"]
    if not model.keep_rows:
        kept = ROWS - len(model.editor_.sample_indices_)
        shapes = {np.load(io.BytesIO(v)).shape[:1] for k, v in content.items() if "/" in k}
        assert kept
        assert not shapes & {(ROWS,), (ROWS - kept,)}
        assert b'"named"' not in b"".join(content.values())
        again.save(tmp_path / "again.mlx")


@pytest.mark.parametrize("name", ["auto", "label-tree", "ml-knn", "naive-bayes", "chain", "svm"])
def test_a_single_row_gets_the_scores_that_it_has_among_others(name):
    frame = OLD.frame().assign(body=["late bill", "printer jam now", "now"] * 17 + ["jam", "bill"])
    frame[["a", "b", "c"]] = OLD.Y[:, :3]
    data = load(frame, text="body", labels="last:3", text_features=["words", "chars"])
    model, new = Model(classifier(name)).fit(data), frame[:6].astype({"site": object})
    new.loc[0, "site"], new.loc[1, "site"] = "elsewhere", None
    predicted, scores = model.predict_and_score(new)
    for row, record in enumerate(new.to_dict("records")):
        for form in (record, new[row : row + 1]):
            one = model.predict_and_score(form)
            np.testing.assert_array_equal(one[0][0], predicted[row])
            np.testing.assert_allclose(one[1][0], scores[row], rtol=1e-5, atol=1e-6)


def test_a_raised_state_version_or_another_scikit_learn_means_a_new_fit(tmp_path, monkeypatch):
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(C=3))
    ours = Model(MLkNN(), keep_rows=True).fit(OLD)
    theirs = Model(ScikitClassifier(pipeline), keep_rows=True).fit(OLD)
    ours.save(tmp_path / "ours.mlx")
    theirs.save(tmp_path / "theirs.mlx")
    monkeypatch.setattr(MLkNN, "state_version", 2, raising=False)
    install(monkeypatch, "scikit-learn")
    for name, model, reason in (("ours", ours, "its MLkNN"), ("theirs", theirs, "not 99")):
        with pytest.warns(MlxWarning, match=f"fitted again on the 53 rows .* {reason}"):
            again = load_model(tmp_path / f"{name}.mlx")
        np.testing.assert_array_equal(again.predict_proba(NEW), model.predict_proba(NEW))


def test_a_reviewed_model_is_fitted_again_on_its_corrected_labels(tmp_path, monkeypatch):
    data = replace(OLD, Y=OLD.Y[::-1], gold=OLD.Y)
    model = Model(MLkNN(), ReviewEditor(share=1.0), keep_rows=True).fit(data)
    model.save(tmp_path / "m.mlx")
    monkeypatch.setattr(MLkNN, "state_version", 2, raising=False)
    expected = Model(MLkNN()).fit(OLD).predict_proba(NEW)
    with pytest.warns(MlxWarning, match="fitted again"):
        again = load_model(tmp_path / "m.mlx")
    np.testing.assert_array_equal(again.predict_proba(NEW), expected)


def test_a_base_that_needs_rows_is_named():
    with pytest.raises(MlxError, match="ml-knn cannot be saved without rows"):
        Model(BinaryRelevance(MLkNN()), keep_rows=False).fit(OLD)


def test_without_rows_no_text_and_no_rare_word_is_kept(tmp_path):
    texts = [f"{topic} for Zyx{n}q" for n, topic in enumerate(["printer jam", "late bill"] * 15)]
    texts += ["Ann Onymous needs a printer"] * 4
    frame = pd.DataFrame({"body": texts, "tags": ["print", "bill"] * 15 + ["print"] * 4})
    data = load(frame, text="body", tags="tags", text_features=["words", "chars"])
    Model(AutoClassifier(), keep_rows=False).fit(data).save(tmp_path / "m.mlx")
    content = b"".join(members(tmp_path / "m.mlx").values()).lower()
    assert b"printer" in content
    assert not any(secret in content for secret in (b"printer jam", b"zyx12q", b"onym"))
    assert load_model(tmp_path / "m.mlx").predict({"body": "late bill"}).tolist() == [[1, 0]]
    with pytest.raises(MlxError, match="'body' is read as categories"):
        Model(Logistic(), keep_rows=False).fit(load(frame, tags="tags", nominal="body"))


def test_a_plain_forest_answers_as_its_trees_do():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(80, 4)).astype(np.float32), rng.random((50, 3)) < 0.4
    trees = [ExtraTreeRegressor(min_samples_leaf=2, random_state=n) for n in range(5)]
    expected = np.mean([tree.fit(X[:50], Y).predict(X) for tree in trees], axis=0)
    np.testing.assert_allclose(PlainForest(trees).predict(X), expected, atol=1e-3)


def test_the_times_and_groups_of_a_study_are_not_in_the_file(study, mlx):
    frame = GARDENS.frame()[:60].assign(when=1_700_000_123 + np.arange(60), kind=["a", "b"] * 30)
    frame.to_csv(study.home / "old.csv", index=False)
    study.config.write_text(
        "datasets: [{path: old.csv, tags: kind}]\nclassifiers: [logistic]\n"
        "threshold: tuned\nvalidation: {time: when, folds: 2}"
    )
    assert mlx("fit", study.config, "-o", study.home / "m.mlx").exit_code == 0
    content = b"".join(members(study.home / "m.mlx").values())
    assert b"1700000123" not in content
    for number in (np.float64, np.int64):
        assert number(1_700_000_123).tobytes() not in content


@pytest.mark.parametrize(
    ("member", "content", "message"),
    [
        ("state.json", b" " * 12_000_000, "unpack to 12 MB of JSON, and the limit"),
        ("state/0.npy", bytes(12_000_000), "unpack to 12 MB of data, and the limit"),
        ("state.json", b"[" * 100_000 + b"]" * 100_000, "nests deeper"),
        ("about.json", b"[" * 100_000, "nests deeper"),
    ],
    ids=["json", "array", "state", "about"],
)
def test_a_file_beyond_the_limits_is_refused(tmp_path, monkeypatch, member, content, message):
    monkeypatch.setattr(limits, "MODEL_BYTES", 1_000_000)
    Model(MLkNN(), keep_rows=True).fit(OLD).save(path := tmp_path / "m.mlx")
    write_members(path, members(path) | {member: content})
    with pytest.raises(MlxError, match=message):
        load_model(path)


def test_a_model_that_would_pack_too_well_still_opens(tmp_path, monkeypatch):
    for name in ("MODEL_BYTES", "MODEL_JSON_BYTES"):
        monkeypatch.setattr(limits, name, 0)
    monkeypatch.setattr(limits, "MODEL_GROWTH", 1)
    Model(MLkNN(), keep_rows=True).fit(OLD).save(tmp_path / "m.mlx")
    assert loaded_without_a_fit(tmp_path / "m.mlx").label_names_ == OLD.label_names


def test_a_class_that_scikit_learn_has_dropped_is_named(tmp_path, monkeypatch):
    Model(ScikitClassifier(LogisticRegression()), keep_rows=True).fit(OLD).save(
        path := tmp_path / "m.mlx"
    )
    content = members(path)
    recipe = json.dumps(json.loads(content["recipe.json"])).replace("LogisticRegression", "Gone")
    write_members(path, content | {"recipe.json": recipe})
    with pytest.raises(MlxError, match=r"sklearn\.linear_model no longer has Gone"):
        load_model(path)


def test_a_text_column_without_words_is_left_out():
    frame = pd.DataFrame({"body": ["jam", "bill"] * 9, "note": ["!"] + [""] * 17})
    data = load(
        frame.assign(kind=frame["body"]),
        text=["body", "note"],
        target="kind",
        accept="unspaced-text",
    )
    with pytest.warns(MlxWarning, match="'note' holds no words .* It is left out"):
        model = Model(Logistic()).fit(data)
    assert model.predict({"body": "jam", "note": "what"}).tolist() == ["jam"]
