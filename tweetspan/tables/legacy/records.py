"""JSON and JSON Lines, as the first reader took them."""

import json
import re
from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import unescape

from tweetspan.errors import TweetspanError
from tweetspan.tables.columns import listed, plain
from tweetspan.tables.formats.grid import Grid
from tweetspan.tables.legacy.headers import NAMES

START = re.compile(r'\s*(window\.YTD[\w.]+\s*=\s*)?(?=\{\s*["}]|\[\s*[]{"])')
_SPACE = re.compile(r"[\s;]*")
_X_ONLY = {"id_str", "edit_history_tweet_ids", "note_tweet", "author_id"}
_X_PAGE = {"data", "meta", "includes", "errors", "matching_rules", "__twarc"}
_X_TEXTS = ("note_tweet.text", "extended_tweet.full_text", "full_text", "text")  # fullest first


def read(text: str, name: str) -> Grid:
    grid, places = Grid(name, [], "record"), dict[str, int]()
    for value in _values(text, name):
        for record in _records(value, name):
            for key in record:
                places.setdefault(key, len(places))
            grid.add(len(grid.rows) + 1, [record.get(key) for key in places])
    grid.header = list(places)
    for row in grid.rows:
        row += [None] * (len(places) - len(row))
    return grid


def _values(text: str, name: str) -> Iterator[Any]:
    """One after another, however they are spread over lines."""
    decoder, start = json.JSONDecoder(), START.match(text)
    at = start.end() if start else 0
    while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", text.count("\n", 0, at) + 1)
            raise TweetspanError(
                f"{name}, line {line}: this is not valid JSON, or the file is cut off."
            ) from None
        yield value


def _records(value: Any, name: str, from_x: bool = False) -> Iterator[dict[str, Any]]:
    if isinstance(value, list) and not any(isinstance(item, list) for item in value):
        for item in value:
            yield from _records(item, name, from_x)
    elif isinstance(value, list):
        raise TweetspanError(f"{name} holds lists of lists. Save it as one object for each row.")
    elif not isinstance(value, dict):
        yield {"text": value}
    elif value and value.keys() <= _X_PAGE:
        yield from _records(value.get("data") or [], name, from_x or "meta" in value)
    elif value.keys() == {"tweet"} and isinstance(value["tweet"], dict):
        yield _tweet(value["tweet"])
    elif from_x or (value.keys() & _X_ONLY and value.keys() & _X_TEXTS):
        yield _tweet(value)
    else:
        yield from _unwrapped(value, name)


def _unwrapped(value: dict[str, Any], name: str) -> Iterator[dict[str, Any]]:
    """A record, a wrapper such as {"reviews": [...]}, or whole columns, as pandas writes them."""
    texts = [cell for key, cell in value.items() if plain(key) in NAMES["text"]]
    lists = [k for k, v in value.items() if v and isinstance(v, list) and isinstance(v[0], dict)]
    if texts and all(isinstance(column, dict) for column in value.values()):
        yield from ({key: column.get(row) for key, column in value.items()} for row in texts[0])
    elif not lists or any(not isinstance(text, list) for text in texts):
        if texts and all(isinstance(v, list) and len(v) == len(texts[0]) for v in value.values()):
            yield from (dict(zip(value, r, strict=True)) for r in zip(*value.values(), strict=True))
        else:
            yield value
    elif len(lists) == 1:
        yield from _records(value[lists[0]], name)
    else:
        raise TweetspanError(f"{name} holds several lists of rows: {listed(lists)}. Keep one.")


def _tweet(tweet: dict[str, Any]) -> dict[str, Any]:
    """X cuts long posts short in `text`, and escapes &, < and >."""
    flat = _flatten(tweet)
    texts = [flat[key] for key in _X_TEXTS if isinstance(flat.get(key), str)]
    key = "full_text" if "full_text" in flat else "text"
    return flat | {key: unescape(texts[0])} if texts else flat


def _flatten(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= (
            _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
