"""`tweetspan train ensemble --size full` on a CPU, with a few dozen rows: all but the GPU.

python benchmarks/gpu_rehearsal.py DATA/train.csv

A backbone that does not download is replaced by an untrained network of its shape. It needs about
45 GB of disk in TWEETSPAN_HOME, and prints what it cut.
"""

import resource
import sys
import time
from pathlib import Path

import pandas as pd
import untrained

import tweetspan
from tweetspan import TweetspanError, recipes
from tweetspan.cli.training import train
from tweetspan.recipes import schema
from tweetspan.store import backbones, home
from tweetspan.tables import datasets
from tweetspan.training import disk

ROWS = {"train": 48, "valid": 6, "sample": 6}  # a run also stores its answers for the sample
NAME = "rehearsal"


def stand_ins(recipe: schema.Recipe, folder: Path) -> list[str]:
    encoders: dict[str, schema.Encoder] = {
        **{f"members.{name}.reader": member.reader for name, member in recipe.members.items()},
        **{f"rerankers.{name}": reranker for name, reranker in recipe.rerankers.items()},
    }
    overrides = []
    for key, encoder in encoders.items():
        place = folder / encoder.backbone.replace("/", "--")
        try:
            if not place.exists():
                backbones.check(encoder.backbone, encoder.revision)
                continue
        except TweetspanError:
            untrained.save(encoder.backbone, place, "cpu")
        overrides.append(f"{key}.backbone={place}")
    return overrides


def main(data: Path) -> None:
    (folder := home.home() / NAME).mkdir(parents=True, exist_ok=True)
    table = pd.read_csv(data, keep_default_na=False)
    for name, rows in ROWS.items():
        table[:rows].to_csv(folder / f"{name}.csv", index=False)
        table = table[rows:]
    datasets.SAMPLE = folder / "sample.csv"

    whole = recipes.load("ensemble", "full")
    cuts = ["data.folds=2", "data.min_rows=0", "seeds=1", "fit.epochs=1", "fit.batch_size=8"]
    cuts += [f"rerankers.{name}.fit.epochs=1" for name in whole.rerankers]
    cuts += stand_ins(whole, folder)
    print("Changed:", *cuts, sep="\n  ", flush=True)
    start = time.perf_counter()
    paths = folder / "train.csv", folder / "valid.csv"
    train("ensemble", "full", *paths, name=NAME, overrides=cuts, device="cpu")
    trained, peak = time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 976e3
    print(f"Trained in {(trained - start) / 60:.0f} min, with a peak of {peak:.1f} GB of memory.")
    print(f"Its stages take {disk.used([home.stages()]) / 1e9:.1f} GB.", flush=True)
    model = tweetspan.load(NAME, "cpu")
    [found] = model.predict(["The wait was awful today"])
    seconds = time.perf_counter() - trained
    print(
        f"Loaded {len(model.parts)} parts and answered {found.selected_text!r} in {seconds:.0f} s."
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
