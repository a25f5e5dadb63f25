"""Write the page that compares recipes. The first run is the baseline, and each needs --valid.

python benchmarks/solutions.py DATA BASELINE RUN... > docs/solutions.md

DATA is a folder with train.csv and valid.csv.
"""

import sys
from pathlib import Path

import pandas as pd
from measure import table
from studies import BOUNDS, bounds, by_stage, gain, results, study

from tweetspan.store import home, stored
from tweetspan.tables import labelled

PAGE = Path(__file__).with_name("solutions.template.md")


def main(data: Path, models: list[str]) -> None:
    train, valid = (labelled.read(data / name) for name in ("train.csv", "valid.csv"))
    baseline, stages, limits = study(valid, models[0]), [], []
    for model in models:
        name, folded = f"`{stored.manifest(home.model(model)).recipe.name}`", study(train, model)
        scores, fold = (
            by_stage(study(valid, model)),
            by_stage(folded.where(folded.stored.fold == 0)),
        )
        steps = pd.concat([scores, fold]).diff(axis=1)
        for place, stage in enumerate(results(model).stages):
            stages.append(
                [
                    "" if place else name,
                    stage.name,
                    f"{fold[stage.name].mean():.4f}" if len(fold) else "",
                    f"{scores[stage.name].mean():.4f}",
                    "" if model == models[0] else gain(scores[stage.name] - baseline.frame.jaccard),
                    gain(steps[stage.name], judged=True) if place else "",
                    f"{stage.seconds / 60:.0f}",
                ]
            )
        limits.append([name, *bounds(valid, model)])

    header = ["Recipe", "Stage", "Out of fold", "Validation", "Against the baseline"]
    print(
        PAGE.read_text(encoding="utf-8").format(
            stages=table([*header, "Against the stage before", "Minutes"], stages),
            bounds=table(["Recipe", *BOUNDS], limits),
            reapplied=study(valid, models[0], "kaggle").scores["all"][0],
        ),
        end="",
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
