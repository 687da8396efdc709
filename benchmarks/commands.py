"""Every command beside its Python function, on a small and a large generated file of tickets.

    python benchmarks/commands.py [ROWS...]

A command's CPU seconds include starting Python. A function gets a data frame, in a warm process.
"""

import resource
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from measure import MLX, heading, machine, process, row

import mlx

COLUMNS = {"tags": "topics", "text": "body", "drop": "id"}
FLAGS = "--tags topics --text body --drop id"
STUDY = {"validation": {"folds": 3}, "classifiers": ["logistic"]}


def tickets(n_rows: int, seed: int) -> pd.DataFrame:
    """Twenty words a row, a fifth of them about its one or two of twelve topics."""
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnoprstu"), (20_000, 6))
    vocabulary = np.array(["".join(word) for word in letters])
    rng = np.random.default_rng(seed)
    topics = rng.integers(12, size=(n_rows, 2))
    topics[::2, 1] = topics[::2, 0]
    common = rng.zipf(1.2, (n_rows, 16)) % 18_000
    telling = 18_000 + 100 * np.tile(topics, 2) + rng.integers(140, size=(n_rows, 4))
    words = vocabulary[rng.permuted(np.hstack([common, telling]), axis=1)]
    return pd.DataFrame(
        {
            "id": [f"T{seed}-{number}" for number in range(n_rows)],
            "body": [" ".join(text) for text in words],
            "channel": rng.choice(["mail", "chat", "phone"], n_rows),
            "topics": [";".join(f"topic{n}" for n in sorted(set(pair))) for pair in topics],
        }
    )


def children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(n_rows: int) -> None:
    old, new = tickets(n_rows, 1), tickets(n_rows, 2)
    old.to_csv("old.csv", index=False)
    new.to_csv("new.csv", index=False)
    Path("s.yaml").write_text(repr(STUDY | {"datasets": [{"path": "old.csv", **COLUMNS}]}))
    study = STUDY | {"datasets": [{"path": old, **COLUMNS}]}
    work: dict[str, Callable[[], object]] = {
        f"stats old.csv {FLAGS}": lambda: mlx.stats(old, **COLUMNS),
        f"edit old.csv {FLAGS} --suspects s.csv": lambda: mlx.edit(old, **COLUMNS).suspects(),
        f"fit old.csv {FLAGS} -o m.mlx": lambda: mlx.fit(old, estimate=True, **COLUMNS),
        f"fit old.csv {FLAGS} --no-estimate -o n.mlx": lambda: mlx.fit(old, **COLUMNS),
        "predict m.mlx new.csv -o p.csv": lambda: mlx.predict("m.mlx", new),
        "evaluate m.mlx new.csv": lambda: mlx.evaluate("m.mlx", new),
        "run s.yaml -j 1": lambda: mlx.run(study, jobs=1),
    }
    for command, function in work.items():
        before = children_seconds()
        process(*MLX, *command.split())
        from_terminal = children_seconds() - before
        start = time.process_time()
        function()
        from_python = time.process_time() - start
        name = command.split()[0] + " --no-estimate" * ("--no-estimate" in command)
        row(f"`{name}`", f"{n_rows:,}", f"{from_terminal:.1f}", f"{from_python:.1f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    mlx.fit(tickets(100, 0), **COLUMNS)
    print(machine(), end="\n\n")
    heading("Work", "Rows", "Command, CPU s", "Function, CPU s")
    for size in sys.argv[1:] or (500, 20_000):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            measure(int(size))
