"""Users' notes on labelled tweets, and their corrections.

A note has a file of its own, so tabs cannot clash. A correction is one of the user's `labels`.
Earlier releases kept it in the note's file, where it holds until the text is labelled again.
"""

from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from tweetspan.store import atomic, hashes, home, labels
from tweetspan.store.stored import Record
from tweetspan.types import Post, Span, Tweet


class Note(Record):
    note: str = ""
    span: Span | None = None  # the words that were meant, in the tweet's own text


def read(tweet: Tweet) -> Note:
    return of([tweet]).get(0, Note())


def write(tweet: Tweet, note: Note) -> None:
    amend(tweet, note=note.note, span=note.span)


def amend(tweet: Tweet, **changes: object) -> None:
    """Under one lock, as a page's runs overlap: one may save the note while the next corrects."""
    path = _path(tweet)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.parent / "lock"):
        note = read(tweet).model_copy(update=changes)
        _correct(tweet, note.span)
        if note.note:
            atomic.write_text(path, Note(note=note.note).to_json())
        else:
            path.unlink(missing_ok=True)


def of(tweets: list[Tweet]) -> dict[int, Note]:
    """By the tweet's place in the list."""
    written = {path.stem: path for path in home.home().glob("notes/*.json")}
    names = _names(tweets) if written else []
    found = {at: Note.read(written[name]) for at, name in enumerate(names) if name in written}
    spans = {(e.post.text, e.post.sentiment): e.post.span for e in _corrections()}
    for place, tweet in enumerate(tweets if spans else []):
        if span := spans.get((tweet.text, tweet.sentiment)):
            found[place] = Note(note=found.get(place, Note()).note, span=span)
    return found


def version() -> int:
    """Changes whenever a note or a correction does. 0 if there are none."""
    stamps = [(path.name, path.stat().st_mtime_ns) for path in home.home().glob("notes/*.json")]
    changes = labels.version()
    return hash((frozenset(stamps), changes)) if stamps or any(changes) else 0


def _correct(tweet: Tweet, span: Span | None) -> None:
    own = [
        e
        for e in _corrections()
        if (e.post.text, e.post.sentiment) == (tweet.text, tweet.sentiment)
    ]
    if span == (own[-1].post.span if own else None):
        return
    latest = labels.current().get(tweet.text)
    if span:
        opinions = latest.post.opinions if latest else None
        post = Post(tweet.text, tweet.sentiment, span, opinions)
        labels.add([labels.Entry.new("corrected", post)])
        return
    given = [e for e in labels.history() if e.post.text == tweet.text and e.origin != "corrected"]
    for entry in own:
        labels.undo(entry.id)
    if given and given[-1] in own:  # a label from elsewhere loses its span, and nothing more
        labels.add([labels.Entry.new(given[-1].origin, replace(given[-1].post, span=None))])


def _corrections() -> list[labels.Entry]:
    return [entry for entry in labels.history() if entry.post.span]


def _path(tweet: Tweet) -> Path:
    return home.home() / "notes" / f"{_names([tweet])[0]}.json"


def _names(tweets: list[Tweet]) -> list[str]:
    keys = hashes.of_questions((tweet.text, tweet.sentiment) for tweet in tweets)
    return [f"{key:016x}" for key in keys.tolist()]
