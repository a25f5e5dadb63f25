"""A text's words, and the runs of them that name something."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

import regex

from tweetspan.insights.wordlists import FEELING, FUNCTION, MEASURES, OPENERS

_UNSAID = regex.compile(r"(?i)^\s*rt\s+(?=@)|https?://\S+|www\.\S+|(?<!\w)@\w+:?|&(?:amp|lt|gt);")
_TOKEN = regex.compile(r"[\p{L}\p{N}][\w']*|[:;]-?[()]|\p{Extended_Pictographic}|[.,!?;:()\"]")
_APOSTROPHES = str.maketrans(dict.fromkeys("`´‘’ʼ", "'"))
_STRETCH = re.compile(r"([a-z])\1{2,}")
_RUN = re.compile(r"([a-z])\1+")
_BREAKS = frozenset('.,!?;:()"')
_PLURAL = re.compile(r"'s$|(?:(?<=ss|ch|sh)|(?<=x))es$|(?<=\w\w[^su])(?<!^new)s$")
_VERB_ENDING = re.compile(r"(?<=\w{4})(?:ing|ed)$|(?<=\w{5})(?:ie|e|y)$")
_DOUBLED = re.compile(r"(?<=\w\w([^aeiou\d]))\1$")


def tokens(text: str) -> list[str]:
    """In lower case. A link or a handle leaves a break."""
    return _TOKEN.findall(_UNSAID.sub(" , ", text).lower().translate(_APOSTROPHES))


def unbroken(text: str) -> list[str]:
    return [token for token in tokens(text) if token not in _BREAKS]


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Crude, and never shown: "cancelled" and "cancels" meet, but not "plane" and "plan"."""
    return _DOUBLED.sub("", _VERB_ENDING.sub("", _PLURAL.sub("", word)))


def stems(phrase: str) -> str:
    return " ".join(map(stem, phrase.split()))


@lru_cache(maxsize=1 << 16)
def names_something(token: str) -> bool:
    unnamed = token in FUNCTION or token in FEELING or token in MEASURES
    return len(token) > 1 and token[0].isalpha() and not unnamed


def topics(words: Sequence[str]) -> Iterator[str]:
    """Runs of up to three naming words, perhaps after an opener."""
    run: list[str] = []
    for word in words:
        if names_something(word):
            run.append(word)
            for size in range(1, min(len(run), 3) + 1):
                yield " ".join(run[-size:])
        else:
            run = [word] if word in OPENERS else []


def pattern(*phrases: str) -> regex.Pattern[str]:
    """Finds any of these in an untouched text, in any case, stretched or inflected."""

    def one(word: str) -> str:
        letters = ("['`´‘’ʼ]" if c == "'" else f"{regex.escape(c)}+" for c in stem(word))
        return "".join(letters) + r"(?:ies|ied|ing|ed|es|['’]?s|e|y)?"

    each = (r"\W+".join(map(one, phrase.lower().split())) for phrase in phrases)
    return regex.compile(rf"(?i)(?<![\w@])(?:{'|'.join(each)})(?!\w)")


def spellings(vocabulary: Counter[str]) -> dict[str, str]:
    """Each stretched word's commonest plain spelling here: "gooood" is "good", "sooo" is "so"."""
    plain = defaultdict(list)
    for word, _ in vocabulary.most_common():
        if not _STRETCH.search(word):
            plain[_RUN.sub(r"\1", word)].append(word)
    spelling = {}
    for word in filter(_STRETCH.search, vocabulary):
        fits = re.compile(_STRETCH.sub(r"\1{1,2}", word)).fullmatch
        options = [*plain[_RUN.sub(r"\1", word)], *sorted(FEELING), _STRETCH.sub(r"\1", word)]
        spelling[word] = next(filter(fits, options))
    return spelling
