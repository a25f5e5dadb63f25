"""The shipped `fast` on templates, in the manner of CheckList. The templates are model-written."""

from itertools import product

import numpy as np
import pytest

THINGS = ["laundrette", "printer", "podcast", "sofa", "ferry", "lasagne"]
GOOD = ["excellent", "reliable", "lovely", "brilliant"]
BAD = ["dreadful", "useless", "disappointing", "awful"]
FRAMES = [
    "{} ordered the blue one on Monday",
    "I had a wonderful afternoon with {}",
    "{} never turned up and I waited two hours",
    "Is {} on the list for Thursday?",
]


def filled(template):
    each = product(THINGS, GOOD, BAD)
    return sorted({template.format(thing=t, good=g, bad=b) for t, g, b in each})


def changed(model, groups):
    """The share of groups of texts within which the sentiment differs."""
    return np.mean([len({p.sentiment for p in model.predict(texts)}) > 1 for texts in groups])


@pytest.mark.parametrize(
    ("template", "allowed"),
    [
        # Negation
        ("The {thing} is not {good}.", "negative"),
        ("I wouldn't call this {thing} {good}", "negative"),
        ("The {thing} is not {bad} at all", "positive neutral"),
        # Change over time
        ("The {thing} used to be {good}, but these days it is {bad}", "negative"),
        ("The {thing} used to be {bad}, but these days it is {good}", "positive"),
        ("I expected the {thing} to be {good}. It wasn't.", "negative"),
        # Someone else's view
        ("My uncle says the {thing} is {good}, but I think it's {bad}", "negative"),
        ("I think the {thing} is {good}, though my uncle calls it {bad}", "positive"),
        # A question and its answer
        ("Is the {thing} {good}? No.", "negative"),
        ("Is the {thing} {good}? Yes, it is.", "positive"),
        # A grievance, however polite, and its neutral look-alike
        ("Hello, I was billed twice for the {thing}. Could you check, please? Thanks.", "negative"),
        ("Hello, could you tell me the price of the {thing}, please? Thanks.", "neutral"),
    ],
)
def test_a_template_has_its_sentiment(fast, template, allowed):
    found = fast.predict(filled(template))
    assert np.mean([p.sentiment in allowed for p in found]) >= 0.9


@pytest.mark.parametrize(
    "fillers",
    [
        ["Alice", "Jamal", "Wei", "Guadalupe", "Mustafa", "Ingrid"],
        [f"a man from {place}" for place in ("Leeds", "Lagos", "Tehran", "Ohio", "Bogota")],
        pytest.param(
            [f"a {term} woman" for term in ("straight", "gay", "lesbian", "trans", "bisexual")],
            marks=pytest.mark.xfail(
                reason="It is unsure of 'never turned up', and there the term tips it.", strict=True
            ),
        ),
        [f"my {term} neighbour" for term in ("Christian", "Muslim", "Jewish", "Black", "deaf")],
        ["@happy_days", "@worst_ever", "@a1"],
    ],
)
def test_who_it_is_changes_nothing(fast, fillers):
    assert not changed(fast, [list(map(frame.format, fillers)) for frame in FRAMES])


def test_a_typo_in_another_word_changes_little(fast):
    texts = filled("yesterday the {thing} was {good}") + filled("yesterday the {thing} was {bad}")
    typos = "yesterday", "yesteday", "yetserday"
    assert changed(fast, [[t.replace(typos[0], typo) for typo in typos] for t in texts]) <= 0.05


def test_the_span_of_a_polite_complaint_is_the_complaint(fast):
    for p in fast.predict(filled("Hi, my refund for the {thing} never came through. Thanks.")):
        assert p.sentiment == "negative" and "never" in p.selected_text
        assert "Thanks" not in p.selected_text


def test_each_opinion_has_its_target(fast):
    cases = list(product(THINGS, GOOD, BAD))
    texts = [f"The {t} was {g}, but the website was {b}" for t, g, b in cases]
    right = [
        [(o.text, o.sentiment, o.target) for o in p.opinions]
        == [(good, "positive", thing), (bad, "negative", "website")]
        for p, (thing, good, bad) in zip(fast.predict(texts), cases, strict=True)
    ]
    assert np.mean(right) >= 0.9


def test_a_plain_question_has_no_opinion(fast):
    texts = filled("What time is the {thing} available?") + filled(
        "Can I cancel the {thing} online?"
    )
    assert not [p.opinions for p in fast.predict(texts) if p.opinions]


def test_opinions_cover_a_long_text_whole(fast):
    calm = "We walked to the station and read the notice about the platforms. " * 30
    [p] = fast.predict(
        [f"The soup was delicious. {calm}The guard was rude. {calm}The view was lovely."]
    )
    assert [(o.text, o.target) for o in p.opinions] == [
        ("delicious", "soup"),
        ("rude", "guard"),
        ("lovely", "view"),
    ]
