from itertools import pairwise

import emoji
import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from samples import make_tokenizer, make_tweets, texts

from tweetspan.spans.metrics import bootstrap, jaccard, overlaps
from tweetspan.spans.pieces import PASSAGE, split
from tweetspan.spans.shift import looks_shifted, meant, shift
from tweetspan.spans.tokens import MAX_TOKENS, Aligner, estimate
from tweetspan.types import Tweet

ALIGNERS = [
    Aligner(make_tokenizer(kind), apart) for kind in ("bpe", "wordpiece") for apart in (True, False)
]


def cut(text):
    pieces = split(text)
    return [text[start:end] for start, end in zip(pieces.starts, pieces.ends, strict=True)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("so good!!", ["so", "good", "!", "!"]),
        ("can’t beat top-notch at 3.50", ["can’t", "beat", "top-notch", "at", "3.50"]),
        ("@sam hi https://a.example/x?y=1 :-) <3", ["hi", "https://a.example/x?y=1", ":-)", "<3"]),
        ("us👩‍👩‍👦👍🏿 ne\u0301e", ["us", "👩‍👩‍👦", "👍🏿", "ne\u0301e"]),
        ("fish &amp; chips f**k", ["fish", "&amp;", "chips", "f**k"]),
        ("@only", ["@only"]),
        (" \n", []),
    ],
)
def test_pieces(text, expected):
    assert cut(text) == expected


@pytest.mark.parametrize(
    ("text", "forms"),
    [
        ("Don’t don`t DON'T", ["don't"] * 3),
        ("😢 👋🏽 ❤️", ["crying face", "waving hand", "love"]),
        ("#WorstDayEver sooooo &lt;", ["#worst day ever", "soo", "<"]),
        ("𝐛𝐚𝐝 ＢＡＤ 𝐁𝐀𝐃", ["bad"] * 3),
    ],
)
def test_forms(text, forms):
    assert split(text).forms == forms


@given(texts)
def test_pieces_are_in_order_and_end_on_graphemes(text):
    pieces = split(text)
    assert bool(pieces) == bool(text.strip())
    edges = np.column_stack([pieces.starts, pieces.ends]).ravel()
    assert (np.diff(edges) >= 0).all() and (pieces.starts < pieces.ends).all()
    for start, end in zip(pieces.starts, pieces.ends, strict=True):
        assert not text[start].isspace() and not text[end - 1].isspace()
    for grapheme in regex.finditer(r"\X", text):
        if not any(character.isspace() for character in grapheme[0]):
            assert not ((edges > grapheme.start()) & (edges < grapheme.end())).any()


@given(texts.filter(str.strip), st.sampled_from(ALIGNERS), st.sampled_from(["", "negative"]))
def test_every_token_belongs_to_one_piece(text, aligner, prompt):
    pieces = split(text).passages()[0].pieces
    tokens = aligner.tokens(pieces, prompt)
    starts, ends = [at for at in tokens.first if at], [at for at in tokens.last if at]
    assert len(tokens.first) == len(tokens.last) == len(pieces)
    assert [end + 1 for end in ends] == [*starts[1:], len(tokens.ids) - 1]
    assert all(start <= end for start, end in zip(starts, ends, strict=True))
    assert not {0, 1, 2} & set(tokens.ids[starts[0] : -1])  # no text becomes a special token


@pytest.mark.parametrize("aligner", ALIGNERS)
def test_tokens_spell_their_piece(aligner):
    tokens = aligner.tokens(split("  LOVELY   gardens"))
    spelt = [
        "".join(aligner.tokenizer.id_to_token(token) for token in tokens.ids[first : last + 1])
        for first, last in zip(tokens.first, tokens.last, strict=True)
    ]
    assert [word.replace("Ġ", "").replace("#", "") for word in spelt] == ["lovely", "gardens"]


@pytest.mark.parametrize("limit", ["enable_padding", "enable_truncation"])
def test_a_tokenizers_own_limits_are_dropped(limit):
    tokenizer, pieces = make_tokenizer("wordpiece"), split("unbelievably disappointing")
    wanted = Aligner(tokenizer).tokens(pieces)
    getattr(tokenizer, limit)(**({"length": 30} if "padding" in limit else {"max_length": 3}))
    assert Aligner(tokenizer).tokens(pieces) == wanted


def test_every_emoji_reads_as_words():
    forms = (form for symbol in emoji.EMOJI_DATA for form in split(symbol).forms)
    assert [form for form in forms if not regex.search(r"[a-z]|^@$", form)] == []


def test_punctuation_runs_split_or_stay_whole():
    apart, joined = (aligner.tokens(split("great!!! bus")) for aligner in ALIGNERS[:2])
    assert all(apart.first) and all(apart.last)
    assert [bool(at) for at in joined.first] == [True, True, False, False, True]
    assert [bool(at) for at in joined.last] == [True, False, False, True, True]


def test_gibberish_fits_the_encoder():
    tokens = ALIGNERS[0].tokens(split(" ".join(["zqxjkv" * 30] * PASSAGE)))
    assert len(tokens.ids) <= MAX_TOKENS + 2 and all(tokens.first)


@given(st.integers(1, 400))
def test_passages_overlap_and_miss_nothing(words):
    text = " ".join(f"w{index}" for index in range(words))
    passages = split(text).passages()
    assert {form for p in passages for form in p.pieces.forms} == set(text.split())
    assert all(
        text[p.offset :].startswith(p.pieces.text) and len(p.pieces) <= PASSAGE for p in passages
    )
    assert all(
        len({*a.pieces.forms} & {*b.pieces.forms}) >= PASSAGE // 2 for a, b in pairwise(passages)
    )


@pytest.mark.parametrize(
    ("text", "word", "label"),
    [
        ("we truly adore it", "adore", "adore"),
        (" we truly adore it", "adore", "adore"),
        (" well...adore it", "adore", ".adore"),
        (" we  truly adore it", "adore", "y adore"),
        (" we   truly adore it", "adore", "ly ador"),
        ("    adore it", "adore it", "adore it"),
    ],
)
def test_shift_and_its_inverse(text, word, label):
    start = text.index(word)
    [left], [right] = shift(text, np.array([start]), np.array([start + len(word)]))
    assert text[left:right] == label
    assert text[slice(*meant(Tweet(text, "positive", (left, right))))] == word


def test_the_inverse_recovers_every_generated_label():
    clean, shifted = make_tweets(300), make_tweets(300, shifted=True)
    assert clean != shifted
    assert [meant(tweet) for tweet in shifted] == [tweet.span for tweet in clean]
    assert looks_shifted(shifted) and not looks_shifted(clean)


@given(texts.filter(str.strip))
def test_a_shifted_label_is_never_blank_or_padded(text):
    pieces = split(text)
    first, last = np.triu_indices(len(pieces))
    for start, end in zip(*shift(text, pieces.starts[first], pieces.ends[last]), strict=True):
        assert text[start:end] == text[start:end].strip() != ""


def test_jaccard():
    assert jaccard("So  SAD today", "sad so") == pytest.approx(2 / 3)
    assert (jaccard("sad.", "sad"), jaccard("", " "), jaccard("", "a")) == (0, 1, 0)


def test_overlaps_equal_the_metric_when_no_letter_repeats():
    text = "abc de  f ghij"
    solid = [at for at, character in enumerate(text) if character != " "]
    spans = [(start, end + 1) for start in solid for end in solid if start <= end]
    expected = [[jaccard(text[slice(*a)], text[slice(*b)]) for b in spans] for a in spans]
    np.testing.assert_allclose(overlaps(text, *np.array(spans).T), expected)


def test_bootstrap_matches_the_normal_interval():
    estimate = bootstrap([0.0, 1.0] * 1250)
    assert (estimate.mean, estimate.rows) == (0.5, 2500)
    assert (estimate.low, estimate.high) == pytest.approx((0.4804, 0.5196), abs=0.002)


@given(texts, st.sampled_from([" ", "a", "http", "猫"]))
def test_no_long_text_is_estimated_as_short(text, filling):
    """Or a batch of them would outgrow its memory."""
    long = text + filling * 2000
    assert estimate(long) > len(long) / 50
