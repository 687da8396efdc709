"""MULAN's XML file, which names the label attributes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.parsers import expat

from mlx._learn.base.hierarchy import Parents
from mlx._runtime import limits
from mlx._runtime.text import decode
from mlx.datasets.formats.storage import read_bytes, unpacked_name
from mlx.errors import MlxError

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["'](?!(?i:utf))([\w.-]+)""")
_PART_OF_A_SET = re.compile(
    r"([-_. ](train(ing)?|test(ing)?|tra|tst|valid(ation)?|sparse|dense)\d*)*", re.IGNORECASE
)
_TO_ESCAPE = str.maketrans({mark: f"&#{ord(mark)};" for mark in '&<>"\n\r\t'})


def files_beside(path: Path) -> Iterator[tuple[Path, bool]]:
    """XML files whose name begins that of ``path``, longest first, and whether each surely fits."""
    stem = unpacked_name(path).stem
    try:
        beside = sorted(p for p in path.parent.iterdir() if p.suffix.lower() == ".xml")
    except OSError:
        return
    ends = [len(stem), *reversed([mark.start() for mark in re.finditer(r"[-_. ]", stem)])]
    for end in ends:
        same = [xml for xml in beside if xml.stem.lower() == stem[:end].lower()]
        if same:
            exact = [xml for xml in same if xml.stem == stem[:end]]
            yield (exact or same)[0], bool(_PART_OF_A_SET.fullmatch(stem[end:]))


def _text(path: Path) -> str:
    content = read_bytes(path, limits.XML_BYTES)
    # Editors change a file's encoding and leave its declaration alone, so that comes second.
    declared = _DECLARED_ENCODING.match(content)
    return decode(path, content, legacy=declared[1].decode() if declared else "cp1252").content


def read_hierarchy(path: Path) -> dict[str, list[str]]:
    """The name of every ``label`` element, at any depth, with those of the labels above it."""
    text = _text(path)
    body = text.lstrip()
    skipped_lines = text.count("\n", 0, len(text) - len(body))
    parser = expat.ParserCreate()
    names: dict[str, list[str]] = {}
    open_elements: list[str | None] = []

    def refuse(reason: str) -> MlxError:
        return MlxError(f"{path}, line {parser.CurrentLineNumber + skipped_lines}: {reason}")

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(open_elements) >= limits.XML_DEPTH:
            raise refuse(f"elements nest more than {limits.XML_DEPTH} deep, which is the limit.")
        is_label = tag.rpartition(":")[2] == "label"
        if is_label:
            if "name" not in attributes:
                raise refuse('a label has no name. Write <label name="..."/>.')
            names[attributes["name"]] = [name for name in open_elements if name is not None]
        open_elements.append(attributes["name"] if is_label else None)

    def entity(name: str, *_: object) -> None:
        raise refuse(f"it declares the entity {name!r}, and none is allowed. Write the names out.")

    parser.StartElementHandler, parser.EndElementHandler = start, lambda tag: open_elements.pop()
    parser.EntityDeclHandler = entity
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        raise refuse(
            f"this is not valid XML ({expat.ErrorString(error.code)}). Check that tags are "
            "closed, that quotes are straight, and that & is written &amp;."
        ) from error
    if not names:
        raise MlxError(f'{path} names no labels. It needs one <label name="..."/> for each.')
    return names


def xml_text(names: Iterable[str], parents: Parents | None = None) -> str:
    """The XML file for these labels. It nests them if they form a tree, as MULAN needs."""
    if not parents or any(above[1:] for above in parents.values()):
        parents = {}
    children = defaultdict(list)
    for name in names:
        children[tuple(parents.get(name, ()))].append(name)

    def elements(above: tuple[str, ...], indent: str) -> Iterator[str]:
        for name in children[above]:
            opening = f'{indent}<label name="{name.translate(_TO_ESCAPE)}"'
            inside = "".join(elements((name,), indent + "  "))
            yield f"{opening}>\n{inside}{indent}</label>\n" if inside else f"{opening}/>\n"

    labels = "".join(elements((), "  "))
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n'
        f'<labels xmlns="http://mulan.sourceforge.net/labels">\n{labels}</labels>\n'
    )
