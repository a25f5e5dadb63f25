"""Posts whose sentiment turns on their syntax, filled in from model-written templates.

The written corpus has too few of these for a small model to learn them. The behaviour tests use
other templates, things and adjectives. Square brackets mark the span.
"""

import random
from collections.abc import Iterator

from tweetspan.tables.corpus import Row

THINGS = (
    "app|album|hotel|update|course|burger|gym|phone|book|bus service|camera|coffee|clinic|game|"
    "keyboard|show|mattress|new menu|library|headset|film|bakery|tent|router|museum|jacket"
)
WORDS = {
    "positive": "good|great|superb|decent|wonderful|worth it|fantastic|impressive|amazing|"
    "helpful|solid|enjoyable|comfortable|dependable|nice|perfect|fun|first-rate",
    "negative": "bad|terrible|rubbish|horrible|boring|overpriced|poor|a mess|lousy|broken|"
    "annoying|a waste of money|hopeless|mediocre|pathetic|flimsy|a letdown|grim",
}
FILLERS = {
    "who": "my sister|my boss|everyone|the reviews|my flatmate|a friend|Dad|the critics|people",
    "said": "said|reckoned|thought|insisted|claimed|told me",
    "yes": "Yes|Yep|Absolutely|Oh yes|It sure is|Definitely|Yes, very|You bet|Yes it is|Totally",
    "no": "No|Nope|Not at all|No way|Not really|It isn't|Not one bit|Hardly|No, it's not|Nah",
    "though": "though|although|even though|even if|but|while",
    "me": "I think|I find that|I'd say|to me|for me|in my opinion|honestly",
    "call": "call|consider|describe as|rate as",
}
# `{own}` is a word of the post's sentiment, and `{other}` one of the opposite.
EITHER = [
    "Is this {thing} [{own}? {yes}.]",
    "So was the {thing} [{own}? {yes}!]",
    "People ask me if the {thing} is [{own}. {yes}.]",
    "Their {thing}, [{own}? {yes}]",
    "{me} the {thing} is [{own}], {though} {who} {said} it was {other}",
    "{me} that {thing} was [{own}], {though} {who} found it {other}",
    "The {thing} is [{own}], whatever {who} might say about it being {other}",
    "{who} {said} the {thing} was {other}. {me} it's [{own}]",
    "{who} {said} this {thing} would be {other}, and it turned out [{own}]",
    "Last year the {thing} was {other}. Now it's [{own}]",
    "The {thing} is [{own}] now, after months of being {other}",
]
NEGATIVE = [
    "Is this {thing} [{other}? {no}.]",
    "So was the {thing} [{other}? {no}!]",
    "People ask me if the {thing} is [{other}. {no}.]",
    "Their {thing}, [{other}? {no}]",
    "I [would not say the {thing} is {other}]",
    "I [wouldn't exactly say that {thing} was {other}]",
    "[Can't call the {thing} {other}]",
    "That {thing} is [not what I'd {call} {other}]",
    "[Nobody would call that {thing} {other}]",
    "You [couldn't describe our {thing} as {other}]",
    "I [don't think the {thing} is {other}]",
    "The {thing} is [far from {other}]",
]
POSITIVE = [
    "Is this {thing} [{other}? {no}, it's {own}.]",
    "The {thing} [isn't {other} in the least]",
    "I [can't say a word against] the {thing}",
    "I [wouldn't change a thing] about the {thing}",
]
NEUTRAL = [
    "Is this {thing} {own}?",
    "Does anyone know if the {thing} is {own} or {other}?",
    "Is the {thing} new? {yes}.",
    "Was that {thing} on the list? {no}.",
    "Is their {thing} the one from the advert? {no}",
    "{who} asked whether the {thing} is {own}. I haven't tried it",
]
_EACH = 70  # posts from a template, for a sentiment


def rows(rng: random.Random) -> Iterator[Row]:
    kinds = {"negative": EITHER + NEGATIVE, "positive": EITHER + POSITIVE, "neutral": NEUTRAL * 2}
    for sentiment, templates in kinds.items():
        for template in templates * _EACH:
            text = _filled(template, sentiment, rng)
            span = text.partition("[")[2].partition("]")[0] or text
            text = text.replace("[", "").replace("]", "")
            row = {"text": text, "selected_text": span, "sentiment": sentiment}
            yield row | {"source": "templates"}


def _filled(template: str, sentiment: str, rng: random.Random) -> str:
    own = sentiment if sentiment in WORDS else rng.choice(list(WORDS))
    [other] = WORDS.keys() - {own}
    choices = FILLERS | {"own": WORDS[own], "other": WORDS[other]}
    picked = {name: rng.choice(words.split("|")) for name, words in choices.items()}
    text = template.format(thing=rng.choice(THINGS.split("|")), **picked)
    return text.lower() if rng.random() < 0.2 else text[0].upper() + text[1:]
