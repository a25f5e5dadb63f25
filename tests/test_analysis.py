"""Stored predictions, and the tables made from them."""

import json
import time
from dataclasses import replace

import numpy as np
import pytest
from samples import make_tweets, write_csv

import tweetspan
from tweetspan import TweetspanError, tables
from tweetspan.analysis import (
    corrections,
    faults,
    heatmaps,
    ranking,
    run_data,
    slices,
    study,
    submission,
)
from tweetspan.analysis.study import Study
from tweetspan.evaluation import evaluate
from tweetspan.jobs.tasks import Evaluate
from tweetspan.recording import record_model
from tweetspan.spans.shift import cuts_a_word
from tweetspan.store import hashes, home, notes, predictions, stored
from tweetspan.store.predictions import Predictions
from tweetspan.tables import datasets, exports, labelled
from tweetspan.types import Tweet

SAMPLE = labelled.read(datasets.SAMPLE)


@pytest.fixture(scope="module")
def thorough():
    return tweetspan.load("fast", thorough=True)


@pytest.fixture(scope="module")
def shipped():
    return Predictions.load(home.model("fast") / predictions.FILE)


@pytest.fixture(scope="module")
def sample(shipped):
    return Study.of(SAMPLE, shipped, "kaggle")


@pytest.mark.parametrize("name", home.shipped())
def test_shipped_predictions_are_those_of_the_shipped_weights_and_sample(name):
    folder = home.model(name)
    kept = Predictions.load(folder / predictions.FILE)
    assert kept.model == stored.manifest(folder).hash  # which test_fast checks against the weights
    assert len(Study.of(SAMPLE, kept, "words").unseen) == 300 and len(kept) > 23_000


def test_a_study_scores_what_evaluate_does(sample, thorough):
    result = evaluate(thorough, SAMPLE.tweets)
    assert sample.scores["all"][0].mean == pytest.approx(result.jaccard, abs=0.01)
    assert sample.scores["negative"][1] == pytest.approx(result.whole_tweet["negative"].mean)


def test_the_parts_add_up_to_the_whole(sample):
    score, whole = sample.scores["all"]
    assert sample.losses.points.sum() == pytest.approx(1 - score.mean)
    assert sum(gain.mean for gain in sample.gains.values()) == pytest.approx(score.mean - whole)
    rows, lost = zip(*ranking.fates(sample).values(), strict=True)
    assert (sum(rows), sum(lost)) == (300, pytest.approx(1 - score.mean))
    bounds = ranking.upper_bounds(sample)["all"]
    assert bounds[0] == pytest.approx(score.mean) and bounds[9] > bounds[4] > bounds[0]
    for split in slices.features(sample).values():
        table = slices.scores(sample, split)
        assert table.rows @ table.jaccard / 300 == pytest.approx(score.mean)


def test_the_models_own_weights_give_its_own_ranking(sample, thorough):
    own = ranking.rerank(sample, ranking.formulas(thorough.manifest)["ours"], "expected_jaccard")
    assert len(own.numbers) == 220
    assert np.mean(own.after == sample.frame.jaccard[own.numbers]) > 0.97  # but for near ties
    upside_down = ranking.rerank(sample, {"expected_jaccard": -1}, "expected_jaccard")
    assert upside_down.after.mean() < upside_down.before.mean() - 0.1


@pytest.mark.parametrize(
    ("label", "answer", "kind"),
    [
        ("very sad", "very sad", "exact"),
        ("very sad", "feel very sad", "too long"),
        ("very sad", "sad", "too short"),
        ("very sad", "feel very", "overlapping"),
        ("very sad", "today", "disjoint"),
        ("very sad", "very sad!", "punctuation only"),
        ("l very sad", "very sad", "label shift"),
        ("I  feel very sad! today", "sad", "whole tweet missed"),
    ],
)
def test_kinds_of_error(label, answer, kind):
    text = " I  feel very sad! today"
    tweet = Tweet(text, "negative", labelled.locate(text, label))
    assert study.kind(tweet, labelled.locate(text, answer), "kaggle") == kind


def test_planted_faults_and_a_planted_slice_are_found(shipped):
    """Every label of one topic is moved to the tweet's first word."""
    topics = SAMPLE.table.cells(SAMPLE.table.index("topic"))
    tweets = [
        replace(t, span=labelled.locate(t.text, t.text.split()[0])) if topic == "trains" else t
        for t, topic in zip(SAMPLE.tweets, topics, strict=True)
    ]
    spoilt = Study.of(replace(SAMPLE, tweets=tweets), shipped, "words")
    assert slices.worst(spoilt).iloc[0][["feature", "name"]].tolist() == ["column topic", "trains"]
    top = faults.suspects(spoilt).nlargest(10, "suspicion").index
    assert [topics[number - 1] for number in top] == ["trains"] * 10


def test_an_outside_submission_is_scored_by_id_under_either_answer():
    spans = dict(zip(SAMPLE.table.column("id"), SAMPLE.table.column("span"), strict=True))
    spans |= {"s001": "not in the tweet", "unknown": "x"}
    del spans["s002"]
    for answer in "words", "kaggle":
        theirs = submission.study(SAMPLE, spans, "mine.csv", answer).frame
        assert 2 not in theirs.index and theirs.index[theirs.jaccard < 1].tolist() == [1]


def test_corrections_come_back_as_training_data(home):
    number = next(n for n, t in enumerate(SAMPLE.tweets) if cuts_a_word(t.text, t.span[0]))
    tweet = SAMPLE.tweets[number]
    meant = labelled.locate(tweet.text, tweet.text.split()[-1])
    notes.write(tweet, notes.Note(note="=shorter", span=meant))
    assert notes.read(tweet).note == "=shorter"
    raw = exports.to_bytes("xlsx", corrections.header(SAMPLE), corrections.rows(SAMPLE))
    again = labelled.of(tables.parse(raw, "a.xlsx")).tweets
    assert [n for n, t in enumerate(again) if t != SAMPLE.tweets[n]] == [number]
    assert study.label_span(again[number], "words", shifted=True) == meant
    notes.write(tweet, notes.Note())
    assert notes.of(SAMPLE.tweets) == {}


def test_an_evaluation_job_keeps_its_result(home, tmp_path, thorough):
    tweets = [*make_tweets(40), Tweet("so sad \U0001f62d", "negative", (0, 6))]
    name = datasets.keep(write_csv(tmp_path / "a.csv", tweets).read_bytes(), "a.csv")
    job = Evaluate(set=name, content="", model="fast", weights="").start()
    while job.state().status in ("queued", "running"):
        time.sleep(0.1)
    assert job.state().status == "done", job.log_tail()
    found = Study.of(
        labelled.read(datasets.path_of(name)),
        Predictions.load(job.folder / predictions.FILE),
        "words",
    )
    assert found.scores["all"][0].mean == pytest.approx(evaluate(thorough, tweets).jaccard)


def test_rows_that_a_model_trained_on_are_marked_and_left_out(thorough):
    knowing = replace(thorough, seen=hashes.of_texts([SAMPLE.tweets[1].text]))
    found = Study.of(
        SAMPLE, record_model(knowing, [(t.text, t.sentiment) for t in SAMPLE.tweets[:4]]), "words"
    )
    assert (found.frame.index.tolist(), found.unseen.frame.index.tolist()) == (
        [1, 2, 3, 4],
        [1, 3, 4],
    )


def test_damaged_and_newer_predictions_are_refused(tmp_path):
    (path := tmp_path / "p.npz").write_bytes(b"PK\x03\x04")
    with pytest.raises(TweetspanError, match="damaged"):
        Predictions.load(path)
    np.savez(path, about=json.dumps({"format": 2}))
    with pytest.raises(TweetspanError, match="newer tweetspan"):
        Predictions.load(path)


def test_heatmaps_open_on_a_tweet_where_the_stacker_picks_half_a_word(thorough):
    tweet = next(t for t in SAMPLE.tweets if cuts_a_word(t.text, t.span[0]))
    maps = heatmaps.of_span(
        thorough.pipeline, thorough.trace(tweet.text, tweet.sentiment, "kaggle")
    )
    assert cuts_a_word(tweet.text, maps.by_character["stacker-rnn"][0].argmax())
    assert not cuts_a_word(tweet.text, np.nanargmax(maps.by_piece["reader-main"][0]))
    assert maps.by_character["blended"].sum(1) == pytest.approx([1, 1], abs=0.1)
    repeated = thorough.trace("no no no way", "negative")
    assert heatmaps.of_span(thorough.pipeline, repeated).pairs.shape == (4, 4)


def test_a_submission_in_another_case_is_still_perfect_under_either_answer(shipped):
    ids, spans = SAMPLE.table.column("id"), SAMPLE.table.column("span")
    for rows in SAMPLE, replace(SAMPLE, shifted=False):
        for answer in "words", "kaggle":
            found = Study.of(rows, shipped, answer)
            shouted = dict(zip(ids, map(str.upper, spans), strict=True))
            theirs = submission.study(rows, shouted, "mine.csv", answer).frame
            assert theirs.jaccard.min() == 1 and theirs.span.tolist() == found.frame.label.tolist()
    two = {ids[1]: SAMPLE.tweets[1].text.upper(), ids[2]: "never written"}
    whole = submission.study(SAMPLE, two, "mine.csv", "words").frame
    assert whole.span[2][1] > 0 and whole.unlocated[3] == "never written"


def test_a_submission_has_kinds_slices_and_faults_and_follows_corrections():
    lines = ["textID,text,selected_text,sentiment"]
    lines += [f"{n},the day was very bad,very bad,negative" for n in "abcde"]
    rows = labelled.of(tables.parse("\n".join(lines).encode(), "a.csv"))
    mine = {"a": "very bad", "b": "bad", "c": "the day", "d": "bad very day", "e": " "}
    found = submission.study(rows, mine, "mine.csv", "words")
    assert found.frame.kind.tolist() == ["exact", "too short", "disjoint", *[study.ABSENT] * 2]
    assert found.frame.jaccard.tolist() == [1, 1 / 2, 0, 2 / 3, 0]
    assert faults.suspects(found).index.tolist() == [3]
    assert "confidence" not in slices.features(found)
    assert found.corrected({3: notes.Note(span=(17, 20))}).frame.jaccard[4] == 1 / 3


def test_the_export_has_every_row_and_column_and_the_words_as_typed(home):
    lines = ["body,gist,stars,shop,full_text", "so  very  good,very,5,Leeds,x", "no span,,1,York,y"]
    columns = {"text": "body", "span": "gist", "sentiment": "stars"}
    choices = tables.Choices(columns=columns, labels={"1": "negative", "5": "positive"})
    table = tables.parse("\n".join(lines).encode(), "a.csv", choices)
    rows = replace(labelled.of(table), shifted=True)
    notes.write(rows.tweets[0], notes.Note(span=(10, 14)))
    header, exported = corrections.header(rows), corrections.rows(rows)
    first, skipped = (dict(zip(header, row, strict=True)) for row in exported)
    assert (first["corrected_words"], first["original_selected_text"]) == ("good", "very")
    assert (first["stars"], skipped["text"], skipped["shop"]) == ("5", "no span", "York")
    again = labelled.of(tables.parse(exports.to_bytes("jsonl", header, exported), "a.jsonl"))
    assert [(t.text, t.sentiment) for t in again.tweets] == [("so  very  good", "positive")]


def test_a_runs_reading_options_are_read_back():
    choices = tables.Choices(
        columns={"text": "a=b", "id": ""},
        header=False,
        sheet="Q1",
        encoding="cp1251",
        quotes=True,
        labels={"1": "negative"},
    )
    assert run_data.choices(["train", "--data=x.csv", *choices.options()]) == choices
