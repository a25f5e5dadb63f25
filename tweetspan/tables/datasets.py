"""Labelled data that tweetspan keeps: the built-in sample, the competition's file, and uploads."""

import http.client
import os
import re
import urllib.request
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tweetspan import tables
from tweetspan.errors import TweetspanError, first_line, unknown
from tweetspan.store import home
from tweetspan.store.hashes import of_bytes
from tweetspan.tables import containers, kept, labelled, posts
from tweetspan.tables.columns import Choices
from tweetspan.types import Post

SAMPLE = home.BUNDLE / "artifacts" / "sample.csv"
_ROUTE = "/datasets/SetFit/tweet_sentiment_extraction/resolve/main/raw_data/train_csv"
_MOST = 50_000_000  # bytes; the real file has 3.5 million


def competition() -> Path:
    """Where the competition's train.csv is remembered. It may not be there yet."""
    return home.home() / "data" / "train.csv"


def download() -> labelled.Labelled:
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    try:
        if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "on", "yes"):
            raise OSError("HF_HUB_OFFLINE is set")
        with urllib.request.urlopen(hub + _ROUTE, timeout=30) as response:
            content = response.read(_MOST)
            if response.length:
                raise OSError("the transfer was cut off")
        return remember(content, "train.csv")
    except (OSError, http.client.HTTPException, TweetspanError) as error:
        raise TweetspanError(
            f"Could not download train.csv ({first_line(error).rstrip('.')}). Get it from Kaggle "
            "instead (kaggle competitions download -c tweet-sentiment-extraction, with a login), "
            "and upload it in the app or run: tweetspan download data --from train.csv"
        ) from None


def remember(content: bytes, name: str) -> labelled.Labelled:
    """Keep a copy as the competition's file. One that has no usable rows replaces nothing."""
    for member in containers.members(content, name):  # Kaggle's zip also has the test set
        if member.name == competition().name:
            content, name = member.read(), member.name
    rows = labelled.of(tables.parse(content, name))
    kept.store(competition(), content, kept.Reading(name=name))
    return rows


def labelled_sets() -> dict[str, Path]:
    """By name: the sample, the competition's if it is here, and uploads."""
    uploads = sorted(competition().parent.glob("sets/[!.]*"))
    return {"sample": SAMPLE} | {
        "competition" if path == competition() else path.name: path
        for path in (competition(), *uploads)
        if path.is_file()
    }


def span_sets() -> dict[str, Path]:
    """Those that have spans as well as sentiments, as training needs."""
    found = {}
    for name, path in labelled_sets().items():
        with suppress(TweetspanError):  # a damaged one says so when it is opened
            reading = kept.reading(path)
            if not reading or _has_spans(reading.choices):
                found[name] = path
    return found


def read(path: Path) -> labelled.Labelled | posts.Posts:
    return rows_of(tables.read(path))


def rows_of(table: tables.Table) -> labelled.Labelled | posts.Posts:
    """With spans, unless its user said that it has none. Every row then has a sentiment."""
    if _has_spans(table.choices):
        return labelled.of(table)
    table.column("sentiment")  # raises if there is none
    table.check_labels(table.labels())
    found = posts.of(table)
    usable = {
        row: post for row, post in zip(found.rows, found.posts, strict=True) if post.sentiment
    }
    if not usable:
        raise TweetspanError(f"{table.name} has no row with a sentiment.")
    notes = found.notes
    if blank := len(found.rows) - len(usable):
        notes = [*notes, f"Left out {blank:,} row(s) with no sentiment."]
    return replace(found, posts=list(usable.values()), rows=list(usable), notes=notes)


def posts_of(rows: labelled.Labelled | posts.Posts) -> list[Post]:
    if isinstance(rows, posts.Posts):
        return rows.posts
    return [Post(tweet.text, tweet.sentiment, tweet.span) for tweet in rows.tweets]


def path_of(name: str) -> Path:
    if name not in (sets := labelled_sets()):
        raise unknown("labelled set", name, sets)
    return sets[name]


def keep(content: bytes, name: str, choices: Choices | None = None) -> str:
    """Give a labelled file a lasting name among the sets. Its own name is not trusted.

    A file that gives other rows with other choices is another set, so stored results stay true.
    """
    copies = {
        known: path
        for known, path in labelled_sets().items()
        if path.stat().st_size == len(content) and path.read_bytes() == content
    }
    for known in copies:
        if choices is None and known in span_sets():
            return known
    table = tables.parse(content, name, choices, tables.MAX_UPLOAD)
    if choices is None and table.role("span") is None and table.role("sentiment") is not None:
        table = replace(table, choices=Choices(columns={"span": ""}))
    labels = _labels(rows_of(table))
    for known, path in copies.items():
        if _labels(read(path)) == labels:
            return known
    stem = re.sub(r"[^A-Za-z0-9]+", "-", containers.stem(name)).strip("-")[:40] or "set"
    code = of_bytes(content + table.choices.model_dump_json().encode())
    path = competition().parent / "sets" / f"{stem}-{code[:8]}"
    kept.store(path, content, kept.Reading(name=name, choices=table.choices))
    return path.name


def _has_spans(choices: Choices) -> bool:
    return choices.columns.get("span") != ""


def _labels(rows: labelled.Labelled | posts.Posts) -> list[Post]:
    """Without their source, which is the file's name."""
    return [replace(post, source="") for post in posts_of(rows)]
