"""Local dates, times of day, units, serial numbers and gaps, as offices write them."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlx import fit
from mlx.datasets import load
from mlx.datasets.new_rows import load_labelled, load_unlabelled
from mlx.errors import MlxError, MlxNote
from mlx.model import load as load_model

DAYS = [datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=3 * n) for n in range(40)]
FORMS = ["%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%Y/%m/%d", "%d-%b-%y", "%B %d, %Y", "%d.%m.%y"]
KILOS = [f"{n / 4} kg" for n in range(40)]
TIMES = [f"{n // 2}:{n % 2 * 30:02}" for n in range(40)]


def table(cells, name="c"):
    numbers = np.arange(len(cells))
    return pd.DataFrame({name: cells, "size": numbers % 7 / 2, "y": np.array([*"ab"])[numbers % 2]})


def read(cells, **options):
    return load(table(cells), target="y", **options)


def written(form):
    return [day.strftime(form) for day in DAYS]


@pytest.mark.parametrize("form", FORMS)
def test_dates_that_fit_one_order_are_dates(form):
    seconds = read([*written(form), "-", "tbd"]).X[:, 0]
    np.testing.assert_array_equal(seconds, [*(day.timestamp() for day in DAYS), np.nan, np.nan])


@given(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)), st.sampled_from(FORMS[:4]))
def test_a_lone_new_date_is_read_in_the_order_of_training(moment, form):
    moment = moment.replace(microsecond=0, tzinfo=UTC)
    new = table([moment.strftime(f"{form} %I:%M:%S %p")])
    assert load_unlabelled(new, read(written(form))).X[0, 0] == moment.timestamp()


def test_a_test_file_is_read_in_the_order_of_training():
    data = read(written("%d/%m/%Y"), test=table(["01/02/2024", "02/01/2024"]))
    assert data.X[-2, 0] - data.X[-1, 0] == 30 * 86_400


@pytest.mark.parametrize(
    ("cells", "new", "value"),
    [
        (written("%m/%d/%Y"), "01/02/1970", 86_400),
        (written("%d/%m/%Y"), "01/02/1970", 31 * 86_400),
        (written("%d/%m/%Y"), "1970-01-02", 86_400),
        (KILOS, "1,200.5kg", 1200.5),
        (KILOS, "3", 3),
        (TIMES, "2:15 PM", 14.25),
        (TIMES, "12:00:00 AM", 0),
    ],
)
def test_a_saved_model_keeps_the_notation(tmp_path, cells, new, value):
    fit(table(cells), target="y").save(tmp_path / "m.mlx")
    like = load_model(tmp_path / "m.mlx").schema
    assert load_unlabelled(table([new]), like).X[0, 0] == value


@pytest.mark.parametrize(
    ("cells", "new", "mention"),
    [
        (written("%d/%m/%Y"), "01/31/2024", "dates such as 31/01/2024"),
        (written("%m/%d/%Y"), "01.02.2024", "dates such as 01/31/2024"),
        (KILOS, "5 lb", "amounts in kg"),
        (KILOS, "$5", "amounts in kg"),
        (TIMES, "1430", "times of day"),
        ([str(n / 4) for n in range(40)], "5 kg", "is not a number"),
    ],
)
def test_new_rows_in_another_notation_are_refused(cells, new, mention):
    with pytest.raises(MlxError, match=mention):
        load_unlabelled(table([new]), read(cells))


@pytest.mark.parametrize(
    ("cells", "mention"),
    [
        ([f"01/{n % 12 + 1:02}/{2020 + n // 12}" for n in range(40)], "no cell of the column"),
        ([f"31/01/{n}" for n in range(50, 90)], "century"),
        ([*written("%d/%m/%Y"), "01/31/2024"], "'01/31/2024' in the column 'c' is not a date"),
        ([*written("%d.%m.%Y"), "soon"], "'soon' in the column 'c' is not a date"),
        ([*KILOS, "3 lb"], "no bare number"),
        ([*(str(n * 1.5) for n in range(40)), "ask"], "'ask' in the column 'c' is not a number"),
        ([*(str(n * 37 % 41 * 100) for n in range(40)), "12k"], "'12k' in the column 'c'"),
    ],
)
def test_what_is_unclear_is_refused_with_remedies_that_work(refusal, cells, mention):
    frame = table(cells)
    message = refusal(frame, target="y")
    assert mention in message
    for remedy in ("nominal", "drop"):
        assert f"`{remedy}`" in message
        assert len(fit(frame, target="y", **{remedy: "c"}).predict(frame)) == len(frame)


def test_units_and_times_are_numbers():
    assert read(KILOS).X[:, 0].tolist() == [n / 4 for n in range(40)]
    assert read([f"EUR {n},50" for n in range(40)]).X[:, 0].tolist() == [n + 0.5 for n in range(40)]
    assert read(TIMES).X[:, 0].tolist() == [n / 2 for n in range(40)]


def test_versions_and_declared_categories_are_no_dates():
    for cells, options in ([["1.2.10", "3.11.45"], {}], [written("%d.%m.%Y"), {"nominal": "c"}]):
        assert set(read(cells, **options).features[0].categories) == set(cells)


@pytest.mark.parametrize(("name", "step"), [("c", 1), ("Invoice No", -97)])
def test_serial_numbers_with_a_few_letters_are_an_id(name, step):
    cells = [f"{5000 + step * n}{'' if n % 9 else 'A'}" for n in range(40)]
    assert load(table(cells, name), target="y").feature_names == ("size",)


def test_a_long_tail_of_categories_is_forgotten():
    towns = ["Leeds", "York"] * 15 + [f"Hamlet{n}" for n in range(50)]
    frame = table(towns).assign(size=np.linspace(0, 1, 80))
    with pytest.warns(MlxNote, match="Most cells of 'c' count as missing"):
        model = fit(frame, target="y")
    assert not any("Hamlet" in name for name in model.schema.features[0].categories)
    assert list(model.predict(frame[:2])) == ["a", "b"]
    [notice] = load_unlabelled(frame, model.schema).notices
    assert "too rare for the model to keep" in notice


@pytest.mark.parametrize("gap", ["N/A", "NA", "null", "-"])
def test_a_class_that_looks_blank_is_asked_about(refusal, gap):
    frame = pd.DataFrame({"x": [0.5, 1, 2, 3], "y": ["ok", gap, "late", "None"]})
    assert "may be a class or a blank" in refusal(frame, target="y")
    without = load(frame, target="y", blank_labels="unlabelled")
    assert (without.label_names, len(without)) == (("None", "late", "ok"), 3)
    kept = load(frame, target="y", whole_tags=gap)
    assert gap in kept.label_names
    assert load_labelled(frame, kept).Y.tolist() == kept.Y.tolist()


def test_an_annotators_answer_that_looks_blank_is_asked_about(refusal):
    frame = pd.DataFrame({"x": [1, 2, 4], "ann": ["a", "b", None], "bob": ["a", "NA", "b"]})
    options = {"target": "ann,bob", "annotator": "columns"}
    assert "may be no answer or a label" in refusal(frame, **options)
    assert load(frame, **options, blank_labels="unlabelled").label_names == ("a", "b")
    assert load(frame, **options, whole_tags="NA").label_names == ("NA", "a", "b")


def test_declared_classes_and_signs_stay_classes(file):
    arff = "@relation r\n@attribute x numeric\n@attribute class {NA,EU}\n@data\n1,NA\n2,EU\n"
    assert load(file("d.arff", arff)).label_names == ("NA", "EU")
    assert load(file("d.csv", "x,class\n1,+\n2,-\n")).label_names == ("+", "-")


@pytest.mark.parametrize("suffix", ["", ".csv", ".parquet"])
def test_durations_are_seconds(suffix, tmp_path):
    seconds = [-3600, 0.5, np.nan, *range(0, 400_000, 20_011)]
    source = frame = table(pd.to_timedelta(seconds, unit="s"))
    if suffix:
        source = tmp_path / f"waits{suffix}"
        getattr(frame, f"to_{suffix[1:]}")(source, index=False)
    np.testing.assert_array_equal(load(source, target="y").X[:, 0], seconds)
