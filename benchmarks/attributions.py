"""How well Integrated Gradients converges, and how faithful each method is.

python benchmarks/attributions.py valid.csv
"""

import sys
from pathlib import Path

import numpy as np
from measure import charged, table

import tweetspan
from tweetspan.explain import METHODS
from tweetspan.explain.attribution import TOLERANCE, explain

TWEETS, COMPARED = 200, 50


def main(file: Path) -> None:
    model, tweets, rows = tweetspan.load(), charged(file)[:TWEETS], []
    found = [explain(model, model.trace(tweet.text, tweet.sentiment)) for tweet in tweets]
    answers = model.predict([t.text for t in tweets], [t.sentiment for t in tweets])
    gaps = [
        abs(e.probability - p.candidates[0].scores["qa_prob"])
        for e, p in zip(found, answers, strict=True)
    ]
    print(
        f"Of {len(found)} tweets, {np.mean([e.error < TOLERANCE for e in found]):.1%} "
        "converge within "
        f"{TOLERANCE:.0%}, in {np.mean([e.steps for e in found]):.0f} steps on average. "
        "The explained "
        f"probability is {np.mean(gaps):.4f} from the predictor's on average, and "
        f"{max(gaps):.3f} at most.\n"
    )
    for place, (method, title) in enumerate(METHODS.items()):
        some = found[:COMPARED]
        if place:
            some = [
                explain(model, model.trace(t.text, t.sentiment), method=method)
                for t in tweets[:COMPARED]
            ]
        chances = [[e.probability, e.deletion[1].best_first, e.deletion[1].at_random] for e in some]
        rows.append([title, *(f"{value:.2f}" for value in np.mean(chances, 0))])
    print(
        table(
            [
                f"The span's probability, on {COMPARED} tweets",
                "Whole text",
                "Top word blanked",
                "A random word",
            ],
            rows,
        )
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
