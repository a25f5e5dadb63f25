"""A span and the opinions, or the reason for none, for every row of a user's table."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from tweetspan.insights import embeddings
from tweetspan.insights.embeddings import Embeddings, Quantised
from tweetspan.pipeline import Model
from tweetspan.pipeline.steps import Asked
from tweetspan.pipeline.trace import Trace
from tweetspan.spans.language import is_foreign
from tweetspan.spans.pieces import Ints
from tweetspan.store import stored, weights
from tweetspan.store.atomic import replacing
from tweetspan.tables import Label, Table
from tweetspan.types import MAX_CHARACTERS, SENTIMENTS, Opinion, Prediction

STATUSES = ("done", "empty", "too long", "unknown label", "not English")
WAITING = -1
SCALE = 10_000  # of a stored confidence
_FORMAT = 3
_CHUNK = 4096  # rows between reports of progress, for a model as quick as `fast`


class StoredOpinion(NamedTuple):
    """An opinion without its text."""

    start: int
    end: int
    sentiment: int  # into SENTIMENTS
    confidence: int  # in ten-thousandths
    target_start: int  # both 0 if it has no target
    target_end: int

    @classmethod
    def of(cls, one: Opinion) -> Self:
        sentiment, confidence = SENTIMENTS.index(one.sentiment), round(one.confidence * SCALE)
        return cls(one.start, one.end, sentiment, confidence, *(one.target_span or (0, 0)))

    def in_text(self, text: str) -> Opinion:
        target = (self.target_start, self.target_end) if self.target_end else None
        sentiment = SENTIMENTS[self.sentiment]
        return Opinion.of(text, (self.start, self.end), sentiment, self.confidence / SCALE, target)


@dataclass(frozen=True, slots=True)
class Spans:
    """One entry for each row. All but the status are 0 unless the row is done."""

    status: Ints  # into STATUSES, or WAITING
    start: Ints
    end: Ints
    sentiment: Ints  # into SENTIMENTS
    confidence: Ints  # in ten-thousandths
    sentiment_confidence: Ints  # likewise; 0 unless the sentiment was detected
    opinions: list[tuple[StoredOpinion, ...] | None]  # None where none were sought

    @classmethod
    def waiting(cls, rows: int) -> Self:
        return cls._of([np.full(rows, WAITING), *np.zeros((5, rows), np.int64)], [None] * rows)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays = weights.load(path)
        written, fields = int(arrays.get("format", 1)), list(arrays["spans"].astype(np.int64))
        if written > _FORMAT:
            raise stored.too_new(path)
        if written == 1:  # without the sentiment's confidence
            fields.append(np.zeros_like(fields[0]))
        if written < 3:  # without opinions
            return cls._of(fields, [None] * len(fields[0]))
        flat, counts = map(StoredOpinion._make, arrays["opinions"].tolist()), arrays["counts"]
        return cls._of(fields, [None if n < 0 else (*islice(flat, n),) for n in counts.tolist()])

    @classmethod
    def _of(cls, fields: list[Ints], opinions: list[tuple[StoredOpinion, ...] | None]) -> Self:
        status, start, end, sentiment, confidence, detected = fields
        return cls(status, start, end, sentiment, confidence, detected, opinions)

    def save(self, path: Path) -> None:
        arrays = {
            "spans": self.fields(),
            "counts": [-1 if own is None else len(own) for own in self.opinions],
            "opinions": [one for own in self.opinions for one in own or ()],
            "format": _FORMAT,
        }
        with replacing(path) as scratch:
            weights.save(scratch, {name: np.array(v, np.int16) for name, v in arrays.items()})

    def fields(self) -> list[Ints]:
        span = [self.start, self.end, self.sentiment, self.confidence]
        return [self.status, *span, self.sentiment_confidence]

    def done(self) -> Ints:
        return np.flatnonzero(self.status == 0)

    def has_opinions(self) -> bool:
        """Whether they were sought: by a model with that head, since results have held them."""
        return any(own is not None for own in self.opinions)

    def opinions_in(self, row: int, text: str) -> list[Opinion]:
        return [one.in_text(text) for one in self.opinions[row] or ()]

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
    embedded: Embeddings | None = None,
) -> Spans:
    """Answer the rows that are waiting, each distinct one once. `advance` gets the rows so far.

    `embedded` is filled too, in the same pass if the model is the one that embeds.
    """
    same_pass = embedded is not None and model.manifest.hash == embeddings.embedder_hash()

    def keep(trace: Trace) -> tuple[Prediction, Quantised | None]:
        return trace.prediction, embeddings.of_trace(trace) if same_pass else None

    earliest: dict[tuple[str, Label], int] = {}
    step, finds_opinions = _CHUNK if len(model.parts) == 1 else _CHUNK // 32, model.finds_opinions
    for at in range(0, len(texts), step):
        rows = np.arange(at, min(at + step, len(texts)))
        sources = [earliest.setdefault((texts[row], labels[row]), row) for row in rows.tolist()]
        asked: dict[int, Asked] = {}
        for row in rows[(rows == sources) & (spans.status[rows] == WAITING)].tolist():
            text, label = texts[row], labels[row]
            if (status := _status(text, label)) == "done" and label != "unknown":
                asked[row] = text, label
            else:
                spans.status[row] = STATUSES.index(status)
        for row, (found, vector) in zip(asked, model.run([*asked.values()], keep), strict=True):
            _record(spans, row, found, finds_opinions)
            if embedded is not None and vector is not None:
                embedded.vectors[row] = vector
        for field in spans.fields():
            field[rows] = field[sources]
        spans.opinions[at : at + step] = [spans.opinions[source] for source in sources]
        if embedded is not None:
            embedded.complete(texts, np.unique(np.array(sources)[spans.status[rows] == 0]))
            embedded.vectors[rows] = embedded.vectors[sources]
        advance(int(rows[-1]) + 1)
    return spans


def _record(spans: Spans, row: int, found: Prediction, with_opinions: bool) -> None:
    spans.status[row] = STATUSES.index(found.status)
    if found.status != "done":
        return
    spans.start[row], spans.end[row] = found.start, found.end
    spans.sentiment[row] = SENTIMENTS.index(found.sentiment)
    spans.confidence[row] = round(found.confidence * SCALE)
    detected = found.sentiment_probabilities.get(found.sentiment, 0)
    spans.sentiment_confidence[row] = round(detected * SCALE)
    if with_opinions:
        spans.opinions[row] = tuple(map(StoredOpinion.of, found.opinions))


def _status(text: str, label: Label) -> str:
    if not text.strip():
        return "empty"
    if len(text) > MAX_CHARACTERS:
        return "too long"
    if label == "unknown":
        return "unknown label"
    return "not English" if is_foreign(text) else "done"
