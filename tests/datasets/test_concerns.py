"""Each concern is mended or refused, its option settles it, and ordinary data raises none."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.io import savemat

from mlx.datasets import load
from mlx.datasets.catalog import entries as catalog
from mlx.datasets.catalog.download import RemoteFile
from mlx.errors import MlxError
from mlx.model import Model

N = 120
TOPICS = np.array(["billing", "login", "shipping"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def rows(rng):
    """Measurements, and a class that has nothing to do with them."""
    frame = pd.DataFrame(rng.normal(size=(N, 3)).round(3), columns=["x", "y", "z"])
    return frame.assign(kind=rng.choice(TOPICS, N))


@pytest.fixture
def flags(rows, rng):
    """The measurements with three label columns."""
    labels = pd.DataFrame(rng.integers(0, 2, (N, 3)), columns=["red", "green", "blue"])
    return rows.drop(columns="kind").join(labels)


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="d.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


def sentences(rng, count, length=9):
    return [" ".join(f"w{n}" for n in rng.integers(300, size=length)) for _ in range(count)]


def mended(data):
    return [name for name, _ in data.mended]


def refused(concern, source, **options):
    """The message of the refusal, which `accept` must lift."""
    with pytest.raises(MlxError, match=f"accept='{concern}'") as caught:
        load(source, **options)
    load(source, accept=concern, **options)
    return str(caught.value)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.integers(5, 200))
def test_ordinary_data_has_no_concern(seed, n_rows):
    rng = np.random.default_rng(seed)
    size = rng.normal(size=n_rows)
    frame = pd.DataFrame(
        {
            "size": size,
            "income": rng.integers(10_000, 90_000, n_rows),
            "year": np.arange(1900, 1900 + n_rows),
            "store_id": rng.integers(2, size=n_rows),
            "is_member": rng.integers(2, size=n_rows),
            "city": rng.choice(["New York", "San Jose", "Lima"], n_rows),
            "kind": np.where(size > 0, "large", "small"),
        }
    )
    data = load(frame, target="kind")
    assert (data.mended, len(data), len(data.features)) == ((), n_rows, 6)


def test_a_misspelt_concern(rows):
    with pytest.raises(MlxError, match="Did you mean 'copies'"):
        load(rows, target="kind", accept="copys")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("ticket_id", np.arange(N) * 7 + 1000),
        ("customerId", np.arange(N) // 2),
        ("id_client", np.where(np.arange(N) == 5, np.nan, np.arange(N) * 3)),
        ("ticket no.", np.arange(N)[::-1] + 500),
        ("line", np.random.default_rng(0).permutation(N)),
        ("reference", [f"T-{n:04}" for n in range(N)]),
        ("contact", [f"ann.lee{n}@example.org" for n in range(N)]),
    ],
)
def test_an_id_is_left_out(rows, saved, name, values):
    rows.insert(1, name, values)
    for source in (rows, saved(rows)):
        data, dropped = load(source, target="kind"), load(source, target="kind", drop=name)
        assert (data.mended, data.checksum) == ((("id", (name,)),), dropped.checksum)
        assert name in data.aside
        assert name in load(source, target="kind", accept="id").feature_names
        assert name in load(source, target="kind", nominal=[name]).feature_names


def test_a_count_under_any_name_is_left_out_where_it_does_harm(rows):
    assert not load(rows.assign(price=range(N)), target="kind").mended
    assert mended(load(rows.sort_values("kind").assign(ticket=range(N)), target="kind")) == ["id"]
    twice = pd.concat([rows, rows]).assign(ticket=range(2 * N))
    assert mended(load(twice, target="kind")) == ["id", "copies"]


def test_rising_numbers_are_refused_only_if_the_labels_follow_them(rows, rng):
    invoices = np.cumsum(rng.integers(1, 9, N))
    assert not load(rows.assign(invoice=invoices), target="kind").mended
    by_class = rows.sort_values("kind").assign(invoice=invoices)
    assert "drop=['invoice']" in refused("id", by_class, target="kind")
    shuffled = by_class.rename(columns={"invoice": "case_no"}).sample(frac=1, random_state=0)
    assert "case_no" in refused("id", shuffled, target="kind")


@pytest.mark.parametrize("spell", [int, "P{}".format])
def test_an_id_that_rows_share_with_their_class_is_refused(rows, rng, spell):
    patients = rng.integers(20, size=N)
    frame = rows.sort_values("kind").assign(patient_id=list(map(spell, patients)))
    assert not load(frame, target="kind").mended
    frame["kind"] = rng.choice(TOPICS, 20)[patients]
    assert "nominal='patient_id'" in refused("group-id", frame, target="kind")
    assert not load(frame, target="kind", nominal="patient_id").mended


def test_an_id_alone_is_refused(rows):
    assert "No other column" in refused("id", rows[["kind"]].assign(id=range(N)), target="kind")


def test_copies_are_found_behind_an_id(rows):
    twice = pd.concat([rows, rows[:30]]).assign(id=range(N + 30))
    assert_array_equal(load(twice, target="kind").splitter.copies, [*range(N), *range(30)])
    assert load(twice, target="kind", accept="copies").splitter.copies is None


def test_copies_of_test_rows_are_not_learned_from(rows):
    data = load(rows[:80], test=rows[60:], target="kind")
    train, test = data.train_test()
    assert_array_equal(train.X, rows.iloc[:60, :3])
    assert (len(data), len(test), "20 test rows are also" in data.notices[-1]) == (140, 60, True)
    assert (
        len(load(rows[:80], test=rows[60:], target="kind", accept="copies").train_test()[0]) == 80
    )
    with pytest.raises(MlxError, match="Every training row"):
        load(rows[:80], test=rows, target="kind").train_test()


def test_a_benchmark_keeps_its_copies_by_name_and_by_path(rows, saved, monkeypatch, tmp_path):
    twice = pd.concat([rows, rows])
    content = saved(twice, "twice.csv").read_bytes()
    file = RemoteFile("twice.csv", len(content), hashlib.sha256(content).hexdigest(), "")
    entry = catalog.Entry("twice", "Nobody", whole=(file,), target="kind")
    monkeypatch.setattr(catalog, "entries", lambda: {"twice": entry})
    monkeypatch.setenv("MLX_DATA", str(tmp_path))
    assert load("twice").splitter.copies is None
    assert load(saved(twice, "renamed.csv"), target="kind").splitter.copies is None
    assert load(saved(twice[::-1], "other.csv"), target="kind").splitter.copies is not None


def with_slips(values, count):
    """With the first cells taken from other rows."""
    return np.r_[np.roll(values, 7)[:count], values[count:]]


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("previous", lambda kind: kind.str.upper()),
        ("second", lambda kind: with_slips(kind, 60)),
        ("half_checked", lambda kind: kind.where(kind.index % 2 == 0)),
        ("number", lambda kind: kind.map({"billing": 30, "login": 10, "shipping": 20.5})),
        ("team", lambda kind: with_slips(kind.str[1], 2)),
        ("is_login", lambda kind: kind == "login"),
    ],
)
def test_another_version_of_the_class_is_refused(rows, name, version):
    rows.insert(0, name, version(rows.kind))
    for role in ("target", "tags"):
        assert f"away: {name}." in refused("label-copy", rows, **{role: "kind"})
        assert not load(rows, drop=name, **{role: "kind"}).mended


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("v7", lambda red: red),
        ("v7", lambda red: 1 - red),
        ("v7", lambda red: red.map({0: "no", 1: "yes"})),
        ("v7", lambda red: red.map({1: "x"})),
        ("v7", lambda red: (2 * red - 1).where(red.index % 3 > 0)),
        ("Red (old)", lambda red: with_slips(red, 30)),
    ],
)
def test_a_copy_of_one_label_is_refused(flags, name, version):
    flags.insert(0, name, version(flags.red))
    assert f"away: {name}." in refused("label-copy", flags, labels="last:3")


def test_a_copy_of_the_verified_labels_or_in_sparse_rows_is_refused(rows, flags, rng, tmp_path):
    truth = rng.choice(TOPICS, N)
    refused("label-copy", rows.assign(ok=truth, hint=truth), target="kind", gold="ok")
    cells = zip(flags.x, flags.red, strict=True)
    lines = [f"{'0,1' if red else '1'} 1:{x} {'2:1' * red}\n" for x, red in cells]
    (tmp_path / "d.svm").write_text("".join(lines))
    refused("label-copy", tmp_path / "d.svm")


def test_a_strong_feature_is_no_copy(rows, flags, rng):
    assert not load(rows.assign(sign=rows.kind == "login"), target="kind").mended
    assert not load(rows.assign(came_from=rng.choice(TOPICS, N)), target="kind").mended
    flags.insert(0, "warm", with_slips(flags.red, 20))
    flags.insert(0, "redness", flags.red + rng.random(N) / 2)
    assert not load(flags, labels="last:3").mended


def test_candidates_are_learned_from_and_the_truth_only_scores(flags, rng, tmp_path):
    X, truth = flags.to_numpy()[:, :3], flags.to_numpy()[:, 3:].T
    candidates = np.maximum(truth, rng.random(truth.shape) < 0.3)
    savemat(path := tmp_path / "d.mat", {"data": X, "target": truth, "p_labels": candidates})
    assert "p_labels" in refused("true-labels", path)
    savemat(path, {"data": X, "target": truth, "candidate_labels": candidates})
    data = load(path)
    assert_array_equal(data.Y, candidates.T)
    assert_array_equal(data.gold, truth.T)
    assert_array_equal(load(path, labels="target").Y, truth.T)


@pytest.mark.parametrize("role", ["tags", "target"])
def test_spellings_of_one_label_are_one(rows, saved, role):
    typed = rows.assign(ok=rows.kind.str.upper())
    typed.loc[::4, "kind"] = typed.kind[::4].str.title()
    typed.loc[1, "kind"] += "."
    typed.loc[2, "kind"] = "".join(chr(ord(letter) + 0xFEE0) for letter in typed.kind[2])  # wide
    clean = load(rows, **{role: "kind"})
    for source in (typed, saved(typed)):
        data = load(source, gold="ok", **{role: "kind"})
        assert (data.label_names, data.checksum) == (tuple(TOPICS), clean.checksum)
        assert_array_equal(data.gold, data.Y)
        assert (
            len(load(source, drop="ok", accept="tag-spelling", **{role: "kind"}).label_names) == 8
        )


def test_a_rare_spelling_counts_towards_its_tag_and_letters_stay_apart(rows):
    rows.loc[0, "kind"] = "Login;BILLING"
    assert load(rows, tags="kind", min_label_count=5).Y[0].tolist() == [1, 1, 0]
    assert load(rows.assign(kind=["a", "A"] * 60), target="kind").label_names == ("A", "a")


def test_a_respelt_row_can_be_relabelled(file, edited):
    path = file("d.csv", "x,t\n1,ant;Bee\n2,bee\n3,bee;ant\n")
    out = edited(path, [1, 1, 1], [[1, 0], [0, 1], [1, 1]], tags="t")
    assert out.read_text() == "x,t\n1,ant\n2,bee\n3,bee;ant\n"


@pytest.mark.parametrize(
    ("blank", "is_refused"),
    [(np.s_[::3], True), (np.s_[-15:], True), (np.s_[::8], False), (np.s_[:15], False)],
)
def test_many_blank_tags_may_be_unfinished_work(rows, saved, blank, is_refused):
    rows.iloc[blank, -1] = ""
    n_blank = (rows.kind == "").sum()
    if is_refused:
        assert "blank_labels" in refused("blank-tags", saved(rows), tags="kind")
    else:
        assert len(load(saved(rows), tags="kind")) == N
    assert len(load(saved(rows), tags="kind", blank_labels="off")) == N
    assert len(load(saved(rows), tags="kind", blank_labels="unlabelled")) == N - n_blank
    assert len(load(saved(rows.replace("", "[]")), tags="kind")) == N


def test_a_tag_that_only_gold_has_counts_as_missed(file):
    path = file("d.csv", "x,t,ok\n1,a,a;new\n2,b,b\n")
    data = load(path, tags="t", gold="ok")
    assert (data.label_names, mended(data)) == (("a", "b", "new"), ["gold-only"])
    assert (data.Y.tolist(), data.gold.tolist()) == ([[1, 0, 0], [0, 1, 0]], [[1, 0, 1], [0, 1, 0]])
    assert load(path, tags="t", gold="ok", accept="gold-only").label_names == ("a", "b")


def test_rows_that_break_a_nested_xml_file_are_refused(file):
    file("d.xml", '<labels><label name="pet"><label name="cat"/></label></labels>')
    path = file("d.csv", "x,pet,cat\n5,1,1\n6,0,1\n7,0,0\n")
    assert "1 row has a label without its parent" in refused("nested-labels", path)
    assert load(path, hierarchy=True).Y[1].tolist() == [1, 1]
    assert load(path, hierarchy=False).Y[1].tolist() == [0, 1]


def test_answers_are_not_united_but_tags_are(rows, rng):
    items = rows.assign(id=range(N))
    other = items.assign(kind=np.where(rng.random(N) < 0.3, "refund", items.kind))
    assert "annotator" in refused(
        "united-answers", pd.concat([items, other]), tags="kind", item="id"
    )
    wide = items.assign(second=with_slips(items.kind, 40))
    assert "'columns'" in refused("united-answers", wide, tags=["kind", "second"])
    long = pd.concat([items, other[other.kind == "refund"]])
    assert load(long, tags="kind", item="id").Y.sum() == len(long)
    named = long.assign(worker=np.arange(len(long)) % 7)
    assert "='worker'" in refused("united-answers", named, tags="kind", item="id", drop="worker")
    assert "item='id'" in refused("split-items", long, tags="kind")


@pytest.mark.parametrize("cells", [["['a']", "['b']"], ["a;b", "a", "b", "b;c", "c"]])
def test_lists_are_not_taken_for_classes(cells):
    frame = pd.DataFrame({"x": np.linspace(0, 1, len(cells)), "class": cells})
    assert "tags=['class']" in refused("tags-as-classes", frame)


def test_free_text_is_read_as_text(rows, rng, saved):
    words = np.array([a + b + c for a in "bdfgklmn" for b in "aeiou" for c in "prst"])
    titles = [" ".join(rng.choice(words, 2)) for _ in range(N)]
    for cells in (sentences(rng, N), titles):
        path = saved(rows.assign(body=cells))
        data, named = load(path, target="kind"), load(path, target="kind", text="body")
        assert (data.text, data.checksum) == (("body",), named.checksum)
        assert not load(path, target="kind", nominal="body").text


@pytest.mark.parametrize("letters", ["今天请问我们这个那么可以发票退款", "กขคงจฉชซญดตถทนบปผ"])
def test_characters_are_counted_in_text_without_spaces(rows, rng, letters):
    frame = rows.assign(body=["".join(rng.choice(list(letters), 14)) for _ in range(N)])
    assert load(frame, target="kind").text_features == ("words", "chars")
    assert load(frame, target="kind", text="body").text_features == ("words", "chars")
    assert load(frame, target="kind", text="body", text_features="words").text_features == (
        "words",
    )


@pytest.mark.parametrize("name", ["Total", "Grand total:", "", "Alle"])
@pytest.mark.parametrize("role", ["target", "tags", "labels"])
def test_a_row_of_totals_is_left_out(rows, flags, saved, name, role):
    frame = flags if role == "labels" else rows
    options = {role: "last:3" if role == "labels" else "kind"}
    frame.insert(0, "site", ["north", "south"] * 60)
    frame["x"] = frame.x.abs()
    totals = pd.DataFrame([{"site": name, **frame.sum(numeric_only=True).round(3)}])
    data = load(saved(pd.concat([frame, totals])), **options)
    assert (mended(data), data.checksum) == (["totals"], load(frame, **options).checksum)


def test_a_last_row_that_is_only_named_like_totals_is_refused(file):
    path = file("d.csv", "firm,x,class\nShell,5,a\nEsso,9,b\nTotal,6,a\n")
    assert "line 4" in refused("totals", path)
    assert len(load(path, accept="totals")) == 3


def test_a_model_settles_a_frame_as_load_does(rows, rng):
    from mlx.classifiers import MLkNN

    X = rows.drop(columns="kind").assign(row_id=range(N), body=sentences(rng, N))
    with pytest.warns(UserWarning) as notes:
        model = Model(MLkNN()).fit(X, rows.kind)
    assert "like an ID: row_id" in json.dumps([str(note.message) for note in notes])
    from_load = Model(MLkNN()).fit(load(X.assign(kind=rows.kind), target="kind"))
    assert_array_equal(model.predict(X.drop(columns="row_id")), from_load.predict(X))
    with pytest.raises(MlxError, match="label-copy"):
        Model(MLkNN()).fit(X.assign(old=rows.kind), rows.kind)
