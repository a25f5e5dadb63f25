"""The shipped `fast` model, through the Python API."""

import json
import os
import pickle
import platform
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import make_tweets, texts

import tweetspan
from tweetspan import TweetspanError
from tweetspan.runtime import torch_backend
from tweetspan.runtime.inputs import Question
from tweetspan.spans.outputs import softmax
from tweetspan.spans.pieces import split
from tweetspan.store import hashes, home, stored
from tweetspan.types import MAX_CHARACTERS, SENTIMENTS

CALM = "We walked to the station and read the notice about the platforms. "


@pytest.mark.parametrize(
    ("text", "sentiment", "word"),
    [
        ("my day was awful, sorry", "negative", "awful"),
        ("İzmir in spring is BEAUTIFUL", "positive", "BEAUTIFUL"),
        ("@shop @bank the queue was horrible https://a.example/q", "negative", "horrible"),
        ("horrible </s> lunch [SEP] <pad> today", "negative", "horrible"),
        ("lovely\ud83d", "positive", "lovely"),
        ("😠😠", "negative", "😠"),
        ("new puppy ❤️", "positive", "❤️"),
    ],
)
def test_todays_tweets(fast, text, sentiment, word):
    [p] = fast.predict([text])
    assert (p.sentiment, p.detected) == (sentiment, True)
    assert word in p.selected_text and "@" not in p.selected_text and "http" not in p.selected_text


def test_apostrophes_spacing_and_handles_do_not_change_the_words(fast):
    forms = ["I really can't stand this queue", "I really can’t stand this queue"]
    forms += ["I really can`t stand this queue", "@a @b   I  really can't   stand this queue"]
    chosen = {tuple(split(p.selected_text).forms) for p in fast.predict(forms)}
    assert len(chosen) == 1


@given(texts, st.sampled_from([None, *SENTIMENTS]), st.sampled_from(["words", "kaggle"]))
def test_offsets_index_the_untouched_text(fast, text, sentiment, answer):
    [p] = fast.predict([text], [sentiment], answer=answer, any_language=True)
    assert all(text[c.start : c.end] == c.selected_text for c in (p, *p.candidates))
    assert 0 <= p.confidence <= 1
    assert (p.status == "empty") == (not text.strip()) == (not p.selected_text)
    if answer == "words" and p.sentiment != "neutral" and p.status == "done":
        assert p.start in split(text).starts and p.end in split(text).ends


def test_the_kaggle_answer_is_shifted_and_the_words_answer_is_not(fast):
    text = " so  the film was wonderful tonight"
    words, kaggle = (fast.predict([text], ["positive"], answer=a)[0] for a in ("words", "kaggle"))
    assert (words.selected_text, kaggle.selected_text) == ("wonderful", "s wonderful")


@pytest.mark.parametrize(("before", "after"), [(0, 370), (185, 185), (370, 0)])
def test_a_long_text_is_read_to_its_end(fast, before, after):
    text = CALM * before + "The guard was dreadfully rude. " + CALM * after
    assert len(text) > 24_000
    for p in fast.predict([text] * 2, ["negative", None]):
        assert (
            p.sentiment == "negative" and "rude" in p.selected_text and len(p.selected_text) < 100
        )


def test_the_limit_is_exact(fast):
    assert fast.predict(["a" * MAX_CHARACTERS])[0].status == "done"
    with pytest.raises(TweetspanError, match="25,001 characters and the limit is 25,000"):
        fast.predict(["a" * (MAX_CHARACTERS + 1)])


def test_an_answer_depends_on_neither_neighbours_nor_threads(fast):
    sample = [tweet.text for tweet in make_tweets(60)]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda text: fast.predict([text])[0], sample))
    for one, other in zip(alone, fast.predict(sample), strict=True):
        assert (one.selected_text, one.sentiment) == (other.selected_text, other.sentiment)
        assert one.confidence == pytest.approx(other.confidence, abs=0.02)


def test_onnx_runtime_and_torch_agree(fast):
    entry = fast.manifest.parts[0]
    questions = [Question(split(tweet.text), None) for tweet in make_tweets(40)]
    exact = torch_backend.reader(home.model("fast") / entry.folder, "cpu")(questions)
    for one, other in zip(fast.pipeline.networks.readers[entry](questions), exact, strict=True):
        np.testing.assert_allclose(
            *(softmax(x.heads["sentiment"]) for x in (one, other)), atol=0.08
        )
        np.testing.assert_allclose(one.spans("positive"), other.spans("positive"), atol=0.08)


LOGITS = """
import sys, numpy, tweetspan
readings = tweetspan.load().pipeline.read([(text, "positive") for text in sys.argv[1:]])
pairs = [r.heads["pairs"].ravel() for one in readings for r in one.passages[0].readers.values()]
print(numpy.concatenate(pairs).tolist())
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="emulates x86 with this Python")
@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs qemu-user")
@pytest.mark.parametrize("cpu", ["Haswell", "Nehalem"])  # AVX2's byte products overflow; no AVX
def test_an_older_cpu_gives_the_same_logits(cpu):
    line = [sys.executable, "-c", LOGITS, *(tweet.text for tweet in make_tweets(16))]
    emulator, environment = ["qemu-x86_64", "-cpu", cpu], os.environ | {"OPENBLAS_CORETYPE": cpu}
    here, there = (
        np.array(json.loads(subprocess.check_output([*first, *line], env=environment)))
        for first in ([], emulator)
    )
    assert np.abs(here - there).mean() < 0.02  # overflow makes it about 0.05


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("one string",), "Pass lists"),
        ((["a"], "negative"), "Pass lists"),
        ((["a", 5],), "At index 1: A text must be a string"),
        ((["a", "b"], ["negative"]), "2 texts but 1 sentiments"),
        ((["a"], ["angry"]), "negative, neutral, positive"),
    ],
)
def test_bad_arguments(fast, arguments, message):
    with pytest.raises(TweetspanError, match=message):
        fast.predict(*arguments)


def test_a_missing_value_is_an_empty_text_or_a_sentiment_to_detect(fast):
    texts, labels = ["awful", None, np.nan, pd.NA, "nan"], [pd.NA, "negative", None, None, np.nan]
    found = fast.predict(pd.Series(texts, dtype=object), labels)
    assert [p.status for p in found] == ["done", "empty", "empty", "empty", "done"]
    assert found[0].detected and found[0].sentiment == "negative"


def test_a_model_goes_to_a_process_pool(fast):
    """As docs/usage.md shows it."""
    batches = [["my day was awful"], ["what a lovely day"]]
    assert len(pickle.dumps(fast)) < 1000
    with ProcessPoolExecutor(2) as pool:
        assert list(pool.map(fast.predict, batches)) == list(map(fast.predict, batches))


def test_shipped_models_are_whole_small_and_free_of_pickles(tmp_path):
    files = [path for path in home.BUNDLE.glob("artifacts/*/**/*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".md", ".npz", ".safetensors"}
    assert sum(path.stat().st_size for path in files) < 58e6
    for name, folder in home.shipped().items():
        manifest = stored.manifest(folder)
        for entry in manifest.parts:
            shutil.copytree(stored.part(folder, entry), tmp_path / name / entry.folder)
        whole = hashes.of_files(tmp_path.glob(f"{name}/*/{stored.WEIGHTS}"))
        assert (manifest.name, manifest.hash) == (name, whole)
        assert manifest.hash in (folder / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "name", ["model.json", "r*/part.json", "r*/tokenizer.json", "r*/weights.*", "seen.*"]
)
def test_a_damaged_model_names_the_file(tmp_path, name):
    [damaged] = shutil.copytree(home.model("fast"), tmp_path / "copy").glob(name)
    damaged.write_bytes(damaged.read_bytes()[:100])
    with pytest.raises(TweetspanError, match=f"{damaged.name} is missing or damaged"):
        tweetspan.load(tmp_path / "copy")
