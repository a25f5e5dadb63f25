"""What is particular to continuing from a trained model on a user's own labels.

The starting model is also the teacher. It supplies the labels that a row lacks, and answers texts
that ship with tweetspan, so that the student keeps what it knew (rehearsal).
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from tweetspan.errors import TweetspanError
from tweetspan.recipes import schema
from tweetspan.spans.shift import looks_shifted, meant
from tweetspan.store import hashes, home, stored
from tweetspan.tables import corpus, datasets, labelled
from tweetspan.training.data import OWN, Split
from tweetspan.types import Post, Tweet

_LEAST = 5  # rows to train on
_ARCHITECTURE = (
    *("heads", "head_width", "pair_rank", "layers", "pooling", "joint"),
    *("quick_gelu", "shapes", "split_punctuation"),
)


def start(settings: schema.Adapt) -> stored.Manifest:
    manifest = stored.manifest(home.model(settings.model))
    readers = [manifest.recipe.members[e.name].reader for e in manifest.parts if e.role == "reader"]
    if readers[1:] or readers[0].sentiment_input or not readers[0].sentiment_weight:
        raise TweetspanError(
            f"{settings.model} cannot be adapted. Start from 'fast' or a model trained like it."
        )
    return manifest


def resolved(recipe: schema.Recipe) -> schema.Recipe:
    """With the starting model as its backbone and teacher, and that model's heads."""
    if not recipe.adapt:
        return recipe
    [theirs] = start(recipe.adapt).recipe.members.values()
    changes = {name: getattr(theirs.reader, name) for name in _ARCHITECTURE}
    changes["backbone"] = recipe.adapt.model
    members = {
        name: member.model_copy(update={"reader": member.reader.model_copy(update=changes)})
        for name, member in recipe.members.items()
    }
    teacher = (recipe.teacher or schema.Teacher()).model_copy(update={"model": recipe.adapt.model})
    return recipe.model_copy(update={"members": members, "teacher": teacher})


def as_own(posts: Sequence[Post]) -> list[Post]:
    """As one source, with any label shift undone."""
    tweets = {p: Tweet(p.text, p.sentiment, p.span) for p in posts if p.sentiment and p.span}
    spans = {p: meant(t) for p, t in tweets.items()} if looks_shifted([*tweets.values()]) else {}
    return [replace(post, source=OWN, span=spans.get(post, post.span)) for post in posts]


def split(posts: Sequence[Post], recipe: schema.Recipe, hold_out: bool) -> Split:
    assert recipe.adapt
    posts, manifest = posts[: recipe.data.max_rows or None], start(recipe.adapt)
    codes = hashes.of_texts((post.text for post in posts), recipe.data.split_seed)
    held = codes / 2**64 < (recipe.data.holdout if hold_out else 0)
    kept = list(compress(posts, ~held))
    if len(kept) < _LEAST:
        raise TweetspanError(
            f"Too few rows: adapting needs {_LEAST} to train on, and has {len(kept)}."
        )
    shifted, whole = manifest.shifted, manifest.whole_neutral
    return Split([], [[]], [], shifted, whole, kept, list(compress(posts, held)))


def rehearsed(settings: schema.Adapt) -> list[str]:
    """The sample's tweets first, as they are the most like the competition's."""
    written = [row["text"] for batch in corpus.batches("train") for row in batch]
    random.Random(0).shuffle(written)
    sample = [tweet.text for tweet in labelled.read(datasets.SAMPLE).tweets]
    return [*sample, *written][: settings.rehearsed]
