"""Labels that may be wrong."""

import numpy as np
import pandas as pd

from tweetspan.analysis.study import ABSENT, EXACT, Study
from tweetspan.insights.wordlists import FUNCTION, OPENERS
from tweetspan.spans.pieces import split
from tweetspan.spans.shift import cuts_a_word, extra_spaces


def suspects(study: Study) -> pd.DataFrame:
    """`reason` and `suspicion`, for rows where the model is sure of a span far from the label.

    Suspicion is the confidence times the Jaccard missed. A label that also looks odd in itself
    gets half a point more. One that the user has corrected is no suspect. A file has no
    confidences, so its suspects are the odd labels and those that share no word with its answer.
    """
    frame = study.frame.assign(best=np.nanmax(study.ranked, 1))
    frame = frame[
        ~frame.kind.isin([EXACT, ABSENT, "punctuation only", "label shift"])
        & (frame.jaccard < 0.5)
        & ~frame.corrected
    ]
    odd = [_oddity(study, number) for number in frame.index]
    if study.of_a_model:
        unproposed = np.where(frame.best < 0.5, ", and proposed nothing like the label", "")
        usual = [f"The model is sure of other words{remark}." for remark in unproposed]
    else:
        usual = ["The answer shares no word with the label."] * len(frame)
    reasons = [oddity or other for oddity, other in zip(odd, usual, strict=True)]
    suspicion = frame.confidence.fillna(0.5) * (1 - frame.jaccard) + [0.5 * bool(o) for o in odd]
    return pd.DataFrame({"reason": reasons, "suspicion": suspicion}, frame.index)[suspicion >= 0.5]


def _oddity(study: Study, number: int) -> str:
    tweet = study.labelled.tweets[number - 1]
    start, end = study.frame.label[number]
    words = [form for form in split(tweet.text[start:end]).forms if len(form) > 1 or form.isalnum()]
    if not words:
        return "The label has no word."
    if tweet.sentiment == "neutral" and study.frame.whole[number] < 0.5:
        return "A neutral tweet is labelled with a small part of itself."
    if set(words) <= FUNCTION - OPENERS:
        return "The label has only function words."
    cut = any(cuts_a_word(tweet.text, edge) for edge in tweet.span)
    if cut and not extra_spaces(tweet.text[: tweet.span[1]]):
        return "The label cuts a word, and no extra space explains it."
    return ""
