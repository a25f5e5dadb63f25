"""The search behind the lab's `tuned` preset. It never reads the book's validation split.

python benchmarks/tune_lm.py ["KEY=VALUE KEY=VALUE"]...

The inner split holds out 6000 to 7999, whose thousands are new to the model, as the book's are.
"""

import sys
from statistics import median

import torch

from tweetspan.lm import numbers, settings, training

SEEDS = 3
TRIED = [
    "",
    "dropout=0.6",
    "weight_decay=0.4",
    "ar=8",
    "depth=1",
    "rate=0.03",
    "length=32",
    "length=32 weight_decay=1",
    "length=32 weight_decay=0.4 epochs=30",
    "length=32 weight_decay=0.4 identity=true",
    "length=32 weight_decay=0.4 width=128 dropout=0.6",
    "length=32 weight_decay=0.4 tar=0 ar=0.5",
    "length=32 weight_decay=0.4 dropout=0.1",
    "length=32 weight_decay=2",
    "length=32 weight_decay=1 epochs=30 tar=0 ar=0.5",
    "length=32 weight_decay=2 epochs=30 tar=0 ar=0.5 dropout=0.2",
    "length=32 weight_decay=1 epochs=30",
    "length=32 weight_decay=1 tar=0 ar=0.5",
    "length=64 weight_decay=1 epochs=30",
    "length=32 weight_decay=1 dropout=0.2",
]


def main(tries: list[str]) -> None:
    whole = training.Corpus.of(None)
    cut, end = (len(" . ".join(numbers.lines()[:count]).split()) for count in (5999, 7999))
    inner = training.Corpus(whole.vocabulary, whole.ids[:end])
    for changes in tries:
        experiments = (settings.load("7", [*changes.split(), f"seed={s}"]) for s in range(SEEDS))
        cards = [
            training.run(e, inner, torch.device("cpu"), share=cut / end)[1] for e in experiments
        ]
        scores = [round(card.epochs[-1].accuracy, 3) for card in cards]
        print(f"{median(scores):.3f} {scores} {changes or 'the book'}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or TRIED)
