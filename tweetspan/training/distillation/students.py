"""From a student's teachers to its examples, with soft targets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tweetspan.recipes import schema
from tweetspan.runtime.inputs import Question
from tweetspan.spans.opinions import TAGS
from tweetspan.spans.pieces import PASSAGE, split
from tweetspan.store import hashes
from tweetspan.store.hashes import Hashes
from tweetspan.training.distillation import auxiliary
from tweetspan.training.distillation.teachers import TeacherReaders, pooled
from tweetspan.training.examples import Example, SoftTargets
from tweetspan.training.progress import Report
from tweetspan.types import SENTIMENTS


@dataclass(frozen=True, slots=True)
class Distillation:
    settings: schema.Teacher
    teachers: tuple[TeacherReaders, ...]
    unlabelled: Sequence[str]

    def inputs(self, texts: Iterable[str]) -> list[object]:
        """All that decides the soft targets, beside the settings and the labelled rows.

        Labelled texts of several passages count too: stored stages may have had in-fold targets.
        """
        long = [text for text in texts if len(text) > PASSAGE and split(text).passages()[1:]]
        readers = ((one.identity, one.rows) for one in self.teachers)
        return [*readers, *self.unlabelled, *map(auxiliary.identity, self._pretrained()), *long]

    def folders(self) -> list[Path]:
        """Where the teachers' answers are stored."""
        return [
            *(one.folder() for one in self.teachers),
            *map(auxiliary.folder, self._pretrained()),
        ]

    def seen(self) -> list[Hashes]:
        return [hashes.of_texts(self.unlabelled), *(one.seen for one in self.teachers)]

    def examples(
        self,
        labelled: Sequence[Example],
        texts: Sequence[str],  # the labelled rows' whole texts
        extra: Sequence[Example],
        device: str,
        report: Report,
    ) -> list[Example]:
        """The teachers are asked here, unless their answers are stored."""
        settings, known = self.settings, [Question(row.pieces, row.sentiment) for row in labelled]
        more = [split(text).passages()[0].pieces for text in self.unlabelled]
        rows = [
            *(replace(row, repeats=settings.repeats) for row in labelled),
            *extra,
            *map(Example, more),
        ]
        others = [row.pieces for row in extra]
        found = pooled(
            [t.soft_targets(known, texts, others, more, device, report) for t in self.teachers]
        )
        if more and settings.auxiliary:
            odds = auxiliary.log_odds(settings.auxiliary, [p.text for p in more], device, report)
            guessed = found["sentiment"][-len(more) :]
            guessed[:] = auxiliary.adjusted(guessed, odds, [row.pieces for row in labelled], more)
        found["embedding"] = (
            auxiliary.embeddings(settings.embedder, [row.pieces for row in rows], device, report)
            if settings.embedder
            else np.zeros((len(rows), 0))
        )
        soft = map(SoftTargets, *(found[name] for name in SoftTargets._fields))
        answered = (
            found[name].reshape(len(rows), -1).any(1) for name in ("sentiment", "chance", "tags")
        )
        kept = (1 - settings.share * np.array(list(answered)).T).tolist()  # of each label's weight
        rows = [
            replace(
                row,
                soft=one,
                sentiment=row.sentiment
                if row.sentiment_weight
                else SENTIMENTS[one.sentiment.argmax()],
                sentiment_weight=row.sentiment_weight * sentiment,
                span_weight=row.span_weight * span,
                tag_weight=row.tag_weight * tags,
            )
            for row, one, (sentiment, span, tags) in zip(rows, soft, kept, strict=True)
        ]
        if settings.spans_only:
            for at, row in enumerate(extra, len(labelled)):
                if row.span_weight:
                    rows[at] = within_label(rows[at])
        return rows

    def _pretrained(self) -> list[schema.Pretrained]:
        classifier = self.settings.auxiliary if self.unlabelled else None
        return [one for one in (classifier, self.settings.embedder) if one]


def within_label(row: Example) -> Example:
    """The teachers' spans within the label or another opinion of its sentiment. The label gets the
    others' probability.

    So another source says where a span may be, and the teachers which is preferred, and how long.
    """
    assert row.soft
    allowed = np.zeros(len(row.pieces), bool)
    if row.tagged:
        allowed |= row.tagged.tags @ [tag.endswith(row.sentiment) for tag in TAGS] > 0
    allowed[row.span[0] : row.span[1] + 1] = True
    barred = np.concatenate([[0], np.cumsum(~allowed)])  # before each piece
    inside = row.soft.chance * (barred[row.soft.last + 1] == barred[row.soft.first])
    share = min(float(inside[SENTIMENTS.index(row.sentiment)].sum(dtype=float)), 1.0)
    soft = row.soft._replace(chance=inside.astype(np.float32) / max(share, 1e-6))
    return replace(row, soft=soft, span_weight=1 - share)


def with_drawn_spans(rows: Sequence[Example], shifted: bool, seed: int) -> list[Example]:
    """For the heads that have no soft target: where no span is labelled, one of the teachers'."""
    found = list(rows)
    for at, draw in enumerate(np.random.default_rng(seed).random(len(rows))):
        if (row := rows[at]).soft and not row.span_weight:
            side = SENTIMENTS.index(row.sentiment)
            totals = row.soft.chance[side].astype(float).cumsum()
            pick = side, np.searchsorted(totals, draw * totals[-1])
            found[at] = row.with_span(int(row.soft.first[pick]), int(row.soft.last[pick]), shifted)
    return found
