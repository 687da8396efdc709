"""What a shipped model takes, what it keeps to itself, and what it is measured against."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from mlx.classifiers.baselines import Logistic
from mlx.datasets import load
from mlx.datasets.new_rows import load_labelled
from mlx.errors import MlxError, MlxWarning
from mlx.model import Model
from mlx.model import load as load_model
from mlx.model.archive import Archive, Encoded, write_archive

PETS = pd.DataFrame(
    {"body": ["it purrs softly", "it barks loudly"] * 6, "kind": ["cat", "dog"] * 6}
)


@pytest.fixture
def tagger():
    return Model(Logistic(C=10), keep_rows=True).fit(load(PETS, text="body", target="kind"))


def test_a_row_of_a_frame_and_an_iterator_are_records(tagger):
    assert tagger.predict(PETS.iloc[1]).tolist() == ["dog"]
    assert tagger.predict(PETS["body"][:2]).tolist() == ["cat", "dog"]
    assert tagger.predict(iter(PETS[:2].to_dict("records"))).tolist() == ["cat", "dog"]


@pytest.mark.parametrize(
    ("rows", "said"),
    [([], "no rows"), ([{"body": "it"}, None], "Make each a dict"), ("It purrs.", "in a list")],
)
def test_what_is_no_rows_gets_a_message(tagger, rows, said):
    with pytest.raises(MlxError, match=said):
        tagger.predict(rows)


def test_without_rows_a_rare_category_has_no_name(tmp_path):
    frame = PETS.assign(remark=["call Ann Lee", *["urgent"] * 3, *[None] * 8])
    data, path = load(frame, target="kind"), tmp_path / "m.mlx"
    model = Model(Logistic(), keep_rows=False).fit(data)
    model.save(path)
    with zipfile.ZipFile(io.BytesIO(path.read_bytes().split(b"\n", 2)[2])) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert (b"urgent" in content, b"Ann Lee" in content) == (True, False)
    with pytest.warns(MlxWarning, match="remark in 1 of 12 rows"):
        scores = load_model(path).predict_proba(frame)
    np.testing.assert_allclose(scores, model.predict_proba(data), atol=1e-3)


@pytest.mark.parametrize(("part", "node"), [("rows", {}), ("state", {"dict": []})])
def test_a_part_that_is_empty_is_damage(tagger, tmp_path, part, node):
    tagger.save(path := tmp_path / "m.mlx")
    archive = Archive(path)
    parts = {name: archive.part(name) for name in ("recipe", "rows", "state")}
    write_archive(path, archive.about, parts | {part: Encoded(node, [])})
    with pytest.raises(MlxError, match="damaged"):
        load_model(path)


def test_keep_takes_names_as_the_other_flags_do(tagger, tmp_path, mlx):
    tagger.save(model := tmp_path / "m.mlx")
    PETS.to_csv(new := tmp_path / "new.csv", index=False)
    mlx("predict", model, new, "--keep", "body,kind", "-o", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")[["body", "kind"]].equals(pd.read_csv(new))


def test_a_label_that_the_model_lacks_still_brings_its_ancestors(tmp_path):
    parents = tmp_path / "parents.csv"
    parents.write_text("label,parent\npet,\ncat,pet\ndog,pet\nrat,pet\nfish,pet\n")
    old = pd.DataFrame({"x": [0, 0, 2, 3, 4], "t": ["cat", "dog", "cat", "dog", "rat"]})
    data = load(old, tags="t", hierarchy=parents, min_label_count=2)
    assert "`target`" not in "".join(data.notices)
    new = load_labelled(pd.DataFrame({"x": [1, 2, 3], "t": ["cat", "rat", "fish"]}), data)
    assert (new.label_names, new.Y.tolist()) == (
        ("cat", "dog", "pet"),
        [[1, 0, 1], [0, 0, 1], [0, 0, 1]],
    )
    pair = load(old, test=old.tail(1), tags="t", hierarchy=parents, min_label_count=2)
    assert "rat" not in pair.label_names


def test_a_date_in_another_form_is_called_a_date():
    data = load(PETS.assign(day="2024-03-01"), text="body", target="kind")
    with pytest.raises(MlxError, match="'01/03/2024', but had dates such as"):
        Model(Logistic()).fit(data).predict({"body": "it", "day": "01/03/2024"})


def test_a_category_is_known_however_its_accent_is_encoded():
    data = load(PETS.assign(town=["Orl\u00e9ans", "Metz"] * 6), text="body", target="kind")
    new = load_labelled(PETS[:1].assign(town="Orle\u0301ans"), data)
    assert (new.X.tolist(), new.notices) == ([[1]], ())
