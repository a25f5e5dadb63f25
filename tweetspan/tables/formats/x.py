"""X's formats: API pages, streams, twarc's files and archives. Each post gets its whole text."""

import re
from collections import defaultdict
from typing import Any
from xml.sax.saxutils import unescape

from tweetspan.tables.formats.grid import Grid

Post = dict[str, Any]
Numbered = list[tuple[int, Post]]  # with each record's place in the file

_MARKS = {"id_str", "edit_history_tweet_ids", "note_tweet", "author_id", "tweetId"}
_MARKS |= {"retweeted_status", "referenced_tweets", "extended_tweet"}
_PAGE = {"data", "meta", "includes", "errors", "matching_rules", "__twarc"}
_PAGE_MARKS = ("includes", "matching_rules", "__twarc", "meta.result_count", "meta.newest_id")
_TEXTS = ("note_tweet.text", "extended_tweet.full_text", "full_text", "fullText", "text")
_RETWEET = re.compile(r"RT @\w+: ")
_CUT = re.compile(r"…(?:\s+https?://\S+)*\s*$")
_HANDLES = re.compile(r"(?:@\w+\s+)*")
_OPENING = 30  # letters by which a cut post finds its note


def is_page(item: Post) -> bool:
    if not item.keys() <= _PAGE:
        return False
    marked = any(_at(item, path) is not None for path in _PAGE_MARKS)
    return marked or any(map(is_tweet, _objects(item.get("data"))))


def from_pages(pages: list[Post]) -> list[Post]:
    """Their tweets, in which each retweet has its original, as twarc's flattened files do."""
    included = (tweet for page in pages for tweet in _objects(_at(page, "includes.tweets")))
    originals = {str(tweet.get("id")): tweet for tweet in included}
    tweets = []
    for page in pages:
        for tweet in _objects(page.get("data")) if page.keys() <= _PAGE else [page]:
            for reference in _objects(tweet.get("referenced_tweets")):
                if reference.get("type") == "retweeted":
                    original = originals.get(str(reference.get("id")), {})
                    reference |= {k: original[k] for k in ("text", "note_tweet") if k in original}
            tweets.append(_FromPage(tweet))
    return list(tweets)


class _FromPage(dict[str, Any]):
    """A record that is known to be X's, though it may have only an id and a text."""


def posts(records: Numbered, grid: Grid) -> Numbered:
    """If they are X's, the posts among them, with the text under one name. Otherwise all."""
    opened = [(number, _opened(record)) for number, record in records]
    notes = [_at(record, "noteTweet.core.text") for _, record in records]
    if not any(is_tweet(record) for _, record in opened):
        if notes and all(notes):
            return [(number, record["noteTweet"]) for number, record in records]
        return records
    long_posts = _LongPosts([note for note in notes if isinstance(note, str)])
    key = next((k for k in _TEXTS[2:] if any(k in record for _, record in opened)), "text")
    found, notices, completed, cut = [], [], [], []
    for (number, record), note in zip(opened, notes, strict=True):
        if (text := _text(record)) is None and not record.keys() & {"id", "id_str", "tweetId"}:
            notices += [] if note else [number]
            continue
        if text is not None:
            whole = long_posts.complete(_with_original(record, text))
            record = record | {key: whole}
            if whole != text:
                completed.append(number)
            elif _CUT.search(text) and _looks_cut(record, text):
                cut.append(number)
        found.append((number, record))
    grid.note_lines("skipped {} notice(s) that hold no post", notices)
    grid.note_lines("completed {} retweet(s) or long post(s) from the rest of the file", completed)
    grid.note_lines(
        "{} post(s) seem cut off, and the file lacks the rest; an archive's zip has it for long "
        "posts",
        cut,
    )
    if unused := long_posts.unused():
        grid.note(f"{unused:,} text(s) in note-tweet.js match no post, and were left out.")
    return found


def restore_twarc_csv(grid: Grid) -> None:
    """twarc writes a line break as a backslash and an n, and leaves X's escapes in."""
    names = set(grid.header)
    marked = any(name.startswith("__twarc") for name in names)
    if "text" not in names or not (marked or {"conversation_id", "author_id"} <= names):
        return
    at, changed = grid.header.index("text"), []
    for line, row in zip(grid.lines, grid.rows, strict=True):
        if (text := unescape(row[at].replace("\\n", "\n"))) != row[at]:
            row[at] = text
            changed.append(line)
    grid.note_lines("undid twarc's escapes in {} text(s)", changed)


class _LongPosts:
    """An archive's notes. Their ids are not those of their posts, so they go by how they begin."""

    def __init__(self, notes: list[str]) -> None:
        self._notes: dict[str, dict[str, str]] = defaultdict(dict)
        self._used: set[str] = set()
        for note in map(unescape, notes):
            self._notes[_letters(note)[:_OPENING]][note] = _letters(note)

    def complete(self, text: str) -> str:
        if not self._notes or not _CUT.search(text):
            return text
        start = _letters(text)
        alike = self._notes.get(start[:_OPENING], {})
        fitting = [note for note, letters in alike.items() if letters.startswith(start)]
        if not fitting:
            return text
        note = next((note for note in fitting if note not in self._used), fitting[0])
        self._used.add(note)
        handles = _HANDLES.match(text)
        return handles[0] + note if handles and not note.startswith("@") else note

    def unused(self) -> int:
        return sum(map(len, self._notes.values())) - len(self._used)


def _letters(text: str) -> str:
    return re.sub(r"https?://\S*|@\w+|\W", "", text)


def _looks_cut(tweet: Post, text: str) -> bool:
    """As against a post that merely trails off."""
    return bool(tweet.get("truncated") is True or _RETWEET.match(text) or len(text) >= 270)


def _opened(record: Post) -> Post:
    """An archive wraps each post in an object with one key."""
    inner = record.get("tweet") or record.get("like")
    if len(record) == 1 and isinstance(inner, dict):
        return inner if is_tweet(inner) or "full_text" in inner else record
    return record


def is_tweet(record: Post) -> bool:
    marked = isinstance(record, _FromPage) or not _MARKS.isdisjoint(record)
    return marked and _text(record) is not None


def _text(tweet: Post) -> str | None:
    """The fullest that it has. X escapes &, < and >."""
    texts = (_at(tweet, path) for path in _TEXTS)
    return next((unescape(text) for text in texts if isinstance(text, str)), None)


def _with_original(tweet: Post, text: str) -> str:
    retweeted = (
        r for r in _objects(tweet.get("referenced_tweets")) if r.get("type") == "retweeted"
    )
    for original in *_objects(tweet.get("retweeted_status")), *retweeted:
        if whole := _text(original):
            start = _RETWEET.match(text)
            return start[0] + whole if start else whole
    return text


def _objects(value: Any) -> list[Post]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, dict)]


def _at(record: Any, path: str) -> Any:
    for key in path.split("."):
        record = record.get(key) if isinstance(record, dict) else None
    return record
