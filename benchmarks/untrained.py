"""Untrained networks in the shapes of the recipes' backbones, and made-up rows to run them on."""

import os
from itertools import count, islice
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import constants
from huggingface_hub.file_download import repo_folder_name
from measure import charged
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast, logging

from tweetspan import recipes
from tweetspan.recipes import schema
from tweetspan.store import home, stored
from tweetspan.tables import datasets
from tweetspan.training import run
from tweetspan.training.config import RunConfig
from tweetspan.types import Tweet

_ROBERTA = {"vocab_size": 50265, "max_position_embeddings": 514, "type_vocab_size": 1}
# By a word in the backbone's name: what differs from its architecture's defaults, and its depth.
_KINDS: dict[str, tuple[str, dict[str, Any], int]] = {
    "distilroberta": ("roberta", _ROBERTA, 6),
    "roberta": ("roberta", _ROBERTA, 12),
    "distilbert": ("distilbert", {}, 6),
    "albert": ("albert", {}, 12),
    "electra": ("electra", {}, 12),
    "bart": ("bart", {"decoder_layers": 1}, 6),  # only its encoder is used
    "bert": ("bert", {}, 12),
}
_FEED_FORWARD = {"distilbert": "hidden_dim", "bart": "encoder_ffn_dim"}
TINY_WIDTH = 32

logging.set_verbosity_error()
logging.disable_progress_bar()


def configuration(name: str, tiny: bool, most_layers: int) -> Any:
    kind, settings, layers = next(found for word, found in _KINDS.items() if word in name.lower())
    width, layers = (1024, 2 * layers) if "large" in name else (768, layers)
    width = TINY_WIDTH if tiny else width
    sizes = {
        "hidden_size": width,
        "num_hidden_layers": min(layers, most_layers),
        "num_attention_heads": max(width // 64, 1),
        _FEED_FORWARD.get(kind, "intermediate_size"): 4 * width,
    }
    sizes |= {"embedding_size": width} if kind == "electra" else {}
    sizes |= {"vocab_size": 30522}  # the shipped tokenizer's, unless the architecture has more
    return AutoConfig.for_model(kind, **sizes | settings, pad_token_id=0)


def save(name: str, folder: Path, device: str, tiny: bool = False, most_layers: int = 24) -> None:
    with torch.device(device):
        AutoModel.from_config(configuration(name, tiny, most_layers)).save_pretrained(folder)
    words = stored.tokenizer_file(stored.first_reader(home.model("fast")))
    PreTrainedTokenizerFast(
        tokenizer_file=str(words),
        pad_token="[PAD]",
        model_input_names=["input_ids", "attention_mask"],
    ).save_pretrained(folder)


def fill_hub_cache(recipe: schema.Recipe, device: str, most_layers: int = 24) -> None:
    """Stand in for a recipe's backbones under their own names. On a CPU they are tiny, unless
    gpu.py was given --real."""
    tiny = device == "cpu" and not os.environ.get("GPU_CHECK_REAL")
    cache = Path(constants.HF_HUB_CACHE)
    assert cache.parent == home.home().parent, "Run this through gpu.py, for a scratch hub cache."
    for name, revision in {(one.backbone, one.revision) for one in recipe.encoders()}:
        repository = cache / repo_folder_name(repo_id=name, repo_type="model")
        commit = "0" * 40 if revision == "main" else revision
        if not (folder := repository / "snapshots" / commit).exists():
            save(name, folder, device, tiny, most_layers)
            (repository / "refs").mkdir(exist_ok=True)
        if revision == "main" or not (repository / "refs/main").exists():
            (repository / "refs/main").write_text(commit)


def tweets(rows: int) -> list[Tweet]:
    """The sample's positive and negative rows, numbered so that none is a copy of another."""
    sample = charged(datasets.SAMPLE)
    every = (Tweet(f"{t.text} {n}", t.sentiment, t.span) for n in count() for t in sample)
    return list(islice(every, rows))


def recipe(name: str, size: str, *overrides: str) -> schema.Recipe:
    return recipes.load(name, size, ["data.min_rows=0", "fit.epochs=1", *overrides])


class _Silent:
    def _ignore(self, *_: object) -> None:
        pass

    note = plan = step = _ignore


def train(recipe: schema.Recipe, device: str, rows: int = 64, workers: int = 1) -> Path:
    config = RunConfig(recipe, tweets(rows), device=device, workers=workers)
    config.check()
    return run.train(config, _Silent())
