"""Text to tokens, and tokens to numbers."""

import html
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import regex
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from tweetspan.spans.pieces import Ints
from tweetspan.tables.exports import storable

TAGS = {
    "xxunk": "a word outside the vocabulary",
    "xxpad": "padding",
    "xxbos": "a text begins",
    "xxmaj": "the next word has a capital",
    "xxup": "the next word is all capitals",
    "xxrep": "a character, this many times",
    "xxwrep": "a word, this many times",
}
UNKNOWN, PAD = 0, 1
_REPEATED_CHARACTER = regex.compile(r"([^\s\d])\1{2,}")
_REPEATED_WORD = regex.compile(r"(?<!\S)(\w++)(?:\s+\1(?!\w)){2,}")
_NOISE = regex.compile(r"https?://\S+|www\.\S+|(?<!\w)@\w+")
_WORD = regex.compile(r"(?i)\w+?(?=n't\b)|n't\b|'(?:s|m|d|re|ve|ll)\b|\w+|(?=\S)\X")
_APOSTROPHES = str.maketrans("`’", "''")


def words(text: str) -> list[str]:
    """Lower-case words and marks, with tags for what that would lose. Links and handles go."""
    text = _NOISE.sub(" ", html.unescape(storable(text)).translate(_APOSTROPHES))
    text = _REPEATED_CHARACTER.sub(
        lambda m: f" xxrep {len(m[0])} {m[1]} ", text.replace("<unk>", "xxunk")
    )
    text = _REPEATED_WORD.sub(lambda m: f" xxwrep {len(m[0].split())} {m[1]} ", text)
    found = ["xxbos"]
    for word in _WORD.findall(" ".join(text.split())):
        if len(word) > 1 and word[0].isupper():
            found.append("xxup" if word.isupper() else "xxmaj")
        found.append(word.lower())
    return found


def to_text(found: Sequence[str]) -> str:
    """Undo the tags. A model may write one where it means nothing, and that one is dropped."""
    text = " ".join(found).removeprefix("xxbos").replace("xxbos", "¶")
    text = regex.sub(r"xxmaj (?!xx)(\w)", lambda m: m[1].upper(), text)
    text = regex.sub(r"xxup (?!xx)(\w+)", lambda m: m[1].upper(), text)
    text = regex.sub(r" ?xxrep (\d\d?) (?!xx)(\S+)", lambda m: m[2] * int(m[1]), text)
    text = regex.sub(r"xxwrep (\d\d?) (?!xx)(\S+)", lambda m: " ".join([m[2]] * int(m[1])), text)
    text = regex.sub(r"\bxx(?:maj|up|w?rep|pad)\b ?", "", text).strip()
    return regex.sub(r" (?=n't\b|'\w|[,!?])", "", text)


def subwords(text: str, corpus: Sequence[str], size: int) -> list[str]:
    """By byte-pair encoding, learnt from `corpus`. ▁ stands for a space."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    trainer = trainers.BpeTrainer(vocab_size=size, min_frequency=2, show_progress=False)
    tokenizer.train_from_iterator([*corpus, storable(text)], trainer)
    return list(tokenizer.encode(storable(text)).tokens)


def vocabulary(tokens: Iterable[str], least: int = 3, most: int = 6000) -> list[str]:
    """The tags, then the commonest tokens among those seen `least` times."""
    counts = Counter(tokens).most_common()
    return list(dict.fromkeys([*TAGS, *(token for token, n in counts if n >= least)]))[:most]


def numericalise(texts: Iterable[Sequence[str]], known: Sequence[str]) -> list[Ints]:
    index = {token: place for place, token in enumerate(known)}
    return [np.array([index.get(token, UNKNOWN) for token in text], np.int64) for text in texts]
