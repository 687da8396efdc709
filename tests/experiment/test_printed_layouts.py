"""The many ways in which papers print one table. Each must give its figures, or be refused."""

import openpyxl
import pytest

from mlx.errors import MlxError
from mlx.study.config.printed.figures import read_figure
from mlx.study.config.published import with_normalised_coverage

from .test_published_tables import by_names, read

pytestmark = pytest.mark.filterwarnings("ignore::mlx.errors.MlxNote")
FIGURES = {("scene", "BR"): 0.62, ("scene", "CC"): 0.7, ("yeast", "BR"): 0.57, ("yeast", "CC"): 0.6}
LAYOUTS = {
    "corner of two words": "Data set BR CC\nscene .62 .70\nyeast .57 .60\n† at the level 0.05",
    "no corner, but a summary": "scene yeast Avg. rank\nBR .62 .57 2.0\nCC .70 .60 1.0",
    "citations": "Table 2 Top 2\nMethod scene yeast\nBR [3] .62 .57\nCC (Read et al., 2011) .7 .6",
    "columns that are no results": "Method,Year,scene,yeast,Δ\nBR¹,2004,62,57,1\nCC,2011,70,60,2\n"
    "Improv. (%),,12.9,5.3,\np-value,,0.03,0.01,",
    "gains": "|| BR | CC |\n| scene | 62.0[^1] | 70.0 (+8.0) |\n"
    "| yeast | 57.0<sup>2</sup> | 60 ↑3 |",
    "ranks set small": r"& BR & CC \\ scene & $0.62_{2}$ & 0.70\textsuperscript{1} \\"
    r"yeast & 0.57\rk{2} & 0.60 {\tiny 1} \\",
    "powers in cells": r"& BR & CC \\ scene & $6.2\times10^{-1}$ & $7 \cdot 10^{-1}$ \\"
    r"yeast & 5.7×10⁻¹ & 6.0e-1 \\",
    "a power over the table": r"& \multicolumn{2}{c}{Micro-F1 ($\times 10^{-1}$)} \\ & BR & CC \\"
    r"scene & 6.2 & 7.0 \\ yeast & 5.7 & 6.0 \\",
    "a power for one row": ",BR,CC\nscene (×10^-1),6.2,7.0\nyeast,0.57,0.60",
    "stacked headings": r"\begin{tabular}{lcc} & \begin{tabular}[c]{@{}c@{}}BR\\{}\end{tabular} &"
    r"\makecell{CC\\ \cite{r}} \\ scene & .62 & .70 \\ yeast & .57 & .60 \end{tabular}",
    "metrics over datasets": r"& \multicolumn{2}{c}{HL $\downarrow$} & \multicolumn{2}{c}{Mi-F1} \\"
    r"Method & scene & yeast & scene & yeast \\ BR & .1 & .2 & .62 & .57 \\ CC & .3 & .4 & .7 & .6",
    "datasets over metrics": ",scene,,yeast,\n,Macro-F1,Micro-F1,Macro-F1,Micro-F1\n"
    "BR,.1,.62,.2,.57\nCC,.3,.70,.4,.60",
    "a column of metrics": r"Data & Metric & BR & CC \\ \multirow{2}*{scene} & HL & .1 & .2 \\"
    r"& Micro-F1 & .62 & .70 \\ \multirow{2}*{yeast} & HL & .3 & .4 \\ & Micro-F1 & .57 & .60 \\"
    r"Average & HL & .2 & .3 \\ & Micro-F1 & .6 & .65",
    "a section for each metric": r"\caption{Micro-F1 and more} & BR & CC \\"
    r"& \multicolumn{2}{c}{Hamming loss} \\ scene & .1 & .2 \\ yeast & .3 & .4 \\"
    r"\multicolumn{3}{c}{Micro-F1 $\uparrow$} \\ scene & .62 & .70 \\ yeast & .57 & .60 \\",
    "a header for each metric": r"Method & \multicolumn{2}{c}{Micro-F1} \\ & scene & yeast \\"
    r"BR & .62 & .57 \\ CC & .7 & .6 \\ Method & \multicolumn{2}{c}{One-error} \\"
    r"& scene & yeast \\ BR & .1 & .2 \\ CC & .3 & .4",
    "a section for each dataset": ",Hamming loss,Micro-F1\nscene,,\nBR,.1,.62\nCC,.2,.70\n"
    "yeast,,\nBR,.3,.57\nCC,.4,.60",
    "continued below": "Data,BR\nscene,.62\nyeast,.57\nData,CC\nscene,.70\nyeast,.60",
    "continued below, with blanks": "Data BR\nscene .62\nyeast .57\nData CC\nscene .7\nyeast .6",
    "sections, with blanks": "TABLE 4\nThe best 2 methods\nBR CC\nHamming loss\nscene .1 .2\n"
    "Micro F1\nscene .62 .70\nyeast .57 .60",
    "two tables": r"\begin{table}\begin{tabular}{lcc} & BR & CC \\ scene & .1 & .2 \end{tabular}"
    r"\caption{Hamming loss of each}\end{table} \begin{table}\caption{Micro-F1 of each}"
    r"\begin{tabular}{lcc} & BR & CC \\ scene & .62 & .7 \\ yeast & .57 & .6 \end{tabular}"
    r"\end{table}",
    "a metric over two rows": ",,Micro,,Macro,\nData,Method,P,F1,P,F1\nscene,BR,.1,.62,.2,.3\n"
    ",CC,.1,.70,.2,.3\nyeast,BR,.1,.57,.2,.3\n,CC,.1,.60,.2,.3",
    "a metric with a word above": r"Data & Method & $F_1^{macro}$ & $F_1^{\text{micro}}$ \\"
    r"scene & BR & .1 & .62 \\ & CC & .1 & .7 \\ yeast & BR & .1 & .57 \\ & CC & .1 & .6",
    "aligned text": "Data set  Method  Micro F1  One error\nscene  BR  .62  .1\n"
    "scene  CC  .70  .1\nyeast  BR  .57  .1\nyeast  CC  .60  .1",
    "train and test under each method": ",BR,,CC,\n,Train,Test,Train,Test\nscene,.9,.62,.8,.70\n"
    "yeast,.9,.57,.8,.60",
    "a column of parts": "Data,Part,BR,CC\nscene,Dev set,.9,.8\n,Test set,.62,.70\n"
    "yeast,Dev set,.9,.8\n,Test set,.57,.60",
    "ranks without a blank": ",BR,CC\nscene,.62(2),.70(1)\nyeast,.57(2),.60(1)",
    "ranks among more methods": ",BR,CC\nscene,.62(12),.70(3)\nyeast,.57(9),.60(7)",
    "a setting in the caption": "Results for p = 1\n,BR,CC\nscene,.62,.70\nyeast,.57,.60",
    "a column of domains": "Domain,Data,BR,CC\nimage,scene,.62,.70\nbiology,yeast,.57,.60",
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_figures(tmp_path, name):
    figures = read(tmp_path / "t.txt", LAYOUTS[name])
    assert {(f.dataset.split()[0], f.classifier): f.value for f in figures} == FIGURES
    assert {(f.metric, f.std) for f in figures} == {("micro_f1", None)}


@pytest.mark.parametrize(
    "text",
    [
        r"& BR & CC \\ scene & $62.0_{1.1}$ & \ms{70.0}{1.2} \\",
        r"& BR & CC \\ scene & $62.0^{\pm 1.1}$ & \makecell{70.0\\(1.2)} \\",
        r"& BR & CC \\ scene & .620 & .700 \\ & (.011) & $\pm$.012 \\",
        r"& \multicolumn{2}{c}{BR} & \multicolumn{2}{c}{CC} \\ scene & .62 & .011 & .7 & $\pm$.012",
        ",BR,BR,BR,CC,CC,CC\n,Mean,SD,Rank,Mean,SD,Rank\nscene,.62,.011,2,.70,.012,1",
        ",metric,f1_micro,\n,,mean,std\ndata,method,,\nscene,BR,.62,.011\n,CC,.70,.012",
        ",BR,,CC,\n,mean,std,mean,std\nscene,.62,.011,.70,.012",
        "| | BR | CC |\n| scene | 62.0<sub>1.1</sub> | **70.0**<br>±1.2 |",
    ],
)
def test_a_deviation_is_found_wherever_it_is_set(tmp_path, text):
    expected = {("scene", "BR"): (0.62, 0.011), ("scene", "CC"): (0.7, 0.012)}
    assert by_names(read(tmp_path / "t.txt", text)) == expected


@pytest.mark.parametrize(
    ("text", "methods"),
    [
        (
            "       ML-kNN   BR    Our method\nscene  .1       .2    .3",
            ["ML-kNN", "BR", "Our method"],
        ),
        (
            "Method scene\nBinary Relevance .1\nC4.5 .2\nRF×100 .3",
            ["Binary Relevance", "C4.5", "RF×100"],
        ),
        (",SVM,,J48\n,BR,CC,BR\nscene,.1,.2,.3", ["BR (SVM)", "CC", "BR (J48)"]),
        (",CC [1],CC [2],BR [3]\nscene,.1,.2,.3", ["CC [1]", "CC [2]", "BR"]),
        (r"\textbf{} & BR & BR* & \ours{} \\ scene & .1 & .2 & .3", ["BR", "BR*", "ours"]),
    ],
)
def test_each_method_gets_its_own_name(tmp_path, text, methods):
    figures = read(tmp_path / "t.txt", text)
    assert [(f.classifier, f.value) for f in figures] == list(
        zip(methods, (0.1, 0.2, 0.3), strict=True)
    )


def test_a_table_about_one_dataset_gives_its_methods_and_their_settings(tmp_path):
    text = "Criterion,ML-kNN (k=10),BR\nHamming loss ↓,.19,.20\nMicro-F1 ↑,.64,.57"
    figures = read(tmp_path / "t.txt", text, dataset="yeast")
    found = [(f.dataset, f.classifier, f.setting, f.value) for f in figures]
    assert found == [("yeast", "ML-kNN", "k=10", 0.64), ("yeast", "BR", "", 0.57)]


def test_a_sheet_may_have_datasets_merged_over_metrics(tmp_path):
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet("Table 4")
    workbook.active.append(["Notes"])
    sheet.append([None, "scene", None, "yeast", None])
    sheet.append(["Method", "HL", "Micro-F1", "HL", "Micro-F1"])
    sheet.append(["BR", 0.1, 0.62, 0.2, 0.57])
    sheet.append(["CC", 0.3, 0.7, 0.4, 0.6])
    sheet.merge_cells("B1:C1")
    sheet.merge_cells("D1:E1")
    workbook.save(tmp_path / "t.xlsx")
    figures = read(tmp_path / "t.xlsx", sheet="Table 4")
    assert {(f.dataset, f.classifier): f.value for f in figures} == FIGURES


def test_the_user_can_name_a_papers_metric(tmp_path):
    text = "Data,Metric,BR\nscene,F,.62\n,G,.1"
    [figure] = read(tmp_path / "t.txt", text, names={"F": "micro_f1"})
    assert (figure.classifier, figure.value) == ("BR", 0.62)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("BR Rank SVM\nscene .1 .2", "unclear which name is whose"),
        ("Dataset   BR ML-kNN   CC   LP\nscene .1 .2 .3 .4 .5", "unclear which name is whose"),
        (r"\caption{Average precision} & BR \\ scene & .1", "holds average_precision, and not"),
        (r"Data & \multicolumn{2}{c}{BR} \\ scene & 0 & 684", "got '0 684'"),
        (r"Data & \multicolumn{2}{c}{BR} \\ scene & .62 & .70", "got '.62 .70'"),
        ("Data,Metric,BR\n,Micro-F1,.1\nscene,HL,.2\n,Micro-F1,.3\nyeast,HL,.4", "has no dataset"),
        ("Micro-F1 (%),,\n,BR,CC\nscene,0.6,0.7", "percent: true"),
        ("All ×10^-2,,,\nData,Metric,BR,CC\nscene,HL,1,2\n,Micro-F1,.6,.7", "for which metric"),
        ("BR CC\nscene .1 .2\nLP PS\nscene .3 .4", "has 2 figures on"),
        ("BR CC LP\nscene .1 .2 .3\nyeast .1 failed failed", "got 'failed'"),
        ("Data BR\nscene .6\nTable 1: Macro-F1\nData BR\nscene .7\nTable 2: Micro-F1", "above its"),
        ("Table 1: Test error rates\nData BR\nscene .6", "holds error rate"),
        ("Data,BR micro F1,BR Hamming loss\nscene,.6,.1", "but it names hamming_loss"),
        ("Data,Mean,Rank\nscene,.6,1", "which name no method"),
        ("Data,n,BR\nscene,2407,.62", r"2407 \(n on scene\)"),
    ],
)
def test_an_unclear_layout_is_refused(tmp_path, text, message):
    with pytest.raises(MlxError, match=message):
        read(tmp_path / "t.txt", text)


@pytest.mark.parametrize("cell", ["69.2†2", "69.2 2", "0.5-0.7", "0.67/0.68"])
def test_two_numbers_never_become_one(cell):
    assert read_figure(cell) is None


@pytest.mark.parametrize(
    ("text", "metric"),
    [(",BR\nscene,0.09\nyeast,0.45", "normalized_coverage"), (",BR\nscene,0.45", "coverage")],
)
def test_a_coverage_below_the_least_possible_is_the_normalised_one(tmp_path, text, metric):
    figures = read(tmp_path / "t.txt", text, metric="coverage")
    figures = with_normalised_coverage(figures, {"scene": 1.07, "yeast": 4.24})
    assert {figure.metric for figure in figures} == {metric}


@pytest.mark.parametrize(
    "text",
    [
        ",BR,CC\nscene,0.620(12),0.70(3)\nyeast,0.570(8),0.600(21)",
        r"& BR & CC \\ scene & \num{62.0(12)} & 70.0(30) \\ yeast & 57.00(80) & 60.0(21) \\",
    ],
)
def test_a_bracket_that_is_no_rank_counts_the_last_digits(tmp_path, text):
    deviations = [figure.std for figure in read(tmp_path / "t.txt", text)]
    assert deviations == [0.012, 0.03, 0.008, 0.021]


def test_a_method_may_be_named_like_a_summary(tmp_path):
    figures = read(tmp_path / "t.txt", ",BR,GAIN [4],Gain\nscene,.62,.70,.08")
    assert [figure.classifier for figure in figures] == ["BR", "GAIN"]


@pytest.mark.parametrize(
    ("caption", "held", "other"),
    [
        ("Propensity-scored P@5 of all methods", "psp_at_5", "p_at_5"),
        ("Propensity scored precision at 5 of all methods", "psp_at_5", "p_at_5"),
        ("PSP@5 of all methods", "psp_at_5", "p_at_5"),
        ("P@5 of all methods", "p_at_5", "psp_at_5"),
        ("P@1 of all methods", "p_at_1", "p_at_5"),
    ],
)
def test_a_caption_tells_the_metrics_of_the_best_labels_apart(tmp_path, caption, held, other):
    text = f"Table 2: {caption}\n,BR,CC\nscene,.62,.70"
    assert [figure.value for figure in read(tmp_path / "t.txt", text, metric=held)] == [0.62, 0.7]
    with pytest.raises(MlxError, match=f"it holds {held}, and not {other}"):
        read(tmp_path / "t.txt", text, metric=other)
