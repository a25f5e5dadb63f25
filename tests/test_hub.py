"""First downloads, against a local stand-in for the Hugging Face hub."""

import hashlib
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import torch
from huggingface_hub import constants, file_download, hf_api
from huggingface_hub.utils import _http
from safetensors.torch import load
from samples import make_tweets, train

import tweetspan
from tweetspan import TweetspanError, recipes
from tweetspan.lm import translation
from tweetspan.store import backbones, home, stored
from tweetspan.training.config import RunConfig

ENSEMBLE = home.model("ensemble")
WEIGHTS = "model.safetensors"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """It serves `files` as any model. Tests set its `status`, or name a file to `cut` halfway."""
    state = SimpleNamespace(files={}, status=200, cut=None, requests=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            path = urlsplit(self.path).path
            revision = next((part for part in path.split("/") if len(part) == 40), "c" * 40)
            name = path.rpartition("/")[2]
            if "/tree/" in path:
                listed = [
                    {"type": "file", "path": file, "size": len(raw), "oid": tag(raw)[:40]}
                    for file, raw in state.files.items()
                ]
                body = json.dumps(listed).encode()
            elif path.startswith("/api/"):
                siblings = [{"rfilename": file} for file in state.files]
                body = json.dumps({"id": "a/b", "sha": revision, "siblings": siblings}).encode()
            else:
                body = state.files.get(name, b"")
            self.send_response(state.status if body else 404)
            self.send_header("Content-Length", len(body))
            self.send_header("ETag", f'"{tag(body)}"')
            self.send_header("X-Repo-Commit", revision)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body[: len(body) // 2] if name == state.cut else body)

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        settings = {"ENDPOINT": endpoint, "HF_HUB_OFFLINE": False, "HF_HUB_CACHE": str(tmp_path)}
        settings["HUGGINGFACE_CO_URL_TEMPLATE"] = (
            endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        settings |= {"HF_HUB_DISABLE_TELEMETRY": True, "HF_HUB_DISABLE_IMPLICIT_TOKEN": True}
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(hf_api.api, "endpoint", endpoint)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        hurried = SimpleNamespace(**vars(file_download.time) | {"sleep": lambda seconds: None})
        monkeypatch.setattr(file_download, "time", hurried)  # between its retries
        _http.close_session()
        yield state
        server.shutdown()
        _http.close_session()


def tag(content):
    return hashlib.sha256(content).hexdigest()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def encoder(hub, request):
    hub.files = contents(request.getfixturevalue("backbones")["roberta"])


@pytest.fixture
def translator(hub, tmp_path_factory):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import BartConfig, BartForConditionalGeneration, PreTrainedTokenizerFast

    folder, words = tmp_path_factory.mktemp("translator"), ["<s>", "<pad>", "</s>", "<unk>", "a"]
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    names = ["input_ids", "attention_mask"]
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_input_names=names).save_pretrained(
        folder
    )
    small = {
        f"{side}_{key}": 1
        for side in ("encoder", "decoder")
        for key in ("layers", "attention_heads", "ffn_dim")
    }
    BartForConditionalGeneration(BartConfig(vocab_size=5, d_model=4, **small)).save_pretrained(
        folder
    )
    hub.files = contents(folder)
    yield
    translation._load.__wrapped__.cache_clear()


def missing():
    return backbones.missing(stored.manifest(ENSEMBLE), ENSEMBLE)


def test_the_ensembles_backbone_is_downloaded_once(hub, encoder, run):
    needed = missing()
    assert needed and not hub.requests
    assert run("download", "ensemble").returncode == 0
    asked = hub.requests
    assert not missing() and contents(backbones.verified(backbones.fetch(*needed[0]))) == hub.files
    assert hub.requests == asked


@pytest.mark.parametrize("fault", [{"status": 403}, {"cut": WEIGHTS}, {"cut": "tokenizer.json"}])
def test_a_failed_download_gets_a_line_and_can_be_tried_again(hub, encoder, run, fault):
    vars(hub).update(fault)
    result = run("download", "ensemble")
    assert result.returncode == 1 and "use 'fast', which works offline" in result.stderr
    assert "Traceback" not in result.stderr
    [backbone] = missing()
    vars(hub).update(status=200, cut=None)
    assert contents(backbones.fetch(*backbone)) == hub.files


def pickled(tensors):
    torch.save(tensors, file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("lacked", [WEIGHTS, "tokenizer.json", "config.json"])
def test_a_last_member_that_lacks_a_file_stops_the_run_before_it_starts(hub, encoder, lacked):
    del hub.files[lacked]
    recipe = recipes.load("second", "smoke", ["rerankers.regressor.backbone=some/encoder"])
    with pytest.raises(TweetspanError, match=rf"'some/encoder' has no {lacked[:5]}"):
        RunConfig(recipe, make_tweets(100)).check()


def test_layers_are_checked_before_the_weights_are_downloaded(hub, encoder):
    recipe = recipes.load("fast", "smoke", ["reader.backbone=some/encoder", "reader.layers=[9]"])
    with pytest.raises(TweetspanError, match="between -3 and 2"):
        RunConfig(recipe, make_tweets(100)).check()
    assert not backbones.on_disk("some/encoder", "main")


def test_safetensors_are_preferred_to_a_pickle(hub, encoder):
    hub.files["pytorch_model.bin"] = b"never read"
    assert "pytorch_model.bin" not in contents(backbones.fetch("some/encoder", "main"))


@pytest.mark.parametrize("rank", [0, 4])
def test_a_backbone_without_safetensors_trains_and_answers(hub, encoder, home, rank):
    hub.files["pytorch_model.bin"] = pickled(load(hub.files.pop(WEIGHTS)))
    backbones.check("some/encoder", "main")
    folder = train("fast", "some/encoder", make_tweets(200), f"reader.lora_rank={rank}")
    asked = hub.requests
    [found] = tweetspan.load(folder).predict(["the bus was awful"], ["negative"])
    assert found.selected_text == "awful" and hub.requests == asked


def test_a_pickle_that_holds_more_than_tensors_is_refused(hub, encoder, home):
    tensors = load(hub.files.pop(WEIGHTS))
    hub.files["pytorch_model.bin"] = pickled(tensors | {"options": SimpleNamespace()})
    with pytest.raises(TweetspanError, match="more than tensors"):
        train("fast", "some/encoder", make_tweets(100))


@pytest.mark.parametrize("fault", [{"status": 403}, {"cut": WEIGHTS}])
def test_back_translation_says_what_failed_and_then_works(hub, translator, fault):
    vars(hub).update(fault)
    with pytest.raises(TweetspanError, match="Could not download the translator") as error:
        translation.back_translate("a good day", "German")
    assert "'fast'" not in str(error.value) and not backbones.on_disk(*translation.MODEL)
    vars(hub).update(status=200, cut=None)
    assert [type(text) for text in translation.back_translate("a good day", "German")] == [str, str]
    assert backbones.on_disk(*translation.MODEL)
