import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from mlx.cli import cli

settings.register_profile(
    "quick",
    max_examples=50,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


def folder_from(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable]).resolve()


@pytest.fixture(scope="session")
def benchmark_data():
    """The folder of benchmark files."""
    return folder_from("MLX_DATA")


@pytest.fixture(scope="session")
def reference():
    """The folder of other programs' results on the benchmarks."""
    return folder_from("MLX_REFERENCE")


@pytest.fixture
def mlx():
    """Call the command line in this process; the result has exit_code, stdout and stderr."""

    def call(*arguments):
        return CliRunner().invoke(cli, [str(a) for a in arguments], catch_exceptions=False)

    return call
