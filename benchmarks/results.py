"""Write the results page from finished runs. The first is the baseline, and each needs --valid.

python benchmarks/results.py BASELINE RUN... --valid valid.csv > docs/results.md
"""

import argparse
from pathlib import Path

import numpy as np

import tweetspan
from tweetspan.evaluation import evaluate
from tweetspan.files import home, labelled, runs
from tweetspan.spans.metrics import bootstrap

PAGE = Path(__file__).with_name("results.template.md")


def scores(run: Path, rows: str, stage: str) -> dict[str, float]:
    """Each text's Jaccard. Of the folds, only the first is out of fold for every stage."""
    return {row.text: row.stages[stage] for row in runs.read_predictions(run, rows) if not row.fold}


def gain(new: dict[str, float], old: dict[str, float], judged: bool = False) -> str:
    shared = sorted(new.keys() & old.keys())
    if not shared:
        return ""
    paired = bootstrap([new[text] - old[text] for text in shared])
    verdict = "helps" if paired.low > 0 else "hurts" if paired.high < 0 else "no clear help"
    return f"{paired.mean:+.4f} ({paired.low:+.3f} to {paired.high:+.3f})" + f", {verdict}" * judged


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--valid", type=Path, required=True)
    options = parser.parse_args()
    folders = [home.run(name) for name in options.runs]
    baseline = scores(folders[0], "valid", "readers")

    stages, bounds = [], []
    for folder in folders:
        name, results = (
            runs.Run.read(folder / runs.RUN).recipe.name,
            runs.Results.read(folder / runs.RESULTS),
        )
        before: dict[str, float] = {}
        for stage in results.stages:
            fold, valid = (scores(folder, rows, stage.name) for rows in ("folds", "valid"))
            stages.append(
                [
                    "" if before else f"`{name}`",
                    stage.name,
                    f"{stage.jaccard['fold'].mean:.4f}" if fold else "",
                    f"{stage.jaccard['valid'].mean:.4f}",
                    "" if folder == folders[0] else gain(valid, baseline),
                    gain(fold | valid, before, judged=True),
                    f"{stage.seconds / 60:.0f}",
                ]
            )
            before = fold | valid
        ranked = [row.jaccards for row in runs.read_predictions(folder, "valid")]
        tops = [
            f"{np.mean([max(j[:k]) for j in ranked]):.3f}"
            for k in range(1, max(map(len, ranked)) + 1)
        ]
        detection = results.sentiment_accuracy.get("valid")
        bounds.append(
            [f"`{name}`", *(tops + [""] * 5)[:5], f"{detection.mean:.1%}" if detection else ""]
        )

    standard = evaluate(tweetspan.load(folders[0]), labelled.read(options.valid).tweets)
    header = [
        "Recipe",
        "Stage",
        "Out of fold",
        "Validation",
        "Against the baseline",
        "Against the stage before",
        "Minutes",
    ]
    page = PAGE.read_text(encoding="utf-8").format(
        stages=table(header, stages),
        bounds=table(["Recipe", *(f"Top {k}" for k in range(1, 6)), "Detected sentiment"], bounds),
        rows=standard.rows,
        whole=standard.whole_tweet["all"].mean,
        reapplied=standard.kaggle["all"],
    )
    print(page, end="")


if __name__ == "__main__":
    main()
