"""What people feel, from their spans, and what about, from the words in and around them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, Self

import numpy as np
import regex
from numpy.typing import NDArray

from tweetspan.insights.extraction import Spans
from tweetspan.insights.wordlists import FEELING, FUNCTION, OPENERS
from tweetspan.spans.pieces import Ints
from tweetspan.types import SENTIMENTS, Sentiment

Kind = Literal["spans", "topics"]
Sorting = Literal["both", "count", "lean"]
Mask = NDArray[np.bool_]

ORDERS: tuple[Sorting, ...] = ("both", "count", "lean")
AROUND = 80  # characters on each side of the span in which topics are sought
_UNSAID = regex.compile(r"(?i)^\s*rt\s+(?=@)|https?://\S+|www\.\S+|(?<!\w)@\w+:?|&(?:amp|lt|gt);")
_TOKEN = regex.compile(r"[\p{L}\p{N}][\w']*|[:;]-?[()]|\p{Extended_Pictographic}|[.,!?;:()\"]")
_APOSTROPHES = str.maketrans(dict.fromkeys("`´‘’ʼ", "'"))
_STRETCH = re.compile(r"([a-z])\1{2,}")
_RUN = re.compile(r"([a-z])\1+")
_BREAKS = frozenset('.,!?;:()"')
_COVERED = 0.6  # a phrase that has this share of a shorter one's tweets takes its place
_PRIOR = 10  # tweets' worth of doubt about a rare phrase's lean


@dataclass(frozen=True, slots=True)
class Phrase:
    phrase: str
    tweets: int  # distinct ones, with this sentiment
    lean: float  # their share of all the tweets with the phrase


@dataclass(frozen=True, slots=True)
class Mentions:
    """Which rows have which phrases."""

    numbers: dict[str, int]
    phrase: Ints
    row: Ints

    @classmethod
    def of(cls, found: dict[str, list[int]], least: int) -> Self:
        kept = {name: rows for name, rows in found.items() if len(rows) >= least}
        return cls(
            {name: number for number, name in enumerate(kept)},
            np.repeat(np.arange(len(kept)), [len(rows) for rows in kept.values()]),
            np.array([row for rows in kept.values() for row in rows], np.int64),
        )

    def counts(self, rows: Mask) -> Ints:
        return np.bincount(self.phrase[rows[self.row]], minlength=len(self.numbers))

    def rows(self, phrase: str) -> Ints:
        return self.row[self.phrase == self.numbers.get(phrase, -1)]


@dataclass(frozen=True)
class PhraseIndex:
    """A file's answered rows. Retweets and other copies count once in any selection of rows."""

    sentiment: Ints  # -1 where the row has no span
    original: Ints  # the first row with the same words and sentiment
    mentions: dict[Kind, Mentions]

    @classmethod
    def of(cls, texts: Sequence[str], spans: Spans) -> Self:
        sentiment = np.where(spans.status == 0, spans.sentiment, -1)
        original, firsts = np.arange(len(texts)), dict[tuple[str, int], int]()
        vocabulary = Counter[str]()
        for row in np.flatnonzero(sentiment >= 0).tolist():
            tokens = _tokens(texts[row])
            said = " ".join(token for token in tokens if token not in _BREAKS)
            original[row] = firsts.setdefault((said, int(sentiment[row])), row)
            vocabulary.update(tokens if original[row] == row else ())

        spelling = _spellings(vocabulary)
        found: dict[Kind, dict[str, list[int]]] = {
            k: defaultdict(list) for k in ("spans", "topics")
        }
        for row in firsts.values():
            text, start, end = texts[row], int(spans.start[row]), int(spans.end[row])
            span = [spelling.get(t, t) for t in _tokens(text[start:end]) if t not in _BREAKS]
            found["spans"][" ".join(span) or text[start:end]].append(row)
            near = [spelling.get(token, token) for token in _tokens(_around(text, start, end))]
            for topic in dict.fromkeys(_topics(near)):
                found["topics"][topic].append(row)
        _join_plurals(found["topics"])
        mentions: dict[Kind, Mentions] = {
            "spans": Mentions.of(found["spans"], 1),
            "topics": Mentions.of(found["topics"], 1 if len(firsts) < 100 else 2),
        }
        return cls(sentiment, original, mentions)

    @cached_property
    def copies(self) -> Ints:
        """For each original, how many rows it stands for."""
        return np.bincount(self.original, minlength=len(self.original))

    def distinct(self, rows: Mask | None = None) -> Mask:
        """The originals of these rows."""
        kept = np.zeros(len(self.original), bool)
        kept[self.original if rows is None else self.original[rows]] = True
        return kept & (self.sentiment >= 0)

    def totals(self, rows: Mask | None = None) -> dict[Sentiment, int]:
        counts = np.bincount(self.sentiment[self.distinct(rows)], minlength=len(SENTIMENTS))
        return dict(zip(SENTIMENTS, counts.tolist(), strict=True))

    def top(
        self,
        kind: Kind,
        sentiment: Sentiment,
        rows: Mask | None = None,
        order: Sorting = "both",
        limit: int = 20,
    ) -> list[Phrase]:
        """`both` ranks by how many standard errors a count is above the usual share."""
        mentions, chosen = self.mentions[kind], self.distinct(rows)
        alike = chosen & (self.sentiment == SENTIMENTS.index(sentiment))
        counts, totals = mentions.counts(alike), mentions.counts(chosen)
        usual = (alike.sum() + 1) / (chosen.sum() + 2)
        scores = {
            "count": counts,
            "lean": (counts + _PRIOR * usual) / (totals + _PRIOR),
            "both": (counts - usual * totals) / np.sqrt(totals + _PRIOR),
        }[order]
        names = list(mentions.numbers)
        present = np.flatnonzero(counts)
        best = present[np.argsort(-scores[present], kind="stable")][: 4 * limit]
        found = [Phrase(names[i], int(counts[i]), float(counts[i] / totals[i])) for i in best]
        return (_without_repeats(found) if kind == "topics" else found)[:limit]

    def tweets(self, kind: Kind, phrase: str, rows: Mask | None = None) -> Ints:
        found = self.mentions[kind].rows(phrase)
        return found[self.distinct(rows)[found]]


def pattern(topic: str) -> regex.Pattern[str]:
    """Finds a topic in an untouched text, in any case, stretched or plural."""
    words = (
        "".join("['`´‘’ʼ]" if c == "'" else f"{regex.escape(c)}+" for c in word)
        for word in topic.split()
    )
    return regex.compile(r"(?i)(?<!\w)" + r"\W+".join(words) + r"s?(?!\w)")


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(_UNSAID.sub(" , ", text).lower().translate(_APOSTROPHES))


def _around(text: str, start: int, end: int) -> str:
    low = text.rfind(" ", 0, max(start - AROUND, 0)) + 1
    high = text.find(" ", end + AROUND)
    return text[low : high if high >= 0 else None]


def _spellings(vocabulary: Counter[str]) -> dict[str, str]:
    """Each stretched word's commonest plain spelling here: "gooood" is "good", "sooo" is "so"."""
    plain = defaultdict(list)
    for word, _ in vocabulary.most_common():
        if not _STRETCH.search(word):
            plain[_RUN.sub(r"\1", word)].append(word)
    spelling = {}
    for word in filter(_STRETCH.search, vocabulary):
        fits = re.compile(_STRETCH.sub(r"\1{1,2}", word)).fullmatch
        options = [*plain[_RUN.sub(r"\1", word)], *sorted(FEELING), _STRETCH.sub(r"\1", word)]
        spelling[word] = next(filter(fits, options))
    return spelling


def _topics(tokens: Sequence[str]) -> Iterator[str]:
    """Runs of up to three naming words, perhaps after an opener."""
    run: list[str] = []
    for token in tokens:
        if _names_something(token):
            run.append(token)
            for size in range(1, min(len(run), 3) + 1):
                yield " ".join(run[-size:])
        else:
            run = [token] if token in OPENERS else []


@lru_cache(maxsize=1 << 16)
def _names_something(token: str) -> bool:
    return len(token) > 1 and token[0].isalpha() and token not in FUNCTION and token not in FEELING


def _join_plurals(topics: dict[str, list[int]]) -> None:
    """Only where the singular is no rarity, so that "news" does not vanish into "new"."""
    for plural in [name for name in topics if name.endswith("s") and name[:-1] in topics]:
        if not plural.endswith(("ss", "news")) and 10 * len(topics[plural[:-1]]) >= len(
            topics[plural]
        ):
            topics[plural[:-1]] = sorted({*topics[plural[:-1]], *topics.pop(plural)})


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
