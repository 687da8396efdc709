from threading import Barrier

import pytest
from threadpoolctl import ThreadpoolController

from mlx._runtime import threads


@pytest.mark.parametrize(("asked", "expected"), [("", 3), ("2", 2), ("1", 1)])
def test_blocks_run_side_by_side_when_blas_is_invisible(monkeypatch, asked, expected):
    monkeypatch.setattr(threads, "_blas", lambda: ThreadpoolController().select(user_api=[]))
    monkeypatch.setattr(threads, "_usual_threads", threads._usual_threads.__wrapped__)
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    with threads.one_blas_thread() as allowed:
        assert allowed == expected
    together = Barrier(expected)
    places = threads.map_blocks(lambda _: together.wait(30), range(expected))
    assert sorted(places) == list(range(expected))
