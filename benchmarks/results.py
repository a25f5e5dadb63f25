"""Write the results page from finished runs. The first is the baseline, and each needs --valid.

python benchmarks/results.py DATA BASELINE RUN... > docs/results.md

DATA is a folder with train.csv, valid.csv and tweeteval_sentiment_val.csv.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measure import table

import tweetspan
from tweetspan.analysis import ranking
from tweetspan.analysis.study import Study
from tweetspan.files import home, labelled, predictions, runs, stored, tables
from tweetspan.files.labelled import Labelled
from tweetspan.files.predictions import Predictions
from tweetspan.spans.metrics import bootstrap
from tweetspan.types import SENTIMENTS, Answer

PAGE = Path(__file__).with_name("results.template.md")


def study(rows: Labelled, model: str, answer: Answer | None = None) -> Study:
    folder = home.model(model)
    found = Predictions.load(folder / predictions.FILE)
    if answer is None:  # the baseline's plain spans are scored on the labels as they stand
        shifted = stored.manifest(folder).shifted
        rows, answer = replace(rows, shifted=shifted), "kaggle" if shifted else "words"
    return Study.of(rows, found, answer).unseen


def by_stage(found: Study) -> pd.DataFrame:
    return pd.DataFrame(found.staged, found.frame.index, found.stored.stage_names)


def gain(change: pd.Series, judged: bool = False) -> str:
    paired = bootstrap(change.dropna().to_numpy())
    verdict = "helps" if paired.low > 0 else "hurts" if paired.high < 0 else "no clear help"
    return f"{paired.mean:+.4f} ({paired.low:+.3f} to {paired.high:+.3f})" + f", {verdict}" * judged


def detection(model: str, file: Path) -> str:
    texts, labels = zip(*tables.read(file).questions(), strict=True)
    right = np.array([SENTIMENTS.index(label) for label in labels])
    found = tweetspan.load(model).detect(texts).argmax(1)
    return f"{np.mean([np.mean(found[right == index] == index) for index in range(3)]):.3f}"


def main(data: Path, models: list[str]) -> None:
    train, valid = (labelled.read(data / name) for name in ("train.csv", "valid.csv"))
    baseline, stages, bounds, kinds, held = study(valid, models[0]), [], [], {}, {}
    for model in models:
        results = runs.Results.read(home.model(model) / runs.RESULTS)
        checked, folded = study(valid, model), study(train, model)
        scores, fold = by_stage(checked), by_stage(folded.where(folded.stored.fold == 0))
        steps = pd.concat([scores, fold]).diff(axis=1)
        for place, stage in enumerate(results.stages):
            stages.append(
                [
                    "" if place else f"`{model}`",
                    stage.name,
                    f"{fold[stage.name].mean():.4f}" if len(fold) else "",
                    f"{scores[stage.name].mean():.4f}",
                    "" if model == models[0] else gain(scores[stage.name] - baseline.frame.jaccard),
                    gain(steps[stage.name], judged=True) if place else "",
                    f"{stage.seconds / 60:.0f}",
                ]
            )
        accuracy, fifths = results.sentiment_accuracy.get("valid"), checked.calibration()
        bounds.append(
            [
                f"`{model}`",
                *(f"{best:.3f}" for best in ranking.upper_bounds(checked)["all"][:5]),
                ""
                if model == models[0]
                else f"{study(valid, model, 'words').frame.jaccard.mean():.4f}",
                f"{(fifths.confidence - fifths.jaccard).abs().mean():.3f}",
                f"{accuracy.mean:.1%}" if accuracy else "",
            ]
        )
        kinds[model], held[model] = checked, results.stages[0].jaccard["holdout"].mean

    best, header = kinds["ensemble"], ["Recipe", "Stage", "Out of fold", "Validation"]
    header += ["Against the baseline", "Against the stage before", "Minutes"]
    tops = [f"Top {k}" for k in range(1, 6)]
    print(
        PAGE.read_text(encoding="utf-8").format(
            stages=table(header, stages),
            bounds=table(
                ["Recipe", *tops, "`words` answer", "Confidence gap", "Detected sentiment"], bounds
            ),
            kinds=table(
                ["Kind", "Rows", "Points"],
                ([k, f"{r:.0f}", f"{p:.3f}"] for k, (r, p) in best.losses.iterrows()),
            ),
            sentiments=", ".join(f"{name} {score}" for name, (score, _) in best.scores.items()),
            rows=len(best),
            held=held,
            whole=best.scores["all"][1],
            reapplied=study(valid, models[0], "kaggle").scores["all"][0],
            recall=detection("fast", data / "tweeteval_sentiment_val.csv"),
        ),
        end="",
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
