"""JSON and JSON Lines: where in the file the records are, and their fields as dotted columns."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from tweetspan.errors import TweetspanError, Unclear, unknown
from tweetspan.tables import columns
from tweetspan.tables.columns import Choices, listed, plain
from tweetspan.tables.formats import layout, platforms, x
from tweetspan.tables.formats.grid import Grid, check_columns, check_rows

START = re.compile(r'\s*(window\.YTD[\w.]+\s*=|\{\s*["}]|(\[\s*)+[]{"]|\[\s*\[\s*[-\d])')
_BETWEEN = re.compile(r"[\s;\ufeff]*(window\.YTD[\w.]+\s*=\s*)?")
_DEEPEST = 100
_FIELDS = 200  # an object with more different keys is a map, and stays in one cell
_SAMPLE = 200  # records from which the layout is judged


def read(text: str, name: str, choices: Choices) -> Grid:
    grid = Grid(name, [], "record")
    items = _records(_spread(list(values_in(text, name))), grid, choices)
    check_rows(len(items), name)
    if items and all(isinstance(item, list) for item in items):
        return layout.arrange(enumerate(items, 1), name, "record", choices)
    objects = [item if isinstance(item, dict) else {"text": item} for item in items]
    posts = platforms.posts(x.posts(list(enumerate(objects, 1)), grid), grid)
    maps, places = _maps([post for _, post in posts]), dict[str, int]()
    flat = [dict(_fields(post, maps)) for _, post in posts]
    for record in flat:
        for key in record:
            places.setdefault(key, len(places))
        check_columns(len(places), name)
    grid.header = list(places)
    grid.check_shape(len(flat), sum(map(len, flat)))
    for (number, _), record in zip(posts, flat, strict=True):
        grid.add(number, [record.get(key) for key in places])
    return grid


def values_in(text: str, name: str) -> Iterator[Any]:
    """One after another, however they are spread over lines."""
    decoder, at, count = json.JSONDecoder(), 0, 0
    too_deep = TweetspanError(f"{name} is nested over {_DEEPEST} levels deep. Flatten it.")
    while (at := _BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, end = decoder.raw_decode(text, at)
        except RecursionError:
            raise too_deep from None
        except ValueError as error:
            line = getattr(error, "lineno", text.count("\n", 0, at) + 1)
            raise TweetspanError(
                f"{name}, line {line}: this is not valid JSON, or the file is cut off."
            ) from None
        if text.count("{", at, end) + text.count("[", at, end) > _DEEPEST and _is_too_deep(value):
            raise too_deep
        check_rows(count := count + 1, name)
        at = end
        yield value


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(_DEEPEST + 1):
        parents = (v.values() if isinstance(v, dict) else v for v in level if _is_nested(v))
        level = [child for parent in parents for child in parent if _is_nested(child)]
    return bool(level)


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list)


def _spread(values: list[Any]) -> list[Any]:
    """The items of the file's lists. Several lists of plain values are rows, and stay whole."""
    while any(isinstance(value, list) for value in values):
        rows = all(isinstance(v, list) and not any(map(_is_nested, v)) for v in values)
        if rows and len(values) > 1:
            break
        values = [item for v in values for item in (v if isinstance(v, list) else [v])]
    return values


def _records(items: list[Any], grid: Grid, choices: Choices) -> list[Any]:
    """Unwrap until the items are the records. Each step is decided once, for the whole file."""
    path = ""
    while items and all(isinstance(item, dict) for item in items):
        if any(map(x.is_page, items)):
            return x.from_pages(items)
        if any(x.is_tweet(item) or platforms.is_post(item) for item in items[:_SAMPLE]):
            break
        if len(items) == 1 and (rows := _from_columns(items[0], grid, choices)) is not None:
            return rows
        if (key := _wrapped_list(items, path, grid, choices)) is None:
            break
        lists = [dict(_fields(item)).get(key) for item in items]
        bare = [number for number, each in enumerate(lists, 1) if not isinstance(each, list)]
        grid.note_lines("skipped {} wrapper(s) without the list of records", bare)
        items = [item for each in lists if isinstance(each, list) for item in each]
        path += f"{key}."
    if path:
        grid.note(f"took the records from {path[:-1]!r:.60}.")
    return items


def _wrapped_list(
    items: list[dict[str, Any]], path: str, grid: Grid, choices: Choices
) -> str | None:
    """The key under which these items hold the records, or None if they are the records."""
    sample = [dict(_fields(item)) for item in items[:_SAMPLE]]
    lists: dict[str, list[Any]] = defaultdict(list)
    for record in sample:
        for key, value in record.items():
            if isinstance(value, list):
                lists[key] += value[:_SAMPLE]
    holding = [key for key, found in lists.items() if _holds_text(found, key, choices)]
    if choices.sheet and not path:
        if choices.sheet not in lists:
            raise unknown("list", choices.sheet, holding)
        grid.sheet, grid.sheets = choices.sheet, list(dict.fromkeys([*holding, choices.sheet]))
        return choices.sheet
    own = _texts(sample, choices)
    if len(items) == 1 and not own:
        holding = holding or [key for key, found in lists.items() if any(map(_is_nested, found))]
    if not holding:
        return None
    if _are_posts(sample, own, choices):
        grid.note(f"each record has its own text, so the lists in {listed(holding)} are not rows.")
        return None
    if len(holding) > 1:
        cause = f"{grid.name} holds several lists of records: {listed(holding)}."
        raise Unclear(cause, "sheet", [] if path else holding)
    return holding[0]


def _texts(records: Sequence[dict[str, Any]], choices: Choices) -> dict[str, list[str]]:
    """The fields that are named as a text, or that hold prose."""
    strings: dict[str, list[str]] = defaultdict(list)
    for record in records:
        for key, value in record.items():
            if isinstance(value, str):
                strings[key].append(value)
    return {k: v for k, v in strings.items() if _names_text(k, choices) or columns.is_prose(v)}


def _names_text(key: str, choices: Choices) -> bool:
    names = choices.names("text").union(columns.OTHER_TEXT)
    return plain(key) in names or plain(key.rpartition(".")[2]) in names


def _holds_text(items: list[Any], key: str, choices: Choices) -> bool:
    """Whether this list's items have texts, or are texts, or hold lists that do."""
    records = [dict(_fields(item)) if isinstance(item, dict) else {key: item} for item in items]
    inner = ((k, v) for record in records[:5] for k, v in record.items() if isinstance(v, list))
    return bool(_texts(records, choices)) or any(_holds_text(v[:5], k, choices) for k, v in inner)


def _are_posts(sample: list[dict[str, Any]], own: dict[str, list[str]], choices: Choices) -> bool:
    """A post has a text of its own. A wrapper may have a message, but the same on every page."""
    if any(plain(key.rpartition(".")[2]) in columns.SURE_TEXT for key in own):
        return True
    if len(sample) > 1:
        named = [texts for key, texts in own.items() if _names_text(key, choices)]
        return any(len(set(texts)) > 1 for texts in named or own.values())
    has_id = not choices.names("id").isdisjoint(map(plain, sample[0]))
    return has_id and any(_names_text(key, choices) for key in own)


def _from_columns(item: dict[str, Any], grid: Grid, choices: Choices) -> list[Any] | None:
    """The records of a table in one of pandas' forms: split, columns, index, or a list a column."""
    names, data, parts = item.get("columns"), item.get("data"), list(item.values())
    if isinstance(names, list) and isinstance(data, list):
        if not all(isinstance(row, list) and len(row) == len(names) for row in data):
            raise TweetspanError(f"{grid.name} has rows of 'data' that do not match its 'columns'.")
        header = columns.distinct([columns.as_text(name) for name in names])
        return [dict(zip(header, row, strict=True)) for row in data]
    if not parts or choices.sheet:
        return None
    if all(isinstance(part, list) and not any(map(_is_nested, part)) for part in parts):
        if len(set(map(len, parts))) == 1:
            return [dict(zip(item, row, strict=True)) for row in zip_longest(*parts)]
    elif all(isinstance(part, dict) and part for part in parts):
        inner = dict.fromkeys(key for part in parts for key in part)
        by_row = all(any(_names_text(key, choices) for key in part) for part in parts)
        if by_row and (len(parts) > 1 or all(map(str.isdecimal, item))):
            return [{"index": key} | part for key, part in item.items()]
        alike = all(part.keys() == inner.keys() for part in parts)
        named = len(parts) > 1 and any(_names_text(key, choices) for key in item)
        if alike and (named or all(map(str.isdecimal, inner))):
            return [{name: part[key] for name, part in item.items()} for key in inner]
    return None


def _maps(records: Sequence[dict[str, Any]], prefix: str = "") -> set[str]:
    """The paths of objects whose keys are data, such as ids or words, and not field names."""
    children: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for record in records:
        for key, value in record.items():
            if isinstance(value, dict):
                children[prefix + key].append(value)
    found: set[str] = set()
    for path, objects in children.items():
        wide = len({key for each in objects for key in each}) > _FIELDS
        found |= {path} if wide else _maps(objects, f"{path}.")
    return found


def _fields(
    record: dict[str, Any], maps: set[str] | None = None, prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        path = prefix + key
        if isinstance(value, dict) and value and not (maps and path in maps):
            yield from _fields(value, maps, f"{path}.")
        else:
            yield path, value
