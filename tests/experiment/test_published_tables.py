"""A paper's table, as it is printed or pasted."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mlx.errors import MlxError
from mlx.report.analysis.published import match_published, rank_among_published, reproduction
from mlx.report.analysis.significance import analyse
from mlx.report.tables import published_tables
from mlx.report.tables.table import markdown
from mlx.study.config.published import read_published
from mlx.study.config.sections import PublishedEntry
from mlx.study.results.reading import read_results

from ..analysis.studies import write_study

pytestmark = pytest.mark.filterwarnings("ignore::mlx.errors.MlxNote")
EXPECTED = {
    ("Scene", "BR"): (0.6236, 0.0101),
    ("Scene", "MLkNN"): (0.7229, 0.0108),
    ("Yeast", "BR"): (0.5767, 0.0189),
}
PASTED = {
    "t.csv": "Dataset,BR,MLkNN\nScene,62.36 ± 1.01,72.29 ± 1.08\nYeast,57.67 ± 1.89,-\n",
    "turned.tsv": "\tScene\tYeast\tAvg. rank\nBR\t.6236±.0101 (2)\t.5767+-.0189 (1)\t1.5\n"
    "MLkNN\t.7229+/-.0108 (1)\tDNF\t1\n",
    "spaced.csv": ",,BR,MLkNN\n,Scene,6.236E+01 ± 1.01,72.29 ± 1.08\n,Yeast,57.67 ± 1.89,\n",
    "german.csv": ";BR;MLkNN\nScene;62,36% ± 1,01%;72,29% ± 1,08%\nYeast;57,67% ± 1,89%;n/a\n",
    "brackets.tsv": "BR\tMLkNN\nScene\t62.36 (1.01)•\t72.29 (1.08)\nYeast\t57.67 (1.89)\t—\n",
    "t.md": "Table 4: micro F1\n\n| Dataset | BR | **MLkNN** |\n|:--|--:|--:|\n"
    "| Scene | 62.36 ± 1.01 (2) | **72.29** ± 1.08 (1) |\n| Yeast | 57.67 $\\pm$ 1.89 | – |\n"
    "| *Average* | 60.0 | 72.3 |\n",
    "pdf.txt": "Table 4 Micro F1 results of 2 methods\nDataset BR MLkNN\n"
    "Scene 62.36 ± 1.01 (2) 72.29 ± 1.08 (1)\nYeast 57.67±1.89 -\n",
    "t.tex": r"""\begin{table}\caption{Micro $F_1$ (\%) & more}
\begin{tabular}{@{}l*{2}{c}@{}} \toprule
 & \multicolumn{2}{c}{Method} \\ \cmidrule(lr){2-3}
Dataset & BR~\cite{b04} & ML$k$NN \\ \midrule % 9 & 9
\textsc{Scene} & $62.36 \pm 1.01^{\bullet}$ & \cellcolor{gray!20}$\mathbf{72.29}_{\pm 1.08}$ \\[2pt]
Yeast & 57.67\,$\pm$\,1.89 {\scriptsize (1)} & \multicolumn{1}{c}{--} \\ \hline
Win/tie/loss & 1/0/1 & \\ \bottomrule
\end{tabular}\end{table}""",
    "list.csv": "Dataset,Method,Value,Std\nScene,BR,62.36,1.01\nScene,MLkNN,72.29,1.08\n"
    "Yeast,BR,57.67 ± 1.89,\nYeast,MLkNN,-,\n",
}


def read(path, text=None, datasets=("scene", "yeast"), **keys):
    if text is not None:
        path.write_text(text, encoding="utf-8")
    entry = PublishedEntry(**{"path": path.name, "metric": "Micro-F1"} | keys)
    return read_published(path, entry, datasets)


def by_names(figures):
    return {(f.dataset, f.classifier): (f.value, f.std) for f in figures}


@pytest.mark.parametrize("name", PASTED)
def test_every_form_gives_the_same_figures(tmp_path, name):
    assert by_names(read(tmp_path / name, PASTED[name])) == EXPECTED


def test_a_workbook_gives_them_too(tmp_path):
    cells = [line.split(",") for line in PASTED["t.csv"].splitlines()]
    pd.DataFrame(cells[1:], columns=cells[0]).to_excel(tmp_path / "t.xlsx", index=False)
    assert by_names(read(tmp_path / "t.xlsx")) == EXPECTED


@given(st.lists(st.integers(11, 1000), min_size=2, max_size=2), st.sampled_from(",;\t|&"))
def test_percentages_and_shares_agree(tmp_path, thousandths, mark):
    for unit in (10, 1000):
        lines = [
            f"{d}{mark}{v / unit}" for d, v in zip(("scene", "yeast"), thousandths, strict=True)
        ]
        figures = read(tmp_path / "t.txt", "\n".join([f"data{mark}BR", *lines]))
        assert [figure.value for figure in figures] == [v / 1000 for v in thousandths]


def test_coverage_is_no_percentage_and_a_small_loss_may_be(tmp_path):
    assert read(tmp_path / "t.csv", ",BR\nscene,6.4", metric="coverage")[0].value == 6.4
    assert read(tmp_path / "t.csv", ",BR\nscene,0.5", percent=True)[0].value == 0.005


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (",BR,LP\nscene,0.6,0.5\nyeast,0.6,6.1", {}, "one is 6.1"),
        (",BR\nscene,2407", {}, "cannot be a value"),
        (",BR,LP\nscene,0.6,0.5\nyeast,0.6", {}, "the row 'yeast'"),
        (",BR,LP\nscene,0.6,0.5\nyeast,0.6,0.5 0.1", {}, "row 'yeast' and column 'LP'"),
        (",BR\nscene,0.6\nscene,0.7", {}, "a file of its own"),
        (",BR\nbirds,0.6", {}, "this study's datasets"),
        (",BR\nscene,0.6", {"metric": ""}, "metric: accuracy"),
        ("only words", {}, "no row of figures"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, text, keys, message):
    with pytest.raises(MlxError, match=message):
        read(tmp_path / "t.csv", text, **keys)


def analysed(tmp_path, text, datasets, score, classifiers=("ml-knn",), **keys):
    figures = read(tmp_path / "t.csv", text, datasets, **keys)
    published = [figure.model_dump() for figure in figures]
    write_study(tmp_path, score, datasets, classifiers=classifiers, published=published)
    return analyse(read_results(tmp_path))


@pytest.mark.parametrize(
    ("keys", "expected", "sentence"),
    [
        (
            {},
            [True, False, True, False],
            "2 of 4 published figures, within the paper's deviation or 3%",
        ),
        (
            {"tolerance": 0.03},
            [True] * 4,
            "4 of 4 published figures, within the paper's deviation or 0.03.",
        ),
    ],
)
def test_what_counts_as_reproduced(tmp_path, keys, expected, sentence):
    text = ",MLkNN\nA,61 ± 1\nB,62 ± 1\nC,61\nDee,63"
    study = analysed(tmp_path, text, "abcd", lambda job: 0.6, names={"dee": "d"}, **keys)
    matches = match_published(study.results).matches
    assert [match.is_reproduced for match in matches] == expected
    assert sentence in reproduction(matches)


def test_our_method_is_ranked_and_tested_among_the_published(tmp_path):
    datasets = list("abcdefgh")
    theirs = np.random.default_rng(0).uniform(0.4, 0.7, (8, 2)).round(3) - [0, 0.2]
    text = pd.DataFrame(theirs, datasets, ["BR", "LP"]).to_csv()
    study = analysed(tmp_path, text, datasets, lambda job: 0.6, source="Doe", protocol="2-fold")
    (standing,) = rank_among_published(study.results)
    ranks = stats.rankdata(-np.c_[theirs, [0.6] * 8], axis=1).mean(axis=0)
    names = ["BR (published)", "LP (published)", "ml-knn (this study)"]
    assert standing.ranks[names].tolist() == ranks.tolist()
    p_value = stats.wilcoxon(theirs[:, 1] - 0.6).pvalue
    assert standing.tests["LP (published)"].p_adjusted == pytest.approx(2 * p_value)
    (block,) = (table := published_tables.ranks(study, [standing])).blocks
    assert "Doe. Protocol: 2-fold. This study's: 5 folds" in markdown(table)
    for column, best in enumerate(np.maximum(theirs[:, 0], 0.6), 4):
        assert [row[column].text for row in block.rows if row[column].bold] == [f"{best:.3f}"]
