"""Do the texts that the page Label picks teach more than random ones? A simulation.

    python benchmarks/labelling.py FILE

FILE has a sentiment for every text, and these stand in for the user. Each arm labels texts in its
order and adapts on them as the page does. Budgets count the texts that are trained on: the page
asks for one held-out label for every four of those, in either order. Accuracy is on the whole
held-out fifth of the file. The seed shuffles the file.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from measure import table

import tweetspan
from tweetspan import tables
from tweetspan.insights import picking
from tweetspan.insights.labelling import LabellingFile
from tweetspan.store import home, labels
from tweetspan.tables import exports, posts
from tweetspan.tables.columns import Choices
from tweetspan.types import SENTIMENTS, Post


def picked(picker: picking.Picker, budget: int) -> list[str]:
    """The first texts to train on."""
    taken, chosen = dict[str, None](), list[str]()
    while len(chosen) < budget and (text := picker.pick(taken)):
        taken[text] = None
        if not picking.held_out([text])[0]:
            chosen.append(text)
    return chosen


def adapted_accuracy(
    truth: Mapping[str, Post], chosen: Sequence[str], test: Sequence[Post], options: Sequence[str]
) -> float:
    """In a home of its own, so that no arm sees another's labels."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TWEETSPAN_HOME"] = scratch
        content = exports.to_bytes("jsonl", ["text"], [[text] for text in truth])
        file = LabellingFile.keep(content, "texts.jsonl", Choices())
        labels.add(labels.Entry.new("labelled", truth[text]) for text in chosen)
        made = file.training_files()
        command = [sys.executable, "-m", "tweetspan", "train", "adapt", f"--name={made.name}"]
        command += [f"--data={made.data}", f"--unlabelled={made.unlabelled}", *options]
        command += ["--set=data.holdout=0"]  # as on the page, every one of them is trained on
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return accuracy(home.model(made.name), test)


def accuracy(model: Path, test: Sequence[Post]) -> float:
    detected = tweetspan.load(model).detect([post.text for post in test]).argmax(1)
    return float(np.mean(detected == [SENTIMENTS.index(post.sentiment) for post in test]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--picked", type=int, default=200, help="the budget of the page's order")
    parser.add_argument("--random", type=int, nargs="+", default=[200, 300], help="random budgets")
    parser.add_argument("--test", type=int, help="rows to score. Default: all that are held out")
    parser.add_argument("--model", default="fast", help="the one that picks, and is adapted")
    parser.add_argument("--set", action="append", default=[], help="a setting of the recipe")
    given = parser.parse_args()

    rows = posts.of(tables.read(given.file)).posts
    truth = {post.text: Post(post.text, post.sentiment) for post in rows if post.sentiment}
    texts = picking.shuffled(list(truth))
    test = [truth[text] for text in compress(texts, picking.held_out(texts))][: given.test]
    start = home.model(given.model).resolve()
    options = [f"--set={setting}" for setting in [f"adapt.model='{start}'", *given.set]]
    scores = picking.Scores(tweetspan.load(start))
    arms = [(picking.uncertain_and_unlike, given.picked)]
    arms += [(picking.at_random, budget) for budget in given.random]

    found = np.zeros((len(arms), given.seeds))
    for seed in range(given.seeds):
        for arm, (order, budget) in enumerate(arms):
            chosen = picked(picking.Picker(texts, scores, order, seed), budget)
            found[arm, seed] = adapted_accuracy(truth, chosen, test, options)
            print(
                f"seed {seed}, {budget} {order.__name__}: {found[arm, seed]:.3f}", file=sys.stderr
            )

    print(f"Before adapting, the accuracy on {len(test):,} rows is {accuracy(start, test):.3f}.\n")
    lines = [
        [order.__name__, str(budget), mean_and_error(own), mean_and_error(own - found[0])]
        for (order, budget), own in zip(arms, found, strict=True)
    ]
    print(table(["Order", "Labels", "Accuracy ± standard error", "Less the first row's"], lines))


def mean_and_error(values: np.ndarray) -> str:
    error = f" ± {values.std(ddof=1) / len(values) ** 0.5:.3f}" if len(values) > 1 else ""
    return f"{values.mean():.3f}{error}"


if __name__ == "__main__":
    main()
