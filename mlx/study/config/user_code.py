"""A class or function that a config names: ``package.module.Name`` or ``./file.py:Name``."""

import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from mlx._runtime.fingerprint import fingerprint
from mlx._runtime.sources import Source, gather, import_from, library_digest
from mlx.errors import MlxError, suggestion
from mlx.study.config.sections import ConfigFile


@dataclass(frozen=True, eq=False)
class UserCode:
    """It carries the user's files that it depends on, so workers need no shared disk."""

    written: str
    module: str
    name: str
    sources: dict[str, Source]
    library: str = ""

    @classmethod
    def find(cls, written: str, file: ConfigFile) -> Self:
        place, _, name = written.rpartition(":" if ":" in written else ".")
        if not place or not name.isidentifier() or written.endswith(".py"):
            raise MlxError("write package.module.Name, or ./file.py:Name for a file of your own.")
        home = file.locate(".").resolve()
        try:
            if not place.endswith(".py"):
                package = place.partition(".")[0], [home]
                return cls(written, place, name, gather(*package), library_digest(*package))
            path = file.locate(place).resolve()
            main = Source.read(path)
            sources = gather(main, [path.parent, home])
        except (OSError, SyntaxError, UnicodeDecodeError) as error:
            where, reason = getattr(error, "filename", None), getattr(error, "strerror", error)
            raise MlxError(f"cannot read {where or place}: {reason}.") from error
        module = f"_mlx_user_{fingerprint(main.text, *(s.text for s in sources.values()))}"
        return cls(written, module, name, sources | {module: main})

    @property
    def is_file(self) -> bool:
        """Whether the config names a file, and not a module."""
        return ".py:" in self.written

    @property
    def content_key(self) -> str:
        """Changes with any of the files, and not with where they are."""
        texts = {name: source.text for name, source in self.sources.items()}
        return fingerprint(self.module, self.name, texts, self.library)

    def load(self) -> Any:
        """The class or function itself."""
        place = self.written[: -len(self.name) - 1]
        try:
            module = import_from(self.sources, self.module)
        except (Exception, SystemExit) as error:
            advice = "" if self.sources else " For a file of your own, write ./file.py:Name."
            raise MlxError(
                f"cannot import {place}: {describe_failure(error, [self])}.{advice}"
            ) from error
        if not hasattr(module, self.name):
            raise MlxError(f"{place} has no {self.name!r}.{suggestion(self.name, dir(module))}")
        return getattr(module, self.name)


def describe_failure(error: BaseException, codes: list[UserCode]) -> str:
    """One line on an exception, with the last place in the user's files that it passed."""
    names = {s.path: Path(s.path).name for code in codes for s in code.sources.values()}
    names |= {c.sources[c.module].path: c.written.rpartition(":")[0] for c in codes if c.is_file}
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in names]
    where = f" ({names[frames[-1].filename]}, line {frames[-1].lineno})" if frames else ""
    reason = " ".join(str(error).split())[:500]
    notes = getattr(error, "__notes__", [])
    return ". ".join([f"{type(error).__name__}: {reason}{where}", *notes])
