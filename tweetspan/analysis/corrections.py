"""A labelled set with its user's notes and corrections, as training data."""

from dataclasses import replace
from typing import Any

from tweetspan.evaluation import label
from tweetspan.store import notes
from tweetspan.tables.labelled import Labelled
from tweetspan.types import Answer

HEADER = ["textID", "text", "selected_text", "sentiment", "corrected", "note"]


def rows(labelled: Labelled) -> list[list[Any]]:
    """Corrections to a shifted set are shifted too, so that all its labels stay of one kind."""
    written, ids = notes.of(labelled.tweets), labelled.table.find("id")
    result = []
    for place, (tweet, row) in enumerate(zip(labelled.tweets, labelled.rows, strict=True)):
        note, selected = written.get(place, notes.Note()), tweet.text[slice(*tweet.span)]
        if note.span:
            answer: Answer = "kaggle" if labelled.shifted else "words"
            selected = label(replace(tweet, span=note.span), answer, shifted=False)
        row_id = ids[row] if ids else str(row + 1)
        result.append([row_id, tweet.text, selected, tweet.sentiment, bool(note.span), note.note])
    return result
