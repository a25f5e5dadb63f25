"""A labelled set with its user's notes and corrections, as training data."""

from dataclasses import replace
from typing import Any

from tweetspan.analysis.submission import as_written
from tweetspan.evaluation import label
from tweetspan.store import notes
from tweetspan.tables.columns import SURE_TEXT, plain
from tweetspan.tables.labelled import Labelled

_OURS = [
    *("textID", "text", "selected_text", "sentiment"),
    *("corrected", "note", "corrected_words", "original_selected_text"),
]


def header(labelled: Labelled) -> list[str]:
    """Our columns, then the file's others. One that could be taken for ours is renamed."""
    taken = {*map(plain, _OURS), *SURE_TEXT}
    names = (labelled.table.grid.header[index] for index in _others(labelled))
    return _OURS + [f"{name} (original)" if plain(name) in taken else name for name in names]


def rows(labelled: Labelled) -> list[list[Any]]:
    """Every row of the file, usable or not.

    In a shifted set a correction's `selected_text` is shifted too, so that all its labels stay of
    one kind. `corrected_words` has the words as selected.
    """
    table, others = labelled.table, _others(labelled)
    answer = as_written(labelled)
    ids = table.find("id") or [str(row + 1) for row in range(len(table))]
    texts, spans, sentiments = table.column("text"), table.column("span"), table.column("sentiment")
    for row, usable in zip(labelled.rows, labelled.tweets, strict=True):
        sentiments[row] = usable.sentiment
    written = {
        labelled.rows[place]: (labelled.tweets[place], note)
        for place, note in notes.of(labelled.tweets).items()
    }
    result = []
    for row, cells in enumerate(table.grid.rows):
        tweet, note = written.get(row, (None, notes.Note()))
        selected, typed, original = spans[row], "", ""
        if tweet and note.span:
            selected = label(replace(tweet, span=note.span), answer, shifted=False)
            typed, original = tweet.text[slice(*note.span)], spans[row]
        labels = [ids[row], texts[row], selected, sentiments[row]]
        remarks = [bool(note.span), note.note, typed, original]
        result.append([*labels, *remarks, *(cells[index] for index in others)])
    return result


def _others(labelled: Labelled) -> list[int]:
    """The columns that ours do not repeat. Labels that needed a meaning, as stars do, are kept."""
    table = labelled.table
    repeated = {table.role("id"), table.role("text"), table.role("span")}
    if not (table.choices.labels or table.grid.labels):
        repeated.add(table.role("sentiment"))
    return [index for index in range(len(table.grid.header)) if index not in repeated]
