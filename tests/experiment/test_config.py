import json
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlx.errors import MlxError
from mlx.study.config.schema import config_schema
from mlx.study.config.sections import read_config
from mlx.study.plan import open_study

ROOT = Path(__file__).parents[2]
DATA = "datasets: [synthetic-gardens]\n"
BASE = DATA + "classifiers: [ml-knn]\n"
ONE = DATA + "classifiers:\n  - "
BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 9))
WIDE = str(list(range(1, 400)))


@pytest.mark.parametrize(
    ("text", "mentions"),
    [
        (DATA + "clasifiers: [ml-knn]", ["line 2", "clasifiers", "Did you mean 'classifiers'"]),
        (DATA, ["classifiers", "required"]),
        ("", ["datasets"]),
        (BASE + "validation:\n  fold: 3", ["line 4", "validation.fold", "'folds'"]),
        (BASE + "validation: {folds: 1}", ["line 3", "folds", "2"]),
        (BASE + "validation: {folds:3}", ["space after the colon"]),
        (BASE + "validation: split", ["no train/test split"]),
        (BASE + "validation: {folds: 601}", ["601 folds"]),
        (BASE + "validation: {group: plot}", ["plot"]),
        (BASE + "scale: minmx", ["line 3", "Did you mean 'minmax'"]),
        (BASE + "seed: 1\nseed: 2", ["line 4", "already on line 3"]),
        (BASE + "noise: [{kind: swap}]", ["line 3", "needs a rate"]),
        (BASE + "noise: [{kind: swap, rate: 30}]", ["rate", "30"]),
        (BASE + "seed: '3'", ["line 3", "whole number", "without quotes"]),
        ("seed:\xa03\n" + BASE, ["Line 1", "no-break space"]),
        (BASE + "version: 2", ["newer mlx"]),
        (BASE + "published: none.csv", ["line 3", "none.csv"]),
        (BASE + "tuning:\n\tfolds: 2", ["line 4", "tabs"]),
        (BASE + "seed: !!python/object:os.system x", ["line 3", "tag"]),
        (BASE + "editors: [{method: knn, tune: {k: [1, 0]}}]", ["tune.k", "got 0"]),
        (ONE + "{method: br, tune: {C: [1, 2]}}", ["write base.C"]),
        (ONE + "./mine.py:Mine", ["{class: ./mine.py:Mine}"]),
        (ONE + "{method: svm, base: logistic}", ["wraps no other"]),
        (ONE + "{class: sklearn.svm.SVC, c: [1, 2]}", ["Did you mean 'C'"]),
        (ONE + "mlknn", ["line 3", "Did you mean 'ml-knn'"]),
        (ONE + "method: ml-knn\n    smothing: 1", ["line 4", "Did you mean 'smoothing'"]),
        (ONE + "method: ml-knn\n    k: [5, 0]", ["line 4", "classifiers.k", "got 0"]),
        (ONE + "{method: ml-knn, k: []}", ["at least one"]),
        (ONE + "{method: svm, C: 1, tune: {C: [1, 2]}}", ["also given"]),
        (ONE + "{method: svm, tune: {C: [1, -2]}}", ["tune.C", "-2"]),
        (ONE + "ml-knn\n  - {method: ml-knn, k: 3}", ["line 4", "`name`"]),
        (ONE + "{method: sklearn, class: os.system}", ["not an estimator class"]),
        (ONE + "{method: sklearn, class: sklearn.svm.SVR}", ["regressor"]),
        (ONE + "{class: sklearn.svm.SVC, params: {c: 1}}", ["Did you mean 'C'"]),
        (ONE + "{class: sklearn.svm.SVC, params: {C: -1}}", ["'C'", "-1"]),
        (ONE + "{class: ./absent.py:Mine}", ["absent.py"]),
        ("datasets: [emotion]\nclassifiers: [svm]", ["line 1", "Did you mean 'emotions'"]),
        ("datasets: [{train: a.arff}]\nclassifiers: [svm]", ["both train and test"]),
        (BASE.replace("gardens", "tic-tac-toe") + "noise: {kind: drop, rate: 1}", ["single-label"]),
        pytest.param(BOMB, ["aliases", "100,000"], id="alias bomb"),
        pytest.param("a: &a [*a]", ["deeper"], id="recursive alias"),
        pytest.param("[" * 5000, ["deeper"], id="deep"),
        pytest.param("#" * 1_000_001, ["1,000,000 bytes"], id="long"),
        pytest.param(
            ONE + f"{{method: ml-knn, k: {WIDE}, smoothing: {WIDE}}}", ["200,000"], id="jobs"
        ),
        pytest.param(
            ONE + f"{{method: svm, tune: {{C: {WIDE}, gamma: {WIDE}}}}}", ["10,000"], id="grid"
        ),
    ],
)
def test_a_mistake_gets_one_message_before_anything_is_written(study, text, mentions):
    result = study.run(text, code=2)
    assert len(result.output.splitlines()) == 1
    for part in ["study.yaml", *mentions]:
        assert part in result.stderr
    assert not study.folder.parent.exists()


def test_numbers_names_and_aliases_mean_what_people_mean(tmp_path):
    path = tmp_path / "c.yaml"
    path.write_text(
        "datasets: {path: 2024, labels: [no, 1, 01, null], drop: on}\n"
        "validation: {stratify: no}\n"
        "classifiers:\n"
        "  - &svm {method: svm, C: 1e-3, name: 7}\n"
        "  - {<<: *svm, name: other}\n"
        "  - {class: a.B, params: {name: 1, depth: None, text: '1'}}\n"
    )
    config = read_config(path).config
    assert (config.datasets[0].path, config.datasets[0].drop) == ("2024", ["on"])
    assert config.datasets[0].labels == ["no", "1", "01", "null"]
    assert config.validation.stratify is False
    assert [(c.name, c.C) for c in config.classifiers[:2]] == [("7", 0.001), ("other", 0.001)]
    assert config.classifiers[2].params == {"name": 1, "depth": None, "text": "1"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_saved_on_windows_reads_the_same(tmp_path, encoding):
    path = tmp_path / "c.yaml"
    path.write_text(ONE + "{method: svm, name: café}\n", encoding=encoding, newline="\r\n")
    assert open_study(path).classifiers[0].label == "café"


@given(st.data())
def test_a_mangled_config_gives_a_study_or_our_own_error(tmp_path, data):
    text = (ROOT / "mlx/cli/commands/starter.yaml").read_text()
    text = "\n".join(filter(str.strip, (line.split("#")[0] for line in text.splitlines())))
    start = data.draw(st.integers(0, len(text)))
    insert = data.draw(st.text("[]{}:,-&*!'\"\t\n 0.ex\0", max_size=3))
    path = tmp_path / "c.yaml"
    path.write_text(text[:start] + insert + text[start + data.draw(st.integers(0, 8)) :])
    try:
        assert open_study(path).classifiers
    except MlxError as error:
        assert "c.yaml" in str(error)


def test_the_shipped_schema_is_current_and_tells_good_configs_from_bad():
    schema = json.loads((ROOT / "configs/config.schema.json").read_text())
    assert schema == config_schema(), "run: mlx methods --schema > configs/config.schema.json"
    validator = jsonschema.validators.validator_for(schema)(schema)
    validator.check_schema(schema)
    for path in [ROOT / "mlx/cli/commands/starter.yaml", *ROOT.glob("configs/**/*.yaml")]:
        validator.validate(read_config(path).document.value)
    with pytest.raises(jsonschema.ValidationError):
        validator.validate({"datasets": ["a"], "classifiers": [{"method": "svm", "k": 3}]})
