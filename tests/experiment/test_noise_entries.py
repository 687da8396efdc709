"""Noises with parameters of their own, and noise for each dataset."""

import pytest

from mlx.report.analysis.significance import analyse
from mlx.report.findings import findings
from mlx.report.tables.score_tables import metric_table
from mlx.study.results.reading import read_results

MINE = """
def clear(X, Y, rng, rows, label=0):
    Y[:rows, label] ^= 1
    return Y

def both(X, Y, rate, rng, rows):
    Y[: int(rate * rows), 0] ^= 1
    return Y
"""
REST = "validation: {folds: 2}\nclassifiers: br-knn\n"
GARDENS = "datasets: synthetic-gardens\n" + REST


@pytest.fixture(autouse=True)
def own_functions(study):
    (study.home / "mine.py").write_text(MINE)


def rows_changed(study):
    return {
        (row["dataset"], row["noise"]): round(float(row["corrupted"]) * int(row["n_train"]))
        for row in study.table()
    }


def test_a_function_gets_its_parameters_and_is_named_with_them(study):
    study.run(
        GARDENS
        + """noise:
          - {kind: ./mine.py:clear, rows: [3, 7], label: 1}
          - {kind: ./mine.py:both, rate: 0.5, rows: 10}"""
    )
    changed = {noise: count for (_, noise), count in rows_changed(study).items()}
    assert changed == {"clear(rows=3)": 3, "clear(rows=7)": 7, "both": 5}
    assert [row["noise.rows"] for row in study.table("summary")] == ["3", "7", ""]
    assert list(map(str, read_results(study.folder).noises)) == [
        "clear(label=1, rows=3) noise",
        "clear(label=1, rows=7) noise",
        "50% both(rows=10) noise",
    ]


def test_a_job_is_redone_for_another_value_but_not_for_another_label(study):
    study.run(GARDENS + "noise: {kind: ./mine.py:clear, rows: 3}")
    again = study.run(GARDENS + "noise: {kind: ./mine.py:clear, rows: [3, 4]}")
    assert "2 jobs to run, 2 done" in again.output


def test_a_datasets_own_noise_beats_the_studys(study):
    study.run(
        REST
        + """noise: {kind: ./mine.py:clear, rows: 2}\ndatasets:
          - {path: synthetic-gardens, name: a}
          - {path: synthetic-gardens, name: b, noise: [none, {kind: ./mine.py:clear, rows: 5}]}"""
    )
    expected = {("a", "clear(rows=2)"): 2, ("b", "none"): 0, ("b", "clear(rows=5)"): 5}
    assert rows_changed(study) == expected
    analysis = analyse(read_results(study.folder))
    blocks = metric_table(analysis, "accuracy").blocks
    assert [[row[0].text for row in block.rows] for block in blocks] == [["b"], ["a"], ["b"]]
    assert "Left out" not in str(findings(analysis))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{kind: swap, rte: 0.1}", "Did you mean 'rate'"),
        ("{kind: ./mine.py:clear, row: 2}", "Did you mean 'rows'"),
        ("{kind: ./mine.py:clear, label: 2}", "missing a required argument: 'rows'"),
        ("{kind: ./mine.py:clear, rows: 2, rate: 0.1}", "unexpected keyword argument 'rate'"),
        ("{kind: ./mine.py:both}", "needs a rate"),
        ("{kind: ./mine.py:clear, rows: []}", "at least one value"),
    ],
)
def test_a_wrong_parameter_is_refused_before_any_job(study, entry, message):
    assert message in study.run(f"{GARDENS}noise: {entry}", code=2).output
