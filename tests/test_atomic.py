"""Writers that meet, die, or find the file in use."""

import os
import subprocess
import sys

import pytest

from tweetspan.store import atomic

KILLED = """
import os, sys, pathlib
from tweetspan.store import atomic
with atomic.replacing(pathlib.Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    os._exit(9)
"""


def test_two_writers_of_one_file_each_write_it_whole(tmp_path):
    out = tmp_path / "out.csv"
    with atomic.replacing(out) as first, first.open("w") as file:
        file.write("the first's ")
        with atomic.replacing(out) as second:
            second.write_text("the second's rows")
        assert out.read_text() == "the second's rows"
        file.write("rows")
    assert out.read_text() == "the first's rows" and list(tmp_path.iterdir()) == [out]


def test_what_killed_writers_leave_does_not_pile_up(tmp_path):
    for name in ("a.csv", "a.csv", "b.csv"):
        subprocess.run([sys.executable, "-c", KILLED, tmp_path / name])
        assert len(list(tmp_path.iterdir())) == 1
    atomic.write_text(out := tmp_path / "a.csv", "whole")
    assert list(tmp_path.iterdir()) == [out]


def test_a_file_that_stays_in_use_is_an_error_and_is_kept(tmp_path, monkeypatch):
    def refuse(source, target):
        raise PermissionError(13, "Access is denied")

    (out := tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(os, "replace", refuse)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with pytest.raises(PermissionError):
        atomic.write_text(out, "new")
    assert out.read_text() == "old" and list(tmp_path.iterdir()) == [out]
