"""These run wherever there is a CUDA GPU."""

import json

import numpy as np
import pytest
import torch
from samples import explain, make_tweets, write_csv
from test_training import fit_line

import tweetspan
from tweetspan import recipes
from tweetspan.explain import METHODS
from tweetspan.store import backbones, home, stored

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
TEXT = "the train was late and the food was disgusting"


def assert_same_answers(model):
    tweets = make_tweets(200, seed=1)
    questions = [t.text for t in tweets], [t.sentiment for t in tweets]
    cpu, gpu = (tweetspan.load(model, device).predict(*questions) for device in ("cpu", "cuda"))
    same = [a.selected_text == b.selected_text for a, b in zip(cpu, gpu, strict=True)]
    assert sum(same) >= 0.95 * len(same)  # near ties may fall either way in bf16


def train(run, recipe, data, name, *more):
    options = "--size=smoke", f"--data={data}", "--device=cuda", f"--name={name}"
    result = run("train", recipe, *options, *more)
    assert result.returncode == 0, result.stderr
    return name


def assert_same_attributions(model, **options):
    cpu, gpu = (
        [word.score for word in explain(model, TEXT, "negative", device=device, **options).words]
        for device in ("cpu", "cuda")
    )
    assert np.abs(cpu).max() > 0
    np.testing.assert_allclose(gpu, cpu, atol=0.1 * np.abs(cpu).max())


@pytest.mark.parametrize("name", home.shipped())
def test_shipped_models_answer_as_on_the_cpu(name):
    if backbones.missing(stored.manifest(home.model(name)), home.model(name)):
        pytest.skip("its backbone is not downloaded")
    assert_same_answers(name)


@pytest.mark.parametrize("name", recipes.names())
def test_every_recipe_trains_at_smoke_size(run, train_csv, name):
    teaching = ["--unlabelled", train_csv.with_name("texts.csv")]
    write_csv(teaching[1], make_tweets(60, seed=2))
    more = teaching if recipes.load(name, "smoke").teachers() else []
    assert_same_answers(train(run, name, train_csv, f"gpu-{name}", *more))


def test_two_workers_share_a_gpu(run, home, train_csv):
    assert_same_answers(train(run, "first", train_csv, "shared", "--workers=2"))


def test_a_resumed_fit_equals_an_unbroken_one(tmp_path):
    def interrupt(step):
        if step.done == 15:
            raise KeyboardInterrupt

    settings = {"device": torch.device("cuda"), "average": 0.5}
    with pytest.raises(KeyboardInterrupt):
        fit_line(tmp_path / "broken", interrupt, **settings)
    resumed, whole = (fit_line(tmp_path / name, **settings) for name in ("broken", "whole"))
    assert resumed["head.weight"].is_cuda
    torch.testing.assert_close(resumed, whole)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("part", ["reader-main", "stacker-rnn"])
def test_attributions_are_as_on_the_cpu(method, part):
    pytest.importorskip("captum")
    assert_same_attributions(tweetspan.load("fast", thorough=True), method=method, part=part)


@pytest.mark.parametrize("model", ["2", "7"])
def test_the_lab_learns(run, home, model):
    result = json.loads(run("lm", "train", model, "--device=cuda", "--json").stdout)
    assert result["accuracy"] > 2 * result["baseline"]
