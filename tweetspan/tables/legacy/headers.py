"""The first reader's search for the header."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

from tweetspan.errors import TweetspanError
from tweetspan.tables import columns
from tweetspan.tables.columns import Choices, Role, as_text, is_value, plain
from tweetspan.tables.formats.grid import Grid

TOP = 50
NAMES: dict[Role, list[str]] = {
    "text": [
        *("fulltext", "text", "tweet", "tweettext", "hitsentence", "content", "rawcontent"),
        *("message", "body", "review", "reviewtext", "reviewbody", "comment", "feedback"),
    ],
    "id": ["textid", "idstr", "id", "tweetid", "resourceid", "reviewid"],
    "sentiment": ["sentiment", "airlinesentiment", "label", "polarity"],
    "date": ["date", "createdat", "tweetcreated", "datetime", "timestamp", "created", "time"],
    "span": ["selectedtext", "span", "spantext"],
}
_SENTIMENT140 = ["sentiment", "id", "date", "query", "user", "text"]


def named_header(top: Sequence[Sequence[str]], choices: Choices) -> tuple[int, int] | None:
    """How many roles the best row names, and its place. It must name the text."""
    known = NAMES | {role: [plain(name)] for role, name in choices.columns.items() if name}
    found = []
    for index, record in enumerate(top):
        cells = set(map(plain, record))
        roles = [role for role, names in known.items() if cells.intersection(names)]
        # Lower down, a row of data may happen to hold a word such as "review".
        titles = index == 0 or not (any(map(is_value, record)) or len(record) == len(top[0]) == 1)
        if "text" in roles and titles and not (index and columns.is_prose(record)):
            found.append((len(roles), -index))
    return (max(found)[0], -max(found)[1]) if found else None


def arrange(
    records: Iterable[tuple[int, list[Any]]], name: str, unit: str, choices: Choices
) -> Grid:
    """Rows of cells, perhaps under title rows, perhaps with no header."""
    rest = iter(records)
    top = list(islice(rest, TOP))
    texts = [[as_text(cell) for cell in record] for _, record in top]
    filled = [sum(bool(cell.strip()) for cell in record) for record in texts]
    if not any(filled):
        raise TweetspanError(f"{name} is empty.")

    named = None if choices.header is False else named_header(texts, choices)
    usual = max(Counter(filter(None, filled)).items(), key=lambda item: item[::-1])[0]
    start = named[1] if named else next(i for i, count in enumerate(filled) if count >= usual)
    first, grid = texts[start], Grid(name, [], unit)
    if named or choices.header or (choices.header is None and _has_header(texts[start:], name)):
        grid.header = [cell.strip() for cell in first]
        start += 1
    elif len(first) == 6 and first[0] in ("0", "2", "4") and ":" in first[2]:
        grid.header, grid.labels = [*_SENTIMENT140], columns.parse_labels("sentiment140")
    else:  # nothing says that a short first row is a title, so it is kept
        grid.header, start = [f"column {number}" for number in range(1, len(first) + 1)], 0

    width = len(grid.header)
    needed = max((i for i, h in enumerate(grid.header) if plain(h) in NAMES["text"]), default=0)
    for line, record in chain(top[start:], rest):
        if not any(as_text(cell).strip() for cell in record) and not len(record) == width == 1:
            continue
        if len(record) != width:  # spreadsheets add empty cells at the end of a row, or drop them
            spare = any(as_text(cell).strip() for cell in record[width:])
            if unit == "line" and (spare or len(record) <= needed):
                raise TweetspanError(
                    f"{name}, line {line}: {len(record)} cells under {width} column names. Put "
                    "quotation marks around any text that holds the separator or a line break, "
                    "and check that the file is not cut off."
                )
            if spare:
                grid.header += [""] * (len(record) - width)
                width = len(record)
            record = record[:width]
        grid.add(line, record)
    for row in grid.rows:
        row += [""] * (width - len(row))
    return grid


def _has_header(rows: Sequence[Sequence[str]], name: str) -> bool:
    """For unknown column names: whether a column of numbers has a word on top."""
    first, *body = rows
    for index, cell in enumerate(first):
        below = [row[index] for row in body if index < len(row) and row[index].strip()]
        if cell.strip() and all(map(is_value, below)) and (below or is_value(cell)):
            return not is_value(cell)
    if max(len(cell.split()) for cell in first) <= min(len(first), 3):
        return True
    raise TweetspanError(f"It is unclear whether the first row of {name} holds column names.")
