"""New rows that come in another form than the training rows did."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file

from mlx.classifiers import MLkNN
from mlx.datasets import load
from mlx.datasets.new_rows import load_labelled, load_unlabelled
from mlx.errors import MlxError
from mlx.model import Model
from mlx.model import load as load_model

DAYS = pd.date_range("2024-01-01", periods=40)
SECONDS = [int(day.timestamp()) for day in DAYS]
OLD = pd.DataFrame(
    {
        "opened": DAYS,
        "weight": np.arange(40.0) // 2,
        "urgent": [True, False] * 20,
        "city": ["Oslo", "Lima"] * 20,
        "zone": ["007", "012"] * 20,
        "kind": ["early"] * 20 + ["late"] * 20,
    }
)
LIKE = load(OLD, target="kind", nominal=["zone"])
TEXTS = pd.DataFrame({"body": ["printer jam", "late invoice"] * 9, "kind": ["print", "bill"] * 9})
TEXT_LIKE = load(TEXTS, text="body", target="kind")


def saved(frame, folder, suffix):
    path = folder / f"new.{suffix}"
    if suffix == "frame":
        return frame
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True, date_format="iso")
    else:
        write = {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[suffix]
        write(path, index=False)
    return path


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx", "frame"])
@pytest.mark.parametrize(
    "numbers",
    [
        [1000 * second for second in SECONDS],
        [10**9 * second for second in SECONDS],
        DAYS.strftime("%Y%m%d").astype(int),
        45292 + np.arange(40),
    ],
    ids=["milliseconds", "nanoseconds", "digits", "days"],
)
def test_dates_that_became_numbers_are_refused(tmp_path, suffix, numbers):
    with pytest.raises(MlxError, match=r"'opened' has .* but had dates .* 40 of 40 rows"):
        load_unlabelled(saved(OLD.assign(opened=numbers), tmp_path, suffix), LIKE)


def test_dates_as_the_seconds_of_a_datasets_own_frame_are_read():
    assert load_unlabelled(LIKE.frame(), LIKE).X[:, 0].tolist() == SECONDS


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "frame"])
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"weight": [np.nan] * 30 + [1] * 10}, "weight in 30 of 40 rows"),
        ({"city": None}, "city in 40 of 40 rows"),
        ({"city": ["Olso"] * 39 + ["Lima"]}, "city in 39 of 40 rows ('Olso'), so check"),
        ({"city": ["Rome"] + ["Lima"] * 39}, "city in 1 of 40 rows ('Rome')."),
    ],
)
def test_a_changed_column_is_named_with_its_rows(tmp_path, suffix, change, expected):
    [note] = load_unlabelled(saved(OLD.assign(**change), tmp_path, suffix), LIKE).notices
    assert expected in note


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "frame"])
@pytest.mark.parametrize(
    "change", [{"urgent": [1, 0] * 20}, {"city": ["OSLO", "Lima"] * 20}, {"zone": [7, 12] * 20}]
)
def test_a_category_that_a_program_has_respelt_is_the_known_one(tmp_path, suffix, change):
    rows = load_unlabelled(saved(OLD.assign(**change), tmp_path, suffix), LIKE)
    np.testing.assert_array_equal(rows.X, LIKE.X)
    [note] = rows.notices
    assert f"{next(iter(change))!r} are spelt in another way" in note


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('body\njam\n""\nlate\n', ["jam", "", "late"]),
        ('body\n""\njam\n""\n', ["", "jam", ""]),
        ("body\r\njam\r\n\r\nlate\r\n\r\n", ["jam", "", "late"]),
        ("body\r\r\njam\r\r\nlate\r\r\n", ["jam", "late"]),
        ("id,body\n1,jam\n,\n\n3,late\n", ["jam", "", "late"]),
        ("id,body\n1,jam\n  \n3,late\n \n", ["jam", "late"]),
        ('body\n""\n', [""]),
    ],
)
def test_an_empty_text_keeps_its_place(tmp_path, content, expected):
    (tmp_path / "new.csv").write_bytes(content.encode())
    assert load_unlabelled(tmp_path / "new.csv", TEXT_LIKE).aside["body"].tolist() == expected


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_an_empty_text_that_pandas_wrote_keeps_its_place(tmp_path, suffix):
    path = saved(pd.DataFrame({"body": ["jam", "", None, "late"]}), tmp_path, suffix)
    assert load_unlabelled(path, TEXT_LIKE).aside["body"].tolist() == ["jam", "", "", "late"]


def test_an_empty_libsvm_line_is_a_row_of_zeros(tmp_path):
    (tmp_path / "old.svm").write_text("0 1:1\n0,1 2:1\n")
    X = np.array([[0, 0], [1, 0], [0, 0], [0, 2], [0, 0]])
    new = str(tmp_path / "new.svm")
    dump_svmlight_file(X, np.zeros((5, 2)), new, multilabel=True, zero_based=False)
    assert (load_unlabelled(new, load(tmp_path / "old.svm")).X.toarray() == X).all()


@given(st.lists(st.integers(0, 39), min_size=1, max_size=6))
def test_a_frame_is_read_as_its_csv_file_is(tmp_path, rows):
    frame = OLD.astype({"weight": "Int64", "city": "category"}).iloc[rows].copy()
    frame.iloc[0, rows[0] % 4] = None if rows[0] % 4 != 2 else True
    from_file = load_unlabelled(saved(frame, tmp_path, "csv"), LIKE)
    np.testing.assert_array_equal(load_unlabelled(frame, LIKE).X, from_file.X)


def test_a_model_takes_a_record_or_a_list_of_them():
    model = Model(MLkNN(k=3)).fit(LIKE)
    records = OLD.drop(columns="kind").to_dict("records")
    assert model.predict(records[39]).tolist() == ["late"]
    assert model.predict([records[0], records[39]]).tolist() == ["early", "late"]
    with pytest.raises(MlxError, match="lacks 'weight'"):
        model.predict({key: cell for key, cell in records[0].items() if key != "weight"})
    with pytest.raises(MlxError, match="'opened' holds several"):
        model.predict(OLD.to_dict("list"))


def test_text_gets_the_same_scores_in_every_form(tmp_path):
    model = Model(MLkNN(k=3)).fit(TEXT_LIKE)
    frame = pd.DataFrame({"body": [" late ", "jam"], "other": [1, 2]})
    expected = model.predict_proba(saved(frame, tmp_path, "csv"))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for form in (frame, frame["body"], list(frame["body"]), frame.to_dict("records")):
            np.testing.assert_array_equal(model.predict_proba(form), expected)
    with pytest.warns(UserWarning, match="no text in 1 of its rows"):
        model.predict({"body": None})


def test_a_feature_that_was_often_blank_in_training_is_not_noted():
    gaps = OLD.assign(weight=[np.nan] * 30 + [1.5] * 10)
    assert load_unlabelled(gaps, load(gaps, target="kind", nominal=["zone"])).notices == ()


def test_an_embedding_reads_its_prefix_before_old_and_new_texts(tmp_path, monkeypatch):
    def encode(texts, model, cache):
        heard.update(texts)
        return np.array([[len(text), 1] for text in texts], np.float32)

    heard = set()
    monkeypatch.setattr("mlx.model.features.encode", encode)
    data = load(TEXTS, text="body", target="kind", embedding="e5", embedding_prefix="query: ")
    Model(MLkNN(k=3), keep_rows=True).fit(data).save(tmp_path / "m.mlx")
    load_model(tmp_path / "m.mlx").predict(["new"])
    assert heard == {"query: printer jam", "query: late invoice", "query: new"}
    with pytest.raises(MlxError, match="needs a model"):
        load(TEXTS, text="body", target="kind", embedding_prefix="query: ")


FORMS = ["csv", "jsonl", "parquet", "xlsx", "frame"]


@pytest.mark.parametrize("suffix", FORMS)
@pytest.mark.parametrize("number", [2024013114, 1999123123, 2401311400, 202401311400])
def test_a_date_in_bare_digits_does_not_pass_for_seconds(tmp_path, suffix, number):
    with pytest.raises(MlxError, match=f"'opened' has '{number}', but had dates"):
        load_unlabelled(saved(OLD.assign(opened=number), tmp_path, suffix), LIKE)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx", "frame"])
def test_one_number_among_dates_is_the_cell_that_is_named(tmp_path, suffix):
    mixed = OLD.assign(opened=[*DAYS.strftime("%Y-%m-%d")[:39], 2024013114])
    with pytest.raises(MlxError, match=r"has '2024013114', but had dates .* 1 of 40 rows"):
        load_unlabelled(saved(mixed, tmp_path, suffix), LIKE)


def test_a_categorical_column_gives_dates_only_if_it_spells_them():
    spelt = OLD.assign(opened=pd.Categorical(DAYS.strftime("%Y-%m-%d")))
    assert load_unlabelled(spelt, LIKE).X[:, 0].tolist() == SECONDS
    with pytest.raises(MlxError, match="'2024013114', but had dates"):
        load_unlabelled(OLD.assign(opened=pd.Categorical([2024013114] * 40)), LIKE)


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "frame"])
@pytest.mark.parametrize("seconds", [1706709600, 1801011200, 2200000000])
def test_true_numbers_may_be_seconds_since_1970(tmp_path, suffix, seconds):
    rows = load_unlabelled(saved(OLD.assign(opened=seconds), tmp_path, suffix), LIKE)
    assert (rows.X[:, 0] == seconds).all()


def test_a_model_takes_its_datasets_frame_but_no_compact_date():
    model, frame = Model(MLkNN(k=3)).fit(LIKE), LIKE.frame()
    for last_row in (frame[39:], frame.iloc[39], frame.iloc[39].to_dict()):
        assert model.predict(last_row).tolist() == ["late"]
    hours = OLD.assign(opened=2024013114)
    for rows in (hours, hours.iloc[0].to_dict()):
        with pytest.raises(MlxError, match=r"'2024013114(\.0)?', but had dates"):
            model.predict(rows)


def test_dates_that_were_categories_stay_so(tmp_path):
    path = saved(OLD, tmp_path, "csv")
    like = load(path, target="kind", nominal=["opened"])
    assert load_unlabelled(path, like).X[:, 0].tolist() == list(range(40))


def test_a_label_is_the_same_however_its_accents_are_saved():
    like = load(pd.DataFrame({"x": [1, 2], "t": ["caf\u00e9", "tea"]}), tags="t")
    rows = load_labelled(pd.DataFrame({"x": [1, 2], "t": ["tea", "cafe\u0301"]}), like)
    assert (rows.Y.tolist(), rows.notices) == ([[0, 1], [1, 0]], ())
