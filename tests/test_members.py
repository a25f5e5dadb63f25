"""Models of many readers: what stays in memory, and how much each member counts."""

import gc
import weakref

import numpy as np
import pytest
from samples import Silent, make_tweets

import tweetspan
from tweetspan import TweetspanError, recipes
from tweetspan.models.reader import Reader
from tweetspan.runtime import devices, residency
from tweetspan.spans.outputs import mean_head
from tweetspan.store import hashes, home, predictions, stored
from tweetspan.store.predictions import Predictions
from tweetspan.training import readers, run, tuning
from tweetspan.training.config import RunConfig

TWEETS = make_tweets(160, shifted=True)
TEXTS = ["the bus was awful today", "what a lovely shop", "", "bus  shop " * 60 + "awful"]
RECIPE = """
data = {{ folds = 2, holdout = 0.3 }}
fit = {{ epochs = 2, batch_size = 16, learning_rate = 3e-3, head_learning_rate = 1e-2 }}
reader = {{ heads = ["inside"], sentiment_weight = 0.5 }}
members.many = {{ seeds = 3, reader.backbone = "{roberta}" }}
members.one = {{ reader.backbone = "{bert}" }}
decoder.scores = {{ many_qa_prob = 1.0, one_qa_prob = 1.0, one_score_per_token = 0.1 }}
decoder.fit_scores = true
"""


class Census:
    """Counts the readers that are in memory, each time that one is made."""

    def __init__(self, patch):
        self.alive, self.made, self.most = weakref.WeakSet(), 0, 0
        build = Reader.__init__

        def counted(reader, *arguments):
            build(reader, *arguments)
            self.alive.add(reader)
            self.made, self.most = self.made + 1, max(self.most, len(self.alive))

        patch.setattr(Reader, "__init__", counted)
        patch.setattr(residency, "_COLLECTED", 0)


@pytest.fixture(scope="module")
def trained(backbones, tmp_path_factory):
    path = tmp_path_factory.mktemp("recipe") / "uneven.toml"
    path.write_text(RECIPE.format(**{kind: at.as_posix() for kind, at in backbones.items()}))
    config = RunConfig(recipes.load(str(path), "smoke"), TWEETS, device="cpu")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuning, "_LEAST", 20)
        census = Census(patch)
        return run.train(config, Silent()) / "model", census


@pytest.fixture(scope="module")
def model(trained):
    return tweetspan.load(trained[0], "cpu")


def test_training_and_tuning_hold_one_reader_at_a_time(trained, model):
    assert len(model.parts) == 8 and trained[1].most == 1


@pytest.mark.parametrize(("room", "held"), [(0, 0), (3.5, 2), (8.5, 8)])
def test_readers_that_do_not_fit_are_streamed_and_answer_alike(model, monkeypatch, room, held):
    expected = model.predict(TEXTS)
    size = max(path.stat().st_size for path in model.folder.glob(f"*/{stored.WEIGHTS}"))
    monkeypatch.setattr(residency, "_ALWAYS", 0)
    monkeypatch.setattr(devices, "free_memory", lambda device: 2 * room * size)
    census = Census(monkeypatch)
    limited = tweetspan.load(model.folder, "cpu")
    assert limited.predict(TEXTS) == expected
    gc.collect()
    assert (len(census.alive), census.most) == (held, min(held + 1, 8))
    assert census.made == held + 2 * (8 - held)  # to detect the sentiment, and then for the span


def test_the_limit_can_be_set(model, monkeypatch):
    monkeypatch.setenv(residency.LIMIT, "0")
    census = Census(monkeypatch)
    assert tweetspan.load(model.folder, "cpu").predict(TEXTS[:1]) and census.most == 1
    for wrong in "lots", "-1", "nan":
        monkeypatch.setenv(residency.LIMIT, wrong)
        with pytest.raises(TweetspanError, match="number of gigabytes"):
            tweetspan.load(model.folder, "cpu")


@pytest.mark.parametrize("name", ["fast", "ensemble"])
def test_shipped_models_are_held_however_little_is_free(name, monkeypatch):
    monkeypatch.setattr(devices, "free_memory", lambda device: 0)
    folder = home.model(name)
    parts = {stored.part(folder, entry) for entry in stored.manifest(folder).parts}
    assert residency.fitting(parts, "cpu") == parts


def test_a_member_counts_once_however_many_readers_it_has(model):
    trace = model.trace(TEXTS[0], "negative")
    readers = trace.reading.passages[0].readers
    own = {
        member: [one for name, one in readers.items() if f"-{member}-" in name]
        for member in ("many", "one")
    }
    assert [len(outputs) for outputs in own.values()] == [6, 2]
    inside = {m: np.mean([one.heads["inside"] for one in own[m]], 0) for m in own}
    np.testing.assert_allclose(mean_head(readers, "inside"), sum(inside.values()) / 2, 1e-5)
    for p in trace.proposals:
        many, one = (np.mean([r.spans("negative")[p.first, p.last] for r in own[m]]) for m in own)
        expected = {"many_qa_prob": many, "one_qa_prob": one, "qa_prob": (many + one) / 2}
        expected["one_score_per_token"] = inside["one"][p.first : p.last + 1].mean()
        assert {name: p.scores[name] for name in expected} == pytest.approx(expected, 1e-4)


def test_an_unfolded_members_pseudo_labels_stay_out_of_the_folds(backbones, tmp_path, monkeypatch):
    """It alone detects the sentiment, so the folds also have to do without it for that."""
    (path := tmp_path / "unfolded.toml").write_text(
        f"""
        data = {{ folds = 2, pseudo_confidence = 0 }}
        fit.epochs = 1
        reader.backbone = "{backbones["bert"].as_posix()}"
        members.folds.seeds = 1
        members.whole = {{ folded = false, reader.sentiment_weight = 1.0 }}
        """
    )
    jobs, run_job = [], readers.ReaderJob.run
    monkeypatch.setattr(
        readers.ReaderJob, "run", lambda job, *a: (jobs.append(job), run_job(job, *a))
    )
    unlabelled = [(t.text, None) for t in make_tweets(40, seed=5)]
    config = RunConfig(recipes.load(str(path), "smoke"), TWEETS, (), unlabelled, device="cpu")
    run.train(config, Silent())
    first, again = [job.stage() for job in jobs[:3]], jobs[3:]
    assert [list(job.labellers) for job in again] == [first[:1], first[1:2], first]
    for job, left_out in zip(again, config.split.folds, strict=False):
        assert len(job.tweets) > len(config.split.rows) - len(left_out)
        assert not np.isin(hashes.of_texts(t.text for t in left_out), job.stage().seen()).any()


def test_each_members_scores_get_weights_of_their_own_and_are_stored(model):
    weights = model.pipeline.tuned.decoder.scores
    assert weights["many_qa_prob"] != weights["one_qa_prob"]
    for c in model.predict(TEXTS[:1], ["negative"])[0].candidates:
        assert c.scores["score"] == pytest.approx(sum(w * c.scores[n] for n, w in weights.items()))
    assert weights.keys() <= set(Predictions.load(model.folder / predictions.FILE).score_names)


@pytest.mark.parametrize("name", ["fourth", "ensemble"])
def test_fourth_places_backbones_are_weighed_apart(name):
    scores = recipes.load(name, "full").decoder.scores
    assert {f"fourth_{one}_score_per_token" for one in ("bert", "roberta", "electra")} < set(scores)
