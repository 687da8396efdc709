import subprocess
import sys

AFTERWARDS = """
import sys
from mlx.cli.startup import import_quickly
import_quickly("mlx.experiment.plan")
assert not {"pandas", "scipy.stats"} & set(sys.modules)
import scipy
assert scipy.stats.mode([1, 2, 2]).mode == 2
import pandas
from sklearn.preprocessing import StandardScaler
scaler = StandardScaler().set_output(transform="pandas")
assert scaler.fit_transform(pandas.DataFrame({"x": [0, 2]}))["x"].tolist() == [-1, 1]
"""

MEANWHILE = """
import sys
from mlx.cli.startup import _Postponed, _standing_in
with _standing_in("colorsys", _Postponed("colorsys")):
    from colorsys import rgb_to_hsv
assert sys.modules["colorsys"].__dict__["rgb_to_hsv"] is rgb_to_hsv
"""


def test_what_is_left_out_at_the_start_works_afterwards():
    subprocess.run([sys.executable, "-c", AFTERWARDS], check=True)


def test_a_postponed_module_that_is_needed_after_all_is_imported():
    subprocess.run([sys.executable, "-c", MEANWHILE], check=True)
