"""Windows and Apple's MPS, simulated from their documentation and from torch's source."""

import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from samples import make_tweets, train
from torch.utils import _foreach_utils

from tweetspan import TweetspanError
from tweetspan.cli.output import read_text
from tweetspan.jobs import job

TWEET = "café was awful 😭"


def pipe(monkeypatch, raw, encoding):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(raw), encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_standard_input_is_read_alike_in_any_locale(monkeypatch, encoding):
    pipe(monkeypatch, f"{TWEET}\r\n".encode(encoding), "cp1252")
    assert read_text("-") == TWEET


def test_standard_input_that_is_not_unicode_is_the_locales_or_refused(monkeypatch):
    pipe(monkeypatch, b"caf\xe9", "cp1252")
    assert read_text("-") == "café"
    pipe(monkeypatch, b"caf\xe9", "utf-8")
    with pytest.raises(TweetspanError, match="not UTF-8"):
        read_text("-")


@pytest.mark.parametrize(("owner", "name"), [(os, "replace"), (Path, "read_bytes")])
def test_a_jobs_state_is_written_and_read_while_it_is_in_use(tmp_path, monkeypatch, owner, name):
    real, refusals = getattr(owner, name), [PermissionError(13, "Access is denied")] * 3

    def busy(*arguments):
        if refusals:
            raise refusals.pop()
        return real(*arguments)

    monkeypatch.setattr(owner, name, busy)
    job.Job(tmp_path).write(job.State(status="done"))
    assert job.Job(tmp_path).state().status == "done" and not refusals


def test_a_job_gets_a_hidden_console_of_its_own(home, monkeypatch):
    flags = {"DETACHED_PROCESS": 8, "CREATE_NEW_PROCESS_GROUP": 0x200, "CREATE_NO_WINDOW": 1 << 27}
    for name, value in flags.items():
        monkeypatch.setattr(subprocess, name, value, raising=False)

    def started(command, creationflags, **options):
        raise InterruptedError(creationflags)

    monkeypatch.setattr(subprocess, "Popen", started)
    with pytest.raises(InterruptedError) as start:
        job.Job(home / "runs/mine").start(["--version"])
    assert start.value.args == (flags["CREATE_NO_WINDOW"] | flags["CREATE_NEW_PROCESS_GROUP"],)


def test_training_needs_neither_foreach_kernels_nor_float64(home, backbones, monkeypatch):
    for module in (_foreach_utils, torch.nn.utils.clip_grad):
        monkeypatch.setattr(module, "_device_has_foreach_support", lambda device: False)
    types, move = set(), torch.Tensor.to

    def watched(tensor, *arguments, **options):
        moved = move(tensor, *arguments, **options)
        types.add(moved.dtype)
        return moved

    monkeypatch.setattr(torch.Tensor, "to", watched)
    tweets, backbone = make_tweets(120), backbones["bert"]
    teacher = train("ensemble", backbone, tweets, "fit.epochs=1")
    unlabelled = [(tweet.text, None) for tweet in make_tweets(30, seed=1)]
    taught = "fit.epochs=1", f"teacher.model={teacher}"
    train("fast-from-ensemble", backbone, tweets, *taught, unlabelled=unlabelled)
    assert torch.float32 in types and torch.float64 not in types
