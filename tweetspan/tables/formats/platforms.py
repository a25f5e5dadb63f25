"""Mastodon's and Reddit's records, whose text is not simply one of their fields."""

from collections.abc import Iterator
from html.parser import HTMLParser
from typing import Any
from xml.sax.saxutils import unescape

from tweetspan.tables.formats.grid import Grid
from tweetspan.tables.formats.x import Numbered, Post

_STATUS_MARKS = {"account", "spoiler_text", "reblog", "attributedTo"}


def posts(records: Numbered, grid: Grid) -> Numbered:
    """Each gains a field `text`. Records from anywhere else come back as they are."""
    if any(_is_reddit(record) for _, record in records):
        things = [(number, thing) for number, record in records for thing in _thread(record)]
        found = [(number, _reddit(thing)) for number, thing in things]
        source = "Reddit's title and body"
    elif any(_is_mastodon(record) for _, record in records):
        found = [(number, _mastodon(record)) for number, record in records]
        source = "Mastodon's HTML"
    else:
        return records
    grid.note(f"made the column 'text' from {source}.")
    grid.note_lines("skipped {} record(s) that hold no post", [n for n, p in found if p is None])
    return [(number, post) for number, post in found if post is not None]


def is_post(record: Post) -> bool:
    return _is_reddit(record) or _is_mastodon(record)


def _is_reddit(record: Post) -> bool:
    return record.get("kind") in ("t1", "t3") and isinstance(record.get("data"), dict)


def _thread(record: Any) -> Iterator[Post]:
    """A comment and, after it, the replies that it holds."""
    if not isinstance(record, dict):
        return
    yield record
    if _is_reddit(record) and isinstance(replies := record["data"].pop("replies", None), dict):
        listing = replies.get("data")
        children = listing.get("children") if isinstance(listing, dict) else None
        for child in children if isinstance(children, list) else ():
            yield from _thread(child)


def _reddit(record: Post) -> Post | None:
    if not _is_reddit(record):
        return None
    parts = [record["data"].get(key) for key in ("title", "selftext", "body")]
    text = "\n\n".join(part for part in parts if part and isinstance(part, str))
    return record["data"] | {"text": unescape(text)}


def _status(record: Post) -> Post:
    """An outbox wraps it in an activity, and a boost holds the status that it repeats."""
    inner = record.get("reblog") or record.get("object")
    return inner if isinstance(inner, dict) else record


def _is_mastodon(record: Post) -> bool:
    status = _status(record)
    html = isinstance(content := status.get("content"), str) and content.startswith("<p")
    return html and (status.get("type") == "Note" or not _STATUS_MARKS.isdisjoint(status))


def _mastodon(record: Post) -> Post | None:
    if not isinstance(content := _status(record).get("content"), str):
        return None
    parser = _PlainText()
    parser.feed(content)
    parser.close()
    dated = {"created_at": record["published"]} if "published" in record else {}
    return dated | record | {"text": "".join(parser.parts).strip()}


class _PlainText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.parts.append({"p": "\n\n", "br": "\n", "li": "\n"}.get(tag, ""))

    def handle_data(self, data: str) -> None:
        self.parts.append(data)
