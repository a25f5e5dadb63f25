"""doccano's JSON Lines, from any kind of text project. Its editor counts UTF-16 units."""

import json
from collections.abc import Iterable
from typing import Any

from tweetspan.tables.exchange.annotations import (
    Annotation,
    Region,
    Unusable,
    from_utf16,
    to_utf16,
)
from tweetspan.types import Post

TITLE, SUFFIX = "doccano", ".jsonl"
_LISTS = ("cats", "entities", "label", "labels")  # of classes or regions, by the kind of project
type Record = dict[str, Any]


def recognises(record: Record) -> bool:
    return text_of(record) is not None and any(isinstance(record.get(k), list) for k in _LISTS)


def text_of(record: Record) -> str | None:
    text = record.get("text", record.get("data"))
    return text if isinstance(text, str) else None


def annotations(record: Record, text: str) -> list[Annotation]:
    items = [item for key in _LISTS if isinstance(record.get(key), list) for item in record[key]]
    classes = [item for item in items if isinstance(item, str)]
    return [Annotation(classes, [_region(i, text) for i in items if not isinstance(i, str)])]


def write(posts: Iterable[Post]) -> str:
    """For an "Intent Detection and Slot Filling" project, the kind with classes and regions."""
    lines = []
    for post in posts:
        annotation = Annotation.of(post)
        entities = [[*to_utf16(post.text, one.span), one.name] for one in annotation.regions]
        record = {"text": post.text, "cats": annotation.classes, "entities": entities}
        lines.append(json.dumps(record) + "\n")
    return "".join(lines)


def _region(item: Any, text: str) -> Region:
    if isinstance(item, dict):
        item = item["start_offset"], item["end_offset"], item["label"]
    start, end, name = item
    if not (span := from_utf16(text, (int(start), int(end)))):
        raise Unusable("offsets that do not fit the text")
    return Region(span, str(name))
