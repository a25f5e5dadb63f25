"""`ensemble --size full` from start to finish: every member, stacker and reranker.

The networks have their real widths. To take a minute, they are cut to four layers, two folds, one
seed and one epoch.
"""

import sys
from collections import Counter

import torch
import untrained

import tweetspan
from tweetspan import recipes

LAYERS = 4


def main(device: str) -> None:
    whole = recipes.load("ensemble", "full")
    cuts = ["data.folds=2", "seeds=1"]
    cuts += [f"stackers.{name}.fit.epochs=1" for name in whole.stackers]
    cuts += [f"rerankers.{name}.fit.epochs=1" for name in whole.rerankers]
    for name, member in whole.members.items():
        if max(member.reader.layers) > LAYERS:
            cuts.append(f"members.{name}.reader.layers=[-2]")
        if device == "cpu":
            cuts.append(f"members.{name}.reader.inner_width={untrained.TINY_WIDTH}")
    recipe = untrained.recipe("ensemble", "full", *cuts)
    untrained.fill_hub_cache(recipe, device, LAYERS)
    roomy = device == "cuda" and torch.cuda.mem_get_info()[0] > 30e9
    model = tweetspan.load(untrained.train(recipe, device, workers=4 if roomy else 1), device)
    tweets = untrained.tweets(64)
    found = model.predict(
        [t.text for t in tweets], [t.sentiment for t in tweets], any_language=True
    )
    assert all(p.selected_text and 0 <= p.confidence <= 1 for p in found)
    assert {entry.name for entry in model.parts} >= whole.members.keys()
    roles = ", ".join(f"{n} {role}s" for role, n in Counter(e.role for e in model.parts).items())
    print(f"Trained {len(whole.members)} members ({roles}), and answered {len(found)} tweets.")


if __name__ == "__main__":
    main(sys.argv[1])
