import lzma
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

from mlx._runtime import limits
from mlx.classifiers import LabelTree, MLkNN
from mlx.datasets import load
from mlx.errors import MlxError
from mlx.model import Model
from mlx.model import load as load_model

PARENTS = "label,parent\ncat,pet\ndog,pet\npet,animal\nanimal,\nfern,plant\nplant,\nmoss,plant\n"
XML = """<labels xmlns="http://mulan.sourceforge.net/labels">
<label name="a"><label name="b"><label name="c"/></label></label><label name="d"/></labels>"""


def sets(data, Y=None):
    return [
        {data.label_names[n] for n in np.flatnonzero(row)} for row in (data.Y if Y is None else Y)
    ]


def clus(folder, declared, *labels):
    header = f"@RELATION r\n@ATTRIBUTE x numeric\n@ATTRIBUTE class hierarchical {declared}\n@DATA\n"
    text = header + "".join(f"{n},{cell}\n" for n, cell in enumerate(labels))
    (folder / "r.arff.xz").write_bytes(lzma.compress(text.encode()))
    return folder / "r.arff.xz"


@pytest.fixture
def pets(tmp_path):
    def read(parents=PARENTS, **options):
        (tmp_path / "pets.csv").write_text("x,kind,true\n1,cat,dog\n2,dog,dog\n3,fern;cat,fern\n")
        (tmp_path / "parents.csv").write_text(parents)
        options = options or {"tags": "kind"}
        return load(tmp_path / "pets.csv", hierarchy=tmp_path / "parents.csv", **options)

    return read


@pytest.fixture
def nested(tmp_path):
    """Labels that the features hardly explain, so that flat predictions break the hierarchy."""
    rng = np.random.default_rng(0)
    on = np.column_stack([np.cumprod(rng.random((60, 3)) < 0.75, axis=1), rng.random(60) < 0.5])
    frame = pd.DataFrame(rng.random((60, 3)), columns=list("xyz"))
    frame.join(pd.DataFrame(on, columns=list("abcd"))).to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "d.xml").write_text(XML)
    return tmp_path / "d.csv"


def test_a_clus_tree_has_its_declared_labels_and_each_row_their_ancestors(tmp_path):
    data = load(clus(tmp_path, "01,01/01,01/01/03,02,02/01,10", "01/01/03@02", "01", "10"))
    assert sets(data) == [{"01", "01/01", "01/01/03", "02"}, {"01"}, {"10"}]
    assert data.label_names == ("01", "01/01", "01/01/03", "02", "02/01", "10")
    assert (data.parents["01/01/03"], data.parents["01"], data.notices) == (("01/01",), (), ())


def test_a_clus_graph_has_no_root_and_a_dropped_label_hands_its_children_on(tmp_path):
    path = clus(tmp_path, "root/A,root/B,A/C, B/C,C/D", "D", "A", "root")
    assert sets(load(path)) == [set("ABCD"), {"A"}, set()]
    assert load(path, drop="C").parents == {"A": (), "B": (), "D": ("A", "B")}
    flat = load(path, hierarchy=False)
    assert (sets(flat), flat.parents) == (sets(load(path)), {})


@pytest.mark.parametrize(
    ("declared", "label", "said"),
    [
        ("root/A,A/B,B/C,C/B", "A", "line 3: the hierarchy has a cycle: 'B' > 'C' > 'B'"),
        ("root/A,X/B", "A", "line 3: the parent 'X' of 'B' is unknown"),
        ("01,01/01", "01/02", "line 5: .* does not declare the label '01/02'"),
        ("", "01", "must list its labels"),
    ],
)
def test_a_broken_clus_file_is_refused(tmp_path, declared, label, said):
    with pytest.raises(MlxError, match=said):
        load(clus(tmp_path, declared, label))


def test_a_file_of_parents_adds_the_ancestors_also_to_gold_and_to_rare_labels(pets):
    data, above = pets(tags="kind", gold="true"), {"pet", "animal"}
    assert sets(data) == [{"cat", *above}, {"dog", *above}, {"fern", "plant", "cat", *above}]
    assert sets(data, data.gold) == [{"dog", *above}, {"dog", *above}, {"fern", "plant"}]
    assert "moss" not in data.label_names
    assert "3 of 3 rows lack an ancestor" in data.notices[-1]
    assert sets(pets(tags="kind", min_label_count=2))[:2] == [{"cat", *above}, above]


def test_numbered_labels_match_as_pandas_saves_them(tmp_path):
    pd.DataFrame({"Parent": [None, 1], "Label": [1, 2]}).to_csv(tmp_path / "p.csv", index=False)
    frame = pd.DataFrame({"x": [1, 2], "tags": ["2;3", "1"]})
    assert load(frame, tags="tags", hierarchy=tmp_path / "p.csv").parents["2"] == ("1",)


def test_an_ancestor_is_known_where_a_label_under_it_is_on(tmp_path):
    (tmp_path / "p.csv").write_text("label,parent\nb,a\na,top\ntop,\n")
    frame = pd.DataFrame({"x": range(4), "a": [None, None, 0, 1], "b": [1, 0, 0, None]})
    data = load(frame, labels=["a", "b"], blank_labels="unknown", hierarchy=tmp_path / "p.csv")
    assert sets(data) == [{"a", "b", "top"}, set(), set(), {"a", "top"}]
    assert sets(data, data.unknown) == [set(), {"a", "top"}, set(), {"b"}]


@pytest.mark.parametrize(
    ("parents", "options", "said"),
    [
        (PARENTS + "animal,cat\n", {}, "parents.csv: the hierarchy has a cycle"),
        (PARENTS + "cat,cat\n", {}, "cycle: 'cat' > 'cat'"),
        (PARENTS + "dog,pets\n", {}, "line 9: the parent 'pets' of 'dog' is unknown.* mean 'pet'"),
        ("child,mother\ncat,dog\n", {}, "needs `label` and `parent`"),
        ("label,parent\nCat,pet\npet,\n", {}, "gives no label of .* a parent"),
        (PARENTS, {"target": "true"}, "Name the column with `tags`"),
    ],
)
def test_a_wrong_file_of_parents_is_refused(pets, parents, options, said):
    with pytest.raises(MlxError, match=said):
        pets(parents, **options)


def test_a_parent_may_not_be_a_feature(nested):
    with pytest.raises(MlxError, match="'a' a parent, but that column is a feature"):
        load(nested, labels=["b", "c"], hierarchy=nested.with_suffix(".xml"))


def test_the_nesting_of_an_xml_file_is_a_choice(nested):
    assert load(nested).parents == load(nested, hierarchy=True).parents
    assert "learned as a hierarchy" in load(nested).notices[-1]
    assert not load(nested, hierarchy=False).notices
    assert load(nested, hierarchy=True).parents == {"a": (), "b": ("a",), "c": ("b",), "d": ()}


def test_no_prediction_of_a_study_breaks_it_and_its_folds_keep_it(nested, study, mlx):
    text = """
        datasets: [{path: d.csv, name: flat, hierarchy: false}, {path: d.csv, name: tree}]
        validation: {folds: 2}
        threshold: [own, per-label, 0.6]
        tuning: {metric: micro_f1}
        classifiers: [ml-knn, {method: br, base: naive-bayes}]
    """
    study.run(text, "--jobs", 1)
    out = study.home / "x"
    assert mlx("report", study.folder, "--export", out).exit_code == 0
    for name, holds in (("flat", False), ("tree", True)):
        rows = pd.read_csv(out / f"{name}-predictions.csv")
        for kind in ("predicted", "score"):
            steps = np.diff(rows[[f"{kind}_{label}" for label in "abc"]], axis=1)
            assert (steps <= 0).all() == holds
    for row in study.table():
        expected = (row["micro_f1"], "0.000000000") if row["dataset"] == "tree" else ("", "")
        assert (row["hierarchical_f1"], row["hierarchy_violations"]) == expected
    parents = load(nested, hierarchy=True).parents
    for file in ("labels.xml", "hierarchy.csv"):
        back = load(out / "tree/repeat1-fold1-test.arff", hierarchy=out / "tree" / file)
        assert back.parents == parents
    links = loadmat(out / "tree/repeat1-fold1.mat")["hierarchy"]
    assert sorted(links.tolist()) == [[2, 1], [3, 2]]


def test_a_saved_model_keeps_it(nested, tmp_path):
    data = load(nested, hierarchy=True)
    fitted = Model(MLkNN(), threshold="tuned", metric="hierarchical_f1", keep_rows=True).fit(data)
    fitted.save(tmp_path / "m.mlx")
    model = load_model(tmp_path / "m.mlx")
    flat = MLkNN().fit(data.X, data.Y).predict_proba(data.X)
    assert (flat[:, 2] > flat[:, 1]).any()
    assert (model.predict_proba(data.X)[:, 0] == flat[:, :3].max(axis=1)).all()
    assert (np.diff(model.predict(data.X)[:, :3], axis=1) <= 0).all()


def test_it_holds_for_each_rows_best_scores_too(nested, monkeypatch):
    for name, value in (("FEW_LABELS", 2), ("SCORE_CELLS", 10), ("BEST_SCORES", 2)):
        monkeypatch.setattr(limits, name, value)
    # The rarest label is made the parent of the commonest, so it is not among the best two.
    data = replace(load(nested), parents={"a": ("c",)})
    model = Model(LabelTree(n_trees=1)).fit(data)
    flat = model.classifier_.predict_and_score(data.X)[1].toarray()
    predicted, scores = (answers.toarray() for answers in model.predict_and_score(data))
    assert ((flat[:, 2] == 0) & predicted[:, 0]).any()
    assert (scores[:, 2] == flat[:, [0, 2]].max(axis=1)).all()
    assert predicted[predicted[:, 0], 2].all()
