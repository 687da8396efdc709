"""Real processes: workers, signals and a Dask cluster on loopback."""

import logging
import os
import random
import signal
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from mlx.study.execution import workers as pool

# A classifier that can be slow, or kill its process the first time that it sees `flag`.
MINE = """
import os, signal, time
from sklearn.tree import DecisionTreeClassifier

class Mine(DecisionTreeClassifier):
    def __init__(self, pause=0, flag="", random_state=None):
        super().__init__(random_state=random_state)
        self.pause, self.flag = pause, flag

    def fit(self, X, y):
        if self.flag and os.path.exists(self.flag):
            os.remove(self.flag)
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(self.pause)
        return super().fit(X, y)
"""


def config(study, params="{}"):
    (study.home / "mine.py").write_text(MINE)
    return (
        "datasets: [synthetic-gardens, synthetic-tic-tac-toe]\nvalidation: {folds: 3}\n"
        "noise: {kind: swap, rate: 0.1}\neditors: [none, knn]\nthreshold: own\n"
        f"classifiers: [ml-knn, svm-s, {{class: ./mine.py:Mine, params: {params}}}]"
    )


def start(study, *options):
    command = [sys.executable, "-m", "mlx", "run", study.config, "--no-report", *options]
    command += ["--out", study.folder.parent]
    # Tests that were started in the background would pass on their deafness to Ctrl-C.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return psutil.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    finally:
        signal.signal(signal.SIGINT, before)


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def stored(study):
    return len(list(study.folder.glob("store/*/*.job")))


def all_gone(processes):
    def is_alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(is_alive, processes))


@pytest.mark.parametrize(
    ("workers", "expected"), [(1, ["aaabc"]), (2, ["aaa", "bc"]), (9, ["aaa", "b", "c"])]
)
def test_a_fold_is_divided_between_fits_only(workers, expected):
    jobs = [SimpleNamespace(fold=1, fit_key=key) for key in "aaabc"]
    found = pool.batches(jobs, workers)
    assert ["".join(job.fit_key for job in batch) for batch in found] == expected


def test_one_worker_two_workers_and_a_killed_and_resumed_run_agree(study):
    text = config(study, "{pause: 0.1}")
    study.run(text, "--jobs=1")
    expected, moments = study.table(), random.Random(0)
    for record in study.folder.glob("store/*/*.job"):
        record.unlink()
    for workers in (1, 2, 1):
        enough = stored(study) + moments.randint(2, 5)
        run = start(study, f"--jobs={workers}")
        wait_until(lambda enough=enough: stored(study) >= enough)
        time.sleep(moments.random() / 20)
        children = run.children(recursive=True)
        run.kill()
        wait_until(lambda children=children: all_gone(children))
        run.communicate()
    left = 36 - stored(study)
    assert 0 < left <= 30
    assert f"{left} jobs to run" in study.run(text, "--jobs=2").stderr
    assert study.table() == expected


def test_a_long_study_moves_to_workers_by_itself(study, monkeypatch):
    text, processes, make = config(study), [], pool._Pool._spawn
    study.run(text, "--jobs=1")
    expected = study.table()
    monkeypatch.setattr(pool, "_cores", lambda: 2)
    monkeypatch.setattr(pool, "_WORTH_SECONDS", 0)
    monkeypatch.setattr(pool, "_TRIAL_SECONDS", 0)
    monkeypatch.setattr(pool._Pool, "_spawn", lambda p: processes.append(p.processes) or make(p))
    study.run(text, "--force")
    assert processes == [2, 2]
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])
    assert study.table() == expected


def test_a_killed_worker_fails_its_own_job_and_no_other(study):
    (flag := study.home / "flag").touch()
    text = config(study, f"{{flag: '{flag}'}}").replace(", synthetic-tic-tac-toe", "")
    assert "worker process died" in study.run(text, "--jobs=2", code=1).stderr
    assert [row["classifier"] for row in study.table() if row["error"]] == ["Mine"]
    assert "1 job to run" in study.run(text).stderr


def test_a_worker_that_grows_large_keeps_its_fold(study):
    text = config(study).replace(", synthetic-tic-tac-toe", "").replace("folds: 3", "folds: 2")
    log = study.home / "processes"
    note = f"print(os.getpid(), file=open({str(log)!r}, 'a'), flush=True); time.sleep(1.1)"
    source = MINE.replace("time.sleep(self.pause)", note) + "hoard = b'x' * 4 * 10**8\n"
    (study.home / "mine.py").write_text(source)
    study.run(text, "--jobs=2")
    assert not any(row["error"] for row in study.table())
    assert len(set(log.read_text().split())) <= 2


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_a_long_job_and_leaves_no_process(study, workers):
    study.config.write_text(config(study, "{pause: 600}"))
    run = start(study, f"--jobs={workers}")
    wait_until(lambda: stored(study) >= 2 * workers)
    children = run.children(recursive=True)
    os.killpg(run.pid, signal.SIGINT)
    _, errors = run.communicate(timeout=60)
    assert run.returncode == 130
    (message,) = (line for line in errors.splitlines() if line and not line.startswith("study:"))
    assert "run the same command to go on" in message
    wait_until(lambda: all_gone(children))


def test_a_cluster_gives_the_same_metrics_though_a_worker_is_killed(study):
    from distributed import LocalCluster

    flag = study.home / "flag"
    text = config(study, f"{{flag: '{flag}'}}")
    study.run(text, "--jobs=1")
    expected = study.table()
    flag.touch()
    logger = logging.getLogger("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        logger.setLevel(logging.ERROR)
        study.run(text, "--force", "--scheduler", cluster.scheduler_address)
        assert logger.level == logging.ERROR
    assert not flag.exists()
    assert study.table() == expected


def test_on_a_cluster_a_job_plans_within_its_own_workers_memory(study):
    from distributed import LocalCluster

    text = config(study).replace(", synthetic-tic-tac-toe", "").replace("ml-knn, svm-s, ", "")
    telling = "from mlx._runtime.memory import memory_budget; raise ValueError(memory_budget())"
    (study.home / "mine.py").write_text(MINE.replace("time.sleep(self.pause)", telling))
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=1, threads_per_worker=2, memory_limit="1GB", **settings) as cluster:
        result = study.run(text, "--scheduler", cluster.scheduler_address, code=1)
    assert f"ValueError: {10**9 // 2 * 3 // 4}" in result.stderr


def test_an_unreachable_scheduler_gets_a_message(study):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert (
            "No Dask scheduler" in study.run(config(study), "--scheduler", address, code=2).stderr
        )
