"""The functions and files of the user's that a config names."""

import glob
from collections.abc import Container
from pathlib import Path

from mlx._learn.base.parameters import one_of
from mlx.errors import MlxError
from mlx.metrics.table import TABLE
from mlx.study.config.sections import ConfigFile
from mlx.study.config.user_code import UserCode
from mlx.study.config.yaml_reader import Location
from mlx.study.results.columns import RESERVED


def find_function(
    file: ConfigFile, written: str, place: Location, taken: Container[str]
) -> UserCode:
    """The function that the config names at this place. Its name must not be ``taken``."""
    with file.blaming(place):
        code = UserCode.find(written, file)
        if not callable(code.load()):
            raise MlxError(f"{written} is not a function.")
        if code.name in taken:
            raise MlxError(f"the name {code.name!r} is taken. Give the function another.")
    return code


def find_metrics(file: ConfigFile) -> list[UserCode]:
    """The user's functions under `metrics`. Checks that other keys name known metrics."""
    config, codes = file.config, list[UserCode]()
    for position, written in enumerate(config.metrics):
        if written not in TABLE:
            taken = {*TABLE, *RESERVED, *(code.name for code in codes)}
            codes.append(find_function(file, written, ("metrics", position), taken))
    with file.blaming(("tuning", "metric")):
        one_of(*TABLE, *(code.name for code in codes)).check("it", config.tuning.metric)
    with file.blaming(("tables",)):
        for name in config.tables:
            one_of(*TABLE, *(code.name for code in codes)).check("each", name)
    return codes


def imported_files(file: ConfigFile, only_relative: bool = False) -> list[Path]:
    """The files of other programs' predictions."""
    paths: list[Path] = []
    for entry in file.config.classifiers:
        written = (entry.model_extra or {}).get("path")
        if entry.method == "imported" and isinstance(written, str):
            if only_relative and Path(written).is_absolute():
                continue
            pattern = glob.escape(str(file.locate(written)))
            pattern = pattern.replace("{dataset}", "*").replace("{fold}", "*")
            for one in (pattern, f"{pattern}/*repeat*-fold*.mat"):
                paths += map(Path, sorted(glob.glob(one)))  # noqa: PTH207 (it may be absolute)
    return [path for path in paths if path.is_file()]


def source_files(file: ConfigFile, codes: list[UserCode]) -> dict[Path, bytes]:
    """The config, then its published figures, its labels' files and the user's own code."""
    config = file.config
    written: list[object] = [entry.path for entry in config.published]
    for entry in config.datasets:
        written += entry.model_dump(include={"label_names", "hierarchy", "label_text"}).values()
    paths = [
        file.locate(name)
        for name in written
        if isinstance(name, str) and not Path(name).is_absolute()
    ]
    home = file.locate(".").resolve()
    for code in codes:
        roots = [home, *([Path(code.sources[code.module].path).parent] if code.is_file else [])]
        own = [Path(source.path) for source in code.sources.values()]
        paths += [
            path
            for path in own
            if any(map(path.is_relative_to, roots)) and "site-packages" not in path.parts
        ]
    files = {file.document.path.resolve(): file.document.text.encode()}
    return files | {path.resolve(): path.read_bytes() for path in paths if path.is_file()}
