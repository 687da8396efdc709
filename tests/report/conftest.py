import pytest

from mlx._runtime.files import write_csv
from mlx.report.analysis.significance import analyse
from mlx.report.output import write_report
from mlx.study.results.reading import read_results

from ..analysis.studies import HOSTILE, at_random, write_study


@pytest.fixture(scope="session")
def full_report(tmp_path_factory):
    """A built report with every section, a failed job, and hostile names everywhere."""
    folder, score = tmp_path_factory.mktemp("report"), at_random()
    datasets, editors = [*HOSTILE, "(x)", "y", "z"], ["none", HOSTILE[0]]
    published = {"dataset": HOSTILE[1], "classifier": HOSTILE[1], "metric": "f1", "value": 0.5}

    def columns(job):
        if (job["dataset"], job["fold"]) == ("z", 1):
            return None
        shares = {"predicted_lcard": 0.5, "empty": 0.6, "corrupted": job["noise_rate"] / 2}
        return {"accuracy": score(job), "../cost": score(job)} | shares

    write_study(
        folder,
        columns,
        datasets,
        editors,
        HOSTILE[1:],
        [("none", 0.0), ("swap", 0.2)],
        folds=3,
        labels=HOSTILE,
        name=HOSTILE[0],
        command=HOSTILE[0],
        warnings=[{"dataset": HOSTILE[0], "message": HOSTILE[0]}],
        published=[
            published | {"source": HOSTILE[1], "std": 0.01},
            published | {"classifier": HOSTILE[0], "protocol": HOSTILE[3]},
        ],
        control=HOSTILE[1],
        own_metrics={"../cost": False},
    )
    where = {"dataset": HOSTILE[1], "noise": "none", "noise_rate": 0.0, "editor": HOSTILE[0]}
    write_csv(folder / "rounds.csv", [where | {"round": i, "loss": 0.2 / i} for i in (1, 2, 3)])
    write_csv(
        folder / "bandwidths.csv",
        [{"dataset": "y", "classifier": "_a", "attribute": a, "lambda": 0.1} for a in HOSTILE],
    )
    member = {"dataset": "y", "classifier": HOSTILE[1], "weight": 0.25}
    write_csv(folder / "members.csv", [member | {"member": name} for name in HOSTILE])
    write_report(analyse(read_results(folder)))
    return folder
