"""These run wherever there is a CUDA GPU."""

import pytest
import torch
from samples import make_tweets

import tweetspan
from tweetspan import recipes
from tweetspan.files import backbones, home, stored

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def assert_same_answers(model):
    tweets = make_tweets(200, seed=1)
    questions = [t.text for t in tweets], [t.sentiment for t in tweets]
    cpu, gpu = (tweetspan.load(model, device).predict(*questions) for device in ("cpu", "cuda"))
    same = [a.selected_text == b.selected_text for a, b in zip(cpu, gpu, strict=True)]
    assert sum(same) >= 0.95 * len(same)  # near ties may fall either way in bf16


@pytest.mark.parametrize("name", home.shipped())
def test_shipped_models_answer_as_on_the_cpu(name):
    if backbones.missing(stored.manifest(home.model(name)), home.model(name)):
        pytest.skip("its backbone is not downloaded")
    assert_same_answers(name)


@pytest.mark.parametrize("name", recipes.names())
def test_every_recipe_trains_at_smoke_size(run, train_csv, name):
    result = run(
        "train",
        name,
        "--size",
        "smoke",
        "--data",
        train_csv,
        "--device",
        "cuda",
        "--name",
        f"gpu-{name}",
    )
    assert result.returncode == 0, result.stderr
    assert_same_answers(f"gpu-{name}")
