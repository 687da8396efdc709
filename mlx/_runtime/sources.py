"""A user's Python files, held as text, so that a worker runs what a job's key stands for."""

import ast
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source, find_spec, spec_from_file_location
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

from mlx._runtime.fingerprint import fingerprint
from mlx._runtime.versions import LIBRARIES

_owners = cache(metadata.packages_distributions)


@dataclass(frozen=True)
class Source:
    """One module's file. A package without ``__init__.py`` has an empty one."""

    path: str
    text: str

    @classmethod
    def read(cls, path: Path) -> "Source":
        return cls(str(path), decode_source(path.read_bytes()))


def _imports(source: Source, folders: list[Path]) -> Iterator[str]:
    """The top-level modules that a file may import, from inside its functions too."""
    try:
        nodes = ast.walk(ast.parse(source.text))
    except (SyntaxError, ValueError):  # Importing it will say so, with the line.
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(
            ("import_module", "__import__")
        ):
            if node.args and isinstance(node.args[0], ast.Constant):
                yield str(node.args[0].value).partition(".")[0]
            else:
                yield from (path.stem for folder in folders for path in folder.glob("*.py"))


@cache
def _is_from_index(package: str) -> bool:
    """Whether it was installed from a package index, and so is nobody's work in progress."""
    owners = [metadata.distribution(owner) for owner in _owners().get(package, [])]
    return bool(owners) and not any(owner.read_text("direct_url.json") for owner in owners)


def _find(name: str, folders: list[Path]) -> tuple[ModuleSpec | None, bool]:
    """Where a top-level module is, and whether it is the user's own."""
    if not name.isidentifier() or name in (*sys.stdlib_module_names, *LIBRARIES, "mlx"):
        return None, False
    near = PathFinder.find_spec(name, list(map(str, folders)))
    # As in Python itself, a mere folder gives way to an installed package.
    if near and near.origin:
        return near, True
    _importer.forget(name)
    installed = None if name == "__main__" else find_spec(name)
    if installed is None:
        return near, True
    place = Path(installed.origin or next(iter(installed.submodule_search_locations or ()), ""))
    is_library = {"site-packages", "dist-packages"} & set(place.parts) and _is_from_index(name)
    return installed, not is_library


def library_digest(package: str, folders: list[Path]) -> str:
    """Stands for the source of an installed library, which every worker has for itself."""
    spec, is_own = _find(package, folders)
    if is_own:
        return ""
    return fingerprint(*(file.text for file in _files(package, spec).values()))


def _files(name: str, spec: ModuleSpec | None) -> dict[str, Source]:
    """By module name, the files of a top-level module or package."""
    if spec is None:
        return {}
    if spec.submodule_search_locations is None:
        origin = Path(spec.origin or "")
        return {name: Source.read(origin)} if origin.suffix == ".py" else {}
    files: dict[str, Source] = {}
    for root in map(Path, spec.submodule_search_locations):
        for path in sorted(root.rglob("*.py")):
            parts = (name, *path.relative_to(root).with_suffix("").parts)
            for depth in range(1, len(parts)):
                empty = Source(str(root.joinpath(*parts[1:depth], "__init__.py")), "")
                files.setdefault(".".join(parts[:depth]), empty)
            files[".".join(parts).removesuffix(".__init__")] = Source.read(path)
    return files


def gather(start: Source | str, folders: list[Path]) -> dict[str, Source]:
    """By module name, all of the user's files that a file or a top-level package depends on."""
    waiting = [start] if isinstance(start, str) else list(_imports(start, folders))
    sources: dict[str, Source] = {}
    seen = set()
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        spec, is_own = _find(name, folders)
        if is_own:
            files = _files(name, spec)
            sources |= files
            waiting += [other for file in files.values() for other in _imports(file, folders)]
    return dict(sorted(sources.items()))


class _Importer:
    """Finds and loads the modules that it was given, ahead of any on the disk."""

    def __init__(self) -> None:
        self.lock = RLock()
        self.sources: dict[str, Source] = {}
        # For each module, all the files that came with it.
        self.bundles: dict[str, dict[str, Source]] = {}

    def forget(self, package: str) -> None:
        for name in [name for name in self.sources if name.partition(".")[0] == package]:
            del self.sources[name]
            sys.modules.pop(name, None)

    def serve(self, sources: dict[str, Source]) -> None:
        """Make these importable, in place of any earlier modules of their names."""
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        self.bundles |= dict.fromkeys(sources, sources)
        if any(self.sources.get(name) != source for name, source in sources.items()):
            # All of them, since an unchanged module may hold on to a changed one.
            for name in sources:
                sys.modules.pop(name, None)
            self.sources |= sources

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.sources:
            return None
        file = Path(self.sources[name].path)
        inside = [str(file.parent)] if file.name == "__init__.py" else None
        loader: Any = self
        return spec_from_file_location(name, file, loader=loader, submodule_search_locations=inside)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        source = self.sources[module.__name__]
        exec(compile(source.text, source.path, "exec"), vars(module))


_importer = _Importer()


def import_from(sources: dict[str, Source], name: str) -> ModuleType:
    """Import a module, taking it and whatever it imports from ``sources`` where they have it."""
    with _importer.lock:
        _importer.serve(sources)
        __import__(name)
        return sys.modules[name]


def sources_of(module: str) -> dict[str, Source]:
    """The files that ``import_from`` was given with this module; none for an ordinary import."""
    return _importer.bundles.get(module, {})
