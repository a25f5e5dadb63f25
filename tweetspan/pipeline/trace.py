"""The records that a text passes through. Each step takes one and returns the next."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tweetspan.spans.decode import Proposal
from tweetspan.spans.opinions import Tagged
from tweetspan.spans.outputs import PassageOutputs, ReaderOutput, mean, mean_head
from tweetspan.spans.pieces import Floats, Passage
from tweetspan.types import Prediction, Sentiment, Span


@dataclass(frozen=True, slots=True)
class Detection:
    """A text's passages, as read with the sentiment hidden."""

    text: str
    passages: tuple[Passage, ...]  # none for a blank text
    outputs: tuple[Mapping[str, ReaderOutput], ...] = ()  # by passage, then reader; if it was read
    probabilities: Floats | None = None  # (passage, sentiment)
    tagged: tuple[Tagged, ...] = ()  # by passage, if a reader has the opinion head

    def embedding(self) -> Floats | None:
        """Of unit length: the mean of its passages'. None if no reader has the embedding head."""
        each = [found for one in self.outputs if (found := mean_head(one, "embedding")) is not None]
        return mean(each) / np.linalg.norm(mean(each)) if each else None


@dataclass(frozen=True, slots=True)
class Reading:
    """The networks' outputs for the passages in which the span is sought."""

    detection: Detection
    sentiment: Sentiment
    probabilities: Mapping[Sentiment, float]  # empty unless the sentiment was detected
    detected: bool
    passages: tuple[PassageOutputs, ...] = ()  # none for a text that is answered whole
    exited: bool = False  # whether those are the detectors' alone, by early exit


@dataclass(frozen=True, slots=True)
class Trace:
    """All that went into one prediction."""

    reading: Reading
    proposals: tuple[Proposal, ...]  # one for each candidate, unless the text is answered whole
    missed: tuple[Span, ...]  # those that came next, if they were asked for
    prediction: Prediction
