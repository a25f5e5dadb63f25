"""Continuing from the shipped model on a user's own labels."""

import json
import shutil

import pytest
from samples import FILLER, make_tweets, write_csv

import tweetspan
from tweetspan import TweetspanError, recipes, tables
from tweetspan.jobs import describe, job
from tweetspan.spans.metrics import Estimate, jaccard
from tweetspan.store import home as folders
from tweetspan.store import runs
from tweetspan.tables import corpus, posts
from tweetspan.training import adapting
from tweetspan.training.config import RunConfig
from tweetspan.types import Post


def jargon(path, things):
    """At this firm "amber" is a complaint, which no model knows."""
    rows = [
        {"text": f"the {thing} is {colour} {when}", "sentiment": label}
        for thing in things
        for when in ("today", "now", "here")
        for colour, label in (("amber", "negative"), ("grey", "neutral"))
    ]
    path.write_text(json.dumps(rows))
    return path


def test_sentiments_alone_teach_it_and_it_keeps_what_it_knew(run, home, tmp_path, fast):
    data, valid = jargon(tmp_path / "a.json", FILLER[:6]), jargon(tmp_path / "b.json", FILLER[6:])
    options = f"--data={data}", f"--valid={valid}", "--name=mine", "--set=fit.epochs=2"
    result = run("train", "adapt", "--size=smoke", *options)
    assert "Sentiment: better than the shipped fast" in result.stdout, result
    assert "on 24 held-out rows" in result.stdout

    mine, texts = tweetspan.load("mine"), ["lovely soup, but the waiter was rude", "I adore this"]
    assert mine.predict(["the kettle is amber"])[0].sentiment == "negative"
    for ours, theirs in zip(mine.predict(texts), fast.predict(texts), strict=True):
        assert [o.text for o in ours.opinions] == [o.text for o in theirs.opinions]
    unrehearsed = [row["text"] for batch in corpus.batches("heldout") for row in batch][::8]
    before = fast.predict(unrehearsed)
    after = mine.predict(unrehearsed, [p.sentiment for p in before])
    pairs = zip(before, after, strict=True)
    kept = [jaccard(a.selected_text, b.selected_text) for a, b in pairs if a.sentiment != "neutral"]
    assert sum(kept) / len(kept) > 0.95
    assert not list(home.glob("graphs/*"))  # so it predicts without torch, as `fast` does


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (Estimate(0.1, 0.01, 0.2, 90), "better than"),
        (Estimate(-0.1, -0.2, -0.01, 90), "worse than"),
        (Estimate(0.1, -0.01, 0.2, 90), "too close to call"),
        (Estimate(1, 1, 1, 3), "too close to call"),
    ],
)
def test_the_verdict_follows_the_interval(tmp_path, change, verdict):
    results = runs.Results.read(folders.model("fast") / runs.RESULTS)
    paired = {"spans": runs.Paired(before=0.5, after=0.6, change=change)}
    (tmp_path / "model").mkdir()
    written = results.model_copy(update={"comparison": paired}).to_json()
    (tmp_path / "model" / runs.RESULTS).write_text(written)
    assert describe.comparison(job.Job(tmp_path))[0].startswith(f"Spans: {verdict}")


def test_other_recipes_send_a_small_or_spanless_file_to_adapt(run, home, tmp_path):
    small = write_csv(tmp_path / "small.csv", make_tweets(300))
    for file in small, jargon(tmp_path / "a.json", FILLER):
        result = run("train", "fast", "--data", file)
        assert result.returncode == 1 and "adapt" in result.stderr.splitlines()[-1]
    assert not home.exists()


def test_only_a_single_small_reader_is_adapted(tmp_path):
    recipe = recipes.load("adapt", "cpu", ["adapt.model=ensemble"])
    with pytest.raises(TweetspanError, match="cannot be adapted"):
        RunConfig.read(recipe, jargon(tmp_path / "a.json", FILLER))


def test_shifted_labels_are_unshifted_and_a_repeated_word_is_told_apart():
    meant, shifted = (
        [Post(t.text, t.sentiment, t.span) for t in make_tweets(80, shift)] for shift in (0, 1)
    )
    assert shifted != meant
    assert [p.span for p in adapting.as_own(shifted)] == [p.span for p in meant]
    rows = b"text,sentiment,selected_text,selected_start\nbad or bad,negative,bad,7\n"
    assert posts.of(tables.parse(rows, "a.csv")).posts[0].span == (7, 10)


def test_every_post_of_the_corpus_is_read_and_none_is_held_out_and_trained_on():
    texts = []
    for part in "train", "heldout":
        rows = [row for batch in corpus.batches(part) for row in batch]
        found = posts.of(tables.parse(json.dumps(rows).encode(), "corpus.json"))
        assert len(found.posts) == len(rows) > 700 and not set("[]{}") & set(
            str.join("", (p.text for p in found.posts))
        )
        texts.append({post.text.lower() for post in found.posts})
    assert not texts[0] & texts[1]


def test_a_model_comes_from_a_hub_repository(tmp_path, monkeypatch, fast):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    repository, commit = tmp_path / "models--someone--mine", "a" * 40
    shutil.copytree(fast.folder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    model = tweetspan.load("someone/mine")
    assert model.folder.is_relative_to(tmp_path) and model.predict(["ugh"]) == fast.predict(["ugh"])
    with pytest.raises(TweetspanError, match="no tweetspan model on the Hugging Face hub"):
        tweetspan.load("someone/other")
