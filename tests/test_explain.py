import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from samples import explain, texts

from tweetspan.explain import METHODS
from tweetspan.explain.attribution import TOLERANCE
from tweetspan.tables import datasets, labelled

TEXT = "the hotel breakfast was disgusting this morning"
TWEETS = [t for t in labelled.read(datasets.SAMPLE).tweets if t.sentiment != "neutral"][:12]


def test_the_explained_function_is_the_predictors_and_its_shares_add_up(fast):
    for tweet in TWEETS:
        [p] = fast.predict([tweet.text], [tweet.sentiment])
        result = explain(fast, tweet.text, tweet.sentiment, candidate=2)
        assert result.selected_text == p.candidates[1].selected_text
        assert result.probability == pytest.approx(p.candidates[1].scores["qa_prob"], abs=0.03)
        assert result.error < TOLERANCE
        assert sum(w.score for w in result.words) == pytest.approx(
            sum(t.score for t in result.tokens)
        )


def test_edges_and_sentiment_match_the_predictor(fast):
    [p] = fast.predict([TEXT])
    start, end, sentiment = (
        explain(fast, TEXT, target=t).probability for t in ("start", "end", "sentiment")
    )
    assert (start + end) / 2 == pytest.approx(p.candidates[0].scores["boundary_prob"], abs=0.03)
    assert sentiment == pytest.approx(p.sentiment_probabilities["negative"], abs=0.03)


@pytest.mark.parametrize("method", ["integrated-gradients", "occlusion"])
def test_the_feeling_word_matters_most_and_deleting_it_hurts(fast, method):
    result = explain(fast, TEXT, method=method, target="sentiment")
    assert max(result.words, key=lambda word: word.score).text == "disgusting"
    assert result.deletion[1].best_first < result.deletion[1].at_random - 0.3


@settings(max_examples=12)
@given(texts.filter(str.strip))
def test_any_text_can_be_explained(fast, text):
    for method in "gradient-x-input", "occlusion":
        result = explain(fast, text, "negative", method=method)
        assert result.words and all(text[w.start : w.end] == w.text for w in result.words)


def test_a_long_text_is_explained_where_its_span_is(fast):
    text = "The bus came at nine. " * 40 + "Then the driver was horribly rude."
    result = explain(fast, text, "negative")
    assert max(result.words, key=lambda w: w.score).text in ("horribly", "rude")
    # Blanking one word of a span can remove a rival span, so its score may have either sign.
    result = explain(fast, text, "negative", method="occlusion")
    assert max(result.words, key=lambda w: abs(w.score)).start >= text.index("horribly")


def test_threads_get_what_each_gets_alone(fast):
    def both(tweet):
        return explain(fast, tweet.text), fast.predict([tweet.text])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(both, TWEETS[:4])) == list(map(both, TWEETS[:4]))


@pytest.mark.parametrize("method", METHODS)
def test_the_command(run, method):
    result = json.loads(run("explain", TEXT, "--method", method, "--json").stdout)
    assert [word["text"] for word in result["words"]] == TEXT.split()
    assert "reader-main of fast" in run("explain", "the bus is at nine", "--method", method).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([" "], "empty"),
        ([TEXT, "--method", "shap"], "Choose from: integrated-gradients"),
        ([TEXT, "--candidate", "9"], "from 1 to 5"),
        ([TEXT, "--part", "x"], "Choose from: reader-main"),
    ],
)
def test_mistakes(run, arguments, message):
    result = run("explain", *arguments)
    assert result.returncode == 1 and message in result.stderr
