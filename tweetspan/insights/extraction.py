"""A span, or the reason for none, for every row of a user's table."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from tweetspan.pipeline import Model
from tweetspan.spans.pieces import Ints
from tweetspan.store import stored, weights
from tweetspan.store.atomic import replacing
from tweetspan.tables import Label, Table, columns, exports
from tweetspan.types import MAX_CHARACTERS, SENTIMENTS

_NAMES = "text", "start", "end", "sentiment", "confidence", "status", "sentiment_confidence"
COLUMNS = [f"span_{name}" for name in _NAMES]
STATUSES = ("done", "empty", "too long", "unknown label", "not English")
WAITING = -1
_FORMAT = 2
_CHUNK = 4096  # rows between reports of progress, for a model as quick as `fast`


@dataclass(frozen=True, slots=True)
class Spans:
    """One entry for each row. All but the status are 0 unless the row is done."""

    status: Ints  # into STATUSES, or WAITING
    start: Ints
    end: Ints
    sentiment: Ints  # into SENTIMENTS
    confidence: Ints  # in ten-thousandths
    sentiment_confidence: Ints  # likewise; 0 unless the sentiment was detected

    @classmethod
    def waiting(cls, rows: int) -> Self:
        return cls(np.full(rows, WAITING), *np.zeros((5, rows), np.int64))

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = weights.load(path)
        written, fields = int(arrays.get("format", 1)), list(arrays["spans"].astype(np.int64))
        if written > _FORMAT:
            raise stored.too_new(path)
        if written == 1:  # without the sentiment's confidence
            fields.append(np.zeros_like(fields[0]))
        return cls(*fields)

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            weights.save(
                scratch, {"format": np.array(_FORMAT), "spans": np.array(self.fields(), np.int16)}
            )

    def fields(self) -> list[Ints]:
        return [getattr(self, name) for name in self.__slots__]

    def summary(self) -> str:
        counts = Counter(self.status.tolist())
        return ", ".join(f"{counts[i]:,} {name}" for i, name in enumerate(STATUSES) if counts[i])


def questions(table: Table) -> tuple[list[str], list[Label]]:
    """A column that mostly holds other labels, such as stars, must be explained first."""
    texts, labels = table.column("text"), table.labels()
    table.check_labels(labels)
    return texts, labels


def fill(
    spans: Spans,
    model: Model,
    texts: Sequence[str],
    labels: Sequence[Label],
    advance: Callable[[int], None] = lambda done: None,
) -> Spans:
    """Answer the rows that are waiting, each distinct one once. `advance` gets the rows so far."""
    earliest: dict[tuple[str, Label], int] = {}
    step = _CHUNK if len(model.parts) == 1 else _CHUNK // 32
    for at in range(0, len(texts), step):
        rows = np.arange(at, min(at + step, len(texts)))
        sources = [earliest.setdefault((texts[row], labels[row]), row) for row in rows.tolist()]
        fresh = rows[(rows == sources) & (spans.status[rows] == WAITING)].tolist()
        statuses = [STATUSES.index(_status(texts[row], labels[row])) for row in fresh]
        asked = [row for row, status in zip(fresh, statuses, strict=True) if not status]
        found = model.predict([texts[row] for row in asked], [labels[row] for row in asked])
        spans.status[fresh] = statuses
        spans.status[asked] = [STATUSES.index(p.status) for p in found]
        spans.start[asked], spans.end[asked] = [p.start for p in found], [p.end for p in found]
        spans.sentiment[asked] = [SENTIMENTS.index(p.sentiment) for p in found]
        spans.confidence[asked] = [round(p.confidence * 10_000) for p in found]
        spans.sentiment_confidence[asked] = [
            round(p.sentiment_probabilities.get(p.sentiment, 0) * 10_000) for p in found
        ]
        for field in spans.fields():
            field[rows] = field[sources]
        advance(int(rows[-1]) + 1)
    return spans


def header(table: Table) -> list[str]:
    """The span columns of an earlier output give up their names, and keep their cells."""
    own = table.grid.header
    renamed = columns.distinct([*COLUMNS, *own])[len(COLUMNS) :]
    return [new if old in COLUMNS else old for old, new in zip(own, renamed, strict=True)] + COLUMNS


def rows(table: Table, spans: Spans) -> Iterator[list[Any]]:
    """Each input row, with its span's columns. Ids go out as text, whatever they came in as."""
    ids = table.role("id")
    found = zip(*(field.tolist() for field in spans.fields()), strict=True)
    for row, text, answer in zip(table.grid.rows, table.column("text"), found, strict=True):
        status, start, end, sentiment, confidence, detected = answer
        ends = exports.offsets(text, start, end)
        span = [text[start:end], *ends, SENTIMENTS[sentiment], confidence / 10_000]
        cells = [
            *row,
            *([None] * 5 if status else span),
            STATUSES[status],
            detected / 10_000 or None,
        ]
        if ids is not None and cells[ids] is not None:
            cells[ids] = columns.as_text(cells[ids])
        yield cells


def _status(text: str, label: Label) -> str:
    if not text.strip():
        return "empty"
    if len(text) > MAX_CHARACTERS:
        return "too long"
    return "unknown label" if label == "unknown" else "done"
