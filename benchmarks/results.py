"""Write the results page: the shipped models, beside any runs that are named.

python benchmarks/results.py DATA [RUN...] > docs/results.md

DATA is a folder with train.csv, valid.csv, tweeteval_sentiment_val.csv and airline.csv.
"""

import sys
from pathlib import Path

import ablation
import numpy as np
import pandas as pd
from measure import table
from studies import BOUNDS, bounds, by_stage, gain, results, study

import tweetspan
from tweetspan import tables
from tweetspan.store import home, stored
from tweetspan.tables import labelled
from tweetspan.tables.labelled import Labelled
from tweetspan.types import SENTIMENTS

PAGE = Path(__file__).with_name("results.template.md")


def usual(train: Labelled, valid: Labelled, model: str) -> pd.Series:
    """Each held-out and validation row's Jaccard, at the stage that answers by default."""
    folded = study(train, model)
    sets = {"holdout": folded.where(~folded.frame.out_of_fold), "valid": study(valid, model)}
    return pd.concat({name: by_stage(rows)[results(model).usual] for name, rows in sets.items()})


def recall(model: str, file: Path) -> str:
    texts, labels = zip(*tables.read(file).questions(), strict=True)
    right = np.array([SENTIMENTS.index(label) for label in labels])
    found = tweetspan.load(model).detect(texts).argmax(1)
    return f"{np.mean([np.mean(found[right == index] == index) for index in range(3)]):.3f}"


def main(data: Path, others: list[str]) -> None:
    train, valid = (labelled.read(data / name) for name in ("train.csv", "valid.csv"))
    names = {name: f"`{name}`" for name in ("ensemble", "fast")}
    names |= {n: f"The recipe `{stored.manifest(home.model(n)).recipe.name}`" for n in others}
    found = {model: usual(train, valid, model) for model in names}
    scores = (
        [
            names[model],
            str(results(model).headline()["valid"]),
            f"{rows['holdout'].mean():.4f}",
            "" if model == "ensemble" else gain(rows - found["ensemble"]),
        ]
        for model, rows in found.items()
    )
    sets = {"holdout": train.tweets, "valid": valid.tweets}
    tweets = [sets[name][number - 1] for name, number in found["ensemble"].index]

    best = study(valid, "ensemble")
    print(
        PAGE.read_text(encoding="utf-8").format(
            scores=table(["", "Validation", "Held out", "Against `ensemble`"], scores),
            ablation=table(
                ["Part", "Adds"],
                ([name, gain(rows, True)] for name, rows in ablation.changes(tweets)),
            ),
            bounds=table(
                ["", *BOUNDS], ([f"`{m}`", *bounds(valid, m)] for m in ("ensemble", "fast"))
            ),
            kinds=table(
                ["Kind", "Rows", "Points"],
                ([k, f"{r:.0f}", f"{p:.3f}"] for k, (r, p) in best.losses.iterrows()),
            ),
            sentiments=", ".join(f"{name} {score}" for name, (score, _) in best.scores.items()),
            rows=len(best),
            held=len(tweets) - len(best),
            whole=best.scores["all"][1],
            quantised={m: gain(ablation.quantising(m, tweets)) for m in ("ensemble", "fast")},
            airline=recall("fast", data / "airline.csv"),
            recall=recall("fast", data / "tweeteval_sentiment_val.csv"),
        ),
        end="",
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
