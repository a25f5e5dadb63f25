"""Turn pieces into a model's tokens, and keep the way back to characters.

Each piece is tokenized alone, so no token straddles two pieces and a token's characters are its
piece's, whatever the tokenizer does to case, accents or bytes.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from tokenizers import Tokenizer

from tweetspan.spans.pieces import Pieces

MAX_TOKENS = 500  # encoders take 512, with the special tokens and the sentiment
CHARACTERS = 97  # a character model's vocabulary: padding, printable ASCII, and all the rest
_ABOUT_A_TOKEN = re.compile(r"http\S{0,40}|[A-Za-z]{1,8}|\S|\s{8}")


@dataclass(frozen=True, slots=True)
class Tokens:
    ids: list[int]
    shapes: list[int]  # per token
    first: list[int]  # per piece: its first token's position, or 0 if no span can start on it
    last: list[int]  # per piece: its last token's position, or 0 if no span can end on it


class Aligner:
    """Safe to share between threads: the tokenizer never changes after construction."""

    def __init__(self, tokenizer: Tokenizer, split_punctuation: bool = True) -> None:
        # One that is set up already is left alone: another thread may be using it.
        if tokenizer.padding or tokenizer.truncation or not tokenizer.encode_special_tokens:
            tokenizer.no_padding()
            tokenizer.no_truncation()
            tokenizer.encode_special_tokens = True  # "[SEP]" in a tweet is text
        self.tokenizer = tokenizer
        self._split_punctuation = split_punctuation
        self._open, self._close = tokenizer.encode("").ids
        self._ids = lru_cache(maxsize=1 << 16)(self._tokenize)

    def _tokenize(self, form: str) -> list[int]:
        ids: list[int] = self.tokenizer.encode(f" {form}", add_special_tokens=False).ids
        return ids or self._tokenize("?")

    def length(self, pieces: Pieces) -> int:
        """In tokens, near enough to batch by."""
        return sum(map(len, map(self._ids, pieces.forms)))

    def tokens(self, pieces: Pieces, prompt: str = "") -> Tokens:
        """One passage as `<open> prompt <close> passage <close>`, or the same without a prompt."""
        forms = pieces.forms if self._split_punctuation else _join_punctuation(pieces)
        parts = [self._ids(form) if form else [] for form in forms]
        if sum(map(len, parts)) > MAX_TOKENS:  # gibberish: read the start of each piece
            parts = [part[: MAX_TOKENS // len(parts)] for part in parts]
        ids = [self._open, *self._ids(prompt), self._close] if prompt else [self._open]
        shapes, first, last = [0] * len(ids), [], []
        for part, shape, following in zip(parts, pieces.shapes, [*forms[1:], "."], strict=True):
            first.append(len(ids) if part else 0)
            ids += part
            shapes += [shape] * len(part)
            last.append(len(ids) - 1 if following else 0)
        return Tokens([*ids, self._close], [*shapes, 0], first, last)


def estimate(text: str) -> int:
    """Its tokens, near enough to batch by and far sooner than by counting them."""
    return len(_ABOUT_A_TOKEN.findall(text)) + 2


def _join_punctuation(pieces: Pieces) -> list[str]:
    """The forms, with each run such as "?!!" given whole to its first mark."""
    forms, head = list(pieces.forms), None
    for index, form in enumerate(pieces.forms):
        if len(form) > 1 or form.isalnum():
            head = None
        elif head is not None and pieces.ends[index - 1] == pieces.starts[index]:
            forms[head] += form
            forms[index] = ""
        else:
            head = index
    return forms
