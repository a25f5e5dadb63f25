"""What annotation tools have in common: a text, its classes, and named regions in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tweetspan.errors import TweetspanError
from tweetspan.spans.opinions import POLARITIES
from tweetspan.tables import columns
from tweetspan.types import Opinion, Post, Sentiment, Span

_OPINION = " opinion"  # as in the region name "negative opinion"


class Unusable(TweetspanError):
    """One record's label cannot be read. The message completes "left out 3 label(s) with"."""


@dataclass(frozen=True, slots=True)
class Region:
    span: Span  # in code points
    name: str


@dataclass(frozen=True, slots=True)
class Annotation:
    classes: Sequence[str] = ()
    regions: Sequence[Region] = ()

    @classmethod
    def of(cls, post: Post) -> "Annotation":
        regions = [Region(post.span, post.sentiment)] if post.span and post.sentiment else []
        regions += [Region((o.start, o.end), o.sentiment + _OPINION) for o in post.opinions or ()]
        return cls([post.sentiment] if post.sentiment else [], regions)

    def unknown_names(self, meanings: Mapping[str, Sentiment]) -> set[str]:
        names = [*self.classes, *(region.name for region in self.regions)]
        return {name for name in names if not _meaning(name, meanings)}

    def to_post(self, text: str, meanings: Mapping[str, Sentiment]) -> Post:
        """One region of the text's sentiment is its span. Any other regions are its opinions."""
        chosen = {found for name in self.classes if (found := _meaning(name, meanings))}
        if len(chosen) > 1:
            raise Unusable("more than one sentiment")
        spans: list[tuple[Span, Sentiment]] = []
        opinions: list[tuple[Span, Sentiment]] = []
        for region in dict.fromkeys(self.regions):
            if feeling := _meaning(region.name, meanings):
                kind = opinions if region.name.lower().endswith(_OPINION) else spans
                kind.append((_trimmed(text, region.span), feeling))
        feelings = chosen or {feeling for _, feeling in spans}
        sentiment = feelings.pop() if len(feelings) == 1 else None
        agreeing = [span for span, feeling in spans if feeling == sentiment]
        if len(spans) != 1 or not agreeing:
            opinions += spans
        polar = tuple(
            Opinion.of(text, span, feeling, 1.0, None)
            for span, feeling in sorted(set(opinions))
            if feeling in POLARITIES
        )
        return Post(text, sentiment, agreeing[0] if len(agreeing) == 1 else None, polar or None)


def to_utf16(text: str, span: Span) -> Span:
    """As JavaScript counts: most emoji are two."""
    start, end = (len(_utf16(text[:offset])) // 2 for offset in span)
    return start, end


def from_utf16(text: str, span: Span) -> Span | None:
    """None if an end lies outside the text, or inside a character."""
    units = _utf16(text)
    start, end = (len(units[: 2 * at].decode("utf-16-le", "surrogatepass")) for at in span)
    return (start, end) if to_utf16(text, (start, end)) == span else None


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")


def _meaning(name: str, meanings: Mapping[str, Sentiment]) -> Sentiment | None:
    key = columns.label_key(name)
    return meanings.get(key) or columns.spelled(key.removesuffix(_OPINION))


def _trimmed(text: str, span: Span) -> Span:
    """A drag of the mouse often takes a space with it."""
    start, end = span
    words = text[start:end]
    if not (0 <= start < end <= len(text) and words.strip()):
        raise Unusable("offsets that do not fit the text")
    start += len(words) - len(words.lstrip())
    return start, start + len(words.strip())
