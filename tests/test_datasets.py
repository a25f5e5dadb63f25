import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tweetspan.spans.shift import looks_shifted
from tweetspan.tables import datasets, labelled


@pytest.fixture
def hub(monkeypatch, train_csv):
    """A local stand-in for the hub. Tests change its reply."""
    reply = {"status": 200, "body": train_csv.read_bytes(), "missing": 0}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(reply["status"] if self.path.endswith("/train_csv") else 404)
            self.send_header("Content-Length", len(reply["body"]) + reply["missing"])
            self.end_headers()
            self.wfile.write(reply["body"])

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE")
        yield reply
        server.shutdown()


def test_the_download_is_remembered(home, hub, run, train_csv):
    assert "Kept 240 labelled tweets" in run("download", "data").stderr
    assert datasets.competition().read_bytes() == train_csv.read_bytes()
    assert (
        f"Training on {datasets.competition()}" in run("train", "fast", "--device", "none").stderr
    )


@pytest.mark.parametrize(
    "fault", [{"status": 403}, {"missing": 9}, {"body": b"<html>Log in</html>"}]
)
def test_a_failed_download_says_what_to_do_and_keeps_the_old_copy(home, hub, run, fault):
    assert run("download", "data", "--from", datasets.SAMPLE).returncode == 0
    hub.update(fault)
    result = run("download", "data")
    assert result.returncode == 1 and "--from train.csv" in result.stderr
    assert datasets.competition().read_bytes() == datasets.SAMPLE.read_bytes()


def test_an_uploads_name_cannot_choose_its_place(home, train_csv):
    assert (
        datasets.path_of(datasets.keep(train_csv.read_bytes(), "../../x.csv")).parent
        == home / "data/sets"
    )


def test_every_row_of_the_sample_is_usable():
    sample = labelled.read(datasets.SAMPLE)
    assert len(sample.tweets) == 300 and not sample.skipped and looks_shifted(sample.tweets)
