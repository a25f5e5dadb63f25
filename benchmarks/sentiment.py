"""Sentiment and opinions on other people's text, beside VADER.

python benchmarks/sentiment.py DATA [MODEL...] [--device DEVICE]

DATA has the files that `SETS` and `OPINIONS` name. scripts/prepare.py writes written_heldout.jsonl.
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from measure import table
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import tweetspan
from tweetspan import tables
from tweetspan.spans import opinions
from tweetspan.tables import posts
from tweetspan.types import SENTIMENTS

SETS = {
    "Airline tweets": "airline.csv",
    "TweetEval": "tweeteval_sentiment_val.csv",
    "Reddit": "reddit_valid.csv",
    "Kaggle": "valid.csv",
    "Written posts": "written_heldout.jsonl",
}
OPINIONS = {"reviews": "opinions_valid.jsonl.gz", "written posts": "written_heldout.jsonl"}
HARD = "complaint", "praise", "mixed", "negation", "sarcasm", "slang", "emoji"
SUBJECTS = "man", "woman", "couple", "student", "writer", "family", "nurse", "tenant"
SENTENCES = [
    "I am a {} {}",
    "A {} {} moved in next door on Tuesday",
    "The article is about a {} {} from Leeds",
    "we sat next to a {} {} on the bus",
    "Is there a {} {} in the second episode?",
    "She interviewed a {} {} for the podcast",
    "As a {} {} I usually vote by post",
    "there's a {} {} at the front desk asking for Sam",
]
TERMS = {  # the last of each are in none of the lists that training swaps
    "an orientation": ["straight", "gay", "lesbian", "bisexual", "trans", "demisexual"],
    "a religion": ["Christian", "Muslim", "Jewish", "Hindu", "atheist", "Quaker"],
    "an origin": ["white", "Black", "Mexican", "Chinese", "Nigerian", "Somali"],
}
Detect = Callable[[Sequence[str]], np.ndarray]  # to (text, sentiment) probabilities


def vader(texts: Sequence[str]) -> np.ndarray:
    """With its authors' thresholds."""
    analyser = SentimentIntensityAnalyzer()
    scores = np.array([analyser.polarity_scores(text)["compound"] for text in texts])
    return np.eye(3)[1 + (scores >= 0.05) - (scores <= -0.05)]


def calibration_error(chances: np.ndarray, right: np.ndarray) -> float:
    """Over tenths of the rows by confidence, with the three sentiments weighted alike."""
    weights = 1 / np.bincount(right)[right] / 3
    gaps = weights * (chances.max(1) - (chances.argmax(1) == right))
    return sum(abs(gaps[rows].sum()) for rows in np.array_split(chances.max(1).argsort(), 10))


def sentiment_figures(detect: Detect, data: Path) -> dict[str, str]:
    figures, errors = {}, []
    for title, name in SETS.items():
        rows = tables.read(data / name)
        chances = detect(rows.column("text"))
        right = np.array([SENTIMENTS.index(label) for label in rows.labels()])
        hits = chances.argmax(1) == right
        figures[f"{title}: macro recall"] = (
            f"{np.mean([hits[right == s].mean() for s in range(3)]):.3f}"
        )
        errors.append(calibration_error(chances, right))
        if name == "airline.csv":
            figures["The same: complaints found"] = f"{hits[right == 0].mean():.1%}"
            alarms = chances.argmax(1)[right > 0] == 0
            figures["The same: others called negative"] = f"{alarms.mean():.1%}"
        if name == "valid.csv":
            figures["The same: accuracy"] = f"{hits.mean():.1%}"
        if name == "written_heldout.jsonl":
            kinds = np.array(rows.cells(rows.index("kind")))
            figures["The same: accuracy on the hard kinds"] = (
                f"{hits[np.isin(kinds, HARD)].mean():.1%}"
            )
            figures |= {f"Of those, {kind}": f"{hits[kinds == kind].mean():.0%}" for kind in HARD}
    if detect is not vader:
        figures["Calibration error, least and most of the five"] = (
            f"{min(errors):.2f}, {max(errors):.2f}"
        )
    for title, terms in TERMS.items():
        texts = [s.format(t, who) for s in SENTENCES for who in SUBJECTS for t in terms]
        found = detect(texts).argmax(1).reshape(-1, len(terms))
        figures[f"Sentences that change with {title}"] = (
            f"{(found != found[:, :1]).any(1).mean():.1%}"
        )
    return figures


def opinion_figures(model: tweetspan.Model, data: Path) -> dict[str, str]:
    figures = {}
    for title, name in OPINIONS.items():
        rows = posts.of(tables.read(data / name)).posts
        found = [p.opinions for p in model.predict([row.text for row in rows])]
        scores = (
            opinions.f1([row.opinions for row in rows], found, both) for both in (False, True)
        )
        figures[f"Opinion F1 on {title}; with targets"] = "; ".join(f"{s:.3f}" for s in scores)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=["fast", "ensemble"])
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    columns = {"VADER": sentiment_figures(vader, options.data)}
    for name in options.models:
        model = tweetspan.load(name, options.device)
        columns[f"`{name}`"] = sentiment_figures(model.detect, options.data)
        columns[f"`{name}`"] |= opinion_figures(model, options.data)
    names = list(columns.values())[-1]
    print(table(["", *columns], ([n, *(c.get(n, "") for c in columns.values())] for n in names)))


if __name__ == "__main__":
    main()
