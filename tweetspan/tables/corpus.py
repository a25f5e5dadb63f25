"""The written corpus that ships with tweetspan."""

import re
from typing import Any

from tweetspan.store import home

_SENTIMENTS = {
    "neg": "negative",
    "neu": "neutral",
    "pos": "positive",
    "-": "negative",
    "+": "positive",
}
_MARK = re.compile(r"\[(?P<sign>[-+])(?P<about>\d?)(?P<main>\*?) (.+?)\]|\{(?P<target>\d) (.+?)\}")
type Row = dict[str, Any]  # as `posts.of` reads one


def parse(line: str) -> Row:
    """One line of the corpus. Its README has the format."""
    sentiment, kind, marked = line.split("|", 2)
    text, at, marks = "", 0, []
    for mark in _MARK.finditer(marked):
        text += marked[at : mark.start()]
        words, at = mark[4] or mark[6], mark.end()
        marks.append((mark, [len(text), len(text) + len(words)]))
        text += words
    text += marked[at:]
    targets = {mark["target"]: span for mark, span in marks if mark["target"]}
    [main] = [text[slice(*span)] for mark, span in marks if mark["main"]] or [text]
    opinions = [
        {"span": span, "sentiment": _SENTIMENTS[mark["sign"]], "target": targets.get(mark["about"])}
        for mark, span in marks
        if mark["sign"]
    ]
    row = {"text": text, "sentiment": _SENTIMENTS[sentiment], "selected_text": main}
    return row | {"opinions": opinions, "source": "written", "kind": kind}


def batches(part: str) -> list[list[Row]]:
    """Those of "train" or of "heldout"."""
    files = sorted(home.BUNDLE.glob(f"corpus/{part}/*.txt"))
    return [list(map(parse, file.read_text(encoding="utf-8").splitlines())) for file in files]
