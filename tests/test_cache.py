import numpy as np

from mlx._runtime.cache import Cache, caching, counting_work, shared


def test_results_are_shared_only_under_a_cache_and_for_equal_content():
    calls = []

    def ask(key):
        return shared(lambda: calls.append(key), key)

    ask(np.zeros(2))
    with caching():
        for key in (np.zeros(2), np.zeros(2), np.zeros((1, 2)), np.zeros(2, int), np.ones(2)):
            ask(key)
    assert len(calls) == 5


def test_the_cache_forgets_the_least_recently_used():
    cache, made = Cache(capacity=200), []
    for key in "abacab":
        cache.get(key, lambda key=key: made.append(key) or np.zeros(10))
    assert made == list("abcb")


def test_a_job_is_charged_once_for_all_the_work_that_it_takes_from_others(monkeypatch):
    clock = [0]
    monkeypatch.setattr("mlx._runtime.cache.perf_counter", lambda: clock[0])

    def piece(name, seconds, *parts):
        def compute():
            clock[0] += seconds
            return [part() for part in parts]

        return lambda: shared(compute, name)

    index = piece("index", 1)
    search, other_search = piece("search", 10, index), piece("other", 100, index)

    def spent_and_spared(*pieces):
        start = clock[0]
        with counting_work() as work:
            for one in pieces:
                one()
        return clock[0] - start, work.seconds_spared

    with caching():
        assert spent_and_spared(search, index, search) == (11, 0)
        assert spent_and_spared(search, index, search) == (0, 11)
        assert spent_and_spared(other_search) == (100, 1)
        assert spent_and_spared(other_search, search) == (0, 111)
