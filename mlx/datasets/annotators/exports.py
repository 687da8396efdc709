"""Cells that hold several annotators' answers, as Label Studio and Argilla export them."""

from collections.abc import Iterator
from typing import Any

from mlx.datasets.formats.cells.values import cell_text, json_text
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import quoted
from mlx.datasets.options import Options, as_names
from mlx.datasets.tags.syntax import listed, structured
from mlx.errors import MlxError, listing, option, suggestion

_PERSON_KEYS = ("email", "username", "id")


def parallel_columns(table: Table, index: int) -> dict[str, int]:
    """The columns in which Argilla's flat export lists each response's user and status."""
    name = table.columns[index].name
    found = {"user_id": table.position(f"{name}.users"), "status": table.position(f"{name}.status")}
    if found["user_id"] is None:
        return {}
    return {field: column for field, column in found.items() if column is not None}


def exported_answers(table: Table, index: int, options: Options) -> Iterator[tuple[int, str, str]]:
    """Each answer's row, its annotator, and a cell that holds this answer alone."""
    parallel = parallel_columns(table, index)
    field = "user_id" if parallel else str(options.annotator)
    annotations = _zipped(table, index, parallel) if parallel else _listed(table, index, options)
    fields = {key for answers in annotations for _, answer in answers for key in answer}
    if field not in fields:
        raise _no_such_annotator(table, index, field, fields)
    for row, answers in enumerate(annotations):
        # An annotator's responses to several questions are one answer.
        questions_of: dict[str, dict[str, list[Any]]] = {}
        for question, answer in answers:
            person = _person(answer.get(field))
            if question:
                questions_of.setdefault(person, {}).setdefault(question, []).append(answer)
            else:
                yield row, person, json_text([answer])
        for person, questions in questions_of.items():
            yield row, person, json_text(questions)


def _items(cell: str) -> Any:
    """The list or object in a cell, or None if it has neither."""
    return (structured(cell) or listed(cell)) if cell else []


def _listed(table: Table, index: int, options: Options) -> list[list[tuple[str, dict[str, Any]]]]:
    """Each row's annotations, each with its question if the cell is an object of questions."""
    rows = []
    questions = as_names(options.question)
    for cell in table.text(index):
        value = _items(cell)
        by_question = value if isinstance(value, dict) else {"": value}
        rows.append(
            [
                (question, answer)
                for question, answers in by_question.items()
                if isinstance(answers, list) and (not question or question in (questions or value))
                for answer in answers
                if isinstance(answer, dict)
            ]
        )
    return rows


def _zipped(
    table: Table, index: int, parallel: dict[str, int]
) -> list[list[tuple[str, dict[str, Any]]]]:
    """The same from lists in several columns, which have an entry for each response."""
    columns = {"value": index, **parallel}
    rows = []
    for row, cells in enumerate(zip(*map(table.text, columns.values()), strict=True)):
        lists = [_items(cell) for cell in cells]
        if None in lists or len(set(map(len, lists))) > 1:
            raise MlxError(
                f"{table.where(row)}: {listing(map(table.quoted_name, columns.values()))} must be "
                "lists with an entry for each response. Export the data again, as JSON or Parquet."
            )
        entries = zip(*lists, strict=True)
        rows.append([("", dict(zip(columns, entry, strict=True))) for entry in entries])
    return rows


def _person(value: Any) -> str:
    """The annotator's name. Label Studio gives a number, or an object about the account."""
    if isinstance(value, dict):
        value = next((value[key] for key in _PERSON_KEYS if value.get(key) is not None), None)
    return cell_text(value).strip()


def _no_such_annotator(table: Table, index: int, name: str, fields: set[str]) -> MlxError:
    missing = f"{table.path} has no column {quoted(name)}, which {option('annotator')} names"
    if not fields:
        hint = suggestion(name, table.positions) or f" It has {listing(table.positions)}."
        return MlxError(f"{missing}.{hint}")
    likely_first = sorted(fields, key=lambda key: (key not in ("completed_by", "user_id"), key))
    return MlxError(
        f"{missing}, and the annotations in {table.quoted_name(index)} have no such field. "
        f"They have {listing(likely_first)}."
    )
