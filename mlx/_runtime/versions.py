"""Which code is running."""

import platform
from functools import cache
from importlib import metadata

from mlx import __version__

# The libraries that results depend on: each one's module, and its distribution.
LIBRARIES = {"numpy": "numpy", "scipy": "scipy", "sklearn": "scikit-learn", "numba": "numba"}


@cache
def installed_versions() -> dict[str, str]:
    """Of mlx, Python and the ``LIBRARIES``."""
    versions = {"mlx": __version__, "python": platform.python_version()}
    return versions | {name: metadata.version(name) for name in LIBRARIES.values()}
