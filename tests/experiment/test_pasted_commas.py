"""A comma in a pasted table may divide cells, or be a decimal one."""

import pytest

from mlx.study.config.printed.cells import split_cells
from mlx.study.config.printed.figures import read_figure


@pytest.mark.parametrize(
    "text",
    [
        "BR CLR\nscene 62,36±1,01 72,29±1,08\nyeast 57,67±1,89 63,93±1,06\n",
        "Table 4, in %\nData BR CLR\nscene 62,36 ± 1,01 (2) 72,29 (1)\nyeast  57,67%  63,93%\n",
        "Data,BR,CLR\nCorel 5,62.36,72.29\nset 2,57.67,63.93\n",
        "Data, BR, CLR\nscene, 62.36, 72.29\nyeast, 57.67, 63.93\n",
        'Data,BR,CLR\nscene,"62,36 ± 1,01","72,29 ± 1,08"\nyeast,"57,67 ± 1,8","63,93 ± 1,0"\n',
    ],
)
def test_both_kinds_of_comma_give_the_same_figures(text):
    values = [[read_figure(cell).value for cell in row[1:]] for row in split_cells(text)[-2:]]
    assert values == [[62.36, 72.29], [57.67, 63.93]]
