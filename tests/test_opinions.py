"""Opinions: their tags, their decoding, and learning them from partly labelled rows."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import FEELINGS, FILLER, explain, make_tweets, texts, train

import tweetspan
from tweetspan import TweetspanError, recipes, tables
from tweetspan.spans import opinions
from tweetspan.spans.opinions import TAGS, Tagged
from tweetspan.spans.outputs import softmax
from tweetspan.spans.pieces import split
from tweetspan.store import hashes
from tweetspan.tables import posts
from tweetspan.training import augmentation, examples
from tweetspan.training.config import RunConfig
from tweetspan.types import Opinion, Post


def opinion(text, words, sentiment, target=None):
    def place(part):
        return text.index(part), text.index(part) + len(part)

    return Opinion.of(text, place(words), sentiment, 1.0, target and place(target))


def round_trip(text, labelled):
    return opinions.decode(text, [opinions.encode(p, labelled) for p in split(text).passages()])


def make_posts(count, seed=0):
    rng, found = random.Random(seed), []
    for _ in range(count):
        things, sides = rng.sample(FILLER, 3), rng.sample(["negative", "positive"], 2)
        words = [rng.choice(FEELINGS[side]) for side in sides]
        text = f"{things[0]} {words[0]}, {things[1]} {words[1]}. {things[2]}"
        both = tuple(opinion(text, *each) for each in zip(words, sides, things, strict=False))
        found.append(Post(text, None, None, both, "reviews"))
    return found


def test_tags_give_back_their_opinions_in_text_order():
    text = "Great food, but the wait time was way too long. Never returning 😡"
    labelled = (
        opinion(text, "Great", "positive", "food"),
        opinion(text, "way too long", "negative", "wait time"),
        opinion(text, "Never returning", "negative"),
        opinion(text, "😡", "negative"),
    )
    assert round_trip(text, labelled[::-1]) == labelled


@pytest.mark.parametrize("before", range(0, 140, 7))
def test_a_long_text_gives_each_opinion_once_wherever_it_lies(before):
    text = "walk " * before + "the soup was far too cold " + "talk " * (140 - before)
    labelled = (opinion(text, "far too cold", "negative", "soup"),)
    assert round_trip(text, labelled) == labelled


def test_an_opinion_has_no_dangling_word():
    text = "Slow and refused to open the door"
    [found] = round_trip(text, [opinion(text, "and refused to open the", "negative")])
    assert found.text == "refused to open"


def test_function_words_and_punctuation_are_no_opinion_and_no_target():
    text = "it is not, so very good!"
    labelled = [opinion(text, "not,", "negative"), opinion(text, "good!", "positive", "it")]
    assert round_trip(text, labelled) == (opinion(text, "good", "positive"),)


def test_a_linking_verb_alone_is_no_opinion_but_may_be_a_target():
    text = "I feel that the feel is cheap"
    cheap = Opinion.of(text, (24, 29), "negative", 1.0, (16, 20))
    assert round_trip(text, [opinion(text, "feel", "negative"), cheap]) == (cheap,)


@given(texts, st.sampled_from([1, 25]), st.integers(0, 99))
def test_any_tags_give_whole_pieces_in_order(text, repeats, seed):
    text, rng = " ".join([text] * repeats), np.random.default_rng(seed)
    pieces = split(text)
    tagged = [
        Tagged(
            p, *(softmax(rng.normal(0, 4, (len(p.pieces), n))) for n in (len(TAGS), len(p.pieces)))
        )
        for p in pieces.passages()
    ]
    end = 0
    for one in opinions.decode(text, tagged):
        assert end <= one.start < (end := one.end) and 0 < one.confidence <= 1
        assert text[one.start : one.end] == one.text
        for start, stop in filter(None, [(one.start, one.end), one.target_span]):
            assert start in pieces.starts and stop in pieces.ends
        assert one.target == (one.target_span and text[slice(*one.target_span)])


def test_f1_needs_the_sentiment_a_near_span_and_if_asked_the_target():
    text = "the soup was far too cold but the bread was nice"
    labelled = [
        opinion(text, "far too cold", "negative", "soup"),
        opinion(text, "nice", "positive"),
    ]
    near = opinion(text, "too cold", "negative", "bread")
    assert opinions.f1([labelled], [[near]], False) == pytest.approx(2 / 3)
    assert opinions.f1([labelled], [[near]], True) == 0
    assert opinions.f1([labelled], [[replace(near, sentiment="positive")]], False) == 0
    assert opinions.f1([labelled], [[opinion(text, text, "negative")]], False) == 0


def read(*rows):
    return posts.of(tables.parse("\n".join(map(json.dumps, rows)).encode(), "mine.jsonl"))


def test_a_table_may_have_any_mix_of_labels():
    found = read(
        {
            "text": "soup cold",
            "opinions": [{"span": [5, 9], "sentiment": "negative", "target": [0, 4]}],
        },
        {"text": "a bus", "opinions": [], "source": "buses"},
        {"text": "so nice", "sentiment": "positive", "selected_text": "nice"},
        {"text": "no label"},
    )
    assert found.posts == [
        Post(
            "soup cold",
            None,
            None,
            (opinion("soup cold", "cold", "negative", "soup"),),
            "mine.jsonl",
        ),
        Post("a bus", None, None, (), "buses"),
        Post("so nice", "positive", (3, 7), None, "mine.jsonl"),
    ]
    assert ["no label" in note for note in found.notes] == [True]
    with pytest.raises(TweetspanError, match="outside its text"):
        read({"text": "bad", "opinions": [{"span": [0, 9], "sentiment": "negative"}]})
    with pytest.raises(TweetspanError, match="write opinions as"):
        read({"text": "bad", "opinions": "bad"})


def test_a_source_has_its_own_prior_and_copies_of_the_data_are_no_extra_rows():
    sad = [Post(f"sad {n}", "negative", source="a") for n in range(8)]
    rows = examples.of_posts([*sad, Post("glad", "positive", source="b")], False, {"b": 3})
    assert [(np.argmax(row.prior), row.repeats) for row in rows[-2:]] == [(0, 1), (2, 3)]
    tweets = make_tweets(60)
    copies = [Post(f" {tweet.text}", "neutral") for tweet in tweets]
    found = RunConfig(recipes.load("fast", "smoke"), tweets, extra=sad + copies).split
    assert {*found.extra, *found.extra_holdout} == set(sad)


def test_augmentation_swaps_identity_terms_and_keeps_every_place():
    pieces, rng = split("my gay pal is sad"), random.Random(0)
    varied = [augmentation.varied(pieces, rng) for _ in range(200)]
    assert {"gay", "straight", "muslim"} <= {one.forms[1] for one in varied}
    assert all(one.forms[2:] == pieces.forms[2:] and one.starts is pieces.starts for one in varied)


def test_a_student_learns_opinions_that_only_its_teacher_was_shown(backbones):
    tweets, unseen = make_tweets(200), make_posts(40, seed=2)
    settings = "reader.lora_rank=0", "data.holdout=0.05", "fit.epochs=10"
    folder = train("multitask", backbones["bert"], tweets, *settings, extra=make_posts(300))
    unlabelled = [(post.text, None) for post in make_posts(600, seed=1)]
    settings = f"teacher.model={folder}", "teacher.rows=0", 'reader.heads=["opinions","embedding"]'
    settings += f"teacher.embedder.model={backbones['bert']}", "reader.head_weight=1"
    student = train(
        "fast-from-ensemble", backbones["bert"], tweets, *settings, unlabelled=unlabelled
    )

    for model in map(tweetspan.load, (folder, student)):
        found = [
            p.opinions for p in model.predict([post.text for post in unseen], any_language=True)
        ]
        assert opinions.f1([post.opinions for post in unseen], found, True) > 0.85
        assert hashes.of_texts([make_posts(1)[0].text])[0] in model.seen
    told = model.predict([unseen[0].text], ["neutral"], any_language=True)[0]
    assert [o.text for o in told.opinions] == [o.text for o in found[0]]
    result = explain(model, unseen[0].text, target="opinion", candidate=2)
    assert result.selected_text == found[0][1].text
    assert result.probability == pytest.approx(found[0][1].confidence, abs=0.05)


def test_a_model_without_the_head_gives_none(backbones):
    model = tweetspan.load(train("fast", backbones["bert"], make_tweets(60)))
    assert not model.finds_opinions and model.predict(["bus awful"])[0].opinions == ()
    with pytest.raises(TweetspanError, match="no opinion head"):
        explain(model, "bus awful", target="opinion")
