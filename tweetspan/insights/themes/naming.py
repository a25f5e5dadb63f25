"""Name clusters by the phrases that set them apart, and join those that get the same one."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from tweetspan.insights import phrases, words
from tweetspan.insights.phrases import Mentions
from tweetspan.insights.results import Results
from tweetspan.insights.wordlists import FUNCTION
from tweetspan.spans.pieces import Floats, Ints

_EXAMPLES = 15  # phrases in a description
_IN_NAME = 3
_LESSER = 0.3  # a name takes in phrases with this share of its first one's score
_SUBJECT = 0.8  # and those in this share of its rows, though other themes have them too
_COVERED = 0.5  # "customer service" stands for "service" if it has this share of its rows


@dataclass(frozen=True, slots=True)
class Namer:
    mentions: Mentions  # by place in the sample
    weights: Floats  # by phrase: more for those that opinions are, or are about

    @classmethod
    def of(cls, results: Results, sample: Ints) -> Self:
        texts = [words.tokens(results.texts[row]) for row in sample.tolist()]
        spelling = words.spellings(Counter(token for text in texts for token in text))
        pairs = (
            (topic, place)
            for place, text in enumerate(texts)
            for topic in words.topics([spelling.get(token, token) for token in text])
        )
        marked = Counter[str]()
        for row in sample.tolist():
            targets, opinions = phrases.said(results.texts[row], results.spans, row)
            tokens = words.tokens(" , ".join([*targets, *opinions]))
            marked.update(set(map(words.stems, words.topics(tokens))))
        mentions = Mentions.of(pairs, 2 if len(sample) > 30 else 1)
        uses = mentions.counts(np.ones(len(sample), bool))
        shares = np.array([marked[words.stems(name)] for name in mentions.names]) / uses
        return cls(mentions, 0.4 + np.minimum(shares, 0.6))

    def phrases(self, clusters: Ints, cluster: int) -> dict[str, float]:
        """Best first: frequent inside it, rare outside, and with no word twice."""
        own, names = clusters == cluster, self.mentions.names
        inside, outside = self.mentions.counts(own), self.mentions.counts(~own)
        share, elsewhere = inside / own.sum(), outside / (int((~own).sum()) or 1)
        scores = self.weights * (share - elsewhere) * inside / (inside + outside + 1)
        best = [at for at in np.argsort(-scores, kind="stable")[:80] if scores[at] > 0]
        parts = {at: set(words.stems(names[at]).split()) for at in best}
        found, used = {}, set[str]()
        for at in best:
            longer = [
                b for b in best if parts[b] > parts[at] and inside[b] >= _COVERED * inside[at]
            ]
            chosen = next((b for b in longer if not parts[b] & used), at)
            if not parts[at] & used:
                found[names[chosen]] = float(scores[at])
                used |= {words.stem(w) for w in names[chosen].split() if w not in FUNCTION}
        return found

    def joined(self, clusters: Ints) -> Ints:
        """Two themes that lead with one phrase are one to a reader. Numbered from the largest."""
        first: dict[str, int] = {}
        into = np.arange(clusters.max() + 1)
        for cluster in np.unique(clusters).tolist():
            lead = next(iter(self.phrases(clusters, cluster)), "")
            into[cluster] = first.setdefault(lead, cluster)
        sizes = np.bincount(into[clusters], minlength=len(into))
        return np.argsort(np.argsort(-sizes, kind="stable"))[into[clusters]]

    def described(self, clusters: Ints, cluster: int) -> tuple[str, str]:
        """Its name, and example words."""
        found = self.phrases(clusters, cluster)
        least = _LESSER * max(found.values(), default=0)
        own = clusters == cluster
        shares = dict(zip(self.mentions.names, self.mentions.counts(own) / own.sum(), strict=True))
        named = [p for p in found if found[p] >= least or shares[p] >= _SUBJECT]
        name = ", ".join([phrase[:30] for phrase in named][:_IN_NAME])
        return name.capitalize() or "General", ", ".join([p[:60] for p in found][:_EXAMPLES])
