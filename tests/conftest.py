import os
import socket
import subprocess
import sys
from importlib.util import find_spec

os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"

import pytest
from hypothesis import settings
from samples import make_backbone, make_tweets, write_csv

import tweetspan
from tweetspan import cli

pytest_plugins = ["browsing"] if find_spec("playwright") else []  # the GPU check needs none
_MAIN = sys.modules["__main__"]
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    os.environ["TWEETSPAN_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(autouse=True)
def _own_main_module(monkeypatch):
    """Streamlit's AppTest leaves its page as `__main__`, which spawned workers would run."""
    monkeypatch.setitem(sys.modules, "__main__", _MAIN)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home with no runs and no finished stages."""
    monkeypatch.setenv("TWEETSPAN_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def fast():
    return tweetspan.load("fast")


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    """Tiny real encoders, laid out as the hub's cache is, by architecture."""
    root = tmp_path_factory.mktemp("backbones")
    kinds = ("bert", "roberta", "electra", "modernbert", "distilbert", "albert", "bart")
    return {kind: make_backbone(kind, root / kind / "snapshots" / f"{kind}0") for kind in kinds}


@pytest.fixture(scope="session")
def train_csv(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("data") / "train.csv", make_tweets(240, shifted=True))


@pytest.fixture
def run(monkeypatch, capsys):
    """The command line, in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tweetspan", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            cli.main()
        return subprocess.CompletedProcess(arguments, exit_.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
