"""From a table of answers to a dataset with a row for each item, whose labels are the vote."""

from dataclasses import replace

import numpy as np

from mlx._learn.base.arrays import Array, dense, is_sparse
from mlx._learn.base.votes import Votes
from mlx.datasets.annotators.layouts import (
    AnswerRows,
    answer_columns,
    answer_rows,
    has_row_for_each_answer,
    holds_several_answers,
)
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.columns.hierarchy import assemble_with_hierarchy
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import quoted
from mlx.datasets.notation import Notation
from mlx.datasets.options import Options, as_names
from mlx.datasets.tags.layouts import first_rows_of_items
from mlx.errors import MlxError, listing, option


def assemble_answers(name: str, whole: Table, options: Options) -> Loaded:
    """As ``assemble``, for data with an ``annotator``. ``rows`` has each item's first answer."""
    for key in ("text", "drop"):  # Later, a message would list a column that the file lacks.
        whole.find_all(as_names(getattr(options, key)), option(key))
    answers = answer_rows(whole, options)
    item_of_row = first_rows_of_items(whole, options)
    loaded, notices = _each_answer(name, answers, item_of_row)
    kept = np.flatnonzero(_is_answer(loaded, answers.annotators[loaded.rows]))
    sources = answers.sources[loaded.rows[kept]]
    _, firsts, items = np.unique(item_of_row[sources], return_index=True, return_inverse=True)
    _check_items_agree(loaded, kept, kept[firsts[items]])

    written = answers.annotators[loaded.rows[kept]]
    respelt = np.array([options.annotator_spellings.get(who, who) for who in written], object)
    names, annotators = np.unique(respelt, return_inverse=True)
    if len(names) < 2:
        who = f"every answer is from {quoted(names[0])}" if len(names) else "no row has an answer"
        raise MlxError(
            f"{whole.path}: {who}, so there are no annotators to compare. Leave out "
            f"{option('annotator')}, and read the file as ordinary labels."
        )
    votes = Votes(items, annotators, loaded.dataset.label_matrix[kept], tuple(names))
    votes = _each_once(votes, whole, sources)
    if n_repeats := len(kept) - len(votes):
        notices += (f"{whole.path}: a repeated answer counts once ({n_repeats:,} in all).",)
    if n_left_out := len(np.unique(item_of_row)) - len(firsts):
        notices += (f"{whole.path}: items without an answer are left out ({n_left_out:,} in all).",)
    items_only = _as_items(loaded, whole, options, votes, kept[firsts], sources[firsts])
    return items_only.changed(notices=(*loaded.dataset.notices, *answers.notices, *notices))


def differs(table: Table, index: int, rows: Array, others: Array) -> Array:
    """Whether each of ``rows`` has another value in this column than its row of ``others``."""
    values = table.vector(index)
    return (values[rows] != values[others]) & ~(np.isnan(values[rows]) & np.isnan(values[others]))


def _each_answer(
    name: str, answers: AnswerRows, item_of_row: Array
) -> tuple[Loaded, tuple[str, ...]]:
    """The answers as ordinary data, less features that tell of the answer, such as its time."""
    loaded = _assembled(name, answers.table, answers.options)
    items = item_of_row[answers.sources[loaded.rows]]
    _, firsts, items = np.unique(items, return_index=True, return_inverse=True)
    rows = np.arange(len(items))
    n_later = len(items) - len(firsts)
    table = loaded.table
    of_answers = [
        table.columns[index].name
        for index in (table.positions[name] for name in loaded.dataset.feature_names)
        if table.columns[index].categories is None
        and 2 * differs(table, index, rows, firsts[items]).sum() > n_later
    ]
    # If words differ, or all that there is, the rows may be different items, and are refused.
    n_columns = len(loaded.dataset.features) + len(loaded.dataset.text)
    if len(of_answers) in (0, n_columns):
        return loaded, ()
    options = replace(answers.options, drop=(*answers.options.drop, *of_answers))
    notice = (
        f"{table.path}: columns that change from answer to answer are no features: "
        f"{listing(map(quoted, of_answers))}."
    )
    return _assembled(name, answers.table, options), (notice,)


def _assembled(name: str, table: Table, options: Options) -> Loaded:
    """As ordinary data, except that answers can be weighed with no feature at all."""
    named = (options.drop, options.gold, options.target, options.tag_columns)
    if options.text or table.positions.keys() - {n for names in named for n in as_names(names)}:
        return assemble_with_hierarchy(name, table, options)
    # Ordinary data must have something to learn from, so a dropped column stands in for a text.
    loaded = assemble_with_hierarchy(name, table, replace(options, text=options.drop[-1:]))
    return loaded.changed(text=())


def _is_answer(loaded: Loaded, annotators: Array) -> Array:
    """Which rows are answers. One with no name and no label is an item that awaits them."""
    data, table = loaded.dataset, loaded.table
    if is_sparse(data.Y):
        raise MlxError(
            f"{table.path}: {len(data):,} answers about {len(data.label_names):,} labels are too "
            f"many to keep. Leave out rare tags with {option('min_label_count')}."
        )
    is_answer = np.ones(len(data), dtype=bool)
    if data.unknown is not None:
        is_answer &= ~data.unknown.all(axis=1)
        if (in_part := is_answer & data.unknown.any(axis=1)).any():
            raise MlxError(
                f"{table.where(int(in_part.argmax()))}: the answer leaves some labels unknown, but "
                f"an annotator's answer must settle them all. Set {option('blank_labels')} to off "
                "if those are off, or to unlabelled to leave such answers out."
            )
    is_nameless = annotators == ""
    if (has_labels := is_nameless & data.label_matrix.any(axis=1)).any():
        raise MlxError(
            f"{table.where(int(has_labels.argmax()))}: the answer has no annotator. Fill in a name."
        )
    return is_answer & ~is_nameless


def _check_items_agree(loaded: Loaded, rows: Array, firsts: Array) -> None:
    """Refuse an item whose answers differ in what is learned from, or in ``gold``."""
    data, table = loaded.dataset, loaded.table
    differences = {
        name: differs(table, table.positions[name], rows, firsts)
        for name in (*data.text, *data.feature_names)
    }
    if data.gold is not None:
        gold = dense(data.gold).reshape(len(data), -1)
        differences[as_names(loaded.options.gold)[0]] = (gold[rows] != gold[firsts]).any(axis=1)
    for name, is_different in differences.items():
        if is_different.any():
            place = is_different.argmax()
            way_out = f", or list the column in {option('drop')}" * (name in data.feature_names)
            raise MlxError(
                f"{table.where(int(rows[place]))}: {quoted(name)} differs from "
                f"{table.line_name(firsts[place])}, which is the same item. Make them equal, or "
                f"give each its own ID{way_out}."
            )


def _each_once(votes: Votes, whole: Table, sources: Array) -> Votes:
    """The answers in the order of items and names, without repeats. A changed mind is refused."""
    pairs = votes.rows * len(votes.names) + votes.annotators
    _, firsts, pair_of_answer = np.unique(pairs, return_index=True, return_inverse=True)
    earlier = firsts[pair_of_answer]
    if (is_changed := (votes.labels != votes.labels[earlier]).any(axis=1)).any():
        answer = is_changed.argmax()
        row, earlier_row = int(sources[answer]), int(sources[earlier[answer]])
        place = "in the same row" if row == earlier_row else f"at {whole.line_name(earlier_row)}"
        raise MlxError(
            f"{whole.where(row)}: {quoted(votes.names[votes.annotators[answer]])} answers this "
            f"item twice, and gives other labels {place}. Keep the answer that counts. If the two "
            "are parts of one answer, list all its tags in one cell."
        )
    return votes.select(firsts)


def _as_items(
    loaded: Loaded, whole: Table, options: Options, votes: Votes, firsts: Array, sources: Array
) -> Loaded:
    """The data at each item's first answer, which ``firsts`` and ``sources`` both locate."""
    in_file_order = np.argsort(sources)
    votes, firsts = votes.take(in_file_order), firsts[in_file_order]
    sources = sources[in_file_order]
    data, labels, roles = loaded.dataset, loaded.labels, loaded.roles
    table = whole if len(sources) == len(whole) else whole.take(sources)
    vote = votes.majority(data.multilabel)
    Y = vote.astype(data.Y.dtype) if data.multilabel else vote.argmax(axis=1)
    items = replace(data.take(firsts), Y=Y, votes=votes, unknown=None, n_train=table.n_train)
    if not has_row_for_each_answer(whole, options):
        roles = roles._replace(columns=answer_columns(whole, options))
    if holds_several_answers(whole, options):
        # What belongs to one answer must not pass for the item's, nor reach a saved model.
        of_answers = set(as_names(loaded.options.drop))
        of_answers -= {*as_names(options.drop), *as_names(options.item)}
        of_answers |= {str(options.annotator), *whole.names(roles.columns)}
        aside = {name: cells for name, cells in items.aside.items() if name not in of_answers}
        items = replace(items, aside=aside, notation=_with_layout(data.notation, whole, options))
    tagged = labels.tagged.take(firsts) if labels.tagged else None
    labels = labels._replace(Y=Y, unknown=None, tagged=tagged)
    return Loaded(items, table, roles, options, labels, whole, sources)


def _with_layout(notation: Notation, whole: Table, options: Options) -> Notation:
    """With the options that it takes to read another file of answers like this one."""
    keys = ["annotator", "item", "question"]
    if not has_row_for_each_answer(whole, options):
        keys += ["target", "tags"]
    layout = {key: value for key, value in options.given.items() if key in keys}
    return replace(notation, label_options={**notation.label_options, **layout})
