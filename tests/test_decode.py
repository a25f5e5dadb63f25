import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import texts

from tweetspan.recipes.schema import Decoder
from tweetspan.spans.decode import propose, rank
from tweetspan.spans.outputs import PassageOutputs, ReaderOutput, softmax
from tweetspan.spans.pieces import split


def outputs(text, chances, **heads):
    [passage] = split(text).passages()
    table = np.full((len(passage.pieces),) * 2, 1e-12)
    for pair, chance in chances.items():
        table[pair] = chance
    return PassageOutputs(
        passage, "negative", 1.0, {"reader": ReaderOutput({"pairs": np.log([table] * 3), **heads})}
    )


def decode(text, one, answer="words", **settings):
    decoder = Decoder(**settings)
    [found] = propose([text], [[one]], answer, decoder, True)
    return [candidate for candidate, _ in rank(text, found, decoder.scores, {})]


def test_the_likeliest_span_and_the_best_bet_can_differ():
    text = "ugh such a bad day"
    one = outputs(text, {(0, 0): 0.4, (1, 4): 0.31, (2, 4): 0.29})
    assert decode(text, one)[0].selected_text == "ugh"
    best = decode(text, one, scores={"expected_jaccard": 1})[0]
    assert best.selected_text == "such a bad day"
    assert best.scores["expected_jaccard"] == pytest.approx(0.31 + 0.29 * 0.75)


def test_named_scores_follow_the_winners_formulas():
    text = "a very bad day"
    one = outputs(
        text, {(1, 2): 0.6, (2, 2): 0.3, (1, 3): 0.1}, inside=np.log([0.1, 0.5, 0.8, 0.2])
    )
    scores = decode(text, one, scores={"qa_prob": 2, "score_per_token": 0.5})[0].scores
    assert scores["qa_prob"] == pytest.approx(0.6)
    assert scores["boundary_prob"] == pytest.approx((0.7 + 0.9) / 2)
    assert scores["score_per_token"] == pytest.approx(np.log(0.5 * 0.8) / 2)
    assert scores["score"] == pytest.approx(1.2 + 0.5 * scores["score_per_token"])


def test_a_span_never_runs_backwards():
    assert decode("a b c", outputs("a b c", {(2, 0): 0.9, (1, 1): 0.1}))[0].selected_text == "b"


def test_trimming_a_link_merges_the_spans():
    text = "awful https://a.example"
    [only] = decode(text, outputs(text, {(0, 1): 0.7, (0, 0): 0.3}))
    assert (only.selected_text, only.scores["probability"]) == ("awful", pytest.approx(1))


def test_a_character_model_cuts_words_only_in_the_kaggle_answer():
    text = " it  was awful today"
    tracks = np.full((2, len(text)), 1e-6)
    tracks[0, text.index("s awful")] = tracks[1, text.index("l today")] = 1
    one = outputs(text, {(2, 2): 1}, characters=tracks)
    for answer, expected in ("kaggle", "s awful"), ("words", "awful"):
        best = decode(text, one, answer, sources={"span": 1, "characters": 3})[0]
        assert (best.selected_text, best.scores["probability"]) == (
            expected,
            pytest.approx(1, 1e-4),
        )


@given(texts.filter(str.strip), st.sampled_from(["words", "kaggle"]), st.integers(0, 99))
def test_any_outputs_give_distinct_ranked_spans(text, answer, seed):
    rng, passage = np.random.default_rng(seed), split(text).passages()[0]
    size, characters = len(passage.pieces), len(passage.pieces.text)
    reading = ReaderOutput(
        {
            "pairs": rng.normal(0, 3, (3, size, size)),
            "characters": softmax(rng.normal(0, 3, (2, characters))),
        }
    )
    candidates = decode(
        text,
        PassageOutputs(passage, "negative", 1.0, {"r": reading}),
        answer,
        sources={"span": 1, "characters": 1},
    )
    assert 1 <= len({(c.start, c.end) for c in candidates}) == len(candidates) <= 5
    assert all(
        text[c.start : c.end] == c.selected_text == c.selected_text.strip() != ""
        for c in candidates
    )
    scores = [c.scores["score"] for c in candidates]
    assert scores == sorted(scores, reverse=True) and sum(scores) <= 1.0001


@given(
    st.lists(
        st.tuples(texts.filter(str.strip), st.sampled_from([1, 1, 30])), min_size=2, max_size=4
    ),
    st.sampled_from(["words", "kaggle"]),
)
def test_texts_decode_together_as_they_do_alone(drawn, answer):
    rng, cases = np.random.default_rng(0), []

    def read(passage):
        size, characters = len(passage.pieces), len(passage.pieces.text)
        heads = {"conditional": rng.random((size, size)), "inside": -rng.random(size)}
        heads["conditional"] = np.triu(heads["conditional"])
        reading = ReaderOutput({"pairs": rng.normal(0, 3, (3, size, size)), **heads})
        stacked = {"rnn": softmax(rng.normal(0, 3, (2, characters)))}
        return PassageOutputs(
            passage, "positive", rng.uniform(0.1, 1), {"reader": reading}, stacked
        )

    for text, repeats in drawn:
        text = " ".join([text] * repeats)
        cases.append((text, [*map(read, split(text).passages()[:3])]))
    decoder = Decoder(sources={"span": 2, "conditional": 1, "rnn": 1}, temperature=1e6)
    for (text, passages), together in zip(
        cases, propose(*zip(*cases, strict=True), answer, decoder, True), strict=True
    ):
        [alone] = propose([text], [passages], answer, decoder, True)
        assert [(p.start, p.end, p.first, p.last) for p in together] == [
            (p.start, p.end, p.first, p.last) for p in alone
        ]
        assert [p.scores for p in together] == [pytest.approx(p.scores) for p in alone]
