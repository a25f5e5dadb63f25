"""Stored predictions as scores, for the two results pages."""

from dataclasses import replace

import pandas as pd

from tweetspan.analysis import ranking
from tweetspan.analysis.study import Study
from tweetspan.spans.metrics import bootstrap
from tweetspan.store import home, predictions, runs, stored
from tweetspan.store.predictions import Predictions
from tweetspan.tables.labelled import Labelled
from tweetspan.types import Answer

BOUNDS = [
    *(f"Top {k}" for k in range(1, 6)),
    "`words` answer",
    "Confidence gap",
    "Detected sentiment",
]


def study(rows: Labelled, model: str, answer: Answer | None = None) -> Study:
    folder = home.model(model)
    found = Predictions.load(folder / predictions.FILE)
    if answer is None:  # the baseline's plain spans are scored on the labels as they stand
        shifted = stored.manifest(folder).shifted
        rows, answer = replace(rows, shifted=shifted), "kaggle" if shifted else "words"
    return Study.of(rows, found, answer).unseen


def results(model: str) -> runs.Results:
    return runs.Results.read(home.model(model) / runs.RESULTS)


def by_stage(found: Study) -> pd.DataFrame:
    return pd.DataFrame(found.staged, found.frame.index, found.stored.stage_names)


def gain(change: pd.Series, judged: bool = False) -> str:
    paired = bootstrap(change.dropna().to_numpy())
    verdict = "helps" if paired.low > 0 else "hurts" if paired.high < 0 else "no clear help"
    figures = f"{paired.mean:+.4f} ({paired.low:+.3f} to {paired.high:+.3f})"
    return f"{figures}, {verdict}" if judged else figures


def bounds(valid: Labelled, model: str) -> list[str]:
    checked, accuracy = study(valid, model), results(model).sentiment_accuracy.get("valid")
    fifths, shifted = checked.calibration(), checked.answer == "kaggle"
    return [
        *(f"{best:.3f}" for best in ranking.upper_bounds(checked)["all"][:5]),
        f"{study(valid, model, 'words').frame.jaccard.mean():.4f}" if shifted else "",
        f"{(fifths.confidence - fifths.jaccard).abs().mean():.3f}",
        f"{accuracy.mean:.1%}" if accuracy else "",
    ]
