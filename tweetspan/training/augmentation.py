"""Changes to a training text that must not change its labels. The word lists are model-written.

Each replaces a piece's form and leaves its place, so spans and soft targets still fit.
"""

import random
from dataclasses import replace

from tweetspan.spans.pieces import Pieces

_IDENTITIES = """gay lesbian bisexual queer straight heterosexual homosexual asexual pansexual lgbt
    lgbtq trans transgender nonbinary cisgender intersex male female muslim jewish christian
    catholic protestant hindu buddhist sikh atheist mormon islamic black white asian latino latina
    african arab indigenous european american mexican indian chinese japanese korean nigerian polish
    irish russian iranian syrian israeli palestinian pakistani turkish brazilian canadian british
    french german italian ukrainian immigrant deaf blind disabled autistic
    elderly teenage hispanic""".split()  # noqa: SIM905
_GROUPS = (
    " ".join(_IDENTITIES),
    """gays lesbians bisexuals homosexuals heterosexuals muslims jews christians catholics hindus
    buddhists sikhs atheists mormons blacks whites asians latinos africans arabs americans mexicans
    indians russians immigrants refugees men women""",
    "islam judaism christianity hinduism buddhism atheism catholicism",
    "mosque synagogue church temple",
    "man woman",
    "boy girl",
    "he she",
    "he's she's",
    "husband wife",
    "boyfriend girlfriend",
    "brother sister",
    "son daughter",
    """james john david michael sarah emily jessica emma tom dave kevin karen lisa anna laura peter
    mohammed muhammad ahmed ali omar hassan fatima aisha jamal tyrone darnell latoya keisha ebony
    jose carlos juan maria sofia diego wei mei hiroshi yuki priya raj sanjay anita olga ivan moshe
    chidi kwame amara hillary donald""",
    """london paris berlin madrid rome dublin chicago boston dallas denver detroit atlanta seattle
    miami houston toronto sydney tokyo beijing delhi mumbai lagos nairobi cairo baghdad tehran kabul
    damascus moscow istanbul manchester glasgow""",
    """america canada mexico brazil france germany italy spain ireland russia ukraine china japan
    india pakistan iran iraq syria israel palestine egypt nigeria kenya somalia afghanistan""",
)
_ALIKE = {word: words for words in map(str.split, _GROUPS) for word in words}
# These are sometimes given an identity, so that such words are met in every kind of text.
_PEOPLE = frozenset(
    """person people man woman men women guy girl boy friend friends neighbor neighbour teacher
    driver colleague coworker student couple family customer manager brother sister cousin son
    daughter kid kids author doctor community""".split()  # noqa: SIM905
)
_SWAPPED, _DESCRIBED, _MISTYPED = 0.8, 0.2, 0.1  # shares of those words, and for typos of texts


def varied(pieces: Pieces, rng: random.Random) -> Pieces:
    forms = list(pieces.forms)
    for at, form in enumerate(pieces.forms):
        if form in _ALIKE and rng.random() < _SWAPPED:
            forms[at] = rng.choice(_ALIKE[form])
        if form in _PEOPLE and rng.random() < _DESCRIBED:
            forms[at] = f"{rng.choice(_IDENTITIES)} {forms[at]}"
    if rng.random() < _MISTYPED and len(form := forms[at := rng.randrange(len(forms))]) > 4:
        cut = rng.randrange(1, len(form) - 2)
        middle = rng.choice([form[cut + 1] + form[cut], form[cut + 1]])  # transposed, or dropped
        forms[at] = form[:cut] + middle + form[cut + 2 :]
    return replace(pieces, forms=forms)
