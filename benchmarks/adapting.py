"""Adapt `fast` on each airline's sentiments, and score it on the other airlines and on spans.

python benchmarks/adapting.py DATA [KEY=VALUE...]

DATA has airline.csv and valid.csv. The settings are the recipe's, as for `train --set`.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import process, table

import tweetspan
from tweetspan.evaluation import evaluate
from tweetspan.tables import labelled
from tweetspan.types import SENTIMENTS

LABELS = 500


def main(data: Path, settings: list[str], folder: Path) -> None:
    rows = pd.read_csv(data / "airline.csv").rename(columns={"airline_sentiment": "sentiment"})
    tweets, lines = labelled.read(data / "valid.csv").tweets, []

    def scored(name: str) -> tuple[pd.Series, float]:
        model = tweetspan.load(name)
        found = np.array(SENTIMENTS)[model.detect(rows.text).argmax(1)]
        return rows.sentiment == found, evaluate(model, tweets).jaccard

    before, jaccard = scored("fast")
    for airline, own in rows.groupby("airline"):
        chosen = own.sample(LABELS, random_state=0)[["text", "sentiment"]]
        chosen.to_csv(file := folder / "mine.csv", index=False)
        options = f"--data={file}", f"--name={airline}", *(f"--set={one}" for one in settings)
        took = process("-m", "tweetspan", "train", "adapt", *options)[0]
        (after, kept), others = scored(str(airline)), rows.airline != airline
        accuracies = (f"{right[others].mean():.1%}" for right in (before, after))
        lines.append([str(airline), *accuracies, f"{kept - jaccard:+.4f}", f"{took:.0f}"])
    header = ["Labels from", "Accuracy on the others: `fast`", "Adapted", "Jaccard", "Seconds"]
    print(table(header, lines))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["TWEETSPAN_HOME"]:
        main(Path(sys.argv[1]), sys.argv[2:], Path(os.environ["TWEETSPAN_HOME"]))
