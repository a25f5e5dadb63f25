"""Whether a text is in a language that the models cannot read."""

import pycld2
import regex

# On tweets, CLD2 takes English slang for Scots, Danish and the like. Among the languages written in
# Latin letters, only those that are common online are believed.
_LATIN = set("es pt fr de it nl tr id ms tl pl sv fi ro cs hu vi ca no hr sw".split())  # noqa: SIM905
_NOT_WORDS = regex.compile(r"(?i)https?://\S+|www\.\S+|[@#]\w+|[^\p{L}\p{M}']+")
_OTHER_SCRIPT = regex.compile(r"[^\p{Latin}\p{Common}\p{Inherited}]")


def is_foreign(text: str) -> bool:
    """Two or three words in Latin letters are too few to tell, and pass as English."""
    words = _NOT_WORDS.sub(" ", text)
    if not words.isascii() and 2 * len(_OTHER_SCRIPT.findall(words)) > len("".join(words.split())):
        return True
    reliable, _, [(_, language, *_), *_] = pycld2.detect(words, isPlainText=True)
    return reliable and language in _LATIN
