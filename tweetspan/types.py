"""What goes into a model and what comes out."""

from dataclasses import asdict, dataclass, replace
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
    """A row that is labelled with a sentiment and a span."""

    text: str
    sentiment: Sentiment
    span: Span


@dataclass(frozen=True, slots=True)
class Opinion:
    """`text[start:end]` of the post is `text`. The three target fields are None together."""

    text: str
    start: int
    end: int
    sentiment: Sentiment  # negative or positive
    confidence: float
    target: str | None  # what it is about, if the post names that
    target_start: int | None
    target_end: int | None

    @classmethod
    def of(
        cls, post: str, span: Span, sentiment: Sentiment, confidence: float, target: Span | None
    ) -> "Opinion":
        about = (post[slice(*target)], *target) if target else (None, None, None)
        return cls(post[slice(*span)], *span, sentiment, confidence, *about)

    @property
    def target_span(self) -> Span | None:
        start, end = self.target_start, self.target_end
        return None if start is None or end is None else (start, end)


@dataclass(frozen=True, slots=True)
class Post:
    """A row with whichever labels it has."""

    text: str
    sentiment: Sentiment | None = None
    span: Span | None = None
    opinions: tuple[Opinion, ...] | None = None  # empty if it is labelled as having none
    source: str = ""  # rows of one source share their labellers' habits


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
    opinions: tuple[Opinion, ...] = ()  # in text order; none from a model without that head

    @classmethod
    def of(
        cls,
        text: str,
        sentiment: Sentiment,
        candidates: tuple[Candidate, ...],
        answer: Answer,
        detected: bool = False,
        probabilities: dict[Sentiment, float] | None = None,
        opinions: tuple[Opinion, ...] = (),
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
            opinions=opinions,
        )

    @classmethod
    def not_english(cls, text: str, given: Sentiment | None, answer: Answer) -> "Prediction":
        return replace(
            cls.of(text, given or "neutral", (), answer, not given), status="not English"
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
