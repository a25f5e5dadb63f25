"""With no option set: the same answers, nothing sent, and nothing wrong in silence."""

import hashlib
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from tweetspan import TweetspanError
from tweetspan.insights.extraction import Spans
from tweetspan.lm import records
from tweetspan.lm.weights import language_model
from tweetspan.spans.language import is_foreign
from tweetspan.store import backbones, home, stored, weights


def fresh(code, **environment):
    own = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "ORT_", "TWEETSPAN"))}
    result = subprocess.run(
        [sys.executable, "-c", code], env=own | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result


RACE = """
import sys, emoji
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
import tweetspan
from tweetspan.spans.pieces import split

def together(work, items):
    barrier = Barrier(len(items))
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(lambda item: (barrier.wait(), work(item))[1], items))

load = tweetspan.load
sys.setswitchinterval(1e-6)
print(together(lambda text: split(text).forms[0], "🦓🤪🥱🥴"))
print({p.sentiment for [p] in together(lambda name: load(name).predict(["awful"]), ["fast"] * 4)})
"""


def test_threads_that_start_together_in_a_fresh_process_agree():
    for _ in range(4):
        assert fresh(RACE).stdout.splitlines() == [
            "['zebra', 'zany face', 'yawning face', 'woozy face']",
            "{'negative'}",
        ]


@pytest.mark.parametrize("thorough", [False, True])
def test_predicting_leaves_an_empty_home_folder_empty(tmp_path, thorough):
    code = f"import tweetspan; tweetspan.load(thorough={thorough}).predict(['awful 😭'])"
    fresh(code, HOME=str(tmp_path), CI="")  # ONNX Runtime is quiet under CI in any case
    assert not list(tmp_path.rglob("*"))


def test_without_onnx_runtime_torch_answers_and_says_so_once():
    result = fresh(
        "import sys; sys.modules['onnxruntime'] = None; import tweetspan\n"
        "for _ in 1, 2: print(tweetspan.load().predict(['my day was awful'])[0].sentiment)"
    )
    assert result.stdout.split() == ["negative"] * 2
    assert ["3.14" in line for line in result.stderr.splitlines()] == [True]


@pytest.mark.parametrize("text", ["the bus was on time I guess", "not bad, not good", "awful"])
def test_confidence_allows_for_a_wrong_detected_sentiment(fast, run, tmp_path, text):
    [detected] = fast.predict([text])
    [given] = fast.predict([text], [detected.sentiment])
    chance = detected.sentiment_probabilities[detected.sentiment]
    assert detected.confidence == pytest.approx(given.confidence * chance)
    assert detected.confidence == detected.candidates[0].confidence < given.confidence

    rows = [{"text": text, "sentiment": label} for label in ("", detected.sentiment)]
    (file := tmp_path / "in.json").write_text(json.dumps(rows))
    run("extract", file, "--out", out := tmp_path / "out.jsonl")
    first, second = map(json.loads, out.read_text().splitlines())
    assert first["span_sentiment_confidence"] == pytest.approx(chance, abs=1e-4)
    assert first["span_confidence"] == pytest.approx(detected.confidence, abs=1e-4)
    assert second["span_sentiment_confidence"] is None


def test_spans_stored_without_the_sentiments_confidence_open(tmp_path):
    weights.save(path := tmp_path / "spans", {"spans": np.int16([[0], [2], [7], [1], [9800]])})
    assert [field.tolist() for field in Spans.load(path).fields()] == [
        [value] for value in (0, 2, 7, 1, 9800, 0)
    ]


@pytest.mark.parametrize(
    "text", ["今日は最悪だった", "hoy fue el peor día de mi vida", "das Essen war wirklich lecker"]
)
def test_another_language_gets_no_answer(fast, run, text):
    [p] = fast.predict([text])
    assert (p.status, p.selected_text, p.confidence) == ("not English", "", 0)
    assert fast.predict([text], any_language=True)[0].status == "done"
    for command in "predict", "explain":
        result = run(command, text)
        assert not result.stdout and "not English" in result.stderr


@pytest.mark.parametrize(
    "text", ["@a @b 😃cool", "good weekend", "wut do i do now??", "rude staff, slow service", "😭"]
)
def test_short_or_slangy_english_is_english(text):
    assert not is_foreign(text)


def zero_second_half(path):
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))


def test_damaged_weights_are_refused_by_every_user_of_them(tmp_path, run, train_csv):
    model = shutil.copytree(home.model("fast"), tmp_path / "copy")
    zero_second_half(stored.first_reader(model) / stored.WEIGHTS)
    training = "train", "fast", "--size=smoke", f"--data={train_csv}", "--set"
    for result in (
        run("predict", "awful", "--model", model),
        run(*training, f"reader.backbone={model}"),
    ):
        assert result.returncode == 1 and "damaged" in result.stderr

    lesson = shutil.copytree(records.SHIPPED / "7", tmp_path / "lesson")
    zero_second_half(lesson / stored.WEIGHTS)
    with pytest.raises(TweetspanError, match="damaged"):
        language_model(lesson)


def test_a_damaged_download_is_refused(tmp_path):
    (tmp_path / "blobs").mkdir()
    (blob := tmp_path / "blobs" / hashlib.sha256(b"whole").hexdigest()).write_bytes(b"wh\0\0\0")
    (tmp_path / "model.safetensors").symlink_to(blob)
    with pytest.raises(TweetspanError, match="download it again"):
        backbones.verified(tmp_path)
    blob.write_bytes(b"whole")
    assert backbones.verified(tmp_path) == tmp_path
