"""Cells that are objects or nested lists, as annotation tools export them.

Such a cell says more than the names in it. What it says is honoured, or the cell is refused.
"""

from collections.abc import Collection, Iterator
from copy import deepcopy
from typing import Any, TypeAlias

from mlx.datasets.options import Names, as_names
from mlx.datasets.states import CellState, TagCell, mixed_signs, state_of
from mlx.datasets.tags.fields import OtherFields
from mlx.errors import listing, option

# The keys and positions that lead into a cell.
Route: TypeAlias = tuple[str | int, ...]

_LIST_KEYS = ["choices", "labels", "tags", "accept", "taxonomy", "cats", "value", "values"]
_LIST_KEYS += ["result", "annotations"]
_NAME_KEYS = ("name", "label", "tag", "title")
_PRESENCE_KEYS = ("present", "selected", "checked", "value", "score")
_SCORE_KEYS = {"score", "scores", "confidence", "probability", "probabilities"}
_ANNOTATOR_KEYS = ("user", "user_id", "annotator")
_SKIP_KEYS = ("was_cancelled", "skipped", "discarded")
_NOT_SUBMITTED = ("discarded", "draft", "pending")
_PRODIGY_ANSWERS = {"accept": CellState.ON, "reject": CellState.OFF, "ignore": CellState.BLANK}
_LEVELS = " > "
_SCORED = "it has scores. Keep only the tags that apply, or turn each score into 0 or 1."
_SPANS = "its tags belong to spans or regions."


def several_answers(annotator: str) -> str:
    """Why a row with several answers is refused. ``annotator`` is what may say who gave each."""
    return (
        "it has the answers of several annotators. Name the field or column that says who "
        f"answered, as with {option('annotator', annotator)}."
    )


class UnclearCell(ValueError):
    """Why a cell cannot be read or written, and what to do."""


class _Skipped(Exception):
    """The cell holds no answer that counts."""


def _is_withdrawn(answer: Any) -> bool:
    return isinstance(answer, dict) and (
        any(answer.get(key) is True for key in _SKIP_KEYS)
        or answer.get("status") in _NOT_SUBMITTED
        or answer.get("answer") in ("reject", "ignore")
    )


def _is_answer(item: Any) -> bool:
    """Whether this is one annotator's work: Label Studio's, Argilla's, or a list in a list."""
    if not isinstance(item, dict):
        return isinstance(item, list | tuple)
    is_response = "user_id" in item or item.get("status") in ("submitted", *_NOT_SUBMITTED)
    return "result" in item or (is_response and ("value" in item or "values" in item))


def _is_result(item: Any) -> bool:
    """Whether this is Label Studio's answer to one question."""
    return isinstance(item, dict) and (
        "from_name" in item or "from_id" in item or isinstance(item.get("value"), dict)
    )


def _nested_keys(item: Any) -> list[str]:
    """The keys that lead further in, the usual ones first. A tag's own object has none."""
    if not isinstance(item, dict):
        return []
    nested = [key for key, inner in item.items() if isinstance(inner, list | dict)]
    usual = [key for key in _LIST_KEYS if key in nested]
    if not usual and any(isinstance(item.get(key), str) for key in _NAME_KEYS):
        return []
    return [*usual, *(key for key in nested if key not in usual)]


def _name_key(item: dict[str, Any], in_list: bool) -> str | None:
    """The key of a tag's name. Outside a list, {"label": 1} is a flag."""
    keys = [k for k in (*_NAME_KEYS, "value", "text", *_LIST_KEYS) if type(item.get(k)) is str]
    if in_list:
        keys += [key for key in _NAME_KEYS if type(item.get(key)) is int]
    return keys[0] if keys else None


def _name(value: Any) -> str:
    if isinstance(value, float):
        raise UnclearCell(_SCORED)
    if not isinstance(value, str | int):
        raise UnclearCell('write it as ["a", "b"] or a;b.')
    return str(value).encode(errors="replace").decode().strip()


def _at(value: Any, route: Route) -> Any:
    for step in route:
        value = value.get(step) if isinstance(value, dict) else value[step]
    return value


def _parts(names: str) -> list[str]:
    return [name.strip() for name in names.split(",")]


class AnnotationReader:
    """Reads the cells of one column, and remembers what only the whole column can show."""

    def __init__(self, question: Names | None = None, mark: str | None = None) -> None:
        self._typed, self.mark = as_names(question), mark
        # A name with commas may be a question's, or a list as in a flag.
        self._chosen = {name for typed in self._typed for name in (typed, *_parts(typed))}
        self._question_of: dict[str, str | None] = {}  # by tag
        self.questions: dict[str, dict[str, Any]] = {}  # each with Label Studio's empty result
        self.has_annotators = False
        self._flags: dict[CellState, Any] = {}  # how the column writes each state
        self.fields = OtherFields()

    def read(self, value: Any) -> TagCell:
        """The tags that a cell says are on, off or neither."""
        try:
            routes = self._asked(value)
        except _Skipped:
            return TagCell({}, CellState.SKIPPED)
        states: dict[str, CellState] = {}
        answered = [(name, route) for name, route in routes if _at(value, route) is not None]
        if routes and not answered:
            return TagCell({}, CellState.BLANK)
        for question, route in answered:
            for tag, state in self._states(_at(value, route), route).items():
                self._question_of.setdefault(tag, question)
                # Two questions may have a tag of one name, and it is on if either says so.
                is_on = len(self._chosen) > 1 and states.get(tag) == CellState.ON
                states[tag] = CellState.ON if is_on else state
        return TagCell(states)

    def fault(self) -> str | None:
        """What is wrong with the cells that were read, taken together."""
        names = listing(map(repr, self.questions))
        if not self._chosen and len(self.questions) > 1:
            return (
                f"answers several questions: {names}. Name one or more with {option('question')}."
            )
        for typed in self._typed:
            absent = [name for name in _parts(typed) if name not in self.questions]
            if absent and typed not in self.questions:
                return f"has no question {absent[0]!r}. It has {names or 'none'}."
        if CellState.MINUS in self._flags and CellState.OFF in self._flags:
            return f"mixes −1, 0 and +1, {mixed_signs()}"
        return self.fields.fault()

    def _asked(self, value: Any) -> list[tuple[str | None, Route]]:
        """The chosen questions, or any if none is chosen, with the routes to their tags."""
        return [
            (question, route)
            for question, route in self._walk(value, (), None)
            if not self._chosen or question in self._chosen
        ]

    def _walk(
        self, value: Any, route: Route, question: str | None
    ) -> Iterator[tuple[str | None, Route]]:
        """Each part of a cell that holds tags, with the question that it answers."""
        if route[-1:] == ("taxonomy",):  # Its inner lists are paths in a tree.
            yield question, route
        elif isinstance(value, list | tuple) and any(map(_is_answer, value)):
            self.has_annotators = True
            inner_lists = [answer for answer in value if not isinstance(answer, dict)]
            if not all(type(tag) is str for answer in inner_lists for tag in answer):
                raise UnclearCell("it has spans, scores or vectors. List only the tags that apply.")
            submitted = [place for place, answer in enumerate(value) if not _is_withdrawn(answer)]
            if len(submitted) > 1:
                is_label_studio = isinstance(value[0], dict) and "result" in value[0]
                raise UnclearCell(several_answers("completed_by" if is_label_studio else "user_id"))
            if not submitted:
                raise _Skipped
            yield from self._walk(value[submitted[0]], (*route, submitted[0]), question)
        elif isinstance(value, list) and any(_is_result(v) or _nested_keys(v) for v in value):
            for place, item in enumerate(value):
                yield from self._walk(item, (*route, place), question)
        elif _is_result(value):
            # A comment, a rating or a relation has none of these keys.
            for key in map(str, value.get("value") or ()):
                if key in ("choices", "taxonomy") or key.endswith("labels"):
                    empty = {k: value[k] for k in ("from_name", "to_name", "type") if k in value}
                    if name := value.get("from_name"):
                        self.questions.setdefault(name, empty | {"value": {key: []}})
                    yield name, (*route, "value", key)
        elif isinstance(value, dict) and (
            _nested_keys(value) or _is_answer(value) or self._chosen & value.keys()
        ):
            yield from self._walk_object(value, route, question)
        elif route[-1:] != ("result",) or value:
            yield question, route

    def _walk_object(
        self, value: dict[str, Any], route: Route, question: str | None
    ) -> Iterator[tuple[str | None, Route]]:
        nested = _nested_keys(value) or ["value"]
        if _is_withdrawn(value):
            raise _Skipped
        if _SCORE_KEYS.intersection(nested):
            raise UnclearCell(_SCORED)
        if not _is_answer(value):
            self.fields.add("", value)
        if self._chosen.isdisjoint(value) and nested[0] in _LIST_KEYS:
            lists = [key for key in nested[1:] if isinstance(value[key], list)]
            rivals = [key for key in lists if any(isinstance(item, str) for item in value[key])]
            if any(item in (0, -1) for key in lists if "id" not in key for item in value[key]):
                raise UnclearCell("a second list may deny some. Keep only the tags that apply.")
            if not rivals:
                yield from self._walk(value.get(nested[0]), (*route, nested[0]), question)
                return
            nested = [nested[0], *rivals]
        self.questions |= {key: {} for key in value if key in nested or key in self._chosen}
        only = nested if len(nested) == 1 else []
        for key in sorted(self._chosen) or only:
            yield from self._walk(value.get(key), (*route, key), key)

    def _states(self, leaf: Any, route: Route) -> dict[str, CellState]:
        if route[-1:] == ("taxonomy",):
            return {_LEVELS.join(map(_name, levels)): CellState.ON for levels in leaf}
        in_list = isinstance(leaf, list | tuple)
        items = [item for item in (leaf if in_list else [leaf]) if item is not None]
        if all(isinstance(item, int) for item in items) and len(set(items)) < len(items):
            raise UnclearCell("it has a vector inside an object. Give the vector its own column.")
        objects = [item for item in items if isinstance(item, dict)]
        for annotator in _ANNOTATOR_KEYS:
            if len({str(item.get(annotator)) for item in objects}) > 1:
                raise UnclearCell(several_answers(annotator))
        states = {}
        for item in items:
            if not isinstance(item, dict):
                states[_name(item)] = CellState.ON
            elif key := _name_key(item, in_list):
                states[_name(item[key])] = self._state_of_object(item, key)
            else:
                states |= {_name(name): self._flag(flag) for name, flag in item.items()}
        states.pop("", None)
        return states

    def _flag(self, flag: Any) -> CellState:
        state = state_of(str(flag), self.mark)
        if state == CellState.NO_LABEL and isinstance(flag, float):
            raise UnclearCell(_SCORED)
        if state == CellState.NO_LABEL:
            raise UnclearCell(
                f"{flag!r} is not 0/1 or true/false. If one key holds the tags, name it with "
                f"{option('question')}."
            )
        self._flags.setdefault(state, flag)
        return CellState.OFF if state == CellState.MINUS else state

    def _state_of_object(self, item: dict[str, Any], name_key: str) -> CellState:
        if any(str(k).lower() in _SCORE_KEYS and item[k] not in (None, 0, 1) for k in item):
            raise UnclearCell(_SCORED)
        verdict = self._verdict_key(item, name_key)
        self.fields.add(_name(item[name_key]), item, taken=(name_key, verdict))
        if verdict == "answer":
            return _PRODIGY_ANSWERS[item[verdict]]
        return self._flag(item[verdict]) if verdict else CellState.ON

    def _verdict_key(self, item: dict[str, Any], name_key: str) -> str | None:
        """The field of a tag's object that says whether the tag applies."""
        if item.get("answer") in _PRODIGY_ANSWERS:
            return "answer"
        keys = [key for key in _PRESENCE_KEYS if key in item and key != name_key]
        flags = (key for key in keys if state_of(str(item[key]), self.mark) != CellState.NO_LABEL)
        return next(flags, None)

    def write(self, value: Any, tags: list[str], changed: Collection[str], is_own: bool) -> Any:
        """A cell with these tags, and all else as it was. Of flags, only the ``changed`` are set.

        Unless ``is_own``, ``value`` is another row's cell, of which only the shape is copied.
        """
        if self.has_annotators and not is_own:
            raise UnclearCell("it has no annotator's answer to change.")
        questions = [name for name in self.questions if name in self._chosen]
        if len(questions) < 2:
            return self._write_answer(value, next(iter(questions), None), tags, changed, is_own)
        written = value if is_own else {}
        for question in questions:
            own = {tag for tag in changed if self._question_of.get(tag) == question}
            own |= self._named_under(written, question)
            own_tags = [tag for tag in tags if tag in own]
            own_changes = [tag for tag in changed if tag in own]
            if own_changes and is_own:
                written = self._write_answer(written, question, own_tags, own_changes, is_own)
            elif own_changes:
                written |= self._write_answer(value, question, own_tags, own_changes, is_own)
        return written

    def _named_under(self, value: Any, question: str) -> set[str]:
        """The tags that a cell names in its answer to one question."""
        routes = [route for name, route in self._asked(value) if name == question]
        return {tag for route in routes for tag in self._states(_at(value, route) or [], route)}

    def _write_answer(
        self,
        value: Any,
        question: str | None,
        tags: list[str],
        changed: Collection[str],
        is_own: bool,
    ) -> Any:
        """As ``write``, for the answer to one question, or to the only one."""

        def routes_in(value: Any) -> list[Route]:
            return [route for name, route in self._asked(value) if question in (None, name)]

        value, routes = deepcopy(value), routes_in(value)
        if not routes:
            results = _at(value, self._results(value))
            results += [deepcopy(self.questions[question or min(self.questions)])]
            routes = routes_in(value)
        [route, *others] = routes
        if others or (route[-2:-1] == ("value",) and len(_at(value, route[:-1])) > 1):
            raise UnclearCell(_SPANS)
        leaf = self._new_leaf(_at(value, route), route, tags, changed, is_own)
        if is_own and route:
            _at(value, route[:-1])[route[-1]] = leaf
            return value
        for step in reversed(route):
            leaf = [leaf] if isinstance(step, int) else {step: leaf}
        return leaf

    def _results(self, value: Any) -> Route:
        """Where Label Studio lists the results of the one answer that counts."""
        if isinstance(value, dict):
            return ("result",)
        answers = [
            n for n, item in enumerate(value) if _is_answer(item) and not _is_withdrawn(item)
        ]
        return (answers[0], "result") if answers else ()

    def _new_leaf(
        self, old: Any, route: Route, tags: list[str], changed: Collection[str], is_own: bool
    ) -> Any:
        """The part of a cell that holds the tags, in the form that ``old`` has."""
        if route[-1:] == ("taxonomy",):
            return [tag.split(_LEVELS) for tag in tags]
        if isinstance(old, dict) and not _name_key(old, in_list=False):
            flags = {str(name): flag for name, flag in old.items()} if is_own else {}
            flags |= {tag: self._spelt(tag in tags) for tag in changed}
            # A column that lists only what is on stays so.
            spells_off = self._flags.keys() & {CellState.OFF, CellState.MINUS}
            return {name: flag for name, flag in flags.items() if spells_off or name in tags}
        is_list = isinstance(old, list | tuple)
        items = [item for item in (old if is_list else [old]) if item is not None]
        if items and isinstance(items[0], dict):
            new = self._new_objects(items[0], items if is_own else [], tags, changed)
        else:
            new = [int(tag) if items and isinstance(items[0], int) else tag for tag in tags]
        if not is_list and len(new) != 1 and self.has_annotators:
            raise UnclearCell("its question takes one choice.")
        return new if is_list or len(new) != 1 else new[0]

    def _spelt(self, is_on: bool) -> Any:
        if is_on:
            return self._flags.get(CellState.ON, True)
        return self._flags.get(CellState.OFF, self._flags.get(CellState.MINUS, False))

    def _new_objects(
        self,
        example: dict[str, Any],
        old_objects: list[Any],
        tags: list[str],
        changed: Collection[str],
    ) -> list[Any]:
        """A new tag's object has its name, and its ID if every tag has one of its own."""
        key = _name_key(example, in_list=True)
        if key is None or "start" in example or "start_offset" in example:
            raise UnclearCell(_SPANS)
        verdict, ids = self._verdict_key(example, key), self.fields.ids()
        objects = {_name(item[key]): item for item in old_objects}
        for tag in changed:
            fields = {"id": ids[tag]} if tag in ids else {}
            item = objects.setdefault(tag, fields | {key: type(example[key])(tag)})
            if verdict == "answer":
                item[verdict] = "accept" if tag in tags else "reject"
            elif verdict:
                item[verdict] = self._spelt(tag in tags)
        return [item for tag, item in objects.items() if verdict or tag in tags]
