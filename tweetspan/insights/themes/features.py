"""What rows are compared by: their sentence embeddings, and TF-IDF over their words."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tweetspan.insights import embeddings, phrases, words
from tweetspan.insights.results import Results
from tweetspan.spans.pieces import Floats, Ints

SAMPLE = 5000  # distinct texts that themes are fitted to; the other rows are then assigned
_CHUNK = 8192  # rows whose features are in memory at once


class Features(NamedTuple):
    meaning: Floats  # (row, dimension), of unit length
    terms: Any  # (row, term), sparse and of unit length


@dataclass(frozen=True, slots=True)
class Space:
    results: Results
    sample: Ints
    fitted: Features  # the sample's
    tfidf: Any

    @classmethod
    def of(cls, results: Results, rows: Ints, also: Sequence[str] = ()) -> Self:
        """Its terms are those that recur in a sample of these rows, and those of `also`."""
        from sklearn.feature_extraction.text import TfidfVectorizer  # type: ignore[import-untyped]

        sample = sampled(results.texts, rows)
        documents = [_row_terms(results, row) for row in sample.tolist()]
        counts = Counter(term for own in documents for term in set(own))
        known = {term for term, count in counts.items() if count > 1}
        known.update([""], *map(_terms, also))  # the vectoriser refuses to have none
        tfidf = TfidfVectorizer(
            analyzer=list, vocabulary=sorted(known), sublinear_tf=True, dtype=np.float32
        )
        fitted = Features(results.embeddings.of(sample), tfidf.fit_transform(documents))
        return cls(results, sample, fitted, tfidf)

    def of_texts(self, texts: Sequence[str]) -> Features:
        return Features(embeddings.of_texts(texts), self.tfidf.transform(map(_terms, texts)))

    def over[T: np.generic](
        self, rows: Ints, assign: Callable[[Features], NDArray[T]]
    ) -> NDArray[T]:
        found = []
        for some in np.split(rows, range(_CHUNK, len(rows), _CHUNK)):
            terms = self.tfidf.transform(_row_terms(self.results, row) for row in some.tolist())
            found.append(assign(Features(self.results.embeddings.of(some), terms)))
        return np.concatenate(found)


def sampled(texts: Sequence[str], rows: Ints) -> Ints:
    """Chosen by a hash of the text, so the rows' order changes nothing. Copies count once."""
    codes = [zlib.crc32(texts[row].encode("utf-8", "replace")) for row in rows.tolist()]
    distinct: dict[str, int] = {}
    for row in rows[np.unique(codes, return_index=True)[1]].tolist():
        distinct.setdefault(" ".join(words.unbroken(texts[row])), row)
        if len(distinct) == SAMPLE:
            break
    return np.array([*distinct.values()], np.int64)


def _terms(text: str) -> list[str]:
    return [words.stem(word) for word in words.tokens(text) if words.names_something(word)]


def _row_terms(results: Results, row: int) -> Iterable[str]:
    """The words of its targets and opinions count twice."""
    text = results.texts[row]
    targets, opinions = phrases.said(text, results.spans, row)
    return _terms(" , ".join([text, *targets, *opinions]))
