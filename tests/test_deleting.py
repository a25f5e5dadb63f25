"""Deleting a run frees what is its alone, and nothing that another run needs."""

import pytest
from samples import Silent, make_tweets, train

from tweetspan import TweetspanError
from tweetspan.jobs import job

TWEETS = make_tweets(120)


class Stopping(Silent):
    def step(self, stage, step):
        if step.done == 2 and step.losses:
            raise KeyboardInterrupt


@pytest.fixture
def make(home, backbones):
    def make(name, *overrides, recipe="fast", stop=False, **order):
        """Returns the stages of the steps that it took."""
        progress = Stopping() if stop else Silent()
        settings = "fit.epochs=1", "fit.checkpoint_seconds=0", *overrides
        try:
            train(
                recipe, backbones["bert"], TWEETS, *settings, progress=progress, name=name, **order
            )
        except KeyboardInterrupt:
            job.Job(home / "runs" / name).write(job.State(status="cancelled"))
        return progress.stages

    return make


def stages(home):
    return set(home.glob("stages/*"))


def as_from_an_earlier_release(home):
    for path in (*home.glob("runs/*/stages.json"), *home.glob("stages/*/claimed")):
        path.unlink()


def test_a_stage_goes_with_the_last_run_that_uses_it(home, make, run):
    steps = make("first")
    assert make("twin") == []
    shared = stages(home)
    make("cancelled", "fit.seed=7", stop=True)
    assert list(home.glob("stages/*/checkpoint.safetensors"))
    told = run("runs", "delete", "cancelled", "--yes").stderr
    assert stages(home) == shared and "Removed 1 stage" in told
    assert "Kept 1 stage" in run("runs", "delete", "first", "--yes").stderr
    assert stages(home) == shared
    job.named("twin").delete()
    assert not stages(home) and make("first") == steps


def test_a_running_run_keeps_the_stage_that_it_reuses(home, make, backbones):
    class Deleting(Silent):
        def note(self, message):
            if message.startswith("Reusing"):
                job.named("first").delete()

    make("first")
    train("fast", backbones["bert"], TWEETS, "fit.epochs=1", progress=Deleting(), name="second")
    assert [one.name for one in job.listing()] == ["second"] and stages(home)


def test_a_teacher_stays_while_needed_and_its_soft_targets_go_with_its_student(home, make):
    make("teacher")
    own = stages(home)
    unlabelled = [(tweet.text, None) for tweet in make_tweets(30, seed=1)]
    make(
        "student",
        "teacher.model=teacher",
        recipe="fast-from-ensemble",
        unlabelled=unlabelled,
        stop=True,
    )
    assert list(home.glob("stages/teacher-*/*.safetensors"))
    with pytest.raises(TweetspanError, match="student needs teacher"):
        job.named("teacher").delete()
    job.named("student").delete()
    assert stages(home) == own


def test_a_run_from_an_earlier_release_keeps_its_stages(home, make):
    make("other", "fit.seed=7")
    make("old", stop=True)
    as_from_an_earlier_release(home)
    earlier = stages(home)
    make("twin")
    make("new", "fit.seed=8")
    for name in ("new", "twin", "other"):
        job.named(name).delete()
        assert stages(home) == earlier
    assert make("old") == []
    job.named("old").delete()
    assert not stages(home)


def test_a_damaged_record_holds_every_stage_until_it_is_deleted(home, make):
    make("torn", stop=True)
    make("other", "fit.seed=7", stop=True)
    (home / "runs/torn/stages.json").write_text("{")
    before = stages(home)
    job.named("other").delete()
    assert stages(home) == before
    job.named("torn").delete()
    assert not stages(home)
