"""What goes into a model and what comes out."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from tweetspan.errors import TweetspanError, unknown

type Sentiment = Literal["negative", "neutral", "positive"]
type Answer = Literal["words", "kaggle"]
type Span = tuple[int, int]  # half-open character offsets into the untouched text

SENTIMENTS: tuple[Sentiment, ...] = ("negative", "neutral", "positive")
ANSWERS: tuple[Answer, ...] = ("words", "kaggle")
DEVICES = ("auto", "cpu", "cuda", "mps")
MAX_CHARACTERS = 25_000
NOT_ENGLISH = "This text is not English, and the models read nothing else, so it has no answer."


def parse_sentiment(value: object) -> Sentiment:
    for sentiment in SENTIMENTS:
        if isinstance(value, str) and value.strip().lower() == sentiment:
            return sentiment
    raise unknown("sentiment", value, SENTIMENTS)


def check_text(text: object) -> str:
    if not isinstance(text, str):
        raise TweetspanError(f"A text must be a string, not {text!r:.40}.")
    if len(text) > MAX_CHARACTERS:
        raise TweetspanError(
            f"This text has {len(text):,} characters and the limit is {MAX_CHARACTERS:,}. "
            "Split it into shorter parts."
        )
    return text


@dataclass(frozen=True, slots=True)
class Tweet:
    """A labelled row."""

    text: str
    sentiment: Sentiment
    span: Span


@dataclass(frozen=True, slots=True)
class Candidate:
    selected_text: str
    start: int
    end: int
    confidence: float
    scores: dict[str, float]


@dataclass(frozen=True, slots=True)
class Prediction:
    """An answer for one text: `text[start:end] == selected_text`."""

    text: str
    selected_text: str
    start: int
    end: int
    sentiment: Sentiment
    confidence: float  # the span's expected Jaccard, times a detected sentiment's probability
    candidates: tuple[Candidate, ...]  # best first; the first is the answer
    detected: bool  # False when the caller gave the sentiment
    sentiment_probabilities: dict[Sentiment, float]  # empty unless detected
    answer: Answer
    status: Literal["done", "empty", "not English"] = "done"  # only "done" has a span

    @classmethod
    def of(
        cls,
        text: str,
        sentiment: Sentiment,
        candidates: tuple[Candidate, ...],
        answer: Answer,
        detected: bool = False,
        probabilities: dict[Sentiment, float] | None = None,
    ) -> "Prediction":
        best = candidates[0] if candidates else Candidate("", 0, 0, 0.0, {})
        return cls(
            text=text,
            selected_text=best.selected_text,
            start=best.start,
            end=best.end,
            sentiment=sentiment,
            confidence=best.confidence,
            candidates=candidates,
            detected=detected,
            sentiment_probabilities=probabilities or {},
            answer=answer,
            status="done" if candidates else "empty",
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
