import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from samples import Silent, make_tweets, tiny_settings, train
from torch import nn

import tweetspan
from tweetspan import TweetspanError
from tweetspan.evaluation import evaluate
from tweetspan.recipes import schema
from tweetspan.store import atomic, stored
from tweetspan.training import data, optimising
from tweetspan.training.loop import Examples, fit

CPU = torch.device("cpu")
NOTHING = np.array([], np.uint64)


class Line(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.encoder = nn.Sequential(nn.Linear(2, 8), nn.BatchNorm1d(8), nn.Dropout(0.3))
        self.head = nn.Linear(8, 1)

    def forward(self, x):
        return {"error": (self.head(self.encoder(x))[:, 0] - x.sum(1)).square().mean()}


def fit_line(path, report=lambda step: None, module=None, device=CPU, **settings):
    points = np.random.default_rng(0).normal(size=(40, 2)).astype(np.float32)
    settings = {
        "batch_size": 8,
        "epochs": 4,
        "learning_rate": 0.01,
        "checkpoint_seconds": 0,
    } | settings
    module = module or Line()
    fit(
        module,
        Examples([1] * 40, lambda rows: {"x": points[rows]}),
        schema.Fit(**settings),
        path,
        device,
        report,
    )
    return module.state_dict()


@pytest.mark.parametrize("stop", [2, 7, 15, 20])
def test_a_resumed_fit_equals_an_unbroken_one_bit_for_bit(tmp_path, stop):
    def interrupt(step):
        if step.done == stop:
            raise KeyboardInterrupt

    settings, later = {"frozen": 0.25, "average": 0.5}, []
    with pytest.raises(KeyboardInterrupt):
        fit_line(tmp_path / "broken", interrupt, **settings)
    resumed = fit_line(tmp_path / "broken", later.append, **settings)
    assert [step.done for step in later] == list(range(stop + 1, 21))
    torch.testing.assert_close(resumed, fit_line(tmp_path / "whole", **settings), rtol=0, atol=0)


def test_the_encoder_waits_while_frozen_and_the_last_steps_are_averaged(tmp_path):
    module, path = Line(), []
    start = module.encoder[0].weight.clone()
    final = fit_line(
        tmp_path / "c",
        lambda step: path.append(module.encoder[0].weight.clone()),
        module,
        frozen=0.25,
        average=0.5,
    )
    assert [torch.equal(start, weight) for weight in path] == [True] * 5 + [False] * 15
    torch.testing.assert_close(final["encoder.0.weight"], torch.stack(path[10:]).mean(0))


def test_a_diverging_fit_says_so(tmp_path):
    with pytest.raises(TweetspanError, match="stopped being a number"):
        fit_line(tmp_path / "c", learning_rate=1e30, head_learning_rate=1e30)


def test_schedules():
    restarts = schema.Fit(schedule="cosine", cycles=2, warmup=0.2)
    rates = [optimising.schedule(at, restarts) for at in (0.1, 0.2, 0.4, 0.599, 0.601)]
    assert rates == pytest.approx([0.5, 1, 0.5, 0, 1], abs=1e-3)
    assert optimising.schedule(0.75, schema.Fit(warmup=0)) == 0.25


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "kept").write_text("old")
    with pytest.raises(OSError, match="full"), atomic.replacing(path) as scratch:
        scratch.write_text("half of the n")
        raise OSError("disk full")
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def command(backbone, train_csv, *overrides):
    settings = [*tiny_settings("fast", backbone), *overrides]
    arguments = [
        "train",
        "fast",
        "--size",
        "smoke",
        "--data",
        train_csv,
        "--name",
        "mine",
        "--device",
        "cpu",
    ]
    return ["-m", "tweetspan", *arguments, *(f"--set={setting}" for setting in settings)]


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_killed_run_resumes_to_the_same_weights(tmp_path, backbones, train_csv):
    overrides = (
        "fit.checkpoint_seconds=0",
        "reader.dropout=0.1",
        "fit.precision=auto",
        "fit.epochs=12",
    )
    arguments = [sys.executable, *command(backbones["bert"], train_csv, *overrides)]
    whole, broken = (
        {**os.environ, "TWEETSPAN_HOME": str(tmp_path / name)} for name in ("whole", "broken")
    )
    subprocess.run(arguments, env=whole, check=True, capture_output=True)

    history = tmp_path / "broken/runs/mine/history.jsonl"
    with subprocess.Popen(arguments, env=broken, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (
            history.exists() and history.read_text().count("\n") >= 20
        ):
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL and not list(tmp_path.glob("broken/stages/*/part"))
    subprocess.run(arguments, env=broken, check=True, capture_output=True)

    assert history.read_text().count('"done": 1,') == 1  # it did not start again
    one, other = (
        stored.manifest(tmp_path / name / "runs/mine/model") for name in ("whole", "broken")
    )
    assert one == other and one.hash


def test_accelerate_launch_spreads_one_fit_over_two_processes(
    home, backbones, train_csv, free_port
):
    launch = ["-m", "accelerate.commands.launch", "--cpu", "--num_processes=2", "--num_machines=2"]
    launch += [
        "--main_process_ip=127.0.0.1",
        f"--main_process_port={free_port}",
        "--mixed_precision=no",
    ]
    arguments = command(backbones["bert"], train_csv)
    ranks = [
        subprocess.Popen(
            [sys.executable, *launch, f"--machine_rank={rank}", *arguments],
            env={**os.environ, "RANK": str(rank), "WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for rank in range(2)
    ]
    try:
        logs = [rank.communicate(timeout=300)[0] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert [rank.returncode for rank in ranks] == [0, 0], logs
    assert all("Sharing each fit among 2 processes" in log for log in logs)
    assert evaluate(tweetspan.load("mine"), make_tweets(90, seed=1)).jaccard > 0.9


def test_workers_train_what_one_process_would(home, tmp_path, monkeypatch, backbones):
    arguments = "fast", backbones["bert"], make_tweets(90), "data.folds=2"
    progress = Silent()
    spread = stored.manifest(train(*arguments, workers=2, progress=progress) / "model")
    monkeypatch.setenv("TWEETSPAN_HOME", str(tmp_path / "other"))
    assert spread == stored.manifest(train(*arguments) / "model")
    assert set(progress.stages) == {"reader-main-fold0", "reader-main-fold1"}


def test_a_name_is_never_overwritten(home, backbones):
    folder = train("fast", backbones["bert"], make_tweets(60), name="mine")
    before = stored.manifest(folder / "model")
    with pytest.raises(TweetspanError, match="other settings or data"):
        train("fast", backbones["bert"], make_tweets(61), name="mine")
    assert tweetspan.load("mine").manifest == before


def test_copies_of_a_text_share_a_fold_whatever_the_order():
    tweets = make_tweets(200)
    copies = [type(t)(t.text + "  ", t.sentiment, t.span) for t in tweets]
    split = data.split(tweets + copies[::-1], schema.Data(folds=5, holdout=0.1), NOTHING)
    groups = [{t.text.strip() for t in rows} for rows in (*split.folds, split.holdout)]
    assert all(groups) and sum(map(len, groups)) == 200


def test_too_few_rows_stop_a_run_before_it_starts(home, backbones):
    with pytest.raises(TweetspanError, match="Too few rows"):
        train("first", backbones["bert"], make_tweets(8))
    assert not home.exists()


def test_a_missing_backbone_names_fast(home):
    with pytest.raises(TweetspanError, match=r"Could not download.*'fast'"):
        train("fast", "nobody/nothing", make_tweets(60))


@pytest.mark.parametrize("shifted", [False, True])
def test_the_shift_is_undone_only_where_it_exists(backbones, shifted):
    model = tweetspan.load(train("fast", backbones["bert"], make_tweets(240, shifted)))
    assert model.manifest.shifted == shifted
    assert evaluate(model, make_tweets(90, seed=1)).jaccard > 0.95


def test_neutral_spans_are_learnt_where_labels_have_them(backbones):
    def last_word_but_one(tweet):
        word = tweet.text.split()[-2]
        return type(tweet)(
            tweet.text,
            tweet.sentiment,
            (tweet.text.index(word), tweet.text.index(word) + len(word)),
        )

    model = tweetspan.load(
        train("fast", backbones["bert"], list(map(last_word_but_one, make_tweets(240))))
    )
    assert model.predict(["bus lunch outside shop"], ["neutral"])[0].selected_text == "outside"


def test_the_shipped_encoder_fine_tunes_offline(run, home, train_csv, fast):
    result = run("train", "fast", "--size", "smoke", "--data", train_csv, "--name", "tuned")
    assert result.returncode == 0, result.stderr
    tuned = tweetspan.load("tuned")
    assert "awful" in tuned.predict(["my day was awful"])[0].selected_text
    assert tuned.manifest.hash != fast.manifest.hash and np.isin(fast.seen, tuned.seen).all()
    assert "| readers |" in (home / "runs/tuned/model/README.md").read_text(encoding="utf-8")
