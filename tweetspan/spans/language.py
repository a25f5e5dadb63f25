"""Whether a text is in a language that the models cannot read."""

from functools import cache
from threading import Lock
from typing import Any

import regex

# The detector takes English slang for Scots, Danish and the like. Among the languages written in
# Latin letters, only those that are common online are believed.
_LATIN = set("es pt fr de it nl tr id ms tl pl sv fi ro cs hu vi ca no hr sw".split())  # noqa: SIM905
# Common in English and rare in those. The detector takes 0.7 s to load, so it is asked only about
# texts that have few of them.
_ENGLISH = set(
    """about after again all and any are at back bad be been best but by can can't could day did
    didn't don't ever for from get going good got great had has have he her his how i i'm if is it
    it's its just like love more much my never new not now of off one our out please really she
    some still thank thanks that the their them there they this time to today too up very was we
    were what when who why will with worst would you your""".split()  # noqa: SIM905
)
_NOT_WORDS = regex.compile(r"(?i)https?://\S+|www\.\S+|[@#]\w+|[^\p{L}\p{M}']+")
_OTHER_SCRIPT = regex.compile(r"[^\p{Latin}\p{Common}\p{Inherited}]")
_LOADING = Lock()


def is_foreign(text: str) -> bool:
    """One or two words in Latin letters are too few to tell, and pass as English."""
    words = _NOT_WORDS.sub(" ", text, concurrent=False).lower().split()
    letters = "".join(words)
    if not letters.isascii() and 2 * len(_OTHER_SCRIPT.findall(letters)) > len(letters):
        return True
    if len(words) < 3 or 6 * sum(word in _ENGLISH for word in words) >= len(words):
        return False
    with _LOADING:
        detector = _detector()
    language, probability = detector.classify(" ".join(words))
    return language in _LATIN and probability > 0.5


@cache
def _detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
