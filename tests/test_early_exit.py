"""An ensemble whose small reader answers alone where it is sure."""

from dataclasses import replace

import numpy as np
import pytest
from samples import make_tweets, train

import tweetspan
from tweetspan import TweetspanError, recipes
from tweetspan.analysis import heatmaps
from tweetspan.pipeline.networks import Networks
from tweetspan.recording import record
from tweetspan.types import ANSWERS

ASKED = [(t.text, t.sentiment) for t in make_tweets(60, seed=1) if t.sentiment != "neutral"]
RECIPE = """
include = "third"
decoder = { on_demand = true, detectors = ["small"], early_exit = 0.5 }
[smoke.members]
main = {}
small = { like = "fast", folded = false }
"""


@pytest.fixture(scope="module")
def folder(backbones, tmp_path_factory):
    (path := tmp_path_factory.mktemp("recipe") / "cascade.toml").write_text(RECIPE)
    return train(str(path), backbones["roberta"], make_tweets(200), "data.refit=true")


def exiting(model, least):
    tuned = model.pipeline.tuned
    decoder = tuned.decoder.model_copy(update={"early_exit": least})
    return model.pipeline.at(tuned.model_copy(update={"decoder": decoder}))


@pytest.fixture(scope="module")
def halved(folder):
    """A pipeline that exits for about half of the tweets, and which those are."""
    model = tweetspan.load(folder)
    sureness = [
        t.proposals[0].scores["expected_jaccard"] for t in exiting(model, 1e-9).run(ASKED, "words")
    ]
    least = float(np.mean(sorted(set(sureness))[len(set(sureness)) // 2 - 1 :][:2]))
    return exiting(model, least), [one >= least for one in sureness]


def test_the_other_readers_are_asked_only_where_the_detector_is_unsure(halved):
    pipeline, sure = halved
    asked = []

    def spy(read):
        return lambda questions: asked.extend(q.pieces.text for q in questions) or read(questions)

    readers = {e: spy(r) if e.name == "main" else r for e, r in pipeline.networks.readers.items()}
    traces = replace(pipeline, networks=Networks.of(readers)).run(ASKED, "words")
    assert any(sure) and not all(sure)
    assert [trace.reading.exited for trace in traces] == sure
    assert set(asked) == {text for (text, _), exits in zip(ASKED, sure, strict=True) if not exits}
    for trace in traces:
        assert np.isfinite(heatmaps.of_span(pipeline, trace).by_character["blended"]).all()


def test_an_unsure_tweet_gets_the_whole_blend(folder, halved):
    pipeline, sure = halved
    whole = exiting(tweetspan.load(folder), 0).run(ASKED, "kaggle")
    for trace, other, exits in zip(pipeline.run(ASKED, "kaggle"), whole, sure, strict=True):
        scores, theirs = trace.proposals[0].scores, other.proposals[0].scores
        assert ("characters_prob" in scores) != exits
        assert exits or scores == pytest.approx(theirs, abs=1e-3)


def test_thorough_asks_every_reader_and_stores_the_usual_answer_too(folder, halved):
    usual, model = halved[0], tweetspan.load(folder, thorough=True)
    traces = model.pipeline.run(ASKED, "words")
    assert all(len(trace.reading.passages[0].readers) == 2 for trace in traces)
    stages = {"usual": usual.tuned, "thorough": model.pipeline.tuned}
    kept = record(model.pipeline, stages, "thorough", ASKED, model.seen)
    live = [[t.prediction.start, t.prediction.end] for t in usual.run(ASKED, "words")]
    assert kept.stages[:, ANSWERS.index("words"), 0].tolist() == live


def test_it_is_refused_where_nothing_could_run_the_other_readers():
    with pytest.raises(TweetspanError, match="early_exit needs"):
        recipes.load("first", "smoke", ["decoder.early_exit=0.6"])
