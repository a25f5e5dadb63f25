"""The winners' recipes, end to end, on tiny encoders."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import Silent, explain, make_tweets, texts, train

import tweetspan
from tweetspan.evaluation import evaluate
from tweetspan.explain import attribution
from tweetspan.store import hashes, home, predictions, runs, stored
from tweetspan.store.predictions import Predictions
from tweetspan.training import readers, second_level, tuning
from tweetspan.training.outputs import OutputCache

TWEETS = make_tweets(300, shifted=True)
FRESH = make_tweets(90, shifted=True, seed=1)


@pytest.fixture(scope="module")
def folder(backbones):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuning, "_LEAST", 20)
        return train("ensemble", backbones["roberta"], TWEETS, "data.folds=3", valid=FRESH)


@pytest.fixture(scope="module")
def ensemble(folder):
    return tweetspan.load(folder)


@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("first", {"rnn_prob", "cnn_prob", "wavenet_prob"}),
        ("second", {"boundary_prob", "predicted_jaccard"}),
        ("third", {"conditional_prob", "characters_prob"}),
        ("fourth", {"qa_prob", "score_per_token", "sentiment_per_token", "external_score"}),
    ],
)
def test_each_solution_reuses_the_ensembles_stages(folder, backbones, name, scores):
    progress = Silent()
    model = tweetspan.load(
        train(name, backbones["roberta"], TWEETS, "data.folds=3", progress=progress)
    )
    # A reranker learns from candidates as its own recipe picks them.
    assert set(progress.stages) == {e.folder for e in model.parts if e.role == "reranker"}
    assert evaluate(model, FRESH).words["all"].mean > 0.9
    assert all(
        scores <= c.scores.keys()
        for c in model.predict(["bus was awful"], ["negative"])[0].candidates
    )


def test_a_changed_setting_retrains_only_what_it_touches(folder, backbones):
    progress = Silent()
    train(
        "first",
        backbones["roberta"],
        TWEETS,
        "data.folds=3",
        "stackers.cnn.fit.epochs=1",
        progress=progress,
    )
    assert set(progress.stages) == {"stacker-cnn"}


def test_the_stored_model_scores_what_its_run_reported(folder, ensemble):
    results = runs.Results.read(folder / "model" / runs.RESULTS)
    assert [stage.name for stage in results.stages] == ["readers", "heads", "stackers", "ranking"]
    assert evaluate(ensemble, FRESH).jaccard == pytest.approx(
        results.stages[-1].jaccard["valid"].mean, abs=0.015
    )
    assert results.stages[-1].jaccard["valid"].mean > 0.9


def test_the_score_is_the_fitted_sum_of_named_scores(ensemble):
    decoder = ensemble.pipeline.tuned.decoder
    assert decoder.scores != ensemble.manifest.recipe.decoder.scores
    assert sum(decoder.sources.values()) == pytest.approx(1, abs=1e-3)
    for c in ensemble.predict(["the shop was lovely!!"], ["positive"])[0].candidates:
        assert c.scores["score"] == pytest.approx(
            sum(w * c.scores[name] for name, w in decoder.scores.items())
        )


def stored_for(folder, tweets):
    stored = Predictions.load(folder / "model" / predictions.FILE)
    rows = stored.find(hashes.of_questions((t.text, t.sentiment) for t in tweets))
    assert (rows >= 0).all()
    return stored.take(rows)


def test_out_of_fold_predictions_cover_the_rows_and_stop_before_stages_that_saw_them(folder):
    stored = stored_for(folder, TWEETS)
    reached = (stored.stages[:, 0, :, 1] > 0).sum(1)
    assert set(zip(stored.fold.tolist(), reached.tolist(), strict=True)) == {
        (0, 4),
        (1, 2),
        (2, 2),
        (-1, 4),
    }
    assert not stored.seen.any()


@pytest.mark.parametrize("answer", ["words", "kaggle"])
def test_a_stored_prediction_is_the_live_one(folder, ensemble, answer):
    tweets = [t for t in TWEETS if t.sentiment != "neutral"][:30]
    stored = stored_for(folder, tweets)
    for row, (tweet, fold) in enumerate(zip(tweets, stored.fold.tolist(), strict=True)):
        model = ensemble.at("heads" if fold > 0 else "ranking", None if fold < 0 else fold)
        [live] = model.predict([tweet.text], [tweet.sentiment], answer=answer)
        kept = stored.prediction(row, tweet.text, tweet.sentiment, answer)
        assert (kept.start, kept.end) == (live.start, live.end)
        assert kept.candidates[0].scores == pytest.approx(live.candidates[0].scores, abs=0.03)


def test_every_reader_and_stacker_can_be_explained(ensemble):
    text = "the bus was awful today"
    [outputs] = ensemble.trace(text, "negative").reading.passages
    names = attribution.parts(ensemble, "span")
    assert len(names) == 6
    for part in names:
        result = explain(ensemble, text, "negative", part=part)
        assert (result.part, result.selected_text) == (part, "awful")
        assert result.error < attribution.TOLERANCE
        if part.startswith("reader"):
            own = outputs.readers[part].spans("negative")[3, 3]
            assert result.probability == pytest.approx(own, abs=0.03)
        else:
            assert "".join(share.text for share in result.tokens) == text


@settings(max_examples=25)
@given(texts | st.just("bus  shop " * 90 + "awful"), st.sampled_from(["words", "kaggle"]))
def test_offsets_hold_through_every_stage(ensemble, text, answer):
    for p in ensemble.predict([text] * 2, ["negative", None], answer=answer, any_language=True):
        assert all(text[c.start : c.end] == c.selected_text for c in (p, *p.candidates))
        assert bool(p.selected_text.strip()) == bool(text.strip())


def test_threads_get_the_answers_that_each_gets_alone(ensemble):
    def answer(tweet):
        return ensemble.predict([tweet.text], [tweet.sentiment])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answer, FRESH[:16])) == list(map(answer, FRESH[:16]))


def test_the_baseline_borrows_detection_from_fast(backbones, fast):
    model = tweetspan.load(train("standard", backbones["roberta"], TWEETS))
    assert (model.detect(["so happy today"]) == fast.detect(["so happy today"])).all()
    assert evaluate(model, FRESH).sentiment_accuracy is None


def test_no_second_level_input_comes_from_a_model_that_saw_its_row(home, backbones, monkeypatch):
    """Follows what each reader trains on, through pseudo-labels too, and what it is then asked."""
    learnt, asked, purpose = {}, [], []
    run_job, part, train_stage = readers.ReaderJob.run, OutputCache._network, second_level.train

    def watched_job(job, *arguments):
        learnt[job.stage()] = {t.text for t in job.tweets}.union(
            *(learnt[stage] for stage in job.labellers)
        )
        run_job(job, *arguments)

    def watched_part(bench, entry):
        def read(questions):
            asked.extend(
                (why, bench.stages[entry], q.pieces.text) for why in purpose for q in questions
            )
            return part(bench, entry)(questions)

        return read if entry.role == "reader" else part(bench, entry)

    def watched_stage(stage, *arguments):
        purpose.append(stage.folder.name.split("-")[0])
        train_stage(stage, *arguments)
        purpose.clear()

    monkeypatch.setattr(readers.ReaderJob, "run", watched_job)
    monkeypatch.setattr(OutputCache, "_network", watched_part)
    monkeypatch.setattr(second_level, "train", watched_stage)
    unlabelled = [
        (t.text, t.sentiment) for t in FRESH + TWEETS
    ]  # the labelled rows try to sneak in
    folder = train("ensemble", backbones["bert"], TWEETS, "data.folds=3", unlabelled=unlabelled)

    assert {why for why, _, _ in asked} == {"stacker", "reranker"} and len(asked) > 300
    assert all(
        learnt[stage] & {t.text for t in FRESH} for _, stage, _ in asked
    )  # pseudo-labels were used
    assert not [text for _, stage, text in asked if text in learnt[stage]]
    held_out = {
        t.text for t, fold in zip(TWEETS, stored_for(folder, TWEETS).fold, strict=True) if fold < 0
    }
    assert len(held_out) > 30 and not held_out & set().union(*learnt.values())


def test_the_shipped_ensemble_answers_with_its_readers_and_all_their_heads():
    manifest = stored.manifest(home.model("ensemble"))
    usual = manifest.stages[manifest.usual]
    assert usual.decoder.sources.keys() == {"span", "conditional", "characters"}
    assert {e.role for e in manifest.parts if usual.uses(e, manifest.recipe)} == {"reader"}


def test_stages_kept_on_demand_run_only_when_asked_for(backbones):
    settings = "data.refit=true", "decoder.on_demand=true"
    folder = train("first", backbones["roberta"], TWEETS, *settings)
    usual, thorough = (tweetspan.load(folder, thorough=asked) for asked in (False, True))
    assert [entry.folder for entry in usual.parts] == ["reader-main"]
    for model in usual, thorough:
        [p] = model.predict(["bus was awful"], ["negative"])
        assert ("rnn_prob" in p.candidates[0].scores) == (model is thorough)
        assert evaluate(model, FRESH).jaccard > 0.9
