"""Write the results page: the shipped models, beside any runs that are named.

python benchmarks/results.py DATA [RUN...] > docs/results.md

DATA is a folder with train.csv and valid.csv.
"""

import sys
from pathlib import Path

import ablation
import pandas as pd
from measure import table
from studies import BOUNDS, bounds, by_stage, gain, results, study

from tweetspan.store import home, stored
from tweetspan.tables import labelled
from tweetspan.tables.labelled import Labelled

PAGE = Path(__file__).with_name("results.template.md")


def usual(train: Labelled, valid: Labelled, model: str) -> pd.Series:
    """Each held-out and validation row's Jaccard, at the stage that answers by default."""
    folded = study(train, model)
    sets = {"holdout": folded.where(~folded.frame.out_of_fold), "valid": study(valid, model)}
    return pd.concat({name: by_stage(rows)[results(model).usual] for name, rows in sets.items()})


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
            "" if model == "ensemble" else gain((rows - found["ensemble"])["valid"]),
        ]
        for model, rows in found.items()
    )
    tweets = [valid.tweets[number - 1] for number in found["ensemble"]["valid"].index]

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
            held=len(found["ensemble"]["holdout"]),
            whole=best.scores["all"][1],
        ),
        end="",
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
