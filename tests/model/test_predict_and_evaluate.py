"""mlx.predict and mlx.evaluate, and the batches in which new rows are read."""

import codecs
import io
import re

import numpy as np
import pandas as pd
import pytest

import mlx as package
from mlx.classifiers.baselines import Logistic
from mlx.datasets import load
from mlx.datasets.formats import batches
from mlx.datasets.new_rows import NewRows, load_unlabelled
from mlx.errors import MlxError, MlxWarning
from mlx.model import Model, explanation

TOPICS = ["billing", "login", "shipping"]
FILLERS = [f"{first}{second}" for first in ("ka", "lo", "mu", "ne") for second in "bcdfghjklmnp"]


def tickets(n_rows, seed):
    rng = np.random.default_rng(seed)
    topics = rng.choice(TOPICS, n_rows)
    return pd.DataFrame(
        {
            "ref": rng.permutation(n_rows) + 1000 * seed,
            "body": [" ".join([topic, *rng.choice(FILLERS, 8)]) for topic in topics],
            "channel": rng.choice(["mail", "web"], n_rows),
            "tags": topics,
        }
    )


OLD, NEW = tickets(90, 1), tickets(40, 2)
DATA = load(OLD, tags="tags", text="body", drop="ref")


@pytest.fixture(scope="module", params=[True, False], ids=["with rows", "without rows"])
def either_model(request):
    return Model(Logistic(C=30), keep_rows=request.param).fit(DATA)


@pytest.fixture(scope="module")
def model():
    return Model(Logistic(C=30), keep_rows=False).fit(DATA)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "_START_BYTES", 100)
    monkeypatch.setattr("mlx.api.predict._BATCH_ROWS", 7)


def test_function_and_command_give_one_table(model, mlx, tmp_path, small_batches):
    model.save(saved := tmp_path / "m.mlx")
    NEW.to_csv(new := tmp_path / "data.csv", index=False)
    result = mlx("predict", saved, new, "--explain", "--keep", "body", "-o", tmp_path / "out.csv")
    assert "Wrote 40 rows" in result.stdout
    table = package.predict(saved, NEW, explain=True, keep="body")
    pd.testing.assert_frame_equal(table, pd.read_csv(tmp_path / "out.csv"), check_dtype=False)
    assert table["predicted"].tolist() == NEW["tags"].tolist()
    for by in ([], ["--by", "label"]):
        printed = mlx("evaluate", saved, new, "--format", "csv", *by).stdout
        table = package.evaluate(saved, NEW, by=by[1] if by else None)
        pd.testing.assert_frame_equal(table, pd.read_csv(io.StringIO(printed)), check_dtype=False)


def test_a_frame_keeps_its_index_and_its_types(model):
    new = NEW[:3].set_axis(["c", "a", "a"]).assign(row=pd.date_range("2024-01-01", periods=3))
    table = package.predict(model, new)
    assert table.index.equals(new.index)
    assert table["ref"].equals(new["ref"])
    assert table["input_row"].tolist() == new["row"].tolist()
    assert table["row"].tolist() == [1, 2, 3]


def test_records_are_labelled_and_slips_are_named(model):
    records = NEW[:2].to_dict("records")
    assert package.predict(model, records[0])["predicted"].tolist() == [records[0]["tags"]]
    assert len(package.predict(model, iter(records))) == 2
    with pytest.raises(MlxError, match="must be a Model"):
        package.predict(NEW, model)
    with pytest.raises(TypeError, match="Did you mean 'separator'"):
        package.predict(model, NEW, seperator=";")


@pytest.mark.parametrize(("ref", "has_mark"), [("Zoë", True), ("Zoe", False)])
def test_excel_is_told_of_accents_in_the_last_batch(
    model, mlx, tmp_path, small_batches, ref, has_mark
):
    model.save(saved := tmp_path / "m.mlx")
    NEW.assign(ref=[*["x"] * 39, ref]).to_csv(new := tmp_path / "new.csv", index=False)
    mlx("predict", saved, new, "-o", output := tmp_path / "out.csv")
    assert output.read_bytes().startswith(codecs.BOM_UTF8) == has_mark
    assert pd.read_csv(output)["ref"].iloc[-1] == ref


def test_a_bad_row_in_a_late_batch_leaves_no_file(model, mlx, tmp_path, small_batches):
    model.save(saved := tmp_path / "m.mlx")
    (new := tmp_path / "new.csv").write_text(NEW.to_csv(index=False) + "1,2,3,4,5\n")
    assert "line 42: found 5 cells" in mlx("predict", saved, new, "-o", tmp_path / "o.csv").stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.mlx", "new.csv"]


BODY = "".join(f'{n},"text\n{n}, ""é""",{["mail", "fax", ""][n % 3]}\n,,\n\n' for n in range(20))


@pytest.mark.parametrize(
    ("content", "is_streamed"),
    [
        (f"ref,body,channel\n{BODY}".encode(), True),
        (f"Export\n\nref,body,channel\n{BODY}".replace("\n", "\r\n").encode("utf-8-sig"), True),
        (f"sep=,\nref,body,channel\n{BODY}".encode(), True),
        (f"ref,body,channel\n{BODY}".encode("cp1252"), False),
        (f"ref,body,channel\n{BODY}".encode("utf-16"), False),
        (f'ref,body,channel\n{BODY}7,"padded" ,web\n'.encode(), False),
        (f"ref,body,channel\n{BODY}\x1a".encode(), False),
    ],
)
def test_batches_hold_what_the_whole_file_does(tmp_path, small_batches, content, is_streamed):
    (path := tmp_path / "new.csv").write_bytes(content)
    whole, new = load_unlabelled(path, DATA), NewRows(path, DATA)
    parts = list(new.batches(3))
    assert max(map(len, parts)) == 3
    np.testing.assert_array_equal(np.vstack([part.X for part in parts]), whole.X)
    for name, cells in whole.aside.items():
        assert np.concatenate([part.aside[name] for part in parts]).tolist() == cells.tolist()
    assert new.notices == whole.notices
    # Only batches that were read apart can differ in their new categories.
    assert (len({part.features for part in parts}) > 1) == is_streamed


def test_a_late_decimal_mark_puts_earlier_batches_in_doubt(tmp_path, small_batches):
    (old := tmp_path / "old.csv").write_text("price;kind\n200,50;a\n3.900;b\n")
    (new := tmp_path / "new.csv").write_text("price;ref\n" + "3.900;x\n" * 30 + "0.5;x\n")
    with pytest.raises(MlxError, match=r"line 2: it is unclear whether '3\.900'"):
        list(NewRows(new, load(old)).batches(5))


def test_rows_that_a_stray_quote_swallows_are_refused_in_batches_too(tmp_path, small_batches):
    lines = ["ref,body,channel", *["1,fine,web"] * 20, '2,"stray,web', "3,lost,web", '4,end",web']
    (new := tmp_path / "new.csv").write_text("\n".join(lines))
    with pytest.raises(MlxError, match="line 22: a quote opens a cell"):
        list(NewRows(new, DATA).batches(5))


@pytest.mark.filterwarnings("error")
def test_texts_of_unknown_words_are_pointed_out(model):
    package.predict(model, NEW.assign(body=NEW["body"] + " order 4711 a1 b2 c3 d4 e5 f6 g7 h8"))
    with pytest.warns(MlxWarning, match="80% of the words in 'body' are unknown"):
        package.predict(model, NEW.assign(body="die Rechnung ist falsch billing"))


def test_a_long_text_is_explained_with_a_fixed_number_of_scorings(model, monkeypatch):
    scored, score = [], model.predict_and_score
    monkeypatch.setattr(model, "predict_and_score", lambda X: scored.append(len(X)) or score(X))
    counts = []
    for length in (400, 1600):
        scored.clear()
        words = [*(f"w{n}" for n in range(length)), "login", *FILLERS[:6]]
        [why] = model.explain({"body": " ".join(words), "channel": "web"})
        assert why["login"][0] == "login"
        counts.append(sum(scored))
    assert counts[0] == counts[1] < 400


def test_each_word_of_a_short_text_is_tried(model, monkeypatch):
    monkeypatch.setattr(explanation, "_OMISSIONS_AT_ONCE", 4)
    for text, why in zip(NEW["body"][:3], model.explain(NEW[:3].assign(channel=None)), strict=True):
        [(label, reasons)] = why.items()
        words = list(dict.fromkeys(text.split()))
        rest = pd.DataFrame({"body": [re.sub(word, "", text) for word in words], "channel": None})
        scores = model.predict_proba(rest)[:, TOPICS.index(label)]
        assert reasons == [words[place] for place in np.argsort(scores)[: len(reasons)]]


def test_training_rows_are_left_out(either_model):
    mixed = pd.concat([OLD, NEW.assign(tags="billing")])
    with pytest.warns(MlxWarning, match="are left out"):
        [found] = package.evaluate(either_model, mixed).itertuples()
    assert 20 <= found.rows <= 40
    assert found.accuracy < 0.6
    assert package.evaluate(either_model, mixed, accept="training-rows")["rows"][0] == 130
    with pytest.raises(MlxError, match="has learned from the rows"):
        package.evaluate(either_model, OLD.sample(frac=1, random_state=0))


@pytest.mark.filterwarnings("error")
def test_unseen_rows_all_count(either_model):
    assert package.evaluate(either_model, NEW)["rows"][0] == 40


def test_a_label_is_known_in_another_case_and_a_new_one_is_missed(model):
    labelled = NEW.assign(tags=NEW["tags"].str.title() + ";" + NEW["tags"] + ";refund")
    with pytest.warns(MlxWarning, match="count as missed: refund"):
        [found] = package.evaluate(model, labelled).itertuples()
    assert (found.micro_recall, found.p_at_5) == pytest.approx((0.5, 0.2))


@pytest.mark.parametrize("is_wide", [False, True])
def test_annotators_answers_are_measured_by_their_vote(is_wide):
    def answers(items):
        wide = items.rename(columns={"tags": "ann"}).assign(bob=items["tags"], cy="login")
        kept = ["ref", "body", "channel"]
        return wide if is_wide else wide.melt(kept, var_name="worker", value_name="tags")

    options = {"target": "tags", "annotator": "worker", "item": "ref"}
    if is_wide:
        options = {"target": ["ann", "bob", "cy"], "annotator": "columns", "drop": "ref"}
    model = Model(Logistic(C=30)).fit(load(answers(OLD), text="body", **options))
    with pytest.warns(MlxWarning, match="annotators' vote"):
        [found] = package.evaluate(model, answers(NEW)).itertuples()
    assert (found.rows, found.accuracy) == (40, 1)
    plain = {"target": "tags"} if is_wide else {}
    assert package.evaluate(model, NEW, **plain)["accuracy"][0] == 1
    assert package.predict(model, NEW)["predicted"].tolist() == NEW["tags"].tolist()


def test_rows_that_may_not_be_tagged_yet_are_not_taken_for_errors(model):
    unfinished = NEW.assign(tags=[*NEW["tags"][:20], *[""] * 20])
    with pytest.raises(MlxError, match=r"20 of 40 rows have blank tags.*blank_labels"):
        package.evaluate(model, unfinished)
    [found] = package.evaluate(model, unfinished, blank_labels="unlabelled").itertuples()
    assert (found.rows, found.accuracy) == (20, 1)
