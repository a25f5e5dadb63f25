import errno
import json
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest
from samples import tiny_settings

from tweetspan import TweetspanError, recipes
from tweetspan.jobs import job
from tweetspan.store import runs, stored
from tweetspan.training import checkpoints
from tweetspan.training.config import RunConfig


@pytest.fixture
def order(home, backbones, train_csv):
    def order(name, *overrides, recipe="fast"):
        settings = [
            *tiny_settings(recipe, backbones["bert"]),
            "fit.checkpoint_seconds=0",
            *overrides,
        ]
        return RunConfig.read(
            recipes.load(recipe, "smoke", settings), train_csv, name=name, device="cpu"
        )

    yield order
    for one, state in job.listing().items():
        if state.status in job.ACTIVE:
            one.cancel()


def start(order):
    one = job.Job(order.folder)
    one.start(order.arguments(), prepare=order.freeze)
    return one


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def steps(one):
    history = one.folder / runs.HISTORY
    return history.read_bytes().count(b"\n") if history.exists() else 0


def test_ten_kills_of_a_multi_stage_run_change_nothing(order, tmp_path, monkeypatch):
    every_step = [f"stackers.{name}.fit.checkpoint_seconds=0" for name in ("rnn", "cnn", "wavenet")]
    whole = start(order("mine", *every_step, "reader.dropout=0.1", recipe="ensemble"))
    until(lambda: whole.state().status not in job.ACTIVE)
    assert whole.state().status == "done", whole.log_tail()

    monkeypatch.setenv("TWEETSPAN_HOME", str(tmp_path / "broken"))
    one = start(order("mine", *every_step, "reader.dropout=0.1", recipe="ensemble"))
    moments = sorted(random.Random(0).sample(range(1, steps(whole) - 5), 10))
    for index, moment in enumerate(moments):
        process, target = psutil.Process(one.state().process[0]), max(moment, steps(one) + 1)
        until(lambda target=target: steps(one) >= target)
        while index == 0:  # stop it again and again, until it is caught writing a checkpoint
            process.suspend()
            until(lambda process=process: process.status() == psutil.STATUS_STOPPED)
            if list(tmp_path.glob("broken/stages/*/.checkpoint*")):
                break
            process.resume()
            time.sleep(0.001)
        process.kill()
        until(lambda: one.state().status == "interrupted", 10)
        one.resume()
    until(lambda: one.state().status not in job.ACTIVE)

    assert stored.manifest(one.folder / "model") == stored.manifest(whole.folder / "model")
    assert steps(one) <= steps(whole) + 10  # each kill cost a step at most
    kept = [(each.folder / "model/predictions.npz").read_bytes() for each in (one, whole)]
    assert kept[0] == kept[1]


def test_jobs_queue_and_a_double_start_is_one_job(order, run):
    slow = replace(order("slow", "fit.epochs=5000", "data.folds=2"), workers=2)
    with ThreadPoolExecutor(2) as pool:
        first, _ = pool.map(start, [slow, slow])
    second = start(order("next"))
    until(lambda: steps(first) > 0)
    assert first.log_tail().count("Run slow.") == 1 and "already running" not in first.log_tail()
    assert (second.state().status, second.state().message) == ("queued", "Waiting for slow.")
    assert "Cancel it first" in run("runs", "delete", "slow", "--yes").stderr

    children = psutil.Process(first.state().process[0]).children(recursive=True)
    assert run("runs", "cancel", "slow").returncode == 0
    assert len(children) >= 2
    until(
        lambda: not any(c.is_running() and c.status() != psutil.STATUS_ZOMBIE for c in children), 10
    )
    until(lambda: second.state().status == "done")
    listed = json.loads(run("runs", "list", "--json").stdout)
    assert [(row["name"], row["status"]) for row in listed] == [
        ("next", "done"),
        ("slow", "cancelled"),
    ]
    assert any(step["jaccard"] for step in runs.read_history(second.folder)["reader-main"])
    assert "Held out: Jaccard" in run("runs", "show", "next").stdout
    assert run("runs", "delete", "slow", "--yes").returncode == 0 and not first.folder.exists()


def test_cancel_spares_a_stranger_with_the_same_process_id(home):
    one = job.Job(home / "runs" / "old")
    one.folder.mkdir(parents=True)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        one.write(job.State(status="running", process=(stranger.pid, time.time() - 3600)))
        assert one.state().status == "interrupted"
        with pytest.raises(TweetspanError, match="nothing to cancel"):
            one.cancel()
        with one.lock(), pytest.raises(TweetspanError, match="cannot be reached"):
            one.cancel()
        assert stranger.poll() is None
        stranger.kill()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), "The disk is full"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "ran out of memory"),
    ],
)
def test_a_fault_is_named_and_the_run_resumes_from_its_checkpoint(
    order, run, monkeypatch, fault, cause
):
    save, mine = checkpoints.save_file, order("mine")

    def failing(tensors, path):
        save(tensors, path)
        if tensors["step"] == 5:
            raise fault

    mine.freeze()
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "save_file", failing)
        result = run(*mine.arguments())
    one = job.named("mine")
    assert (result.returncode, one.state().status) == (1, "failed")
    assert cause in result.stderr.splitlines()[-1] and cause in one.state().message
    assert run(*one.state().arguments).returncode == 0
    done = [
        json.loads(line)["done"] for line in (one.folder / runs.HISTORY).read_text().splitlines()
    ]
    assert done == list(range(1, len(done) + 1))


def test_a_diverged_run_fails_in_plain_words(order, run):
    mine = order("mine", "fit.learning_rate=1e30")
    mine.freeze()
    run(*mine.arguments())
    assert "Lower the learning rate" in job.named("mine").state().message


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("reader.backbone=nobody/nothing", "Could not download"),
        ("fit.batch_size=1000000000", "GB of memory"),
        ("reader.layers=[9]", "between -3 and 2"),
        ("data.folds=100", "Too few rows"),
    ],
)
def test_a_doomed_run_is_never_queued(order, home, override, cause):
    with pytest.raises(TweetspanError, match=cause):
        order("mine", override).check()
    assert not job.listing()


def test_resuming_without_the_data_says_why(home, run, backbones, train_csv, tmp_path):
    (copy := tmp_path / "moved.csv").write_bytes(train_csv.read_bytes())
    mine = RunConfig.read(recipes.load("fast", "smoke"), copy, name="mine")
    mine.freeze()
    job.Job(mine.folder).write(job.State(status="running", arguments=mine.arguments()))
    copy.unlink()
    assert "could not start. There is no file" in run("runs", "resume", "mine").stderr


def test_a_damaged_folder_does_not_break_the_list(home, run):
    for name, content in ("empty", None), ("torn", '{"format": 1, "sta'), ("odd", "[1]"):
        (folder := home / "runs" / name).mkdir(parents=True)
        for file in ("job.json", "run.json", "results.json") if content else ():
            (folder / file).write_text(content)
    assert run("runs", "list").stdout.count("damaged") == 3
    assert run("runs", "delete", "torn", "--yes").returncode == 0
