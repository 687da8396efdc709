import math
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from mlx._runtime.files import read_csv
from mlx.metrics import METRICS
from mlx.report.analysis.published import match_published
from mlx.report.analysis.significance import analyse
from mlx.report.analysis.wording import p_number, visible
from mlx.report.tables import detail_tables, editing_tables, published_tables, score_tables
from mlx.report.tables.latex import latex
from mlx.report.tables.table import Block, Cell, ReportTable, markdown
from mlx.study.results.reading import read_results

from ..analysis.studies import HOSTILE, at_random, by_fold, write_study

SCORES = {
    ("x", "a"): [0.4, 0.6],
    ("x", "b"): [0.7, 0.7],
    ("y", "a"): [0.3, 0.3],
    ("y", "b"): [0.2, 0.3],
    ("z", "a"): [0.1, 0.1],
    ("z", "b"): [0.9, None],
}


def lines(table):
    return markdown(table).splitlines()


def test_a_metric_by_dataset_and_method(tmp_path):
    write_study(
        tmp_path, lambda j: SCORES[j["dataset"], j["classifier"]][j["fold"] - 1], "xyz", folds=2
    )
    found = lines(score_tables.metric_table(analyse(read_results(tmp_path)), "hamming_loss"))
    assert found[0] == "### Hamming loss ↓"
    assert found[4:8] == [
        "| x | 0.500 ± 0.141 | **0.300** ± 0.000 |",
        "| y | **0.700** ± 0.000 | 0.750 ± 0.071 |",
        "| z | **0.900** ± 0.000 | 0.100 † |",
        "| Average rank | **1.50** | **1.50** |",
    ]
    assert "† some jobs failed" in found[-1]


def test_many_methods_go_down_the_page(tmp_path):
    study = analyse(read_results(write_study(tmp_path, at_random(), "xy", classifiers="abcdefgh")))
    table = score_tables.metric_table(study, "f1")
    assert (table.header, table.n_rows) == (["Method", "x", "y", "Average rank"], 8)


def test_before_and_after_and_the_standings(tmp_path):
    # The differences are 0.01 to 0.05, so t = √8 with 4 degrees of freedom.
    scores = by_fold({("none", "a"): [0.5] * 5, ("knn", "a"): [0.51, 0.52, 0.53, 0.54, 0.55]})
    study = analyse(read_results(write_study(tmp_path, scores, ["d"], ["none", "knn"], ["a"])))
    assert lines(editing_tables.before_and_after(study))[4] == (
        "| a | knn | 12.0% | 0.500 ± 0.000 | 0.530 ± 0.016 | +0.030 ▲ | 0.047 |"
    )
    assert lines(score_tables.standings(study))[5] == (
        "| a | 0.500 ± 0.000 | −0.030 ▼ | 0/0/5 | 0.047 |"
    )
    assert "| +0.030 ▲ | −0.030 ▲ |" in lines(editing_tables.editing_changes(study))[4]


def test_the_weakest_labels_of_the_best_method(tmp_path):
    labels = [f"label{i}" for i in range(120)]  # From the 101st on, none has support.
    study = analyse(read_results(write_study(tmp_path, at_random({"b": 0.1}), labels=labels)))
    (block,) = detail_tables.weakest_labels(study).blocks
    assert block.heading == "songs, with b (10 of 100 labels)"
    assert [row[0].text for row in block.rows] == labels[99:89:-1]


def test_published_csv_has_the_difference_and_no_formula(full_report):
    path = full_report / "tables/published.csv"
    (row,) = read_csv(path)
    assert float(row["difference"]) == pytest.approx(float(row["ours"]) - 0.5)
    assert row["source"] == HOSTILE[1]
    assert path.read_text().splitlines()[1].startswith("'=SUM")


def test_a_p_value_is_never_rounded_across_the_threshold():
    assert [p_number(p) for p in (0.0004, 0.0499, 0.0501)] == ["< 0.001", "0.049", "0.050"]


@given(st.one_of(st.sampled_from(HOSTILE), st.text("a_*`[]()<>|&;#~!\\\n :/$@.")))
def test_markdown_shows_a_name_as_it_is(name):
    text = markdown(
        ReportTable("t", "Title", ["Name", "n"], [Block("", [[Cell(name), Cell("1")]])])
    )
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(text)
    *_, cell, number = (token for token in tokens if token.type == "inline")
    assert {child.type for child in cell.children} <= {"text"}
    assert "".join(child.content for child in cell.children) == visible(name).strip()
    assert number.content == "1"


def test_the_latex_tables_compile_and_fit_the_page(full_report, program, tmp_path):
    characters = "".join(map(chr, [*range(1, 0x250), *range(0x370, 0x400)]))
    names = [characters[i : i + 40] for i in range(0, len(characters), 40)]
    rows = [
        [Cell(name), *[Cell("0.500", "0.010")] * 30] for name in [*names, "[1]", "*", "(a)"] * 3
    ]
    header = ["Name", *HOSTILE, *names, *"abcdefghij"][:31]
    large = latex(ReportTable("large", HOSTILE[1], header, [Block(HOSTILE[2], rows)]))
    tables = [path.read_text() for path in sorted(full_report.glob("tables/*.tex"))]
    assert len(tables) == len(METRICS) + 17
    tables += [
        (full_report / f"tables/{form}/f1.tex").read_text() for form in ("compact", "turned")
    ]
    (tmp_path / "paper.tex").write_text(
        "\\documentclass{article}\\usepackage{booktabs,graphicx}\\begin{document}\n"
        + "\\clearpage\n".join([large, *tables])
        + "\\end{document}\n"
    )
    command = [program("pdflatex"), "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    output = log.stdout.decode(errors="replace")
    assert log.returncode == 0, re.findall(r"^!.*\n.*\n.*", output, re.MULTILINE)[:3]
    assert "Float too large" not in output


def test_a_control_gives_marks_ranks_and_a_record(tmp_path):
    def score(job):
        lead = {"x": 0.1, "y": -0.1, "z": 0.001}[job["dataset"]] + (job["fold"] - 3) / 100
        return 0.5 + lead * (job["classifier"] == "mine")

    write_study(
        tmp_path, score, "xyz", classifiers=["mine", "b"], control="mine", conventions="mulan"
    )
    found = lines(score_tables.metric_table(analyse(read_results(tmp_path)), "accuracy"))
    assert found[4:9] == [
        "| x | **0.600** ± 0.016 (1) | 0.500 ± 0.000 (2) • |",
        "| y | 0.400 ± 0.016 (2) | **0.500** ± 0.000 (1) ∘ |",
        "| z | **0.501** ± 0.016 (1) | 0.500 ± 0.000 (2) |",
        "| Average rank | **1.33** | 1.67 |",
        "| Control's win/tie/loss |  | 2/0/1 |",
    ]
    assert "conventions of MULAN" in found[-1]


def test_the_standings_and_the_editing_table_give_a_pair_one_p_value(tmp_path):
    scores = {("none", "a"): [0.5] * 5}
    scores["same", "a"] = [0.51, 0.49, 0.52, 0.48, 0.51]
    scores["knn", "a"] = [0.52, 0.53, 0.54, 0.55, 0.56]
    write_study(tmp_path, by_fold(scores), ["d"], ["none", "knn", "same"], ["a"])
    study = analyse(read_results(tmp_path))
    pair = study.editing("d", study.results.noises[0])[0]
    assert p_number(pair.p_holm) != p_number(pair.p_holm_editing)
    rows = lines(score_tables.standings(study))[6], lines(editing_tables.before_and_after(study))[4]
    assert {row.split("|")[-2].strip() for row in rows} == {p_number(pair.p_holm_editing)}


def test_the_real_share_of_noise_stands_beside_the_asked_one(tmp_path):
    def score(job):
        real = {"x": 0.15, "y": 0.19}[job["dataset"]] * bool(job["noise_rate"])
        return {"accuracy": 0.9 - real, "corrupted": real}

    write_study(tmp_path, score, "xy", ["none", "knn"], ["a"], [("none", 0.0), ("swap", 0.4)])
    study = analyse(read_results(tmp_path))
    assert lines(editing_tables.by_noise(study))[2:7:2] == [
        "| Classifier | Editor | No noise | 40% swap |",
        "| a | none | 0.900 | 0.730 |",
        "| Rows really changed |  |  | 15–19% |",
    ]
    headings = [block.heading for block in editing_tables.before_and_after(study).blocks]
    assert headings[-1] == "y, 40% swap noise (19% of rows changed)"


def test_detection_of_real_errors(tmp_path):
    def score(job):
        found = {"detection_auc": 0.8, "detection_ap": 0.4, "estimated_noise": 0.05}
        return {"accuracy": 0.5} | (found if job["editor"] == "knn" else {})

    write_study(tmp_path, score, editors=["none", "knn"], facts={"gold": True})
    study = analyse(read_results(tmp_path))
    found = lines(editing_tables.detection(study))
    assert "Estimated noise (lower bound)" in found[2]
    assert found[4] == "| songs | knn | 12.0% | 5.0% | 0.800 | 0.400 |"
    assert "differ from their verified labels;" in found[-1]
    assert "scored against verified labels" in score_tables.overview(study).note


def test_a_metric_leaves_out_the_datasets_that_do_not_define_it(tmp_path):
    def score(job):
        return {"accuracy": 0.5, "kappa": math.nan} | (
            {"mcc": math.nan} if job["dataset"] == "x" else {}
        )

    study = analyse(read_results(write_study(tmp_path, score, "xyz", folds=1)))
    assert "kappa" not in study.metrics
    assert [row[0].text for row in score_tables.metric_table(study, "mcc").blocks[0].rows] == [
        "y",
        "z",
    ]


def test_published_figures_of_other_methods_have_their_protocol(tmp_path):
    row = {"source": "Doe 2020", "protocol": "75/25", "dataset": "songs", "classifier": "Net"}
    published = [
        row | {"metric": "f1", "value": 0.61},
        row | {"metric": "accuracy", "value": 0.5125},
    ]
    write_study(tmp_path, by_fold({"a": [0.4], "b": [0.6]}), folds=1, published=published)
    study = analyse(read_results(tmp_path))
    table = published_tables.of_other_methods(study, match_published(study.results).others)
    assert lines(table)[4:7] == [
        "| *Doe 2020. Protocol: 75/25* |  |  |  |",
        "| songs | Net | **0.6100** | 0.5125 |",
        "| songs | This study: b | 0.6000 | **0.6000** |",
    ]


def test_a_tuned_editor_has_a_detection_row_for_each_classifier(tmp_path):
    def score(job):
        return {"accuracy": 0.5, "removed": {"a": 0.1, "b": 0.2}[job["classifier"]]}

    results = read_results(write_study(tmp_path, score, editors=["knn"], noises=[("swap", 0.2)]))
    results.run.editors["knn"].tune = {"remove": [0.1, 0.2]}
    (block,) = editing_tables.detection(analyse(results)).blocks
    found = [(row[1].text, row[2].text) for row in block.rows]
    assert found == [("knn, tuned for a", "10.0%"), ("knn, tuned for b", "20.0%")]


def test_the_tiny_figures_of_many_labels_keep_two_digits(tmp_path):
    write_study(tmp_path, lambda job: 0.99983, labels=list(map(str, range(10_000))), folds=1)
    study = analyse(read_results(tmp_path))
    assert "| 0.00015 |" in markdown(detail_tables.datasets(study))
    assert "0.00017" in markdown(score_tables.metric_table(study, "hamming_loss"))
