"""What a ``control`` name means: for each method, the one that it is tested against."""

from collections.abc import Mapping
from itertools import product

from mlx.errors import MlxError, listing, suggestion
from mlx.study.results.sweeps import Swept, numbers_in, sweep_names

_Pair = tuple[str, str]  # The labels of an editor and a classifier.
_Methods = Mapping[str, Swept]  # By label.


def find_controls(name: str, editors: _Methods, classifiers: _Methods) -> dict[_Pair, _Pair]:
    """Give each (editor, classifier) its control. A control itself has none.

    ``name`` is a classifier, an editor, or ``editor + classifier``. A classifier is taken unedited
    if it was so run, and else after each method's own editor. An editor is taken with each
    method's own classifier. Of a control that is swept, a method meets the point that has its own
    values, if there is one.
    """
    editor_labels, classifier_labels = _meaning(name, editors, classifiers)
    controls, has_others = {}, False
    for classifier, editor in product(classifiers, editors):
        control = (
            _counterpart(editor, editor_labels, editors),
            _counterpart(classifier, classifier_labels, classifiers),
        )
        if control != (editor, classifier):
            has_others = True
            if all(control):
                controls[editor, classifier] = control
    if not has_others:
        raise MlxError(f"The control {name!r} is part of every method, so nothing is left to test.")
    return controls


def names_a_sweep(name: str, editors: _Methods, classifiers: _Methods) -> bool:
    """Whether the control is a whole sweep, and not one of its points."""
    return any(len(labels) > 1 for labels in _meaning(name, editors, classifiers))


def _counterpart(own_label: str, labels: list[str], methods: _Methods) -> str:
    """Which of the control's labels a method meets; empty if none."""
    if len(labels) < 2:
        return labels[0] if labels else own_label
    if own_label in labels:
        return own_label
    values = methods[own_label].swept.items()
    for label in labels:
        if numbers_in(methods[label].swept).items() <= values:
            return label
    return ""


def _meaning(name: str, editors: _Methods, classifiers: _Methods) -> tuple[list[str], list[str]]:
    """The editors and the classifiers that ``name`` stands for; none where it leaves them open."""
    if classifier := _labels(name, classifiers):
        return ["none"] if "none" in editors else [], classifier
    if editor := _labels(name, editors):
        return editor, []
    # A name may itself hold a plus sign.
    for position in (i for i, character in enumerate(name) if character == "+"):
        editor = _labels(name[:position].strip(), editors)
        if editor and (classifier := _labels(name[position + 1 :].strip(), classifiers)):
            return editor, classifier
    known = list(
        dict.fromkeys([*sweep_names(classifiers).values(), *sweep_names(editors).values()])
    )
    hint = suggestion(name, known) or f" There are {listing(known, 12)}."
    raise MlxError(f"The control {name!r} is no classifier or editor of this study.{hint}")


def _labels(name: str, methods: _Methods) -> list[str]:
    """The one method that has this name, or the points of the one sweep."""
    sweeps = sweep_names(methods)
    # Among the tuned cuts that a study adds, a control means its own.
    with_tuned_cut = name.removesuffix(")") + ", threshold=tuned)"
    for spelling in (name, with_tuned_cut):
        if spelling in methods:
            return [spelling]
        if points := [label for label in methods if sweeps[label] == spelling]:
            return points
    labels = [label for label in methods if methods[label].entry == name]
    if len(choices := dict.fromkeys(sweeps[label] for label in labels)) > 1:
        raise MlxError(
            f"The control {name!r} is several methods. Name one of {listing(map(repr, choices))}."
        )
    return labels
