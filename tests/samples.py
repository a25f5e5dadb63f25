"""Made-up tweets and tiny encoders."""

import csv
import random

import numpy as np
from hypothesis import strategies as st

from tweetspan import recipes
from tweetspan.spans.shift import shift
from tweetspan.training.config import RunConfig
from tweetspan.types import Tweet

FEELINGS = {
    "positive": ["wonderful", "great", "lovely", "brilliant"],
    "negative": ["awful", "terrible", "dreadful", "horrible"],
    "neutral": ["there", "today", "outside", "downstairs"],
}
FILLER = [
    "bus",
    "lunch",
    "office",
    "meeting",
    "garden",
    "ticket",
    "window",
    "shop",
    "train",
    "class",
]

AWKWARD = [
    " ",
    "  ",
    "\n",
    "\t",
    "\xa0",
    "a",
    "sad",
    "İ",
    "ß",
    "e\u0301",
    "\u200d",
    "\ufe0f",
    "\ud83d",
    "😭",
]
AWKWARD += [
    "👨‍👩‍👧",
    "👍🏽",
    "🇫🇷",
    "1️⃣",
    "!",
    "...",
    ":)",
    "'",
    "’",
    "@",
    "@you",
    "#",
    "&amp;",
    "猫",
    "\0",
]
AWKWARD += ["https://a.example/b", "[SEP]", "</s>", "<pad>", "**", "-", "3.5", "\x1c"]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(st.characters(), max_size=4), max_size=14).map(
    "".join
)


def make_tweets(count, shifted=False, seed=0):
    rng, tweets = random.Random(seed), {}
    while len(tweets) < count:
        sentiment = rng.choice(list(FEELINGS))
        word = rng.choice(FEELINGS[sentiment])
        before = "".join(
            rng.choice(FILLER) + rng.choice([" ", " ", "  "]) for _ in range(rng.randint(1, 4))
        )
        after = rng.choice(FILLER) + rng.choice(["", "!!", "."])
        text = f"{rng.choice(['', ' '])}{before}{word} {after}"
        start, end = text.index(word), text.index(word) + len(word)
        if sentiment == "neutral":
            start, end = len(text) - len(text.lstrip()), len(text)
        elif shifted:
            [start], [end] = shift(text, np.array([start]), np.array([end]))
        tweets[" ".join(text.split())] = Tweet(text, sentiment, (int(start), int(end)))
    return list(tweets.values())


def write_csv(path, tweets):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["textID", "text", "selected_text", "sentiment"])
        writer.writerows(
            [f"id{i}", t.text, t.text[slice(*t.span)], t.sentiment] for i, t in enumerate(tweets)
        )
    return path


def make_tokenizer(kind):
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

    corpus = [tweet.text for tweet in make_tweets(200)] + [
        " positive negative neutral sentiment ? ! ."
    ] * 9
    if kind == "bpe":
        special = ["<s>", "<pad>", "</s>", "<unk>"]
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            vocab_size=400, special_tokens=special, initial_alphabet=alphabet, show_progress=False
        )
    else:
        special = ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]
        tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        trainer = trainers.WordPieceTrainer(
            vocab_size=400, special_tokens=special, show_progress=False
        )
    tokenizer.train_from_iterator(corpus, trainer)
    ends = [(special[0], 0), (special[2], 2)]
    tokenizer.post_processor = processors.TemplateProcessing(
        f"{special[0]} $A {special[2]}", special_tokens=ends
    )
    return tokenizer


def make_backbone(kind, folder, width=32):
    import torch
    from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

    sizes = {
        "hidden_size": width,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 64,
    }
    sizes |= {"vocab_size": 400, "pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
    sizes |= {
        "electra": {"embedding_size": 16},
        "albert": {"embedding_size": 16},
        "modernbert": {"cls_token_id": 0, "sep_token_id": 2},
        "distilbert": {"hidden_dim": 64},
        "bart": {
            "decoder_layers": 1,
            "decoder_attention_heads": 2,
            "encoder_ffn_dim": 64,
            "decoder_ffn_dim": 64,
        },
    }.get(kind, {})
    torch.manual_seed(0)
    AutoModel.from_config(AutoConfig.for_model(kind, **sizes)).save_pretrained(folder)
    tokenizer = make_tokenizer("bpe" if kind in ("roberta", "modernbert", "bart") else "wordpiece")
    padding = tokenizer.id_to_token(1)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token=padding).save_pretrained(folder)
    return folder


def tiny_settings(name, backbone):
    """Overrides that put a recipe's smoke size on a tiny untrained encoder."""
    settings = [f"reader.backbone={backbone}", "fit.epochs=6", "fit.learning_rate=3e-3"]
    settings += ["fit.head_learning_rate=1e-2", "fit.precision=fp32"]
    return settings + [
        f"rerankers.{r}.backbone={backbone}" for r in recipes.load(name, "smoke").rerankers
    ]


def explain(model, text, sentiment=None, **options):
    from tweetspan.explain import attribution

    return attribution.explain(model, model.trace(text, sentiment), **options)


class Silent:
    """Progress that remembers instead of printing."""

    def __init__(self):
        self.notes, self.stages = [], []

    def note(self, message):
        self.notes.append(message)

    def plan(self, costs):
        pass

    def step(self, stage, step):
        self.stages.append(stage)


def train(name, backbone, tweets, /, *overrides, progress=None, **order):
    from tweetspan.training import run

    recipe = recipes.load(name, "smoke", [*tiny_settings(name, backbone), *overrides])
    return run.train(RunConfig(recipe, tweets, **{"device": "cpu"} | order), progress or Silent())
