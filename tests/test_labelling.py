"""The store of labels, the order in which texts are offered, and the files that a run gets."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import compress
from pathlib import Path

import numpy as np
import pytest
from samples import make_tweets

from tweetspan import tables
from tweetspan.errors import TweetspanError
from tweetspan.insights import picking
from tweetspan.insights.labelling import LabellingFile
from tweetspan.store import labels, notes
from tweetspan.store.labels import Entry
from tweetspan.tables import exports, posts
from tweetspan.tables.columns import Choices
from tweetspan.types import Opinion, Post, Tweet

pytestmark = pytest.mark.usefixtures("home")
TEXTS = list(dict.fromkeys(tweet.text.strip() for tweet in make_tweets(60)))


class Given:
    """Scores that are written down, in place of a model's."""

    def __init__(self, scores):
        self.scores = scores

    def of(self, texts):
        uncertainties, embeddings = zip(*(self.scores[text] for text in texts), strict=True)
        return np.array(uncertainties), np.array(embeddings)


def every_pick(picker):
    taken = {}
    while text := picker.pick(taken):
        taken[text] = None
    return list(taken)


def test_undo_brings_back_the_label_before_and_a_resent_one_stays_undone():
    text = "half an emoji \ud83d and a null \0"
    first, second = (Entry.new("labelled", Post(text, s, (0, 4))) for s in ("negative", "positive"))
    labels.add([first, second])
    assert labels.current() == {text: second}
    assert labels.undo(second.id) == second.post
    labels.add([first, second])
    assert labels.history() == [first]


def test_writers_at_once_lose_nothing():
    entries = [Entry.new("labelled", Post(text, "neutral")) for text in TEXTS[:16]]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda entry: labels.add([entry]), entries))
    assert set(labels.history()) == set(entries)


def test_format_1_opens_whole(home):
    home.mkdir()
    with closing(sqlite3.connect(labels.path())) as database:
        database.executescript("""
            CREATE TABLE labels (number INTEGER PRIMARY KEY, id, origin, post, written, undone);
            INSERT INTO labels VALUES (1, 'a', 'imported', '{"text": "bad bus", "span": [0, 3],
                "sentiment": "negative", "opinions": [[0, 3, "negative", [4, 7]]]}', '', 0);
            PRAGMA user_version = 1;
        """)
    opinion = Opinion.of("bad bus", (0, 3), "negative", 1.0, (4, 7))
    post = Post("bad bus", "negative", (0, 3), (opinion,))
    assert labels.history() == [Entry("a", "imported", post)]


def test_a_newer_or_damaged_store_is_refused_and_left_alone():
    labels.add([entry := Entry.new("labelled", Post("fine", "neutral"))])
    with closing(sqlite3.connect(labels.path())) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(TweetspanError, match=r"(?i)upgrade"):
        labels.add([entry])
    labels.path().write_bytes(b"not a database, but perhaps one that can be mended")
    with pytest.raises(TweetspanError, match="Could not use the labels"):
        labels.add([entry])
    assert labels.path().read_bytes().endswith(b"mended")


def test_corrections_are_labels_and_an_old_one_holds_until_it_is_replaced(home):
    shutil.copytree(Path(__file__).parent / "release-0.4/notes", home / "notes")
    tweet = Tweet("the bus was awful", "negative", (12, 17))
    others = Post(tweet.text, "negative"), Post(tweet.text, "positive", (0, 3))
    labels.add(Entry.new("imported", post) for post in others)
    assert notes.read(tweet) == notes.Note(note="too short", span=(8, 17))

    before = notes.version()
    labels.add([Entry.new("labelled", Post(tweet.text, "negative", (4, 7)))])
    assert notes.read(tweet) == notes.Note(note="too short", span=(4, 7))
    assert notes.version() != before
    notes.write(tweet, notes.Note(span=(4, 17)))
    assert labels.current()[tweet.text].post == Post(tweet.text, "negative", (4, 17))


def test_a_note_and_a_correction_at_once_are_both_kept():
    tweet = Tweet("the bus was awful", "negative", (12, 17))
    with ThreadPoolExecutor(2) as pool:
        for start in range(8):
            changes = {"note": f"note {start}"}, {"span": (start, 17)}
            list(pool.map(lambda change: notes.amend(tweet, **change), changes))
            assert notes.read(tweet) == notes.Note(note=f"note {start}", span=(start, 17))


def test_a_correction_and_its_removal_keep_the_rest_of_a_label():
    tweet = Tweet("bad bus", "negative", (0, 7))
    opinion = Opinion.of(tweet.text, (0, 3), "negative", 1.0, None)
    labels.add([Entry.new("labelled", Post(tweet.text, "negative", (0, 3), (opinion,)))])
    for span in (4, 7), None:
        notes.amend(tweet, span=span)
        assert labels.current()[tweet.text].post == Post(tweet.text, "negative", span, (opinion,))
        assert notes.read(tweet).span == span


def test_the_pick_is_uncertain_and_unlike_the_last():
    scores = Given(
        {"sure": (0.1, [0, 1]), "a": (0.9, [1, 0]), "twin": (0.8, [1, 0]), "b": (0.6, [0, 1])}
    )
    assert picking.uncertain_and_unlike(scores, ["sure", "twin", "a", "b"], []) == "a"
    assert picking.uncertain_and_unlike(scores, ["sure", "twin", "b"], ["a"]) == "b"


def test_a_real_model_is_least_sure_of_a_mixed_text(fast):
    texts = ["I love it, wonderful!", "good start, bad end, I guess", "awful, I hate it"]
    assert picking.uncertain_and_unlike(picking.Scores(fast), texts, []) == texts[1]


def test_every_english_text_comes_once_and_the_held_out_ones_ignore_the_model():
    texts, tested = [*TEXTS, "Это очень плохой сервис"], []
    for sign in 1, -1:
        scores = Given({text: (100 + sign * row, []) for row, text in enumerate(TEXTS)})
        picks = every_pick(picking.Picker(texts, scores))
        assert sorted(picks) == sorted(TEXTS)
        held = picking.held_out(picks)
        assert np.flatnonzero(held[:20]).tolist() == [4, 9, 14, 19]
        rows = [TEXTS.index(text) for text in compress(picks, ~held)]
        assert rows == sorted(rows, reverse=sign > 0)
        tested.append(list(compress(picks, held)))
    assert tested[0] == tested[1]


def test_a_run_gets_the_files_labels_under_the_users_and_never_sees_a_held_out_text():
    rows = [[text, "positive" if row < 20 else ""] for row, text in enumerate(TEXTS)]
    twice = "=late, so late"
    content = exports.to_bytes("jsonl", ["text", "sentiment"], [*rows, [twice, ""], [" ", ""]])
    file = LabellingFile.keep(content, "Ünser Jahr.jsonl", Choices())
    before = file.training_files().name
    changes = [Post(TEXTS[0], "negative"), Post(TEXTS[1]), Post(twice, "negative", (10, 14))]
    labels.add(Entry.new("labelled", post) for post in [*changes, Post("elsewhere", "neutral")])

    made = file.training_files()
    assert before != made.name == file.training_files().name
    data, valid = (posts.of(tables.read(path)).posts for path in (made.data, made.valid))
    assert {post.text: (post.sentiment, post.span) for post in data + valid} == {
        **dict.fromkeys(TEXTS[2:20], ("positive", None)),
        TEXTS[0]: ("negative", None),
        twice: ("negative", (10, 14)),
    }
    seen = [post.text for post in data] + tables.read(made.unlabelled).column("text")
    assert not picking.held_out(seen).any()
    assert picking.held_out([post.text for post in valid]).all()

    file.remove()
    assert LabellingFile.every() == []
    assert len(LabellingFile.keep(content, "again.jsonl", Choices()).labelled()) == 20
