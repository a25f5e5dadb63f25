"""Labels to and from annotation tools, with an account of all that cannot be carried over."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from tweetspan.errors import TweetspanError
from tweetspan.store.labels import is_labelled
from tweetspan.tables import containers, exports
from tweetspan.tables.columns import listed
from tweetspan.tables.exchange import doccano, label_studio
from tweetspan.tables.exchange.annotations import Unusable
from tweetspan.tables.formats import decoding
from tweetspan.tables.formats.grid import MAX_BYTES, check_size
from tweetspan.tables.formats.records import values_in
from tweetspan.types import MAX_CHARACTERS, Post, Sentiment

TOOLS: dict[str, ModuleType] = {"label-studio": label_studio, "doccano": doccano}
_EXPECTED = "Export it from Label Studio as JSON, or from doccano as JSONL."


@dataclass(frozen=True)
class Export:
    """What a tool wrote."""

    name: str
    tool: str  # its title
    texts: list[str]  # labelled or not
    posts: list[Post]
    notes: list[str]


def read(raw: bytes, name: str, meanings: Mapping[str, Sentiment] | None = None) -> Export:
    """The content tells which tool wrote it. `meanings` are for labels with other names."""
    records, meanings = list(_records(raw, name)), meanings or {}
    objects = [record for record in records if isinstance(record, dict)]
    tool = next((tool for tool in TOOLS.values() if any(map(tool.recognises, objects))), None)
    if not tool:
        raise TweetspanError(f"{name} is not an annotation tool's export. {_EXPECTED}")
    given, left_out, unknown = dict[str, list[Post]](), dict[str, list[int]](), set[str]()
    for number, record in enumerate(records, 1):
        try:
            text = _text(tool, record)
            own = given.setdefault(text, [])
            for annotation in tool.annotations(record, text):
                unknown |= annotation.unknown_names(meanings)
                own += filter(is_labelled, [annotation.to_post(text, meanings)])
        except Unusable as error:
            left_out.setdefault(str(error), []).append(number)
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
            left_out.setdefault(f"a form that {tool.TITLE} does not write", []).append(number)
    notes = [
        f"Left out {len(numbers):,} record(s) with {cause}, the first being number {numbers[0]:,}."
        for cause, numbers in left_out.items()
    ]
    if unknown:
        notes.append(
            f"Passed over labels that name no sentiment: {listed(sorted(unknown))}. "
            "To give them one, run tweetspan labels import FILE --labels NAME=negative."
        )
    if disputed := sum(len(set(own)) > 1 for own in given.values()):
        notes.append(f"{disputed:,} text(s) have annotations that differ. The last one was taken.")
    posts = [own[-1] for own in given.values() if own]
    if not posts:
        raise TweetspanError(" ".join([f"{name} has no usable labels.", *notes]))
    return Export(name, tool.TITLE, list(given), posts, notes)


def to_bytes(tool: str, posts: Sequence[Post]) -> bytes:
    return exports.storable(TOOLS[tool].write(posts)).encode()


def _text(tool: ModuleType, record: Any) -> str:
    text = tool.text_of(record)
    if not text or not text.strip() or len(text) > MAX_CHARACTERS:
        raise Unusable(f"no field named text, or one that is blank or over {MAX_CHARACTERS:,} long")
    return exports.storable(text)


def _records(raw: bytes, name: str) -> Iterator[Any]:
    """doccano zips one file for each annotator."""
    raw = containers.gunzipped(raw, name, MAX_BYTES)
    members = containers.visible(containers.members(raw, name))
    check_size(sum(member.size for member in members), MAX_BYTES, name)
    for content, title in [(one.read(), one.name) for one in members] or [(raw, name)]:
        written = decoding.decode(content, title, None).read()
        if not written.lstrip().startswith(("[", "{")):
            raise TweetspanError(f"{title} is not JSON. {_EXPECTED}")
        for value in values_in(written, title):
            yield from value if isinstance(value, list) else [value]
