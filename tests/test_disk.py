"""What a run says that it needs, and the refusal of one that the disk cannot hold."""

import shutil
from types import SimpleNamespace

import pytest
from samples import Silent, make_tweets, tiny_settings

from tweetspan import TweetspanError, recipes
from tweetspan.store import stored
from tweetspan.training import costs, disk, run
from tweetspan.training.config import RunConfig

TWEETS = make_tweets(120)


@pytest.fixture
def config(home, backbones):
    def config(name, *overrides, size="smoke"):
        settings = [*tiny_settings("fast", backbones["bert"]), "fit.epochs=1", "data.min_rows=0"]
        recipe = recipes.load("fast", size, [*settings, *overrides])
        return RunConfig(recipe, TWEETS, name=name, device="cpu")

    return config


def leave_free(monkeypatch, free):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=free))


def test_a_run_states_its_disk_and_gpu_hours_and_keeps_within_the_first(config, home):
    mine, progress = config("mine", size="full"), Silent()
    run.train(mine, progress)
    notes = " ".join(progress.notes)
    assert f"Disk: about 0.1 GB in {home}" in notes and "not a measurement" in notes
    assert disk.used([home]) < mine.disk().run


def test_a_run_that_the_disk_cannot_hold_is_refused_and_leaves_nothing(config, home, monkeypatch):
    leave_free(monkeypatch, config("few").disk().run)
    config("few").check()
    with pytest.raises(TweetspanError, match=r"needs about .* GB of disk.*TWEETSPAN_HOME"):
        config("many", "seeds=20").check()
    assert not (home / "runs").exists()


def test_stages_that_are_on_disk_are_not_counted_again(config, monkeypatch):
    leave_free(monkeypatch, config("first").disk().run - 10_000)
    with pytest.raises(TweetspanError, match="of disk"):
        config("second").check()
    run.train(config("first"), Silent())
    config("second").check()
    leave_free(monkeypatch, 0)
    config("first").check()  # it has finished


def test_a_model_shares_large_weights_with_their_stage_and_outlives_it(config, home, monkeypatch):
    monkeypatch.setattr(disk, "_LINKED", 50_000)
    model = run.train(config("mine"), Silent()) / "model"
    assert (stored.first_reader(model) / stored.WEIGHTS).stat().st_nlink == 2
    shutil.rmtree(home / "stages")
    stored.verified(model)


def test_the_full_ensemble_is_sized_before_anything_is_downloaded():
    full = RunConfig(recipes.load("ensemble", "full"), TWEETS)
    assert 130e9 < full.disk().run < 180e9
    assert "assumed" in costs.gpu_time(full.operations())
