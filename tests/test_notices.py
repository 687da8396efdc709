import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from mlx._runtime.notices import collecting
from mlx.errors import MlxWarning


def test_each_thread_and_level_hears_its_own_warnings_and_nothing_stays_changed():
    before, together = (warnings.showwarning, list(warnings.filters)), Barrier(2)

    def job(name):
        with collecting() as outer:
            with collecting() as inner:
                together.wait(60)
                warnings.warn(name, MlxWarning, stacklevel=1)
            together.wait(60)
            warnings.warn("both", UserWarning, stacklevel=1)
        return inner, outer

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(job, "ab")) == [([name], ["UserWarning: both"]) for name in "ab"]
    assert (warnings.showwarning, warnings.filters) == before
