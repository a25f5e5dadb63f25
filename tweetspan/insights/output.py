"""A user's table as it is written out again, with what was found in each row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tweetspan.insights.extraction import SCALE, STATUSES, Spans
from tweetspan.tables import Table, columns, exports
from tweetspan.types import SENTIMENTS, Opinion

_SPAN = "text", "start", "end", "sentiment", "confidence", "status", "sentiment_confidence"
_OPINION = "text", "start", "end", "sentiment", "confidence", "target", "target_start", "target_end"
COLUMNS = [f"span_{name}" for name in (*_SPAN, "opinions", "opinions_summary")]
OPINION_COLUMNS = ["span_row", *(f"span_opinion_{name}" for name in _OPINION)]


@dataclass(frozen=True, slots=True)
class Output:
    table: Table
    per_opinion: bool = False
    with_themes: bool = False

    def header(self) -> list[str]:
        """The span columns of an earlier output give up their names, and keep their cells."""
        added = [*COLUMNS, "span_theme"] if self.with_themes else [*COLUMNS]
        added += OPINION_COLUMNS if self.per_opinion else []
        own = self.table.grid.header
        renamed = columns.distinct([*added, *own])[len(added) :]
        return [new if old in added else old for old, new in zip(own, renamed, strict=True)] + added

    def rows(self, spans: Spans, themes: Sequence[str | None] = ()) -> Iterator[list[Any]]:
        """Ids go out as text, whatever they came in as. A row with no opinion is still a row."""
        ids, texts = self.table.role("id"), self.table.column("text")
        answers = zip(*(field.tolist() for field in spans.fields()), strict=True)
        for row, (text, answer) in enumerate(zip(texts, answers, strict=True)):
            cells, opinions = [*self.table.grid.rows[row]], spans.opinions_in(row, text)
            if ids is not None and cells[ids] is not None:
                cells[ids] = columns.as_text(cells[ids])
            cells += _span_cells(text, answer)
            listed = [_opinion_fields(text, one, own_cells=False) for one in opinions]
            cells += [None if spans.opinions[row] is None else listed, summary(opinions) or None]
            if self.with_themes:
                cells.append(themes[row])
            if not self.per_opinion:
                yield cells
                continue
            each = [_opinion_fields(text, one, own_cells=True) for one in opinions]
            for fields in each or [{}]:
                yield [*cells, row + 1, *map(fields.get, _OPINION)]


def summary(opinions: Sequence[Opinion]) -> str:
    """As in "food: Great (positive); wait: awful (negative)"."""
    return "; ".join(
        f"{one.target}: {one.text} ({one.sentiment})"
        if one.target
        else f"{one.text} ({one.sentiment})"
        for one in opinions
    )


def _span_cells(text: str, answer: Sequence[int]) -> list[Any]:
    status, start, end, sentiment, confidence, detected = answer
    if status:
        return [*[None] * 5, STATUSES[status], None]
    span = [text[start:end], *exports.offsets(text, start, end)]
    return [*span, SENTIMENTS[sentiment], confidence / SCALE, "done", detected / SCALE or None]


def _opinion_fields(text: str, one: Opinion, own_cells: bool) -> dict[str, Any]:
    """Words first, for those who read the cell."""
    start, end = exports.offsets(text, one.start, one.end, own_cells)
    target = exports.offsets(text, *one.target_span, own_cells) if one.target_span else (None, None)
    return {
        "text": one.text,
        "target": one.target,
        "sentiment": one.sentiment,
        "confidence": one.confidence,
        "start": start,
        "end": end,
        "target_start": target[0],
        "target_end": target[1],
    }
