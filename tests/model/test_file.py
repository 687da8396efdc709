import hashlib
import io
import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import LinearSVC

from mlx.classifiers import MLkNN
from mlx.classifiers.adapter import ScikitClassifier
from mlx.datasets import load
from mlx.errors import MlxError
from mlx.model import Model
from mlx.model import load as load_model
from mlx.model.codec import Decoder, Encoder, Outdated
from mlx.model.methods import METHODS
from mlx.model.parameters import estimator_class

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROOT = Path(__file__).parents[2]
GARDENS = load("synthetic-gardens")
SMALL = GARDENS.take(np.arange(80))
PREDICT_ALL = """
import pathlib, sys, warnings, numpy, mlx.model
warnings.simplefilter("error", mlx.errors.MlxWarning)
home = pathlib.Path(sys.argv[1])
for path in home.glob("*.mlx"):
    answers = mlx.model.load(path).predict_and_score(home / "new.csv")
    numpy.save(path.with_suffix(".npy"), answers)
"""


def every_model():
    for name in METHODS["classifier"].keys() - {"sklearn"}:
        yield name, Model(estimator_class("classifier", name)(), keep_rows=True)
    for name in METHODS["editor"].keys() - {"sklearn", "consensus"}:
        editor = estimator_class("editor", name)()
        yield f"edited-{name}", Model(MLkNN(), editor, "per-label", keep_rows=True)
    grid = {"classifier__estimator__C": [1, 9]}
    yield "sklearn", Model(ScikitClassifier(LinearSVC()), tune=grid, keep_rows=True)


def test_every_method_predicts_the_same_from_its_file_in_a_new_process(tmp_path):
    GARDENS.frame()[500:].to_csv(tmp_path / "new.csv", index=False)
    expected = {}
    for name, model in every_model():
        expected[name] = model.fit(replace(SMALL, gold=SMALL.Y)).predict_and_score(
            tmp_path / "new.csv"
        )
        model.save(tmp_path / f"{name}.mlx")
    subprocess.run([sys.executable, "-c", PREDICT_ALL, tmp_path], check=True)
    for name, answers in expected.items():
        np.testing.assert_array_equal(np.load(tmp_path / f"{name}.npy"), answers, name)


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.mlx"
    Model(MLkNN(), threshold="tuned", tune={"classifier__k": [3, 9]}, keep_rows=True).fit(
        SMALL
    ).save(path)
    return path.read_bytes()


@given(st.data())
def test_a_cut_or_altered_file_gets_a_message(content, tmp_path, data):
    place = data.draw(st.integers(0, 90) | st.integers(0, len(content) - 1))
    altered = bytes([content[place] ^ data.draw(st.integers(1, 255))]) + content[place + 1 :]
    (tmp_path / "m.mlx").write_bytes(content[:place] + data.draw(st.sampled_from([b"", altered])))
    with pytest.raises(
        MlxError, match=r"m\.mlx (is damaged|is not a model|was written by a newer)"
    ):
        load_model(tmp_path / "m.mlx")


def repacked(content, path, member, change):
    old = zipfile.ZipFile(io.BytesIO(content.split(b"\n", 2)[2]))
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as new:
        for name in old.namelist():
            held = old.read(name)
            new.writestr(name, json.dumps(change(json.loads(held))) if name == member else held)
    digest = hashlib.sha256(stream.getvalue()).hexdigest()
    path.write_bytes(f"mlx model 3\n{digest}\n".encode() + stream.getvalue())
    return path


@pytest.mark.parametrize(
    "named",
    [
        ["os", "mkdir"],
        ["numpy", "savetxt"],
    ],
)
def test_a_file_cannot_name_code_to_run(content, tmp_path, named):
    call = {"call": [[{"named": named}, str(tmp_path / "made")], None, {"dict": []}], "number": 0}
    with pytest.raises(MlxError, match=f"it names {'.'.join(named)}"):
        load_model(repacked(content, tmp_path / "m.mlx", "state.json", lambda _: call))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("module", ["mlx._runtime.files", "mlx.model.model"])
def test_only_the_classes_of_the_table_are_ours(module):
    with pytest.raises(Outdated, match="has no 'Path'"):
        Decoder([], trusted=False).decode({"named": [module, "Path"]})


plain = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | st.binary(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.integers(), inner),
    max_leaves=8,
)


@given(plain)
def test_plain_values_come_back_as_they_were(value):
    assert Decoder([], False).decode(json.loads(json.dumps(Encoder().encode(value)))) == value


def test_a_spreadsheet_becomes_a_tagger_in_two_commands(mlx, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pd.read_csv(ROOT / "datasets/synthetic-tickets.csv").assign(customer="Secret Ltd")
    rows[:300].to_csv("old.csv", index=False)
    rows[300:].drop(columns="topics").to_csv("new.csv", index=False)
    options = ["--tags", "topics", "--text", "body", "--drop", "id,created,customer"]
    assert mlx("init", "sub/s.yaml", "--from", "old.csv", *options).exit_code == 0
    assert "all 15 0 15" in " ".join(mlx("run", "sub/s.yaml", "--dry-run").stdout.split())
    result = mlx("fit", "old.csv", *options, "-o", "m.mlx")
    assert "Cross-validated on 300 rows" in result.stdout
    assert "--force" in mlx("fit", "old.csv", *options, "-o", "m.mlx").stderr
    Path("old.csv").unlink()
    assert "Warning" not in mlx("predict", "m.mlx", "new.csv", "-o", "p.csv").stderr
    model, written = load_model("m.mlx"), pd.read_csv("p.csv")
    marks = written[[f"predicted_{name}" for name in model.label_names_]].to_numpy()
    assert (model.predict(rows[300:]) == marks).all()
    truth = rows["topics"][300:].str.get_dummies(";")[list(model.label_names_)].to_numpy()
    assert (marks != truth).mean() < truth.mean() / 2
    with zipfile.ZipFile("m.mlx") as archive:
        assert not any(b"Secret" in archive.read(name) for name in archive.namelist())


def test_ones_own_class_travels_in_the_file_and_runs_only_with_leave(study, mlx, monkeypatch):
    monkeypatch.chdir(study.home)
    Path("helper.py").write_text("import pathlib\npathlib.Path('ran').touch()\nDEPTH = 2")
    Path("mine.py").write_text(
        "from sklearn.tree import DecisionTreeClassifier\nfrom helper import DEPTH\n"
        "class Mine(DecisionTreeClassifier): pass\n"
        "def cost(truth, predicted): return (truth != predicted).mean()"
    )
    study.config.write_text(
        "datasets: [synthetic-gardens]\nclassifiers: [{class: ./mine.py:Mine, max_depth: 2}]\n"
        "metrics: [./mine.py:cost]\ntuning: {metric: cost}\nthreshold: tuned"
    )
    GARDENS.frame().to_csv("new.csv", index=False)
    assert mlx("predict", study.config, "new.csv", "-o", "direct.csv").exit_code == 0
    assert mlx("fit", study.config, "--keep-rows", "-o", "m.mlx").exit_code == 0
    for name in ("helper.py", "mine.py", "ran"):
        Path(name).unlink()
    assert "--trust-code" in mlx("predict", "m.mlx", "new.csv", "-o", "p.csv").stderr
    command = [sys.executable, "-m", "mlx", "predict", "m.mlx", "new.csv", "-o", "p.csv"]
    subprocess.run([*command, "--trust-code"], check=True)
    assert Path("ran").exists()
    assert Path("p.csv").read_text() == Path("direct.csv").read_text()


@pytest.mark.parametrize(
    "saved", sorted(Path(__file__).parent.glob("format-*/*.mlx")), ids=lambda p: p.stem
)
def test_a_released_model_still_labels_rows(saved, mlx, tmp_path):
    """Never regenerate these files. new.csv holds the right labels beside each row."""
    new = shutil.copy(saved.with_name("new.csv"), tmp_path)
    assert mlx("fit", saved, "--keep-rows", "-o", tmp_path / "m.mlx").exit_code == 0
    assert mlx("predict", tmp_path / "m.mlx", new, "-o", tmp_path / "p.csv").exit_code == 0
    expected = pd.read_csv(new, sep=";")["tags"].str.replace("|", ";")
    assert pd.read_csv(tmp_path / "p.csv")["predicted"].tolist() == expected.tolist()
