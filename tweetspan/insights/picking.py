"""Which of a file's texts to label next.

A text's hash sets aside a random fifth of the file. Those texts are offered in random order and
are never trained on, since a model cannot be tested fairly on the texts that it found hardest.
Each of the others is the best in a window that slides along the shuffled file, so a pick costs the
same in a file of any size.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import compress, islice

import numpy as np
from numpy.typing import NDArray

from tweetspan.pipeline import Model
from tweetspan.pipeline.trace import Trace
from tweetspan.spans.language import is_foreign
from tweetspan.spans.pieces import Floats
from tweetspan.store import hashes

HELD_OUT_EVERY = 5
_WINDOW = 400  # candidates for a pick: about two seconds' work for `fast`
_GROWTH = 15  # candidates for each text taken, until then, so that a new file opens at once
_STRIDE = 10  # texts by which the window moves with each label
_RECENT = 200  # of the texts already taken, those that a pick is to be unlike
_SPLIT_SEED = 2**32  # apart from any that shuffles


class Scores:
    """What a model makes of texts. It reads each one once."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._known: dict[str, tuple[float, Floats]] = {}

    def of(self, texts: Sequence[str]) -> tuple[Floats, Floats]:
        """(text,) uncertainties and (text, dimension) embeddings, empty without that head."""
        new = [text for text in texts if text not in self._known]
        found = self._model.run([(text, None) for text in new], _uncertainty_and_embedding)
        self._known.update(zip(new, found, strict=True))
        uncertainties, embeddings = zip(*(self._known[text] for text in texts), strict=True)
        return np.array(uncertainties), np.array(embeddings)


def at_random(scores: Scores, candidates: Sequence[str], recent: Sequence[str]) -> str:
    return candidates[0]


def uncertain_and_unlike(scores: Scores, candidates: Sequence[str], recent: Sequence[str]) -> str:
    """By uncertainty times the cosine distance to the nearest recent text."""
    uncertainty, embeddings = scores.of([*candidates, *recent])
    count = len(candidates)
    nearest = (embeddings[:count] @ embeddings[count:].T).max(1, initial=0)
    return candidates[int((uncertainty[:count] * (1 - nearest)).argmax())]


type Order = Callable[[Scores, Sequence[str], Sequence[str]], str]
ORDER: Order = uncertain_and_unlike  # the page's; benchmarks/labelling.py sets it against random


class Picker:
    """Its picks depend on nothing but what is taken, so they are the same after a restart."""

    def __init__(
        self, texts: Sequence[str], scores: Scores, order: Order = ORDER, seed: int = 0
    ) -> None:
        mixed = shuffled(texts, seed)
        held = held_out(mixed)
        self._to_test, self._to_train = list(compress(mixed, held)), list(compress(mixed, ~held))
        self._scores, self._order, self._is_foreign = scores, order, cache(is_foreign)

    def pick(self, taken: Collection[str]) -> str | None:
        """`taken` runs from the oldest to the latest. None if no English text is left."""
        if (len(taken) + 1) % HELD_OUT_EVERY:
            return self._for_training(taken) or self._for_testing(taken)
        return self._for_testing(taken) or self._for_training(taken)

    def _for_testing(self, taken: Collection[str]) -> str | None:
        return next(self._free(self._to_test, taken), None)

    def _for_training(self, taken: Collection[str]) -> str | None:
        texts, start = self._to_train, _STRIDE * len(taken)
        around = (texts[row % len(texts)] for row in range(start, start + len(texts)))
        window = min(_WINDOW, _GROWTH * (len(taken) + 4))
        if not (candidates := list(islice(self._free(around, taken), window))):
            return None
        recent = list(taken)[-_RECENT:]
        return self._order(self._scores, candidates, list(compress(recent, ~held_out(recent))))

    def _free(self, texts: Iterable[str], taken: Collection[str]) -> Iterator[str]:
        return (text for text in texts if text not in taken and not self._is_foreign(text))


def held_out(texts: Sequence[str]) -> NDArray[np.bool_]:
    return hashes.of_texts(texts, _SPLIT_SEED) % HELD_OUT_EVERY == 0


def shuffled(texts: Sequence[str], seed: int = 0) -> list[str]:
    return [texts[row] for row in np.argsort(hashes.of_texts(texts, seed), kind="stable").tolist()]


def _uncertainty_and_embedding(trace: Trace) -> tuple[float, Floats]:
    """Uncertainty is 1 less the margin between the two likeliest sentiments."""
    first, second, *_ = *sorted(trace.reading.probabilities.values(), reverse=True), 1, 0
    embedding = trace.reading.detection.embedding()
    return 1 - (first - second), np.zeros(0, np.float32) if embedding is None else embedding
