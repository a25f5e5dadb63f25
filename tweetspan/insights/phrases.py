"""Which rows have which phrases: their spans, topics, opinions and targets."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, Self

import numpy as np

from tweetspan.insights import words
from tweetspan.insights.extraction import Spans
from tweetspan.insights.groups import Mask
from tweetspan.spans.pieces import Ints
from tweetspan.types import SENTIMENTS, Sentiment

Kind = Literal["spans", "topics", "targets", "opinions"]
Sorting = Literal["both", "count", "lean"]

KINDS: tuple[Kind, ...] = ("spans", "topics", "targets", "opinions")
ORDERS: tuple[Sorting, ...] = ("both", "count", "lean")
_COVERED = 0.6  # a phrase that has this share of a shorter one's tweets takes its place
_PRIOR = 10  # tweets' worth of doubt about a rare phrase's lean


@dataclass(frozen=True, slots=True)
class Phrase:
    phrase: str
    tweets: int  # the rows that have it, with this sentiment
    lean: float  # their share of all the rows that have it


@dataclass(frozen=True, slots=True)
class Mentions:
    """Each pair of a phrase and a row that has it. Inflections go by their commonest form."""

    names: list[str]
    phrase: Ints
    row: Ints

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, int]], least: int = 1) -> Self:
        found = defaultdict[str, list[int]](list)
        for phrase, row in pairs:
            found[phrase].append(row)
        forms = defaultdict[str, list[str]](list)
        for phrase in sorted(found, key=lambda phrase: -len(found[phrase])):
            forms[words.stems(phrase)].append(phrase)
        joined = ((own[0], {row for form in own for row in found[form]}) for own in forms.values())
        kept = {name: sorted(rows) for name, rows in joined if len(rows) >= least}
        return cls(
            list(kept),
            np.repeat(np.arange(len(kept)), [len(rows) for rows in kept.values()]),
            np.array([row for rows in kept.values() for row in rows], np.int64),
        )

    def counts(self, rows: Mask) -> Ints:
        return np.bincount(self.phrase[rows[self.row]], minlength=len(self.names))

    def commonest(self, rows: Mask, limit: int) -> dict[str, int]:
        counts = self.counts(rows)
        present = np.flatnonzero(counts)
        best = present[np.argsort(-counts[present], kind="stable")[:limit]]
        return {self.names[at]: int(counts[at]) for at in best}

    def having(self, phrase: str, rows: Mask) -> Mask:
        found = np.zeros_like(rows)
        if phrase in self.names:
            found[self.row[self.phrase == self.names.index(phrase)]] = True
        return found & rows


@dataclass(frozen=True)
class PhraseIndex:
    """Each kind of phrase is indexed when it is first asked for."""

    texts: Sequence[str]
    spans: Spans

    @cached_property
    def _indexed(self) -> dict[Kind, Mentions]:
        return {}

    def mentions(self, kind: Kind) -> Mentions:
        if kind not in self._indexed:
            rare = kind == "topics" and len(self.texts) >= 100
            self._indexed[kind] = Mentions.of(self._pairs(kind), 2 if rare else 1)
        return self._indexed[kind]

    def top(
        self, kind: Kind, sentiment: Sentiment, rows: Mask, order: Sorting = "both", limit: int = 20
    ) -> list[Phrase]:
        """`both` ranks by how many standard errors a count is above the usual share."""
        mentions, chosen = self.mentions(kind), rows & (self.spans.status == 0)
        alike = chosen & (self.spans.sentiment == SENTIMENTS.index(sentiment))
        counts, totals = mentions.counts(alike), mentions.counts(chosen)
        usual = (alike.sum() + 1) / (chosen.sum() + 2)
        scores = {
            "count": counts,
            "lean": (counts + _PRIOR * usual) / (totals + _PRIOR),
            "both": (counts - usual * totals) / np.sqrt(totals + _PRIOR),
        }[order]
        present = np.flatnonzero(counts)
        best = present[np.argsort(-scores[present], kind="stable")][: 4 * limit]
        names = mentions.names
        found = [Phrase(names[i], int(counts[i]), float(counts[i] / totals[i])) for i in best]
        return (_without_repeats(found) if kind == "topics" else found)[:limit]

    @cached_property
    def _spelling(self) -> dict[str, str]:
        return words.spellings(Counter(t for text in self.texts for t in words.tokens(text)))

    def _pairs(self, kind: Kind) -> Iterator[tuple[str, int]]:
        for row in self.spans.done().tolist():
            text = self.texts[row]
            if kind == "topics":
                plain = [self._spelling.get(token, token) for token in words.tokens(text)]
                yield from ((topic, row) for topic in words.topics(plain))
            elif kind == "spans":
                span = text[self.spans.start[row] : self.spans.end[row]]
                yield " ".join(self._spelling.get(t, t) for t in words.unbroken(span)) or span, row
            else:
                targets, opinions = said(text, self.spans, row)
                found = map(_plain, targets if kind == "targets" else opinions)
                yield from ((phrase, row) for phrase in found if phrase)


def said(text: str, spans: Spans, row: int) -> tuple[list[str], list[str]]:
    """The targets and the opinions that agree with a row's sentiment, or else its span."""
    sentiment, found = int(spans.sentiment[row]), spans.opinions[row]
    neutral = SENTIMENTS[sentiment] == "neutral"
    if found is None:
        return [], [] if neutral else [text[spans.start[row] : spans.end[row]]]
    agreeing = [one for one in found if neutral or one.sentiment == sentiment]
    targets = [text[one.target_start : one.target_end] for one in agreeing if one.target_end]
    return targets, [text[one.start : one.end] for one in agreeing]


@lru_cache(maxsize=1 << 16)
def _plain(phrase: str) -> str:
    return " ".join(words.unbroken(phrase))


def _without_repeats(found: list[Phrase]) -> list[Phrase]:
    """Of "hold" and "on hold", the longer stays if it has most of the tweets."""
    return [
        short
        for short in found
        if not any(
            long is not short
            and f" {short.phrase} " in f" {long.phrase} "
            and long.tweets >= _COVERED * short.tweets
            for long in found
        )
    ]
