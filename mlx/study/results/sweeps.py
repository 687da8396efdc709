"""The methods that are one entry of the config at several values of its numeric parameters."""

from collections import Counter
from collections.abc import Container, Mapping
from typing import Any, Protocol

from mlx.study.config.values import labelled


class Swept(Protocol):
    """An editor or a classifier, as a config or as ``run.json`` describes it."""

    @property
    def entry(self) -> str: ...

    @property
    def swept(self) -> dict[str, Any]: ...


def numbers_in(values: Mapping[str, Any]) -> dict[str, float]:
    """Those of these parameters that are numbers, and so can lie along an axis."""
    return {name: value for name, value in values.items() if type(value) in (int, float)}


def label_without(about: Swept, parameters: Container[str]) -> str:
    """The label that a method would have if these parameters were not swept."""
    others = {name: value for name, value in about.swept.items() if name not in parameters}
    return labelled(about.entry, others)


def sweep_names(methods: Mapping[str, Swept]) -> dict[str, str]:
    """For each label, the name of its whole sweep: the label without its numbers.

    Where two sweeps would share that name, as one of ``k`` and one of ``s`` do, stars stand for
    the numbers: ``ml-knn(k=*)``. A method that is not swept keeps its label.
    """
    starred, short = {}, {}
    for label, about in methods.items():
        numbers = numbers_in(about.swept)
        starred[label] = labelled(about.entry, about.swept | dict.fromkeys(numbers, "*"))
        short[starred[label]] = label_without(about, numbers)
    sizes, uses = Counter(starred.values()), Counter(short.values())
    names = {}
    for label, name in starred.items():
        if sizes[name] == 1:
            names[label] = label
        else:
            names[label] = name if uses[short[name]] > 1 else short[name]
    return names
